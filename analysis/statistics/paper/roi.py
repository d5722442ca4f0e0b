"""A data-driven ROI that is chosen, for each subject, without that subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.statistics.eeg.erp import one_sample_t
from analysis.statistics.flips import random_signs
from study.arrays import Floats

MIN_SUBJECTS = 3


@dataclass(frozen=True)
class HeldOutRoi:
    """Each subject's ROI, and the contrast of deviants and standards in it."""

    channels: dict[str, list[str]]
    difference: float
    t: float
    df: int
    p: float
    """From repeating the whole choice under sign flips, since the subjects' ROIs depend on each other's data."""


def held_out_roi(differences: pd.DataFrame, size: int, permutations: int) -> HeldOutRoi | None:
    """Give each subject the channels where the others' deviants are most negative against their standards.

    `differences` is subjects x channels. The ROI has `size` channels, but at most a quarter of all.
    """
    complete = differences.dropna(axis=1)
    if len(complete) < MIN_SUBJECTS or complete.shape[1] < 2:
        return None
    values, size = complete.to_numpy(), max(1, min(size, complete.shape[1] // 4))
    chosen = _choose(values, size)
    tested = _held_out(values, size)
    flipped = np.array([_held_out(signs[:, None] * values, size) for signs in random_signs(permutations, len(values))])
    t = float(one_sample_t(tested)[0])
    return HeldOutRoi(
        channels={
            subject: list(complete.columns[np.sort(own)]) for subject, own in zip(complete.index, chosen, strict=True)
        },
        difference=float(tested.mean()),
        t=t,
        df=len(tested) - 1,
        # The choice looks for a negative difference, so only a negative one confirms it.
        p=(1 + int((one_sample_t(flipped.T)[0] <= t + 1e-9).sum())) / (1 + permutations),
    )


def held_out_amplitudes(roi: HeldOutRoi, subjects: pd.Series, channels: Sequence[str], means: np.ndarray) -> Floats:
    """Return each trial's mean over its subject's ROI; NaN for a subject that has none."""
    amplitudes = np.full(len(means), np.nan)
    for subject, own in subjects.groupby(subjects).indices.items():
        if str(subject) not in roi.channels:
            continue
        rows, places = np.asarray(own, np.intp), [list(channels).index(name) for name in roi.channels[str(subject)]]
        amplitudes[rows] = means[rows][:, places].mean(axis=1)
    return amplitudes


def _choose(differences: Floats, size: int) -> NDArray[np.intp]:
    return np.argpartition(differences.sum(axis=0) - differences, size - 1, axis=1)[:, :size]


def _held_out(differences: Floats, size: int) -> Floats:
    return np.take_along_axis(differences, _choose(differences, size), axis=1).mean(axis=1)
