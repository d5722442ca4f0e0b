"""A session that was imported as epochs, in the form that preprocessing gives to recordings."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.dataset import DROPPED, MARKED
from analysis.preprocessing.cache import Summary, bad_channels_of
from analysis.sources.epochs.eeg import eeg_of
from analysis.sources.epochs.files import open_epochs
from analysis.sources.epochs.stored import EPOCH
from study.arrays import Samples
from study.errors import InputError
from study.sessions import Session
from study.settings import Settings
from study.settings.recording import RecordingSettings


def imported_epochs(
    session: Session, events: pd.DataFrame, path: Path, setup: RecordingSettings, settings: Settings
) -> tuple[Summary, Samples]:
    """Return the epochs of the session's file, in the order of its events."""
    stored = open_epochs(path)
    eeg = eeg_of(stored, setup, bad_channels_of(session, settings))
    rows = np.flatnonzero(events[EPOCH].notna())
    numbers = events[EPOCH].to_numpy()[rows].astype(int)
    if numbers.max(initial=0) >= len(eeg.data):
        raise InputError(f"{path} has fewer epochs than when it was imported. Put the original file back.")
    reasons = np.full(len(events), DROPPED, object)
    held = np.full(len(eeg.data), "", object)
    held[eeg.holed] = "flat"
    if stored.marked is not None:
        held[stored.marked] = MARKED
    reasons[rows] = held[numbers]
    notes = [*eeg.notes]
    if unknown := int(((reasons == DROPPED) & (events.category == "") & (events.kind == "word")).sum()):
        learners = ", and the learners take each as an unknown word" if session.info.categories else ""
        notes.append(f"{session.name}: {unknown:,} epochs were dropped before the import{learners}.")
    summary = Summary(
        channels=list(eeg.channels),
        times=stored.times.tolist(),
        bad_channels=eeg.bad_channels,
        rows=rows.tolist(),
        reasons=[*reasons],
        notes=notes,
        header=stored.header,
        is_imported=True,
    )
    return summary, eeg.data[numbers]
