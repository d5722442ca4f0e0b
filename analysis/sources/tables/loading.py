"""From tables, or from epochs that belong to no study, to the dataset."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd

from analysis.dataset import DROPPED, Dataset
from analysis.sources.people import Roll
from analysis.sources.source import reduced
from analysis.sources.tables.amplitudes import Wanted, with_amplitudes
from analysis.sources.tables.columns import taken_for
from analysis.sources.tables.eeg import Signals, is_channel, is_time, matched_rows, require_unbroken_times, signals_of
from analysis.sources.tables.long import ONE_CHANNEL, Layout, as_epochs, long_layout, with_channel_columns
from analysis.sources.tables.trials import (
    TABLE_NAME,
    ReadTrials,
    own_columns,
    read_tables,
    require_order_of_showing,
    trials_of,
)
from analysis.sources.tables.values import require_one_unit, require_own_eeg
from study.errors import InputError, option
from study.formats.tables import Table, TableSource
from study.participants import read_participants
from study.sessions import MODES, Mode
from study.settings.analysis import AnalysisSettings, TableSettings
from study.settings.recording import RecordingSettings
from study.trials import PAPER_MEASURES, SESSION, Trials

if TYPE_CHECKING:
    from analysis.sources.epochs.loading import MneEpochs

EPOCHS_NAME = r"(?i)[^.].*\.(fif(\.gz)?|set|vhdr)"
FROM_TABLES = "The EEG was read from tables, already preprocessed."
MATCHING_COLUMNS = ("subject", "session", "trial", "item", "block", "rejected")


@dataclass(frozen=True)
class Tables:
    """The tables to analyse. Each but `items` may be a folder of tables, and `trials` may be epochs."""

    trials: "TableSource | MneEpochs"
    time_courses: TableSource | None = None
    channel_means: TableSource | None = None
    items: TableSource | None = None


def load_tables(
    sources: Tables,
    settings: TableSettings,
    analysis: AnalysisSettings,
    *,
    measures: Sequence[str] = (),
    new_roi: bool = False,
    new_window: bool = False,
    recording: RecordingSettings | None = None,
    study: Path | None = None,
    language: str | None = None,
) -> Dataset:
    """Return the dataset in some tables. `measures` are the learners', whose names no column of the user's may have.

    `new_roi` or `new_window` insists that the amplitudes be computed for that of `analysis`. Otherwise they are
    computed only where the table has none, or where `analysis` differs from the paper's and the tables allow it.
    `recording` names the channels and the events of epochs. `study` is a folder that may hold a participants.tsv.
    """
    roll = Roll(read_participants(study, language=language) if study else None)
    loader = _Loader(sources, settings, Wanted(analysis, new_roi, new_window), measures, language, roll)
    source = sources.trials
    dataset = loader.tables(source) if _is_table(source) else loader.epochs(recording or RecordingSettings())
    require_own_eeg(Path(source) if isinstance(source, (str, Path)) else Path("The data"), dataset.trials)
    return roll.joined(dataset)


@dataclass(frozen=True)
class _Loader:
    sources: Tables
    settings: TableSettings
    wanted: Wanted
    measures: Sequence[str]
    language: str | None
    roll: Roll

    @property
    def analysis(self) -> AnalysisSettings:
        return self.wanted.analysis

    @property
    def predictors(self) -> list[str]:
        """The user's columns that enter the models."""
        measure = self.analysis.measure
        is_column = measure and measure not in (*PAPER_MEASURES, *self.measures)
        return [*self.analysis.covariates, *([str(measure)] if is_column else [])]

    def is_channel(self, name: str) -> bool:
        return is_channel(name, self.analysis.roi)

    def epochs(self, recording: RecordingSettings) -> Dataset:
        from analysis.sources.epochs.loading import load_epochs, stored_epochs

        self._refuse_more_eeg()
        if self.settings.unit != "uV":
            recording = recording.model_copy(update={"unit": self.settings.unit})
        stored, notes = stored_epochs(self.sources.trials)
        dataset = load_epochs(stored, self._trials, self.settings.columns, recording, self.measures, self.roll)
        return reduced(replace(dataset, notes=(*notes, *dataset.notes)), self.analysis)

    def tables(self, source: TableSource) -> Dataset:
        tables = self._read(source, self.settings.columns, lambda name: is_time(name) or self.is_channel(name))
        layouts = [(table, long_layout(table, self.predictors)) for table in tables]
        long = [(table, layout) for table, layout in layouts if layout and layout.time]
        if len(long) == len(tables):
            return replace(self._long(long), mode=_mode(tables))
        told = {f"Rows that differ only in {layout} are read as one trial." for _, layout in layouts if layout}
        dataset = self._wide(
            [with_channel_columns(table, how) if how and not how.time else table for table, how in layouts]
        )
        return replace(dataset, mode=_mode(tables), notes=(*told, *dataset.notes))

    def _long(self, long: Sequence[tuple[Table, Layout]]) -> Dataset:
        """Return the dataset in tables with a row for each trial and time. A lone waveform is its author's ROI."""
        from analysis.sources.epochs.loading import load_epochs

        self._refuse_more_eeg()
        stored, told = zip(*(as_epochs(*pair, self.is_channel, self.settings.unit) for pair in long), strict=True)
        dataset = load_epochs(stored, self._trials, {}, RecordingSettings(), self.measures, Roll())
        notes = dict.fromkeys([*taken_for(long[0][0]), *(note for notes in told for note in notes), *dataset.notes])
        dataset = replace(dataset, notes=tuple(notes), preprocessing=FROM_TABLES)
        if dataset.channels != (ONE_CHANNEL,) or self.wanted.new_roi:
            return reduced(dataset, self.analysis)
        dataset = reduced(dataset, self.analysis.model_copy(update={"roi": (ONE_CHANNEL,)}))
        return replace(dataset, channels=(), channel_means=None, epochs=None, roi=None)

    def _wide(self, tables: Sequence[Table]) -> Dataset:
        """Return the dataset in tables with a row for each trial."""
        read, sources = self._trials(tables), self.sources
        signals = partial(self._signals, tables, read.frame)
        amplitudes = signals(None, lambda name: name == "amplitude")
        courses = means = None
        if sources.time_courses is not None or self.wanted.new_window or not amplitudes:
            courses = signals(sources.time_courses, is_time, require_unbroken_times)
        if sources.channel_means is not None or self.wanted.new_roi or not amplitudes:
            means = signals(sources.channel_means, self.is_channel)
        eeg = [name for found in (courses, means) if found for name in found.names]
        used = [*read.frame.columns, "amplitude", *(name for name in eeg if name not in self.analysis.covariates)]
        trials = read.frame.assign(amplitude=np.nan).join(own_columns(tables, used, self.measures))
        dataset = Dataset(
            trials.reset_index(drop=True),
            dict.fromkeys(trials[SESSION].drop_duplicates().itertuples(index=False, name=None), read.categories),
            ordered=all("trial" in table for table in tables),
            preprocessing=FROM_TABLES,
            notes=(*read.notes, *(note for found in (amplitudes, courses, means) if found for note in found.notes)),
        )
        return with_amplitudes(dataset, tables[0], self.wanted, amplitudes, courses, means)

    def _read(self, source: TableSource, columns: Mapping[str, str], is_eeg: Callable[[str], bool]) -> list[Table]:
        covariates = self.analysis.covariates
        return self.roll.kept(read_tables(source, columns, is_eeg, covariates=covariates, language=self.language))

    def _trials(self, tables: Sequence[Table]) -> ReadTrials:
        read = trials_of(
            tables,
            self.sources.items,
            self.settings.item_columns,
            needs_category=self._needs_category(tables),
            predictors=self.predictors,
            language=self.language,
        )
        unknown = read.frame.category[Trials(read.frame).learned & (read.frame.reason != DROPPED)] == ""
        if unknown.mean() > 0.5 and read.categories:
            raise InputError(
                f"{tables[0].path}: {unknown.sum():,} of {len(unknown):,} words have no category. Write it on every "
                "row, with no merged cells, or list every item in the table of items."
            )
        if self._needs_category(tables):
            require_order_of_showing(tables[0], read.frame)
        return read

    def _needs_category(self, tables: Sequence[Table]) -> bool:
        """Say whether nothing but the categorical learner could be tested."""
        if self.analysis.measure:
            return self.analysis.measure in PAPER_MEASURES
        return set(self.measures) <= set(PAPER_MEASURES) and "target" not in tables[0]

    def _signals(
        self,
        tables: Sequence[Table],
        trials: pd.DataFrame,
        source: TableSource | None,
        wanted: Callable[[str], bool],
        check: Callable[[Table], object] = bool,
    ) -> Signals | None:
        """Return the wanted columns of the tables at `source`, or of the trials' own, in the order of `trials`."""
        rows = trials.index.to_numpy()
        if source is not None:
            columns = {ours: theirs for ours, theirs in self.settings.columns.items() if ours in MATCHING_COLUMNS}
            tables = self._read(source, columns, wanted)
            rows = matched_rows(trials, tables).to_numpy()
        check(tables[0])
        signals = signals_of(tables, wanted, self.settings.unit)
        if source is not None and not signals:
            raise InputError(
                f"{tables[0].path} has no EEG columns. Name those of time courses by their time, as in 0.3125, and "
                "those of channel means by their channel, as in Cz."
            )
        if signals:
            signals = replace(signals, values=signals.values[rows])
            signals.values[rows < 0] = np.nan
            require_one_unit(tables[0].path.parent if tables[1:] else tables[0].path, signals.values, trials[SESSION])
        return signals

    def _refuse_more_eeg(self) -> None:
        for name in ("time_courses", "channel_means"):
            if getattr(self.sources, name) is not None:
                raise InputError(f"The epochs have their own {name.replace('_', ' ')}. Leave {option(name)} out.")


def _is_table(source: "TableSource | MneEpochs") -> TypeGuard[TableSource]:
    """Say whether a source is tables, and not epochs. A folder that has both counts as tables."""
    if not isinstance(source, (str, Path)):
        return isinstance(source, pd.DataFrame)
    names = [file.name for file in Path(source).iterdir()] if Path(source).is_dir() else [Path(source).name]
    return any(re.fullmatch(TABLE_NAME, name) for name in names) or not any(
        re.fullmatch(EPOCHS_NAME, name) for name in names
    )


def _mode(tables: Sequence[Table]) -> Mode | None:
    """Return what our own trials.tsv says of its sessions, so that simulated data stays labelled."""
    found = {value for table in tables if "mode" in table for value in table.text("mode").unique()}
    modes = [mode for mode in MODES if mode in found]
    if modes[1:]:
        raise InputError(f'{tables[0].path}: the column "mode" mixes {" and ".join(modes)} trials. Keep one kind.')
    return modes[0] if modes else None
