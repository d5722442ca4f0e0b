"""The sharpened amplitude: the ROI's time course, weighted so that the slow noise which neighbours share cancels."""

from dataclasses import dataclass

import numpy as np

from analysis.statistics.flips import random_signs
from analysis.statistics.regression import Regression
from study.arrays import Floats

BINS = 19
SHRINKAGE = 0.1


@dataclass(frozen=True)
class Sharpening:
    """Each trial's sharpened amplitude, and the test of the effect in it."""

    amplitude: Floats
    times: Floats
    """The middle of each bin."""
    weights: Floats
    """Units x bins."""
    p: float


def sharpen(
    regression: Regression, times: Floats, courses: np.ndarray, window: Floats, permutations: int
) -> Sharpening:
    """Weight each unit's trials x times by what the other units show of one regressor's effect, and of the noise.

    The weights are scaled so that the other units' slope stays that of their `window` amplitudes.
    """
    adjustment, parts = regression.adjustment, np.array_split(np.arange(len(times)), min(BINS, len(times)))
    bins = np.column_stack([courses[:, part[0] : part[-1] + 1].mean(axis=1, dtype=np.float64) for part in parts])
    units, noise = [unit for own in adjustment.units.values() for unit in own], adjustment.freed(bins)
    pieces: list[Floats] = [noise[unit] for unit in units]
    each: list[Floats] = [piece.T @ piece for piece in pieces]
    products = np.array(each)
    products /= np.maximum(products.trace(axis1=1, axis2=2), 1e-300)[:, None, None]
    sums = regression.sums(np.column_stack([bins, window]))
    own = regression.unit_totals(sums)[:, :, 0].T
    others = own.sum(axis=0) - own
    weights = np.linalg.solve(_shrunk(products.sum(axis=0) - products), others[:, :-1, None])[:, :, 0]
    weights *= (others[:, -1] / np.vecdot(weights, others[:, :-1]))[:, None]
    amplitude = np.concatenate([bins[unit] @ weight for unit, weight in zip(units, weights, strict=True)])

    # The sum of the held-out scores is this squared length of their total, less a part that no flip changes.
    scores, precision = regression.scores(sums[:-1]), np.linalg.inv(_shrunk(products.sum(axis=0)))
    shares = scores.shares[:, :, 0].T
    totals = np.vstack([scores.total.T, random_signs(permutations, len(shares)) @ shares])
    lengths = np.vecdot(totals @ precision, totals)
    p = float((lengths >= lengths[0] * (1 - 1e-9)).mean())
    return Sharpening(amplitude, np.array([times[part].mean() for part in parts]), weights, p)


def _shrunk(covariance: Floats) -> Floats:
    size = covariance.shape[-1]
    level = covariance.trace(axis1=-2, axis2=-1)[..., None, None] / size
    return (1 - SHRINKAGE) * covariance + SHRINKAGE * level * np.eye(size)
