"""A session that `import` is about to make: where its trials come from, checked before anything is written."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.alignment.alignment import Alignment, MismatchError, align, disagree
from analysis.alignment.trigger_sources import NONWORD_NAMES
from analysis.bids.events import read_exported
from analysis.bids.sidecars import origin_of, sidecar
from analysis.importing.attachments import Clock
from analysis.importing.logs.tables import Reading, log_readings
from analysis.importing.sequences import RECORDING, as_sequence, from_markers, from_triggers, plan_of, records_of
from analysis.readers.recording import Recording
from study.errors import InputError, option
from study.formats.tables import source_name
from study.log import Record, events_from, read_log
from study.sessions import INFO_NAME, Mode, open_session
from study.settings import Settings
from study.triggers import NONWORD_CODE, code_table

MOST_READINGS = 12
RIVAL_SHARE = 0.9
MEASURED_LAGS = ("measured_lag", "measured_sound_lag")
DEVICES = ("display", "sound")
Log = Path | pd.DataFrame


@dataclass(frozen=True)
class Draft:
    """All that a new session is made of. `mode` is None where nothing says that the data are not real."""

    records: list[Record]
    events: pd.DataFrame
    plan: pd.DataFrame
    clock: Clock
    settings: Settings
    details: dict[str, Any]
    categories: Sequence[str] = field(default_factory=tuple)
    mode: Mode | None = None
    taken: tuple[str, ...] = ()
    """Which columns and rows of the log were used."""


def make_draft(recordings: list[Recording], log: Log | None, settings: Settings, columns: Mapping[str, str]) -> Draft:
    """Take the trials from the log, or else from BIDS events, n400lab's markers or the triggers, in that order."""
    draft = _draft(recordings, log, settings, columns)
    sent = (record for recording in recordings for stream in recording.markers for record in stream.records)
    lags = {name: record[name] for record in sent for name in MEASURED_LAGS if isinstance(record.get(name), float)}
    # A table has no place for the lags that a session measured, but its markers still have them.
    return replace(draft, records=[record | lags if record.get("imported") else record for record in draft.records])


def _draft(recordings: list[Recording], log: Log | None, settings: Settings, columns: Mapping[str, str]) -> Draft:
    tables = [sidecar(recording.path, "events.tsv") for recording in recordings]
    if isinstance(log, pd.DataFrame):
        return _from_table(log, recordings, settings, columns)
    if log and not (len(recordings) == 1 and _is_on_the_recordings_clock(log, recordings[0], tables[0])):
        return _from_log(log, recordings, settings, columns)
    if log or all(tables):
        return _from_onsets([log] if log else [*filter(None, tables)], recordings, settings, columns)
    if any(recording.markers for recording in recordings):
        return draft_of(from_markers(recordings), "log", settings, "markers")
    sequence = from_triggers(recordings, settings.recording.categories)
    known = {name for name in settings.recording.categories.values() if name.casefold() not in NONWORD_NAMES}
    return replace(draft_of(sequence, "triggers", settings, "triggers"), categories=sorted(known))


def draft_of(sequence: pd.DataFrame, clock: Clock, settings: Settings, source: str) -> Draft:
    details = {"imported_from": source, "has_responses": bool(sequence.response_time.notna().any())}
    records = list(records_of(sequence))
    return Draft(records, events_from(records), plan_of(sequence), clock, settings, details)


def epochs_draft(shown: pd.DataFrame, settings: Settings, path: Path) -> Draft:
    """Return the draft of a session whose EEG is a file of epochs."""
    return draft_of(_with_times(shown), "epochs", settings, path.name)


def _is_on_the_recordings_clock(log: Path, recording: Recording, own_table: Path | None) -> bool:
    """Say whether a log is a BIDS events.tsv that belongs to this recording, or is all that there is to go by."""
    if own_table and log.resolve() == own_table.resolve():
        return True
    is_ours = (log.parent / INFO_NAME).is_file()
    return log.name.lower().endswith("events.tsv") and not (is_ours or recording.triggers or recording.markers)


def _from_log(log: Path, recordings: list[Recording], settings: Settings, columns: Mapping[str, str]) -> Draft:
    if not log.is_file():
        raise InputError(f"{log}: there is no such file. Check its name and folder.")
    if log.suffix.lower() == ".jsonl":
        records = read_log(log)
        if (events := events_from(records)).empty:
            raise InputError(f"{log} holds no trial. Check that it is the right session's log.")
        draft = Draft(records, events, plan_of(as_sequence(events)), "log", settings, {"imported_from": log.name})
    else:
        draft = _from_table(log, recordings, settings, columns)
    if not (log.parent / INFO_NAME).is_file():
        return draft
    source = open_session(log.parent)
    return replace(
        draft,
        settings=_with_lags(settings, source.settings()),
        categories=source.info.categories,
        mode=source.info.mode,
    )


def _from_table(log: Log, recordings: list[Recording], settings: Settings, columns: Mapping[str, str]) -> Draft:
    categories = settings.recording.categories
    readings = log_readings(log, settings, columns, rate=recordings[0].rate)
    reading = _fitting(list(itertools.islice(readings, MOST_READINGS)), recordings, categories, source_name(log))
    sequence = reading.sequence
    if sequence.time.isna().all() and sequence.code.isna().all() and sequence.isi.notna().all():
        sequence["code"] = _own_codes(sequence)  # a plan.tsv
    draft = draft_of(_with_times(sequence), "log", settings, source_name(log).name)
    return replace(draft, taken=_told(reading, source_name(log)))


