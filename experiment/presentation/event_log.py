"""The presenter's voice: each record goes out as a marker at once, and to the disk from another thread."""

import json
import os
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import pylsl

from experiment.presentation.commands import COMMAND_KEYS
from experiment.streams.announcement import Announcement
from experiment.streams.lsl import event_outlet
from study.errors import InputError
from study.log import Record, append_records, as_marker, encode
from study.triggers import CODE_STREAM, MARKER_STREAM

HISTORY_STREAM = "n400lab-history"
RESERVE_BYTES = 2**18


class EventLog:
    """A session's log and its LSL streams. Records are numbered by `seq`, so that a listener notices a gap."""

    def __init__(self, path: Path, announcement: Announcement, plan: Sequence[Record], earlier: Sequence[Record]):
        session_id = announcement.info.id
        self._held: list[tuple[str, float]] | None = None
        self._sending = threading.Lock()
        self._path = path
        self._plan = json.dumps(plan)
        self._keys = {*announcement.settings.response.keys, *COMMAND_KEYS}
        self._lines = [encode(as_marker(record, self._keys)) for record in earlier]
        with ExitStack() as files:
            self._markers = event_outlet(
                MARKER_STREAM,
                session_id,
                "string",
                kind="Markers",
                labels=["record"],
                description=files.enter_context(announcement.published(path.parent)),
            )
            self._codes = event_outlet(CODE_STREAM, session_id, "int32", kind="Markers", labels=["code"])
            self._history = None
            if not announcement.is_private:
                self._history = event_outlet(HISTORY_STREAM, session_id, "string", kind="Status", labels=["history"])
            self._writer = files.enter_context(closing(LogWriter(path)))
            self._files = files.pop_all()

    @property
    def last_seq(self) -> int:
        return len(self._lines) - 1

    def add(self, kind: str, time: float | None = None, /, **fields: Any) -> Record:
        """Send and log a record, stamped with `time` or else the present."""
        time = pylsl.local_clock() if time is None else time
        record = {"type": kind, "time": time, "seq": len(self._lines), **fields}
        self._lines.append(encode(as_marker(record, self._keys)))
        with self._sending:
            if self._held is None:
                self._markers.push_sample(self._lines[-1:], time)
            else:
                self._held.append((self._lines[-1], time))
        self._writer.put(record["seq"], encode(record))
        if kind == "stimulus":
            self._codes.push_sample([record["code"]], time)
        return record

    def hold(self) -> None:
        """Keep the markers back until `release`, since LSL drops what is sent before a listener has connected."""
        self._held = []

    def release(self) -> None:
        """Send the markers that were held, each with its own time. Another thread may call this."""
        with self._sending:
            for line, time in self._held or ():
                self._markers.push_sample([line], time)
            self._held = None

    def is_on_disk(self, record: Record) -> bool:
        return bool(self._writer.last_on_disk >= record["seq"])

    def failure(self) -> InputError | None:
        """Return the error to stop with, once the log could not be written."""
        if self._writer.error is None:
            return None
        return InputError(f"{self._path} could not be written ({self._writer.error.strerror}). Make room on the disk.")

    def send_history(self) -> None:
        """Send the plan and every marker so far as one sample, a line each, for a listener on another computer."""
        if self._history:
            self._history.push_sample(["\n".join([self._plan, *self._lines])])

    def close(self) -> None:
        self._files.close()
        del self._markers, self._codes, self._history


class LogWriter:
    """Appends numbered lines to a log, each whole or not at all.

    One thread hands them to the system at once, which is safe from a crash, and another waits until they are on the
    disk, which is safe from a power cut. A reserve file keeps room to end a session in good order on a full disk.
    """

    def __init__(self, path: Path) -> None:
        self.last_on_disk = -1
        self.error: OSError | None = None
        self._reserve = path.with_name(".reserve")
        self._reserve.write_bytes(os.urandom(RESERVE_BYTES))
        append_records(path, [])  # ends a line that a crash has torn
        self._file = path.open("ab", buffering=0)
        self._size = self._file.tell()
        self._queue: queue.SimpleQueue[tuple[int, str] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def put(self, seq: int, line: str) -> None:
        self._queue.put((seq, line))

    def close(self) -> None:
        """Wait until everything is on the disk."""
        self._queue.put(None)
        self._thread.join()
        self._file.close()
        self._reserve.unlink(missing_ok=True)

    def _write_all(self) -> None:
        unwritten = b""
        with ThreadPoolExecutor(1) as syncer:
            for seq, line in iter(self._queue.get, None):
                unwritten += f"{line}\n".encode()
                if self._write(unwritten) or self._write(unwritten):
                    unwritten = b""
                    syncer.submit(self._sync, seq)

    def _write(self, data: bytes) -> bool:
        """Return whether it worked. A failure frees the reserve for the next attempt."""
        try:
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            self.error = error
            with suppress(OSError):
                self._file.truncate(self._size)
                self._reserve.unlink(missing_ok=True)
            return False
        self._size += written
        return True

    def _sync(self, seq: int) -> None:
        try:
            os.fsync(self._file.fileno())
            self.last_on_disk = seq
        except OSError as error:
            self.error = error
