"""Tau in the adjusted model: its estimate and interval, from a measure's scores at a few taus."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import chdtri, stdtrit

from analysis.statistics import LEVEL
from study.arrays import Floats

RISE = float(chdtri(1, LEVEL))  # of -2 log-likelihood, at the ends of the interval
STEPS = 2000


@dataclass(frozen=True)
class TauEstimate:
    """The tau with the highest likelihood. A bound is None where the interval reaches the end of the search."""

    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class TauProfile:
    """An entry for each study. A bound is NaN where the interval reaches the end of the search."""

    estimate: Floats
    low: Floats
    high: Floats
    gain: Floats
    """How far the measure at this tau lowers -2 log-likelihood."""
    mix: Floats
    """Studies x taus: the weights with which the regressors at the given taus add up to the one at the estimate."""
    taus: Floats
    rise: Floats
    """Studies x `taus`: how far -2 log-likelihood is above its lowest."""

    def of_study(self, study: int) -> TauEstimate:
        low, high = (None if np.isnan(bound[study]) else float(bound[study]) for bound in (self.low, self.high))
        return TauEstimate(float(self.estimate[study]), low, high)


def profile_tau(
    taus: Floats,
    scores: Floats,
    products: Floats,
    squares: Floats | float,
    df: float,
    whole: tuple[Floats, Floats] | None = None,
) -> TauProfile:
    """Return the most likely tau, and every tau that the data do not reject.

    `scores` is studies x units x taus, and `products` is units x taus x taus: each unit's sums of regressor times
    amplitude, and of regressor times regressor. `squares` is the amplitudes' sum of squares, with `df` degrees of
    freedom. All are freed of the nuisance terms. `whole` gives the scores and products of all trials where those
    are not the units' sums.

    Between the given taus, which must rise, the regressor is a spline through them. The interval is the profile
    likelihood's, widened where the units disagree on tau more than independent trials would.
    """
    total, information = whole or (scores.sum(axis=1), products.sum(axis=0))
    logs = np.log(taus)
    even = np.linspace(float(logs[0]), float(logs[-1]), STEPS)
    grid = np.union1d(even, logs)
    spline = CubicSpline(logs, np.eye(len(taus)))
    mixes = spline(grid)
    size = np.vecdot(mixes @ information, mixes)
    size = np.where(size > 1e-12 * size.max(), size, np.inf)
    explained = (total @ mixes.T) ** 2 / size
    best, most = explained.argmax(axis=1), explained.max(axis=1)
    variance = np.maximum(squares - most, 1e-14 * squares) / df

    mix, turn = mixes[best], spline(grid[best], 1)
    turn -= mix * (np.vecdot(turn @ information, mix) / size[best])[:, None]
    slope = np.vecdot(total, mix) / size[best]
    pulls = np.matvec(scores, turn) - slope[:, None] * np.vecdot(mix @ products, turn).T
    units = len(products)
    expected = np.vecdot(turn @ information, turn)
    clustered = units * pulls.var(axis=1, ddof=1) / np.where(expected > 1e-12 * size[best], expected, np.inf)
    allowed = np.maximum(RISE * variance, stdtrit(units - 1, LEVEL / 2) ** 2 * clustered)
    rise = (most[:, None] - explained) / variance[:, None]
    inside = rise <= (allowed / variance)[:, None]
    # Each bound is the first rejected step, so that a sharp peak between two steps is still inside.
    low = np.where(inside[:, 0], np.nan, grid[inside.argmax(axis=1) - 1])
    high = np.where(inside[:, -1], np.nan, grid[-inside[:, ::-1].argmax(axis=1)])
    gain = df * np.log(squares / (variance * df))
    return TauProfile(np.exp(grid[best]), np.exp(low), np.exp(high), gain, mix, np.exp(grid), rise)
