"""The built-in recorder: a process that writes a session's EEG and markers to XDF."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from pylsl import StreamInlet, local_clock

from experiment.processes.child import serve
from experiment.streams import lsl
from experiment.streams.announcement import Amplifier, Announcement
from experiment.streams.eeg_stream import MAX_CHUNK, SIMULATED_STREAM, find_amplifier
from experiment.streams.eeg_watch import EegWatch, uneven
from experiment.streams.heartbeat import Heartbeat
from experiment.streams.layout import DescriptionError, Layout
from study.errors import InputError
from study.formats.xdf import XdfWriter, stream_header
from study.sessions import Session
from study.settings import Settings
from study.setups import store_setup
from study.stamps import DOUBT_STREAM
from study.triggers import CODE_STREAM, MARKER_STREAM

PULL_SECONDS = 0.1
FLUSH_SECONDS = 1.0
CLOCK_SECONDS = 5.0
BASELINE_SECONDS = 0.3
SILENT_SECONDS = 1.0
GONE_SECONDS = 10.0
TAIL_SECONDS = 1.0
MAX_BACKLOG_SECONDS = 20.0


class Recording:
    """One XDF file, which lasts as long as the streams that it began with. A slow disk does not hold up the inlets."""

    def __init__(
        self, writer: XdfWriter, watch: EegWatch, markers: StreamInlet, codes: StreamInlet, eeg: StreamInlet
    ) -> None:
        self.last_seq = -1
        self.has_end_marker = False
        self._writer, self._markers, self._eeg = writer, markers, eeg
        headers = {inlet: inlet.info(lsl.CONNECT_SECONDS).as_xml() for inlet in (eeg, codes, markers)}
        self._numbers = {inlet: writer.add_stream(header) for inlet, header in headers.items()}
        self._doubts = writer.add_stream(stream_header(DOUBT_STREAM, "Status", "", "int64", 0, [{"label": "sample"}]))
        self._watch, self._doubts_written, self._eeg_offset = watch, 0, eeg.time_correction(lsl.CONNECT_SECONDS)
        self._disk = ThreadPoolExecutor(1)
        self._jobs: deque[tuple[float, Future[None]]] = deque()
        self._first_eeg = math.inf
        self._last_eeg = self._flushed = local_clock()
        self._clocked = -math.inf
        self._ends = math.inf

    @property
    def is_saving(self) -> bool:
        now = local_clock()
        keeping_up = not self._jobs or now - self._jobs[0][0] < MAX_BACKLOG_SECONDS
        arriving = self._first_eeg + BASELINE_SECONDS < now < self._last_eeg + SILENT_SECONDS
        return keeping_up and arriving and self._ends == math.inf and self._watch.is_sound

    @property
    def problem(self) -> str | None:
        """What is wrong with EEG that does arrive."""
        return self._watch.problem if local_clock() < self._last_eeg + SILENT_SECONDS else None

    @property
    def is_over(self) -> bool:
        return local_clock() > min(self._ends, self._last_eeg + GONE_SECONDS)

    def step(self) -> None:
        """Gather samples for a moment, and hand them to the disk."""
        due, markers = local_clock() + uneven(PULL_SECONDS), []
        # liblsl drops what a lost stream has queued, so markers are taken the moment that they come.
        with suppress(*lsl.STREAM_GONE):
            while (left := due - local_clock()) > 0 and (marker := self._markers.pull_sample(left))[0]:
                markers.append(marker)
        time.sleep(max(due - local_clock(), 0))
        if markers:
            self._write(self._markers, *zip(*markers, strict=True))
        for inlet in list(self._numbers):
            self._take(inlet)
        now = local_clock()
        if now - self._clocked > CLOCK_SECONDS:
            self._note_clocks()
        if now - self._flushed > FLUSH_SECONDS:
            self._flushed = now
            self._later(self._writer.flush)
        while self._jobs and self._jobs[0][1].done():
            self._jobs.popleft()[1].result()

    def finish(self) -> None:
        self._watch.clock.finish()
        self._note_doubts()
        self._note_clocks()
        self._disk.shutdown()
        for _, job in self._jobs:
            job.result()

    def _take(self, inlet: StreamInlet) -> None:
        is_eeg = inlet is self._eeg
        limit = MAX_CHUNK if is_eeg else 64
        try:
            samples, times = inlet.pull_chunk(0.0, limit, as_numpy=is_eeg)
        except lsl.STREAM_GONE:
            del self._numbers[inlet]
            # If the presenter has died, the EEG still holds the end of its last epoch.
            self._ends = min(self._ends, local_clock() + (0 if is_eeg else TAIL_SECONDS))
            return
        if len(times):
            self._write(inlet, samples, times)
        if len(times) == limit:
            self._take(inlet)

    def _write(self, inlet: StreamInlet, samples: Any, times: Any) -> None:
        self._later(self._writer.write_samples, self._numbers[inlet], samples, times)
        if inlet is self._eeg:
            self._last_eeg = local_clock()
            self._first_eeg = min(self._first_eeg, self._last_eeg)
            self._watch.add(samples, times, self._last_eeg - self._eeg_offset - times[-1])
            self._note_doubts()
        elif inlet is self._markers:
            last = json.loads(samples[-1][0])
            self.last_seq, self.has_end_marker = last["seq"], last["type"] == "end"

    def _note_doubts(self) -> None:
        for edge in self._watch.clock.doubt_edges[self._doubts_written :]:
            self._later(self._writer.write_samples, self._doubts, [[edge]], [local_clock()])
            self._doubts_written += 1

    def _note_clocks(self) -> None:
        self._clocked = local_clock()
        for inlet, number in self._numbers.items():
            with suppress(*lsl.STREAM_GONE):
                offset = inlet.time_correction(0.0)
                self._eeg_offset = offset if inlet is self._eeg else self._eeg_offset
                self._later(self._writer.write_clock_offset, number, self._clocked - offset, offset)

    def _later(self, write: Callable[..., None], *arguments: Any) -> None:
        self._jobs.append((local_clock(), self._disk.submit(write, *arguments)))


def record(session: Session, stop: threading.Event, *, own: bool = True) -> None:
    """Record until told to stop, into a new file each time that a stream has been lost and comes back."""
    heartbeat = Heartbeat(session.info.id, "recorder", own=own)
    while not stop.is_set():
        heartbeat.send(ready=False, seq=-1)
        with suppress(*lsl.STREAM_GONE):
            inlets, amplifier, settings = _connect(session.info.id)
            try:
                watch = _watch(inlets[-1], amplifier, settings)
            except DescriptionError as error:  # the amplifier's program was restarted with other channels
                heartbeat.send(problem=f"{str(error).split('. ')[0]}. Set its program as it was, or quit and resume.")
                stop.wait(SILENT_SECONDS)
                continue
            path = session.new_recording_path(".xdf")
            try:
                if own:
                    store_setup(session, path.name, settings.recording)
                _record_file(path, watch, inlets, heartbeat, stop)
            except OSError as error:
                raise InputError(f"{path} could not be written ({error.strerror}). Make room on the disk.") from None


def _connect(session_id: str) -> tuple[list[StreamInlet], Amplifier, Settings]:
    markers, codes = lsl.connect_own([MARKER_STREAM, CODE_STREAM], session_id, own_clock=False)
    announcement = Announcement.read(markers)
    amplifier = announcement.amplifier
    if amplifier is None:
        raise InputError("The presenter found no EEG stream to record. Name it in recording.stream there.")
    eeg = lsl.connect(find_amplifier(amplifier), own_clock=False)
    if eeg.pull_sample(SILENT_SECONDS)[0] is None:  # a silent amplifier gets no file
        raise lsl.LostError(amplifier.name)
    return [markers, codes, eeg], amplifier, announcement.settings


def _watch(eeg: StreamInlet, amplifier: Amplifier, settings: Settings) -> EegWatch:
    layout = Layout(eeg.info(lsl.CONNECT_SECONDS).as_xml(), settings)
    if amplifier.name != SIMULATED_STREAM:
        layout.weights()
    return EegWatch(layout, amplifier, settings)


def _record_file(
    path: Path, watch: EegWatch, inlets: list[StreamInlet], heartbeat: Heartbeat, stop: threading.Event
) -> None:
    with XdfWriter(path) as writer:
        recording = Recording(writer, watch, *inlets)
        try:
            stop_at = math.inf
            while not recording.is_over and local_clock() < stop_at:
                if stop.is_set():
                    stop_at = min(stop_at, local_clock() + (0 if recording.has_end_marker else TAIL_SECONDS))
                recording.step()
                heartbeat.send(
                    ready=recording.is_saving, problem=recording.problem, seq=recording.last_seq, file=path.name
                )
        finally:
            heartbeat.send(ready=False, problem=None)
            recording.finish()


if __name__ == "__main__":
    serve(lambda _, session, stop: record(session, stop))