def _fitting(readings: list[Reading], recordings: list[Recording], categories: Mapping[str, str], log: Path) -> Reading:
    """Return the reading of a log that the triggers bear out. Refuse if none does, or two do in different ways."""
    if len(readings) == 1:
        return readings[0]
    tried = []
    for reading in readings:
        events, times = _with_times(reading.sequence), np.full(len(reading.sequence), np.nan)
        for recording in recordings:
            with suppress(MismatchError):
                times = np.fmin(times, align(events, recording, session_id=None, categories=categories).times)
        if np.isfinite(times).all():
            return reading
        tried.append((Alignment(times), reading))
    best, reading = max(tried, key=lambda pair: (pair[0].matched, -len(pair[0].times)))
    rivals = [
        other
        for found, other in tried
        if found.matched >= RIVAL_SHARE * best.matched and len(found.times) == len(best.times) and disagree(found, best)
    ]
    if not best.matched or rivals:
        names = dict.fromkeys(name for one in [reading, *rivals] for name in map(one.taken.get, ("onset", "code")))
        listed = ", ".join(f'"{name}"' for name in names if name)
        fault = "several of its columns fit" if best.matched else "none of its columns fits"
        raise MismatchError(
            f"{log}: {fault} the triggers of {recordings[0].path} (tried: {listed}). Name the stimulus's own, as in "
            f"{option('columns', {'onset': 'NAME'})} or {option('columns', {'code': 'NAME'})}. If it is among these "
            "and does not fit, check that both files are this person's."
        )
    return reading


def _told(reading: Reading, log: Path) -> tuple[str, ...]:
    columns = ", ".join(f'{ours} from "{theirs}"' for ours, theirs in reading.taken.items())
    skipped = f" {reading.skipped:,} rows are no stimuli, and were passed over." if reading.skipped else ""
    return (f"{log.name}: {columns}.{skipped}",)


def _own_codes(plan: pd.DataFrame) -> pd.Series:
    column, codes = code_table(plan)
    return plan[column].map(codes).mask(plan.kind == "nonword", NONWORD_CODE).astype("Int64")


def _from_onsets(
    tables: list[Path], recordings: list[Recording], settings: Settings, columns: Mapping[str, str]
) -> Draft:
    origin = origin_of(recordings[0].path)
    sequence, told = read_exported(tables, origin) if origin and not columns else None, tuple[str, ...]()
    if sequence is None:
        sequence, told = _read_onsets(tables, recordings, settings, columns)
    for number, (table, recording) in enumerate(zip(tables, recordings, strict=True)):
        if recording.path.suffix.lower() == ".xdf":
            raise InputError(f"{recording.path} has no markers, so {table} cannot be placed on its clock.")
        if not (recording.samples_at(sequence.time[sequence[RECORDING] == number].to_numpy()) >= 0).any():
            raise InputError(
                f"{table}: no onset lies within the {recording.length / recording.rate:.0f} s of {recording.path}. "
                "Check that they belong together, and that the onsets are seconds from its first sample."
            )
    if not origin:
        sequence["trial"] = np.arange(1, len(sequence) + 1)
        return replace(draft_of(_with_times(as_sequence(sequence)), "onsets", settings, tables[0].name), taken=told)
    sequence = sequence.drop(columns=origin.added_columns, errors="ignore").sort_values("trial", kind="stable")
    setup = settings.recording.model_copy(update={"online_reference": origin.online_reference})
    settings = settings.model_copy(update={"recording": setup}) if origin.online_reference else settings
    # Exported onsets hold the lag.
    draft = draft_of(_with_times(as_sequence(sequence)), "onsets", _with_lags(settings, Settings()), tables[0].name)
    details = draft.details | origin.model_dump(include={"channel_names", "has_responses"})
    return replace(draft, details=details, categories=origin.categories, mode=origin.mode, taken=told)


def _read_onsets(
    tables: list[Path], recordings: list[Recording], settings: Settings, columns: Mapping[str, str]
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    parts, told = [], tuple[str, ...]()
    for number, (table, recording) in enumerate(zip(tables, recordings, strict=True)):
        reading = next(log_readings(table, settings, columns, rate=recording.rate))
        part, told = reading.sequence, (*told, *_told(reading, table))
        part = part.sort_values("time", kind="stable") if part.time.notna().all() else part
        part[RECORDING] = pd.Series(number, part.index).where(part.time.notna())
        parts.append(part.assign(segment=number + 1))
    return pd.concat(parts, ignore_index=True), told


def _with_times(sequence: pd.DataFrame) -> pd.DataFrame:
    """Give a trial with no time that of the one before it, since a log must have one."""
    return sequence.assign(time=sequence.time.ffill().fillna(0))


def _with_lags(settings: Settings, source: Settings) -> Settings:
    """Return settings with the lags of the screen and the sound in `source`."""
    devices = {name: getattr(settings, name).model_copy(update={"lag": getattr(source, name).lag}) for name in DEVICES}
    return settings.model_copy(update=devices)
