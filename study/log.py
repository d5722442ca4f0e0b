"""The session log: append-only JSON lines that say what was really shown.

Every record has a `type`, and a `time` in seconds on the presenter's LSL clock. The types that make up events:

- `start` opens a segment (one stretch of the presenter's running): `format`, and `wall_time` in Unix seconds.
- `stimulus`, at the flip that shows it: the plan's columns and the trigger `code`.
- `trial_end`, after its fixation: `trial`, `duration`, `response_time` (or null) and `late_frames`.
- `end` closes a segment: `reason`, which is "completed" once the whole plan has been shown.

Records of other types, and further keys, are kept and play no part in the events.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from study.errors import InputError
from study.formats.files import require_format
from study.plans import PLAN_COLUMNS, PLAN_TYPES

LOG_FORMAT = 1
Record = dict[str, Any]
EVENT_TYPES = {
    "onset": "float64",
    "duration": "float64",
    **PLAN_TYPES,
    "response_time": "float64",
    "code": "Int64",
    "segment": "int64",
    "time": "float64",
    "late_frames": "Int64",
    "interrupted": "bool",
}
_NUMBER, _EMPTY = (int, float), type(None)
_FIELDS: dict[str, dict[str, Any]] = {
    "start": {"time": _NUMBER, "wall_time": _NUMBER},
    "stimulus": {"time": _NUMBER, "trial": int, "block": int, "kind": str, "text": str, "category": str}
    | dict.fromkeys(["run", "position", "code"], (int, _EMPTY))
    | {"isi": (*_NUMBER, _EMPTY)},
    "trial_end": {"trial": int, "late_frames": (int, _EMPTY)}
    | dict.fromkeys(["duration", "response_time"], (*_NUMBER, _EMPTY)),
}


def encode(record: Record) -> str:
    """Return a record as the one line of JSON that goes into the log and out as a marker."""
    return json.dumps(record, allow_nan=False, separators=(",", ":"))


def plan_rows(plan: pd.DataFrame) -> list[Record]:
    """Return a plan's rows as plain values, ready to go into `stimulus` records."""
    rows = plan[list(PLAN_COLUMNS)].astype(object)
    return rows.where(rows.notna(), None).to_dict("records")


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


def events_from(records: Iterable[Record]) -> pd.DataFrame:
    """Return a row for each stimulus shown. One whose trial never ended is `interrupted`.

    `onset` counts from the first start, and bridges segments by the wall clock, since a reboot resets `time`.
    """
    rows: list[Record] = []
    segment, first_wall_time, offset = 0, 0.0, 0.0
    for record in records:
        if record["type"] == "start":
            first_wall_time = first_wall_time if segment else record["wall_time"]
            elapsed = max(record["wall_time"] - first_wall_time, rows[-1]["onset"] if rows else 0)
            segment, offset = segment + 1, elapsed - record["time"]
        elif record["type"] == "stimulus":
            rows.append(record | {"onset": record["time"] + offset, "segment": segment, "interrupted": True})
        elif record["type"] == "trial_end" and rows and rows[-1]["trial"] == record["trial"]:
            rows[-1] |= {name: record.get(name) for name in _FIELDS["trial_end"]} | {"interrupted": False}
    return pd.DataFrame(rows, columns=list(EVENT_TYPES)).astype(EVENT_TYPES)


def _is_sound(record: Any) -> bool:
    if not isinstance(record, dict) or not isinstance(record.get("type"), str):
        return False
    return all(
        isinstance(value := record.get(name), kind) and (not isinstance(value, _NUMBER) or abs(value) < 2**53)
        for name, kind in _FIELDS.get(record["type"], {}).items()
    )
