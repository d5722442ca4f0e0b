"""What was shown in a session that n400lab did not run, as a table, and as the plan and log that a session needs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.alignment.trigger_sources import categories_of, stimulus_source
from analysis.readers.recording import Recording
from study.errors import InputError, option
from study.log import LOG_FORMAT, Record, events_from
from study.plans import MAX_ISI, PLAN_COLUMNS
from study.trials import EVENT_TYPES, PLAN_TYPES, Trials

MAX_TRIALS = 200_000
DEFAULTS: dict[str, Any] = {"block": 1, "kind": "word", "text": "", "segment": 1, "interrupted": False}
# RECORDING is the attachment on whose own clock `time` stands, where the log was made from the recordings.
RECORDING = " recording"  # no column of a user's starts with a space
SEQUENCE_TYPES = EVENT_TYPES | {RECORDING: "Int64"}


def as_sequence(shown: pd.DataFrame) -> pd.DataFrame:
    """Return rows with at least a `category` and a `time` as a session's events."""
    if len(shown) > MAX_TRIALS:
        raise InputError(f"{len(shown):,} trials are more than the limit of {MAX_TRIALS:,} a session. Split it.")
    defaults = {name: value for name, value in DEFAULTS.items() if name not in shown}
    sequence = shown.reset_index(drop=True).assign(**defaults)
    if "trial" not in sequence:
        sequence["trial"] = np.arange(1, len(sequence) + 1)
    sequence.loc[sequence.category == "nonword", "kind"] = "nonword"
    sequence.loc[sequence.kind == "nonword", "category"] = ""
    return sequence.reindex(columns=list(dict.fromkeys([*SEQUENCE_TYPES, *sequence]))).astype(SEQUENCE_TYPES)


def from_triggers(recordings: Sequence[Recording], categories: Mapping[str, str]) -> pd.DataFrame:
    """Return a trial for each trigger that recording.categories knows, in the order of the files."""
    parts = []
    for number, recording in enumerate(recordings):
        source = stimulus_source(recording, categories)
        names = categories_of(source.labels, categories)
        codes = [int(label) if label.isdecimal() and len(label) < 16 else None for label in source.labels]
        shown = pd.DataFrame({"time": source.times, "category": names, "code": pd.array(codes, "Int64")})
        parts.append(shown[names != ""].assign(segment=number + 1, **{RECORDING: number}))
    return as_sequence(pd.concat(parts))


def from_markers(recordings: Sequence[Recording]) -> pd.DataFrame:
    """Return the trials in n400lab's own markers, which must be all from the first on."""
    records: list[Record] = []
    streams = [stream for recording in recordings for stream in recording.markers]
    for stream in streams:
        records += [{"type": "start", "time": 0.0, "wall_time": 0.0}, *stream.records]
    try:
        events = events_from(records)
        whole = events.trial.iloc[0] == 1 and events.trial.diff().iloc[1:].isin([0, 1]).all()
    except (ValueError, TypeError, LookupError):
        whole = False
    if not whole or len({stream.source_id for stream in streams}) > 1:
        raise InputError(
            f"The markers in {recordings[0].path} are not those of one whole session. "
            f"Give its log.jsonl with {option('log')}."
        )
    return as_sequence(events)


def plan_of(sequence: pd.DataFrame) -> pd.DataFrame:
    """Return the nearest thing to a plan, which has a text and an interval in every row, and no unknown words."""
    own = Trials(sequence.drop(columns=RECORDING)).own_columns
    known = (sequence.kind == "nonword") | (sequence.category != "") | bool((sequence.category == "").all())
    plan = sequence.loc[known, [*PLAN_COLUMNS, *own]]
    return plan.assign(
        trial=np.arange(1, len(plan) + 1),
        block=plan.block.cummax(),
        text=plan.text.mask(plan.text == "", plan.category).replace("", "?"),
        isi=plan.isi.fillna(0).clip(0, MAX_ISI),
    ).astype(PLAN_TYPES)


def records_of(sequence: pd.DataFrame) -> Iterator[Record]:
    """Yield a log that gives back these events."""
    segment, time = None, 0.0
    for row in Trials(sequence).rows(SEQUENCE_TYPES):
        time = row["time"]
        if row["segment"] != segment:
            segment = row["segment"]
            yield {"type": "start", "format": LOG_FORMAT, "time": min(time, 0.0), "wall_time": 0.0, "imported": True}
        shown = {name: row[name] for name in ("time", *PLAN_COLUMNS, "code", "columns") if name in row}
        yield {"type": "stimulus", **shown, "recording": row[RECORDING]}
        if not row["interrupted"]:
            ending = ("time", "trial", "duration", "response_time", "late_frames")
            yield {"type": "trial_end"} | {name: row[name] for name in ending}
    yield {"type": "end", "time": time, "reason": "completed"}
