"""What sessions and imported epochs both give, and the one reduction of it to the ROI and the window."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from analysis.dataset import Continuous, Dataset
from study.arrays import Floats, Samples
from study.errors import InputError, first_few, option
from study.settings.analysis import AnalysisSettings
from study.windows import covers, in_window

SAME_TIME = 1e-5  # seconds


class EegSource(Protocol):
    """Trials with their epochs."""

    @property
    def trials(self) -> pd.DataFrame:
        """The columns of `Dataset.trials`, but for the amplitude."""

    @property
    def times(self) -> Floats: ...

    @property
    def channels(self) -> tuple[str, ...]: ...

    def epochs(self, subject: str) -> Samples:
        """Return a subject's rows as trials x channels x times in µV, with NaN where a trial has no epoch."""

    def continuous(self, subject: str, session: str) -> Continuous | None:
        """Return a session's EEG before it was cut, where there is any."""


def dataset_of(source: EegSource, categories: dict[tuple[str, str], tuple[str, ...]]) -> Dataset:
    """Return a source as a dataset that has yet to be `reduced`."""
    return Dataset(
        source.trials,
        categories,
        times=source.times,
        channels=source.channels,
        epochs=source.epochs,
        continuous=source.continuous,
    )


def reduced(dataset: Dataset, analysis: AnalysisSettings) -> Dataset:
    """Return the dataset with the amplitudes, time courses and channel means of its epochs, one subject at a time."""
    assert dataset.epochs is not None and dataset.times is not None
    require_window(dataset.times, analysis.window)
    if missing := [name for name in analysis.roi if name.casefold() not in map(str.casefold, dataset.channels)]:
        raise InputError(
            f"The epochs have no EEG channel {', '.join(missing)}, which the ROI asks for (they have: "
            f"{first_few(dataset.channels, 70)}). Choose among these with {option('roi', ['Cz', 'Pz'])}."
        )
    roi, window = places_of(analysis.roi, dataset.channels), np.flatnonzero(in_window(dataset.times, analysis.window))
    courses = np.full((len(dataset.trials), len(dataset.times)), np.nan, np.float32)
    means = np.full((len(dataset.trials), len(dataset.channels)), np.nan, np.float32)
    for subject, rows in dataset.trials.groupby("subject", sort=False).indices.items():
        epochs = dataset.epochs(str(subject))
        courses[rows] = epochs[:, roi].mean(axis=1)
        means[rows] = epochs[:, :, window[0] : window[-1] + 1].mean(axis=2)
    return replace(
        dataset,
        trials=dataset.trials.assign(amplitude=courses[:, window].mean(axis=1, dtype=np.float64)),
        time_courses=courses,
        channel_means=means,
        roi=analysis.roi,
        window=analysis.window,
    )


def require_window(times: Floats, window: Sequence[float]) -> None:
    """Refuse a window that the epochs do not hold."""
    if not covers(times, window):
        raise InputError(
            f"analysis.window ({window[0]:g} to {window[1]:g} s) must hold a sample of the epochs, and lie within them "
            f"({times[0]:.2f} to {times[-1]:.2f} s). Change it, or make the epochs longer; for recordings, "
            "with preprocessing.epoch and preprocessing.crop."
        )


def places_of(names: Sequence[str], channels: Sequence[str]) -> list[int]:
    """Return where each of these names stands among the channels, in any case, and each once."""
    places = {name.casefold(): place for place, name in enumerate(channels)}
    return [places[name] for name in dict.fromkeys(map(str.casefold, names))]


def shared_times(times: dict[str, Floats]) -> Floats:
    """Return the times that all the named epochs have. They may differ in length, but not in their samples."""
    (first, shared), *others = times.items()
    for name, own in others:
        start, stop = max(shared[0], own[0]) - SAME_TIME, min(shared[-1], own[-1]) + SAME_TIME
        shared, own = (values[(values > start) & (values < stop)] for values in (shared, own))
        if not len(own) or len(own) != len(shared) or abs(own - shared).max() > SAME_TIME:
            rates = [f"{1 / np.diff(times[one]).mean():g} Hz from {times[one][0]:.4g} s" for one in (first, name)]
            raise InputError(
                f"The epochs of {first} ({rates[0]}) and of {name} ({rates[1]}) have samples at different times. "
                "Resample them to one rate. For recordings, that is preprocessing.sampling_rate."
            )
    return shared


def cropped(epochs: Samples, own_times: Floats, times: Floats) -> Samples:
    """Return the part of some epochs that has the `shared_times`."""
    first = int(np.searchsorted(own_times, times[0] - SAME_TIME))
    return epochs[..., first : first + len(times)]


def shared_names(channels: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], list[str]]:
    """Return the channels that all the lists have, and a note on any others."""
    counts = pd.Series([name for names in channels for name in names], dtype="str").value_counts(sort=False)
    others = counts.index[counts < len(channels)].tolist()
    notes = [f"Channels that some sessions lack are left out of the maps: {', '.join(others)}."] if others else []
    return tuple(counts.index[counts == len(channels)]), notes
