"""XDF files, from the built-in recorder or from LabRecorder."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from analysis.readers.annotations import ARTEFACT
from analysis.readers.recording import NOWHERE, HostClock, Mark, Recording, Triggers
from analysis.readers.timestamps import StreamClock, stream_clock
from analysis.readers.triggers import COUNTER_CHANNEL, channel_triggers
from analysis.readers.xdf_index import RegularStream, Stream, index_xdf
from analysis.readers.xdf_markers import holds_events, marker_triggers, own_markers
from study.arrays import Indices, Samples
from study.channels import stream_channels, stream_scales
from study.errors import InputError
from study.sessions import SIMULATED_LABEL
from study.settings.recording import RecordingSettings
from study.stamps import DOUBT_STREAM


def open_xdf(path: Path, settings: RecordingSettings) -> Recording:
    """Open a file's EEG stream and its markers. One with no samples of EEG gives a recording with no pieces."""
    streams, started = index_xdf(path)
    filled = [stream for stream in streams if len(stream.times)]
    signals = [stream for stream in filled if not holds_events(stream)]
    events = [stream for stream in filled if holds_events(stream)]
    chosen = _eeg_streams(path, signals, settings)
    if not chosen:
        read, triggers = _reader([], np.arange(0)), marker_triggers(events, None)
        return Recording(path, 1.0, (), (), read, np.empty(0), [], triggers, own_markers(events))

    first, parts = chosen[0], [stream.regular for stream in chosen if stream.regular]
    doubts = next((np.ravel(stream.values) for stream in streams if stream["name"] == DOUBT_STREAM), None)
    times = np.concatenate([stream.times for stream in chosen])
    clock, channels = stream_clock(times, parts[0].rate, settings.max_jitter, doubts), stream_channels(first.header)
    counters = [row for row, channel in enumerate(channels) if COUNTER_CHANNEL.fullmatch(channel.label)]
    lines = [row for row in parts[0].lines if row not in counters]
    rows = [row for row in range(len(channels)) if row not in counters + lines]
    whole_numbers = "int" in first["channel_format"]
    scales = stream_scales([channels[row] for row in rows], settings, whole_numbers=whole_numbers, name=str(path))
    counts = [pulses for row in counters[:1] for pulses in _line(parts, row, channels[row].label, clock)]
    triggers = [pulses for row in lines for pulses in _line(parts, row, channels[row].label, clock)]
    recording = Recording(
        path=path,
        rate=clock.rate,
        channels=tuple(channels[row].label for row in rows),
        is_eeg=tuple(channels[row].may_be_eeg for row in rows),
        read=_reader(parts, np.array(rows)),
        gains=scales[0],
        other_gains=scales[1:],
        pieces=clock.pieces,
        triggers=triggers + marker_triggers(events, counts[0] if counts else None),
        markers=own_markers(events),
        simulated=SIMULATED_LABEL in first["name"],
        host_clocks=_host_clocks(streams, first),
        wall_offset=_wall_offset(started, streams, first),
        notes=_notes(clock, parts[0].rate, first["name"] if len(signals) > len(chosen) else None),
    )
    return replace(recording, marks=_marks(recording))


def _eeg_streams(path: Path, signals: list[Stream], settings: RecordingSettings) -> list[Stream]:
    """Return the amplifier's stream, or its streams in order of time where it was restarted."""
    typed = [stream for stream in signals if stream["type"].casefold() in ("eeg", "exg")]
    named = [stream for stream in signals if settings.stream in (stream["name"], stream["source_id"])]
    chosen = [stream for stream in named if stream in typed] or named or typed
    if signals and not chosen:
        names = ", ".join(stream["name"] for stream in signals)
        raise InputError(f"{path} has no stream of the type EEG. Set recording.stream to the amplifier's: {names}.")
    chosen.sort(key=lambda stream: stream.times[0])
    for earlier, later in itertools.pairwise(chosen):
        if _identity(earlier) != _identity(later) or later.times[0] <= earlier.times[-1]:
            listed = ", ".join(f"{stream['name']} from {stream['source_id']}" for stream in chosen)
            raise InputError(
                f"{path} holds several EEG streams ({listed}). Name this participant's in recording.stream, "
                "or its source if two share a name."
            )
    return chosen


def _identity(stream: Stream) -> tuple[object, ...]:
    return stream["name"], float(stream["nominal_srate"]), stream["channel_format"], stream_channels(stream.header)


def _reader(parts: list[RegularStream], rows: Indices) -> Callable[[int, int], Samples]:
    """Return a reader of some channels of several streams as one."""
    origins = np.cumsum([0, *(part.edges[-1] for part in parts)]).tolist()

    def read(start: int, stop: int) -> Samples:
        span, stop = slice(rows[0], rows[-1] + 1), min(stop, origins[-1])
        block = np.empty((span.stop - span.start, stop - start), np.float32)
        for part, first, last in zip(parts, origins[:-1], origins[1:], strict=True):
            if (low := max(start, first)) < (high := min(stop, last)):
                part.read(low - first, high - first, span, block[:, low - start : high - start])
        return block if len(block) == len(rows) else block[rows - rows[0]]

    return read


def _line(parts: list[RegularStream], row: int, name: str, clock: StreamClock) -> list[Triggers]:
    """Return the triggers in one of the amplifier's channels, but for those whose stamps are in doubt."""
    values = np.concatenate([part.channel(row) for part in parts])
    return [
        replace(found, times=found.times[sound][order], labels=found.labels[sound][order])
        for found in channel_triggers(name, values, clock.rate, clock.times_of)
        if (sound := np.isfinite(found.times)).any() and len(order := np.argsort(found.times[sound], kind="stable"))
    ]


def _marks(recording: Recording) -> tuple[Mark, ...]:
    marks = []
    for source in recording.triggers:
        bad = np.isin(source.labels, [label for label in set(source.labels.tolist()) if ARTEFACT.fullmatch(label)])
        places = zip(recording.samples_at(source.times[bad]).tolist(), source.labels[bad].tolist(), strict=True)
        marks += [Mark(sample, sample + 1, label) for sample, label in places if sample != NOWHERE]
    return tuple(marks)


def _host_clocks(streams: list[Stream], eeg: Stream) -> tuple[HostClock, ...]:
    """Return the clocks that can be related to the EEG's: its own computer's, and others where offsets were taken."""
    if not len(eeg.clock_times):
        return (HostClock(eeg["hostname"], eeg.times[:1], np.zeros(1)),)
    measured = (stream for stream in [eeg, *streams] if len(stream.clock_times))
    return tuple(HostClock(stream["hostname"], stream.clock_times, stream.clock_offsets) for stream in measured)


def _wall_offset(started: str, streams: list[Stream], eeg: Stream) -> float | None:
    """Relate the recorder's clock to the moment at which, by the file's header, it began."""
    try:
        wall_time = datetime.fromisoformat(started).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    firsts = [stream.clock_times[0] + stream.clock_offsets[0] for stream in streams if len(stream.clock_times)]
    return wall_time - float(min([eeg.times[0], *firsts]))


def _notes(clock: StreamClock, claimed_rate: float, chosen: str | None) -> tuple[str, ...]:
    notes = [f'The EEG is the stream "{chosen}".'] if chosen else []
    if clock.rate != claimed_rate:
        notes.append(f"The stream claims {claimed_rate:g} Hz. Its time stamps show {clock.rate:g} Hz, which is used.")
    if clock.doubted:
        notes.append(
            f"{clock.doubted / clock.rate:.0f} s of EEG are left out, since their time stamps step back or lie in the "
            "future by more than recording.max_jitter."
        )
    return tuple(notes)
