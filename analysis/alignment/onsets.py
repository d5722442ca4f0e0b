"""A session's recordings, each with the samples at which the trials that it holds began."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.alignment.alignment import MIN_SHARE, Alignment, MismatchError, align
from analysis.importing.attachments import Source, sources_of
from analysis.preprocessing.channels import standard_name
from analysis.readers.opening import open_recording
from analysis.readers.recording import NOWHERE, Recording
from study.arrays import Indices
from study.log import Record, events_from
from study.sessions import Session
from study.settings.recording import RecordingSettings


@dataclass(frozen=True)
class Placed:
    """A recording, and for each trial of the session the sample at which light appeared, or NOWHERE."""

    recording: Recording
    alignment: Alignment
    onsets: Indices


def place_trials(session: Session, settings: RecordingSettings) -> tuple[pd.DataFrame, list[Placed]]:
    """Return a session's events and recordings. A trial that several of them hold is taken from the latest."""
    records, frozen = session.records(), session.settings()
    events = events_from(records)
    if session.info.details.get("channel_names") == settings.channel_names:
        settings = settings.model_copy(update={"channel_names": {}})  # an export has these names already
    categories = frozen.recording.categories or settings.categories
    placed, taken = [], np.zeros(len(events), bool)
    for source in reversed(sources_of(session)):
        recording = _as_listed(open_recording(source.path, settings), source)
        alignment = find_trials(records, recording, source, session.info.id, categories)
        onsets = np.where(taken, NOWHERE, recording.samples_at(alignment.times + frozen.display.lag))
        taken |= onsets != NOWHERE
        placed.append(Placed(recording, alignment, onsets))
    return events, placed[::-1]


def find_trials(
    records: list[Record], recording: Recording, source: Source, session_id: str, categories: Mapping[str, str]
) -> Alignment:
    """Return when a log's trials began on one recording's clock."""
    if not recording.length:
        return Alignment(np.full(sum(record["type"] == "stimulus" for record in records), np.nan))
    if source.entry.clock == "log":
        own_id = None if any(record.get("imported") for record in records[:1]) else session_id
        return align(events_from(records), recording, session_id=own_id, categories=categories)
    return _as_logged(records, recording, source)


def _as_listed(recording: Recording, source: Source) -> Recording:
    others = {standard_name(name) for name in source.entry.other_channels}
    return replace(
        recording,
        is_eeg=tuple(
            eeg and name not in others for name, eeg in zip(recording.channels, recording.is_eeg, strict=True)
        ),
        bad_channels=(*recording.bad_channels, *map(standard_name, source.entry.bad_channels)),
    )


def _as_logged(records: list[Record], recording: Recording, source: Source) -> Alignment:
    """Return the times of a log that was made from this recording, having checked that its triggers are still there."""
    stimuli = [record for record in records if record["type"] == "stimulus"]
    times = np.array([r["time"] if r.get("recording") == source.number else np.nan for r in stimuli], float)
    if source.entry.clock == "onsets":
        return Alignment(times, "the onsets in events.tsv")
    samples = recording.samples_at(times)
    for triggers in recording.triggers:
        present = np.isin(samples, recording.samples_at(triggers.times))
        if present[samples != NOWHERE].sum() >= max(1, MIN_SHARE * np.sum(samples != NOWHERE)):
            return Alignment(np.where(present, times, np.nan), triggers.source, glitches=triggers.glitches)
    if np.isnan(times).all():
        return Alignment(times)
    raise MismatchError(
        f"{recording.path} no longer has the triggers that its session was made from. "
        "Put the original file back, or import this one as another session."
    )
