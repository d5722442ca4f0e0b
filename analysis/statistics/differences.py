"""Whether groups or conditions differ in their slope or in their tau, by permuting what was assigned."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from analysis.statistics import SEED
from study.arrays import Floats, Indices

STEPS = 80
# Each test looks at the measure near one tau, which it seeks within these limits.
TAUS_FOR_SLOPE, TAUS_FOR_TAU = (1, 15), (0.3, 100)
VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Cells:
    """The sets of trials to which a level was assigned as a whole, such as subjects, or each subject's blocks."""

    levels: Indices
    """Each cell's level, from 0."""
    strata: Indices
    """Levels are permuted among the cells that share this number: 0 for groups, and the subject for conditions."""
    products: Floats
    """Cells x taus x taus: the sums of regressor times regressor, freed of the level's nuisance terms."""

    @property
    def counts(self) -> Indices:
        """Strata x levels: the number of cells, in the strata that have more than one level."""
        counts = np.zeros((self.strata.max() + 1, self.levels.max() + 1), dtype=np.intp)
        np.add.at(counts, (self.strata, self.levels), 1)
        return counts * ((counts > 0).sum(axis=1, keepdims=True) > 1)

    @property
    def smallest_p(self) -> float:
        """The p of the most extreme assignment. Swapping levels that are equally often assigned changes nothing."""
        counts = self.counts
        ways = sum(math.lgamma(row.sum() + 1) - sum(math.lgamma(count + 1) for count in row) for row in counts)
        alike = np.unique(counts, axis=1, return_counts=True)[1]
        return min(math.exp(sum(math.lgamma(count + 1) for count in alike) - ways), 1)


def differences(
    cells: Cells, taus: Floats, scores: Floats, permutations: int, inflation: float = 1
) -> tuple[Floats, Floats]:
    """Return each study's p for a difference in slope, and its p for a difference in tau.

    `scores` is studies x cells x taus: the sums of regressor times amplitude, at rising taus. A measure with no tau
    has one column, and the second p is NaN. `inflation` says how much noise that the cells share, such as that of
    the items, raises the variance of a difference.

    Near one tau, the measure at another is itself plus a multiple of its derivative. So each cell gives a slope that
    a change of tau does not move, and a change of tau that its own slope does not move.
    """
    if len(taus) == 1:
        weights = np.broadcast_to(cells.products[:, 0, 0], scores.shape[:2])
        return _permuted(cells, scores[:, :, 0], weights, permutations, inflation), np.full(len(scores), np.nan)
    members = np.eye(cells.levels.max() + 1)[cells.levels].T
    # This tau ignores the levels, so that choosing it cannot favour a difference.
    along, turning, size, shared, turn_size = _near_best_tau(cells, taus, scores, members.sum(0)[None], TAUS_FOR_SLOPE)
    share = _ratio(shared, turn_size)
    slope_p = _permuted(cells, along - share * turning, size - share * shared, permutations, inflation)

    along, turning, size, shared, turn_size = _near_best_tau(cells, taus, scores, members, TAUS_FOR_TAU)
    share, slopes = _ratio(shared, size), _ratio(along @ members.T, size @ members.T)[:, cells.levels]
    pulls, weights = slopes * (turning - share * along), slopes**2 * (turn_size - share * shared)
    return slope_p, _permuted(cells, pulls, weights, permutations, inflation)


def _near_best_tau(
    cells: Cells, taus: Floats, scores: Floats, members: Floats, limits: tuple[float, float]
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Find each study's most likely tau, where each row of `members` marks the cells that share a slope.

    Return studies x cells of the scores of the regressor and of its derivative there, and of their three products.
    """
    spline = CubicSpline(np.log(taus), np.eye(len(taus)))
    grid = np.linspace(*np.log(np.clip(limits, taus[0], taus[-1])), STEPS)
    mixes, turns = spline(grid), spline(grid, 1)
    size, shared, turn_size = (
        np.vecdot(left @ cells.products, right) for left, right in [(mixes, mixes), (mixes, turns), (turns, turns)]
    )
    best = _ratio((members @ scores @ mixes.T) ** 2, members @ size).sum(axis=1).argmax(axis=1)
    along, turning = np.matvec(scores, mixes[best]), np.matvec(scores, turns[best])
    return along, turning, size.T[best], shared.T[best], turn_size.T[best]


def _permuted(cells: Cells, scores: Floats, weights: Floats, permutations: int, inflation: float) -> Floats:
    """Return the p with which the levels differ in the weighted mean of `scores / weights`, both studies x cells.

    The statistic is Welch's, so levels may differ in their size and in their noise.
    """
    counts = cells.counts
    if counts.sum(axis=0).min() < 2:
        return np.full(len(scores), np.nan)
    used = np.flatnonzero(counts.any(axis=1)[cells.strata])
    used = used[cells.strata[used].argsort(kind="stable")]
    levels, strata = cells.levels[used], np.unique(cells.strata[used], return_inverse=True)[1]
    scores, weights, together = scores[:, used], weights[:, used], np.eye(strata.max() + 1)[strata]
    scores = scores - weights * _ratio(scores @ together, weights @ together)[:, strata]
    terms = np.stack([scores, weights, scores**2, scores * weights, weights**2]).transpose(0, 2, 1).copy()
    observed, reached = _welch(levels[None], terms)[0] / inflation, np.ones(len(scores))
    rng, step = np.random.default_rng(SEED), 1 + VALUES_AT_ONCE // max(len(used), 5 * len(scores) * counts.shape[1])
    for start in range(0, permutations, step):
        order = (strata + rng.random((min(step, permutations - start), len(used)))).argsort(axis=1)
        reached += (_welch(levels[order], terms) >= observed * (1 - 1e-9)).sum(axis=0)
    return reached / (1 + permutations)


def _welch(assignments: Indices, terms: Floats) -> Floats:
    """Return assignments x studies: the squared distances of the levels' means from their own mean, in SEs."""
    counts = np.bincount(assignments[0])
    sums = np.stack([(assignments == level).astype(np.float64) @ terms for level in range(len(counts))], axis=1)
    score, weight, squares, mixed, weight_squares = sums
    means = _ratio(score, weight)
    spread = (squares - 2 * means * mixed + means**2 * weight_squares) * (counts / (counts - 1))[:, None, None]
    precision = _ratio(weight**2, spread)
    centre = _ratio((precision * means).sum(axis=0), precision.sum(axis=0))
    return (precision * (means - centre) ** 2).sum(axis=0)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)
