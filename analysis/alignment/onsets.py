"""A session's recordings, each with the samples at which the trials that it holds began."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.alignment import shared_clock
from analysis.alignment.alignment import MIN_SHARE, Alignment, MismatchError, align
from analysis.alignment.trigger_sources import with_sources
from analysis.importing.attachments import Source, require_unchanged, sources_of
from analysis.importing.own_setups import open_with_own_setup
from analysis.preprocessing.channels import standard_name
from analysis.readers.annotations import ARTEFACT, mark_at
from analysis.readers.recording import NOWHERE, Recording
from analysis.readers.triggers import trigger_label
from study.arrays import Indices
from study.lag import trial_lags
from study.log import Record, events_from
from study.sessions import Session
from study.settings import Settings


@dataclass(frozen=True)
class Placed:
    """A recording, and for each trial of the session the sample at which light appeared, or NOWHERE."""

    recording: Recording
    alignment: Alignment
    onsets: Indices
    notes: tuple[str, ...] = ()


def place_trials(session: Session, settings: Settings) -> tuple[pd.DataFrame, list[Placed]]:
    """Return a session's events and recordings. A trial that several of them hold is taken from the latest."""
    records, own_settings = session.records(), session.settings()
    events = events_from(records)
    placed, taken = [], np.zeros(len(events), bool)
    for source in reversed(sources_of(session)):
        recording, alignment = opened_source(session, records, source, settings)
        lags = trial_lags(records, own_settings, by_lsl=alignment.by_lsl)
        onsets = np.where(taken, NOWHERE, recording.samples_at(alignment.times + lags))
        taken |= onsets != NOWHERE
        notes = tuple(f"{session.name}, {source.path.name}: {note}" for note in recording.notes)
        placed.append(Placed(_without_stimulus_marks(recording, alignment), alignment, onsets, notes))
    return events, placed[::-1]


def opened_source(
    session: Session, records: list[Record], source: Source, settings: Settings
) -> tuple[Recording, Alignment]:
    """Open one of a session's recordings, and find its trials."""
    recording = open_with_own_setup(session, source.path, source.name, settings)
    categories = session.settings().recording.categories or settings.recording.categories
    try:
        alignment = find_trials(records, recording, source, session.info.id, categories)
    except MismatchError:
        if source.entry.clock == "log":
            require_unchanged(session, source, recording)
        raise
    require_unchanged(session, source, recording)
    return _as_listed(recording, source), alignment


def find_trials(
    records: list[Record], recording: Recording, source: Source, session_id: str, categories: Mapping[str, str]
) -> Alignment:
    """Return when a log's trials began on one recording's clock."""
    if not recording.length:
        return Alignment.none(sum(record["type"] == "stimulus" for record in records))
    recording = with_sources(recording, source.entry.triggers)
    if source.entry.clock != "log":
        return _as_logged(records, recording, source)
    own_id = None if any(record.get("imported") for record in records[:1]) else session_id
    shared = Alignment(shared_clock.times_by_shared_clock(records, recording), shared_clock.SOURCE, by_lsl=True)
    try:
        found = align(events_from(records), recording, session_id=own_id, categories=categories)
    except MismatchError:
        if not shared.matched or recording.markers:
            raise
        return shared
    return found if found.matched or not shared.matched else shared


def _as_listed(recording: Recording, source: Source) -> Recording:
    """Add what a BIDS dataset says about a recording, in which the channels have their names in the file."""
    entry, rate = source.entry, recording.rate
    if not (entry.other_channels or entry.bad_channels or entry.marks):
        return recording
    new_names = dict(zip(recording.labels, recording.channels, strict=True))
    others, bad = (
        [new_names.get(name, standard_name(name)) for name in names]
        for names in (entry.other_channels, entry.bad_channels)
    )
    marks = [mark_at(at * rate, seconds * rate, name) for at, seconds, name in entry.marks]
    return replace(
        recording,
        is_eeg=tuple(
            eeg and name not in others for name, eeg in zip(recording.channels, recording.is_eeg, strict=True)
        ),
        bad_channels=(*recording.bad_channels, *bad),
        marks=(*recording.marks, *marks),
    )


def _without_stimulus_marks(recording: Recording, alignment: Alignment) -> Recording:
    """Take back the marks that turn out to be stimuli, such as an annotation for the word "badger"."""
    onsets = set(recording.samples_at(alignment.times).tolist())
    marks = [m for m in recording.marks if m.start not in onsets or ARTEFACT.fullmatch(trigger_label(m.label))]
    return replace(recording, marks=tuple(marks))


def _as_logged(records: list[Record], recording: Recording, source: Source) -> Alignment:
    """Return the times of a log that was made from this recording, having checked that its triggers are still there."""
    stimuli = [record for record in records if record["type"] == "stimulus"]
    times = np.array([r["time"] if r.get("recording") == source.number else np.nan for r in stimuli], float)
    if source.entry.clock == "onsets":
        return Alignment(times, "the onsets in events.tsv")
    samples = recording.samples_at(times)
    sources = [(np.isin(samples, recording.samples_at(one.times)), one) for one in recording.triggers]
    for present, triggers in sorted(sources, key=lambda pair: -pair[0].sum())[:1]:
        if present[samples != NOWHERE].sum() >= max(1, MIN_SHARE * np.sum(samples != NOWHERE)):
            found = np.where(present, times, np.nan)
            return Alignment(found, triggers.source, glitches=triggers.glitches, by_lsl=triggers.by_lsl)
    if np.isnan(times).all():
        return Alignment(times)
    raise MismatchError(
        f"{recording.path} no longer has the triggers that its session was made from. "
        "Put the original file back, or import this one as another session."
    )
