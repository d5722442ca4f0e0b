"""The session log: append-only JSON lines that say what was really shown.

Every record has a `type`, and a `time` in seconds on the presenter's LSL clock. The types that make up events:

- `start` opens a segment (one stretch of the presenter's running): `format`, `wall_time` in Unix seconds and,
  in a live session, the computer's name as `host`.
- `stimulus`, at the flip that shows it: the plan's columns, the trigger `code`, and under `columns` any of the
  user's own.
- `trial_end`, after its fixation: `trial`, `duration`, `response_time` (or null) and `late_frames`. After a
  question it has `answer_given` (yes or no) and `answer_time`; after a sound, `sound_onset` in seconds from the flip.
- `end` closes a segment: `reason`, which is "completed" once the whole plan has been shown.

Records of other types, and further keys, are kept and play no part in the events.
"""

import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from study.errors import InputError
from study.formats.files import require_format
from study.plans import PLAN_COLUMNS, Cue
from study.trials import EVENT_TYPES, Trials

LOG_FORMAT = 1
Record = dict[str, Any]
_NUMBER, _EMPTY = (int, float), type(None)
_FIELDS: dict[str, dict[str, Any]] = {
    "start": {"time": _NUMBER, "wall_time": _NUMBER},
    "stimulus": {"time": _NUMBER, "trial": int, "block": int, "kind": str, "text": str, "category": str}
    | dict.fromkeys(["run", "position", "code"], (int, _EMPTY))
    | {"isi": (*_NUMBER, _EMPTY), "columns": (dict, _EMPTY)},
    "trial_end": {"trial": int, "late_frames": (int, _EMPTY)}
    | dict.fromkeys(["duration", "response_time"], (*_NUMBER, _EMPTY)),
}
_OUTCOMES = ("answer_given", "answer_time", "sound_onset")
_MARKER_FIELDS = {
    "start": {"format", "wall_time", "host", "session", "mode", "response_key", "keyboard", "measured_lag"}
    | {"measured_sound_lag"}
    | {"refresh_rate", "paced", "virtual_display", "pixels"},
    "stimulus": {*PLAN_COLUMNS, "code"},
    "trial_end": {*_FIELDS["trial_end"], "held_frames", *_OUTCOMES},
    "key": {"key", "trial", "elsewhere"},
    "screen": {"name"},
    "end": {"reason"},
}


def as_marker(record: Record, keys: Collection[str]) -> Record:
    """Return what the network may see of a record: no free text, no column of the user's, and no key but `keys`."""
    public = {"type", "time", "seq", *_MARKER_FIELDS.get(record["type"], ())}
    marker = {name: value for name, value in record.items() if name in public}
    return marker | {"key": "other"} if "key" in marker and marker["key"] not in keys else marker


def encode(record: Record) -> str:
    """Return a record as one line of JSON, for the log or for a marker."""
    return json.dumps(record, allow_nan=False, separators=(",", ":"))


def plan_rows(plan: pd.DataFrame) -> list[Record]:
    """Return a plan's rows as plain values, ready to go into `stimulus` records."""
    return Trials(plan).rows(PLAN_COLUMNS)


def append_records(path: Path, records: Iterable[Record]) -> None:
    """Add records to a log and wait until they are on the disk. A torn last line stays on a line of its own."""
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        opening = "" if file.read(1) in (b"", b"\n") else "\n"
        file.write((opening + "".join(encode(record) + "\n" for record in records)).encode())
        file.flush()
        os.fsync(file.fileno())


def read_log(path: Path) -> list[Record]:
    """Return a log's records. A crash can tear only a segment's last line, so damage elsewhere is an error."""
    records: list[Record] = []
    torn = None
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            torn = torn or number
            continue
        opens = isinstance(record, dict) and record.get("type") == "start"
        if opens:
            require_format(record.get("format"), LOG_FORMAT, path)
        if not _is_sound(record) or (not opens and (torn or not records)):
            raise InputError(f"{path}, line {torn or number}: the log is damaged. Restore it from a backup.")
        records.append(record)
        torn = None
    return records


class SessionClock:
    """Turns a log's times into seconds from its first start.

    It bridges segments by the wall clock, since a reboot resets `time`.
    """

    def __init__(self) -> None:
        self.segment, self._first_wall_time, self._offset, self._latest = 0, 0.0, 0.0, 0.0

    def onset(self, record: Record) -> float | None:
        """Take each record in turn, and return its onset if it is a stimulus."""
        if record["type"] == "start":
            self._first_wall_time = self._first_wall_time if self.segment else record["wall_time"]
            elapsed = max(record["wall_time"] - self._first_wall_time, self._latest)
            self.segment, self._offset = self.segment + 1, elapsed - record["time"]
        if record["type"] != "stimulus":
            return None
        self._latest = record["time"] + self._offset
        return self._latest


def events_from(records: Iterable[Record]) -> pd.DataFrame:
    """Return a row for each stimulus shown. One whose trial never ended is `interrupted`."""
    rows: list[Record] = []
    clock = SessionClock()
    for record in records:
        if (onset := clock.onset(record)) is not None:
            rows.append(record | {"onset": onset, "segment": clock.segment, "interrupted": True})
        elif record["type"] == "trial_end" and rows and rows[-1]["trial"] == record["trial"]:
            rows[-1] |= {name: record.get(name) for name in _FIELDS["trial_end"]} | {"interrupted": False}
            rows[-1]["columns"] = (rows[-1].get("columns") or {}) | _outcome(rows[-1], record)
    return Trials.from_rows(rows, EVENT_TYPES).frame


def _outcome(stimulus: Record, end: Record) -> Record:
    """Return the columns that only some kinds of trial have."""
    outcome = {name: end[name] for name in _OUTCOMES if name in end}
    if "answer_given" in outcome:
        outcome["answer_correct"] = float(outcome["answer_given"] == Cue.of(stimulus, 0).answer)
    return outcome


def _is_sound(record: Any) -> bool:
    if not isinstance(record, dict) or not isinstance(record.get("type"), str):
        return False
    return all(
        isinstance(value := record.get(name), kind) and (not isinstance(value, _NUMBER) or abs(value) < 2**53)
        for name, kind in _FIELDS.get(record["type"], {}).items()
    )
