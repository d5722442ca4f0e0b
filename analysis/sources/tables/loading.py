"""From tables to the dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.sources.tables.eeg import (
    Signals,
    is_channel,
    is_time,
    matched_rows,
    require_unbroken_times,
    seconds,
    signals_of,
)
from analysis.sources.tables.trials import missing_column, own_columns, read_tables, trials_of
from study.arrays import Floats
from study.errors import InputError, option
from study.formats.tables import Table, TableSource
from study.sessions import MODES, Mode
from study.settings.analysis import AnalysisSettings, TableSettings
from study.trials import PAPER_MEASURES, SESSION, Trials
from study.windows import in_window

MATCHING_COLUMNS = ("subject", "session", "trial", "item", "block", "rejected")


@dataclass(frozen=True)
class Tables:
    """The tables to analyse. Each but `items` may be a folder of tables."""

    trials: TableSource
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
) -> Dataset:
    """Return the dataset in some tables. `measures` are the learners', whose names no column of the user's may have.

    `new_roi` or `new_window` insists that the amplitudes be computed for that of `analysis`. Otherwise they are
    computed only where the table has none, or where `analysis` differs from the paper's and the tables allow it.
    """
    if new_roi and new_window:
        raise InputError(
            f"Tables can give another {option('roi')} or another {option('window')}, but not both at once. Choose one."
        )

    def is_eeg(name: str) -> bool:
        return is_time(name) or is_channel(name, analysis.roi)

    tables = read_tables(sources.trials, settings.columns, is_eeg, covariates=analysis.covariates)
    is_column = bool(analysis.measure) and analysis.measure not in (*PAPER_MEASURES, *measures)
    read = trials_of(tables, sources.items, settings.item_columns, needs_category=not is_column)
    trials = read.frame
    unknown = trials.category[Trials(trials).learned] == ""
    if unknown.mean() > 0.5 and read.categories:
        raise InputError(
            f"{tables[0].path}: {unknown.sum():,} of {len(unknown):,} words have no category. Write it on every row, "
            "with no merged cells, or list every item in the table of items."
        )
    signals = partial(_signals, settings, tables, trials)
    amplitudes = signals(None, lambda name: name == "amplitude")
    time_courses = channel_means = None
    if sources.time_courses is not None or new_window or not amplitudes:
        time_courses = signals(sources.time_courses, is_time, require_unbroken_times)
    if sources.channel_means is not None or new_roi or not amplitudes:
        channel_means = signals(sources.channel_means, partial(is_channel, roi=analysis.roi))
    if new_roi and not channel_means:
        raise InputError(
            f"{option('roi')} needs each channel's mean, and the table has none. "
            f"Add them with {option('channel_means')}."
        )
    if new_window and not time_courses:
        raise InputError(
            f"{option('window')} needs time courses, and the table has none. Add them with {option('time_courses')}."
        )
    paper, roi, window = AnalysisSettings(), None, None
    if channel_means and not new_window and (new_roi or analysis.roi != paper.roi or not (amplitudes or time_courses)):
        trials["amplitude"], origin = _roi_means(tables[0], channel_means, analysis.roi)
        roi = analysis.roi
        origin += " The time courses are as given, and were not recomputed for this ROI." if time_courses else ""
    elif time_courses and (new_window or analysis.window != paper.window or not amplitudes):
        trials["amplitude"], origin = _window_means(tables[0], time_courses, analysis.window)
        window = analysis.window
        origin += " The channel means are as given, and were not recomputed for this window." if channel_means else ""
    elif amplitudes:
        trials["amplitude"] = amplitudes.values[:, 0]
        origin = "Amplitudes are the table's own, for the ROI and window that its author chose."
    else:
        raise missing_column(
            tables[0], "amplitude", f"Add it, or name yours as in {option('columns', {'amplitude': 'N400'})}."
        )
    eeg = [name for found in (time_courses, channel_means) if found for name in found.names]
    used = [*trials.columns, *(name for name in eeg if name not in analysis.covariates)]
    dataset = Dataset(
        trials.join(own_columns(tables, used, measures)).reset_index(drop=True),
        dict.fromkeys(trials[SESSION].drop_duplicates().itertuples(index=False, name=None), read.categories),
        mode=_mode(tables),
        roi=roi,
        window=window,
        preprocessing=f"The EEG was read from tables, already preprocessed. {origin}",
        notes=read.notes,
    )
    if time_courses:
        times = seconds(time_courses.names)
        order = times.argsort()
        dataset = replace(dataset, times=times[order], time_courses=time_courses.values.astype(np.float32)[:, order])
    if channel_means:
        means = channel_means.values.astype(np.float32)
        dataset = replace(dataset, channels=tuple(channel_means.names), channel_means=means)
    return dataset


def _signals(
    settings: TableSettings,
    tables: Sequence[Table],
    trials: pd.DataFrame,
    source: TableSource | None,
    wanted: Callable[[str], bool],
    check: Callable[[Table], object] = bool,
) -> Signals | None:
    """Return the wanted columns of the tables at `source`, or of the trials' own, in the order of `trials`."""
    rows = trials.index.to_numpy()
    if source is not None:
        columns = {ours: theirs for ours, theirs in settings.columns.items() if ours in MATCHING_COLUMNS}
        tables = read_tables(source, columns, wanted)
        rows = matched_rows(trials, tables).to_numpy()
    check(tables[0])
    signals = signals_of(tables, wanted, settings.unit)
    if source is not None and not signals:
        raise InputError(
            f"{tables[0].path} has no EEG columns. Name those of time courses by their time, as in 0.3125, and "
            "those of channel means by their channel, as in Cz."
        )
    if signals:
        signals = Signals(signals.names, signals.values[rows])
        signals.values[rows < 0] = np.nan
    return signals


