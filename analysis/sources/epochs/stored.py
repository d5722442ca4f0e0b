"""Epochs as their owner left them, whatever the format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from analysis.dataset import Header
from study.arrays import Flags, Floats, Samples
from study.sessions import Mode

# Columns of `StoredEpochs.events`.
EPOCH = "epoch_in_file"
"""The place of a trial's epoch, from 0; missing for a dropped one."""
SLOT = "slot"
"""Its place among all the events that epochs were cut for."""
LABEL, CODE, ONSET = "label", "code", "onset"


@dataclass(frozen=True)
class StoredEpochs:
    """One file's epochs, and what it says of their trials."""

    path: Path
    channels: tuple[str, ...]
    is_eeg: tuple[bool, ...]
    times: Floats
    load: Callable[[], Samples]
    """Gives epochs x channels x times in µV."""
    events: pd.DataFrame
    """EPOCH, SLOT, LABEL, CODE and ONSET for each epoch, and for each dropped one that the file knows of."""
    metadata: pd.DataFrame
    """The owner's columns, with the index of `events`."""
    header: Header = field(default_factory=Header)
    bad_channels: tuple[str, ...] = ()
    marked: Flags | None = None
    """For each epoch, whether its owner marked it as bad."""
    mode: Mode | None = None
    """What one of our own exports says of its session."""
    ignored: int = 0
    """The count of events that were left out for no stated fault. They may have been words, or key presses."""
    tells_drops: bool = True
    """Whether the format keeps a record of dropped epochs."""


def events_of(
    epochs: Iterable[float], slots: Iterable[int], labels: Iterable[str], codes: Iterable[str], onsets: Iterable[float]
) -> pd.DataFrame:
    """Return a table for `StoredEpochs.events`. An unknown label or code is "", and an unknown number NaN."""
    columns = {EPOCH: epochs, SLOT: slots, LABEL: labels, CODE: codes, ONSET: onsets}
    types = {EPOCH: "float64", SLOT: "int64", LABEL: "str", CODE: "str", ONSET: "float64"}
    return pd.DataFrame({name: list(values) for name, values in columns.items()}).astype(types)
