"""Where a table's amplitudes come from, and which of its time courses and channel means belong to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.sources.source import places_of
from analysis.sources.tables.eeg import Signals, seconds
from analysis.sources.tables.trials import missing_column
from study.arrays import Floats
from study.errors import InputError, option
from study.formats.tables import Table
from study.settings.analysis import AnalysisSettings
from study.windows import covers, in_window

SAME_SIGNAL = 0.995  # a correlation; the paper's two ROIs, which share five channels, reach 0.9


@dataclass(frozen=True)
class Wanted:
    """The ROI and window of `analysis`, and whether the user insists on either."""

    analysis: AnalysisSettings
    new_roi: bool
    new_window: bool


def with_amplitudes(
    dataset: Dataset,
    table: Table,
    wanted: Wanted,
    amplitudes: Signals | None,
    courses: Signals | None,
    means: Signals | None,
) -> Dataset:
    """Return the dataset with its EEG. Time courses of another ROI, or channel means of another window, stay out."""
    _require_possible(wanted, courses, means)
    analysis, paper, notes = wanted.analysis, AnalysisSettings(), [*dataset.notes]
    roi, window = analysis.roi, analysis.window
    if means and not wanted.new_window and (wanted.new_roi or roi != paper.roi or not (amplitudes or courses)):
        if (values := _roi_means(means, roi)) is None:
            raise _lacks_roi(table, means, roi)
        origin, dataset = (
            f"Amplitudes are the mean of the table's channels {', '.join(roi)}.",
            replace(dataset, roi=roi),
        )
        if courses and not _agree(values, _window_means(courses, window)):
            courses = None
            notes.append(
                "The time courses are left out, and so is every analysis over time, because they do not give the "
                "amplitudes of this ROI. They are probably those of another one."
            )
    elif courses and (wanted.new_window or window != paper.window or not amplitudes):
        if (values := _window_means(courses, window)) is None:
            raise _lacks_window(table, courses, window)
        count, dataset = in_window(seconds(courses.names), window).sum(), replace(dataset, window=window)
        origin = (
            f"Amplitudes are the mean of the {count} samples from {window[0]:g} s until just before {window[1]:g} s."
        )
        if means and (wanted.new_window or window != paper.window) and not _agree(values, _roi_means(means, roi)):
            means = None
            notes.append(
                "The channel means are left out, and so is every analysis over channels, because they do not give "
                "the amplitudes of this window. They are probably those of another one."
            )
    elif amplitudes:
        values = amplitudes.values[:, 0]
        origin = "Amplitudes are the table's own, for the ROI and window that its author chose."
    else:
        mend = f"Add it, or name yours as in {option('columns', {'amplitude': 'N400'})}."
        raise missing_column(table, "amplitude", mend)
    if courses:
        order = (times := seconds(courses.names)).argsort()
        dataset = replace(dataset, times=times[order], time_courses=courses.values.astype(np.float32)[:, order])
    if means:
        dataset = replace(dataset, channels=tuple(means.names), channel_means=means.values.astype(np.float32))
    return replace(
        dataset,
        trials=dataset.trials.assign(amplitude=values),
        preprocessing=f"{dataset.preprocessing} {origin}",
        notes=tuple(notes),
    )


def _require_possible(wanted: Wanted, courses: Signals | None, means: Signals | None) -> None:
    if wanted.new_roi and wanted.new_window:
        raise InputError(
            f"Tables can give another {option('roi')} or another {option('window')}, but not both at once. Choose one."
        )
    if wanted.new_roi and not means:
        raise InputError(
            f"{option('roi')} needs each channel's mean, and the table has none. "
            f"Add them with {option('channel_means')}."
        )
    if wanted.new_window and not courses:
        raise InputError(
            f"{option('window')} needs time courses, and the table has none. Add them with {option('time_courses')}."
        )


def _agree(amplitudes: Floats, others: Floats | None) -> bool:
    return others is not None and pd.DataFrame({0: amplitudes, 1: others}).corr().to_numpy()[0, 1] > SAME_SIGNAL


def _roi_means(means: Signals, roi: Sequence[str]) -> Floats | None:
    return None if _missing(means, roi) else means.values[:, sorted(places_of(roi, means.names))].mean(axis=1)


def _window_means(courses: Signals, window: tuple[float, float]) -> Floats | None:
    times = seconds(courses.names)
    return courses.values[:, in_window(times, window)].mean(axis=1) if covers(times, window) else None


def _missing(means: Signals, roi: Sequence[str]) -> list[str]:
    return [name for name in roi if name.casefold() not in map(str.casefold, means.names)]


def _lacks_roi(table: Table, means: Signals, roi: Sequence[str]) -> InputError:
    return InputError(
        f'{table.path}: no column is named "amplitude" for this ROI, and the channel means lack '
        f"{', '.join(_missing(means, roi))}. Choose the ROI among {', '.join(means.names[:70])}, as in "
        f"{option('roi', ['Cz', 'Pz'])}, or name your amplitudes as in {option('columns', {'amplitude': 'N400'})}."
    )


def _lacks_window(table: Table, courses: Signals, window: tuple[float, float]) -> InputError:
    times = seconds(courses.names)
    return InputError(
        f"{table.path}: the time courses run from {times.min():g} to {times.max():g} s, which does not cover the "
        f"window of {window[0]:g} to {window[1]:g} s. Give the window in seconds, within that range, or name your "
        f"amplitudes as in {option('columns', {'amplitude': 'N400'})}."
    )