def _roi_means(table: Table, means: Signals, roi: Sequence[str]) -> tuple[Floats, str]:
    """Return the amplitudes, and a sentence on their origin."""
    names = [name.casefold() for name in means.names]
    if missing := [name for name in roi if name.casefold() not in names]:
        raise InputError(
            f'{table.path}: no column is named "amplitude" for this ROI, and the channel means lack '
            f"{', '.join(missing)}. Choose the ROI among {', '.join(means.names[:70])}, as in "
            f"{option('roi', ['Cz', 'Pz'])}, or name "
            f"your amplitudes as in {option('columns', {'amplitude': 'N400'})}."
        )
    origin = f"Amplitudes are the mean of the table's channels {', '.join(roi)}."
    return means.values[:, sorted({names.index(name.casefold()) for name in roi})].mean(axis=1), origin


def _window_means(table: Table, courses: Signals, window: tuple[float, float]) -> tuple[Floats, str]:
    """Return the amplitudes, and a sentence on their origin."""
    (start, stop), times = window, seconds(courses.names)
    inside, step = in_window(times, window), np.ptp(times) / max(len(times) - 1, 1)
    if not inside.any() or start < times.min() - step or stop > times.max() + step:
        raise InputError(
            f"{table.path}: the time courses run from {times.min():g} to {times.max():g} s, which does not cover the "
            f"window of {start:g} to {stop:g} s. Give the window in seconds, within that range, or name your "
            f"amplitudes as in {option('columns', {'amplitude': 'N400'})}."
        )
    origin = f"Amplitudes are the mean of the {inside.sum()} samples from {start:g} s until just before {stop:g} s."
    return courses.values[:, inside].mean(axis=1), origin


def _mode(tables: Sequence[Table]) -> Mode | None:
    """Return what our own trials.tsv says of its sessions, so that simulated data stays labelled."""
    found = {value for table in tables if "mode" in table for value in table.text("mode").unique()}
    modes = [mode for mode in MODES if mode in found]
    if modes[1:]:
        raise InputError(f'{tables[0].path}: the column "mode" mixes {" and ".join(modes)} trials. Keep one kind.')
    return modes[0] if modes else None
