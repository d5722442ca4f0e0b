"""Epochs that are analysed as they are, without a study: files, MNE's objects and long tables."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from analysis.dataset import MARKED, Dataset, SessionEeg
from analysis.preprocessing.methods import TAKEN_AS_THEY_ARE
from analysis.sources.epochs.eeg import EpochEeg, eeg_of
from analysis.sources.epochs.files import from_mne, holds_epochs, open_epochs
from analysis.sources.epochs.stored import EPOCH, StoredEpochs
from analysis.sources.epochs.trials import trial_table
from analysis.sources.people import Roll
from analysis.sources.source import cropped, dataset_of, places_of, shared_names, shared_times
from analysis.sources.tables.trials import ReadTrials, own_columns, with_defaults
from study.arrays import Floats, Samples
from study.errors import InputError, first_few, option
from study.formats.tables import Table, TableSource
from study.reporting import progress
from study.settings.recording import RecordingSettings
from study.trials import SESSION

if TYPE_CHECKING:
    import mne

MneEpochs: TypeAlias = "mne.BaseEpochs | Sequence[mne.BaseEpochs] | Mapping[str, mne.BaseEpochs]"
"""One subject's epochs, a list with each subject's, or a dictionary with their IDs as keys."""


@dataclass(frozen=True)
class _LoadedEpochs:
    """An `EegSource`. `files` has each trial's place in `loaders`."""

    trials: pd.DataFrame
    times: Floats
    channels: tuple[str, ...]
    files: np.ndarray
    loaders: Sequence[tuple[Floats, Callable[[], EpochEeg]]]

    def epochs(self, subject: str) -> Samples:
        own = (self.trials.subject == subject).to_numpy()
        numbers, files = self.trials[EPOCH].to_numpy(dtype=float)[own], self.files[own]
        epochs = np.full((len(files), len(self.channels), len(self.times)), np.nan, np.float32)
        for file in np.unique(files):
            times, load = self.loaders[file]
            eeg, rows = load(), (files == file) & ~np.isnan(numbers)
            held = cropped(eeg.data, times, self.times)[numbers[rows].astype(int)]
            epochs[rows] = held[:, places_of(self.channels, eeg.channels)]
        return epochs

    def continuous(self, subject: str, session: str) -> None:
        return None


def stored_epochs(source: "TableSource | MneEpochs") -> tuple[list[StoredEpochs], list[str]]:
    """Open the files of epochs at a path, or take MNE's objects. Return a note on other EEG files there too."""
    import mne

    if isinstance(source, (str, Path)):
        path = Path(source)
        files = sorted(file for file in path.iterdir() if file.name[0] != ".") if path.is_dir() else [path]
        found = [
            open_epochs(file) for file in files if not re.search(r"epo-\d+\.fif", file.name) and holds_epochs(file)
        ]
        if not found:
            raise InputError(f"{path} holds no epochs. Give a continuous recording to `n400lab import`.")
        opened = {one.path for one in found}
        others = [file.name for file in files if file.suffix.lower() in (".set", ".vhdr") and file not in opened]
        left_out = f"These files are left out, as no epochs can be read from them: {first_few(others)}."
        return found, [left_out] if others else []
    objects = [source] if isinstance(source, mne.BaseEpochs) else source
    named = objects.items() if isinstance(objects, Mapping) else enumerate(objects, 1)
    if not objects or not all(isinstance(one, mne.BaseEpochs) for one in getattr(objects, "values", lambda: objects)()):
        raise InputError("Give a study, a table, MNE's epochs, or a list or dictionary with each subject's epochs.")
    return [from_mne(epochs, Path(f"sub-{str(name).removeprefix('sub-')}_epochs")) for name, epochs in named], []


def load_epochs(
    stored: Sequence[StoredEpochs],
    read_trials: Callable[[Sequence[Table]], ReadTrials],
    columns: Mapping[str, str],
    setup: RecordingSettings,
    measures: Sequence[str],
    roll: Roll,
) -> Dataset:
    """Return a dataset that has yet to be `reduced`. Only one file's EEG is in memory at a time."""
    if len(modes := {one.mode for one in stored}) > 1:
        raise InputError(
            f"{stored[0].path.parent} mixes {' and '.join(sorted(m or 'other' for m in modes))} epochs. Keep one kind."
        )

    described = [trial_table(one, setup.categories, columns) for one in stored]
    rows = roll.rows([_named(table, one.path) for (table, _), one in zip(described, stored, strict=True)])
    kept = [place for place, table in enumerate(rows) if len(table.cells)]
    stored = [stored[place] for place in kept]

    @lru_cache(1)
    def load(file: int) -> EpochEeg:
        return eeg_of(stored[file], setup)

    tables, notes, channels, bad = [], [], [], []
    for file, place in enumerate(progress(kept, "Reading epochs")):
        eeg = load(file)
        tables.append(_with_rejections(rows[place], stored[file], eeg))
        notes += [*described[place][1], *eeg.notes]
        channels.append(eeg.channels)
        bad.append(eeg.bad_channels)
    read = read_trials(tables)
    files = np.repeat(range(len(tables)), [len(table.cells) for table in tables])[read.frame.index]
    trials = read.frame.join(own_columns(tables, read.frame.columns, measures)).reset_index(drop=True)
    homes = trials[SESSION].assign(file=files).drop_duplicates()
    if (twice := homes.duplicated(SESSION)).any():
        subject, _, file = homes[twice].iloc[0]
        raise InputError(
            f"{stored[file].path} and another file both hold a session of subject {subject}. Join them, or tell them "
            f"apart as in {option('columns', {'session': 'Day'})}."
        )
    shared, lacking = shared_names(channels)
    times = shared_times({str(one.path): one.times for one in stored})
    loaders = [(one.times, partial(load, file)) for file, one in enumerate(stored)]
    sessions = {
        (subject, session): SessionEeg(bad_channels=bad[file], header=replace(stored[file].header, samples=()))
        for subject, session, file in homes.itertuples(index=False)
    }
    return replace(
        dataset_of(_LoadedEpochs(trials, times, shared, files, loaders), dict.fromkeys(sessions, read.categories)),
        mode=modes.pop(),
        sessions=sessions,
        preprocessing=TAKEN_AS_THEY_ARE,
        notes=(*dict.fromkeys(notes), *read.notes, *lacking),
    )


def _with_rejections(table: Table, stored: StoredEpochs, eeg: EpochEeg) -> Table:
    """Reject the epochs that are marked or not whole."""
    cells = table.cells
    for reason, flags in [("flat", eeg.holed), (MARKED, stored.marked)]:
        spoilt = cells[EPOCH].isin(np.flatnonzero(flags if flags is not None else []))
        cells = cells.assign(rejected=cells.rejected | spoilt, reason=cells.reason.mask(spoilt, reason))
    return replace(table, cells=cells)


def _named(table: Table, path: Path) -> Table:
    """Take the subject and the session from the file's name, unless the metadata have them."""
    stem = re.sub(r"(?i)([-_]epo(chs)?)?(\.\w+(\.gz)?)?$", "", path.name, count=1)
    named = re.match(r"sub-(.+?)(?:_ses-([^_]+).*|_task-.*)?$", stem)
    return with_defaults(table, subject=named[1] if named else stem, session=(named and named[2]) or "1")
