"""Whether groups or conditions differ in their slope or in their tau, by permuting what was assigned."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import fdtrc

from analysis.statistics import LEVEL, SEED
from study.arrays import Floats, Indices

LIMITS, STEPS = (0.6, 40), 9  # of the taus near which the tests look at a measure
VALUES_AT_ONCE = 1_000_000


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
    a change of tau does not move, and a change of tau that its own slope does not move. Every permutation seeks
    that tau anew: one for each level to compare slopes, and one for all to compare taus.
    """
    missing, counts = np.full(len(scores), np.nan), cells.counts
    if counts.sum(axis=0).min() < 2:
        return missing, missing
    used = np.flatnonzero(counts.any(axis=1)[cells.strata])
    used = used[cells.strata[used].argsort(kind="stable")]
    levels, strata = cells.levels[used], np.unique(cells.strata[used], return_inverse=True)[1]
    terms = _terms(taus, scores[:, used], cells.products[used], strata)
    observed = _statistics(levels[None], terms)[:, 0] / inflation
    reached, rng = np.ones_like(observed), np.random.default_rng(SEED)
    step = 1 + VALUES_AT_ONCE // max(len(used), terms[:, 0].size * counts.shape[1])
    for start in range(0, permutations, step):
        order = (strata + rng.random((min(step, permutations - start), len(used)))).argsort(axis=1)
        reached += (_statistics(levels[order], terms) >= observed[:, None] * (1 - 1e-9)).sum(axis=1)
    p = reached / (1 + permutations)
    if len(p) == 1:
        return p[0], missing
    # Where the taus differ, mixing the levels widens their SEs, and the permuted slopes come out too alike.
    between, df = counts.shape[1] - 1, len(used) - strata.max() - counts.shape[1]
    by_f = fdtrc(between, max(df, 1), observed[0] / between * df / (len(used) - counts.shape[1]))
    of_slopes, of_taus = p
    cautious, taus_differ = np.fmax(of_slopes, by_f), of_taus < LEVEL
    chosen: Floats = np.where(taus_differ, cautious, of_slopes)
    return chosen, of_taus


def _terms(taus: Floats, scores: Floats, products: Floats, strata: Indices) -> Floats:
    """Return terms x cells x studies x steps of tau. A level's statistics need only the sums of its cells' terms."""
    mixes, turns = np.ones((1, 1)), np.zeros((1, 1))
    if len(taus) > 1:
        spline = CubicSpline(np.log(taus), np.eye(len(taus)))
        low, high = (math.log(min(max(limit, taus[0]), taus[-1])) for limit in LIMITS)
        grid = np.linspace(low, high, STEPS)
        mixes, turns = spline(grid), spline(grid, 1)
    along, turning = (scores.swapaxes(0, 1) @ own.T for own in (mixes, turns))
    size, shared, turn_size = (
        np.vecdot(left @ products, right)[:, None] for left, right in [(mixes, mixes), (mixes, turns), (turns, turns)]
    )
    together = np.eye(strata.max() + 1)[strata].T

    def departures(score: Floats, weight: Floats) -> Floats:
        """Return how far the mean of each cell's stratum is from that of all: what a subject has in every level."""
        own = _ratio(np.tensordot(together, score, 1), np.tensordot(together, weight, 1))
        return own[strata] - _ratio(score.sum(axis=0), weight.sum(axis=0))

    def moments(score: Floats, weight: Floats) -> list[Floats]:
        return [score, weight, score**2, score * weight, weight**2]

    slope, weight = along - _ratio(shared, turn_size) * turning, size - _ratio(shared**2, turn_size)
    best = _ratio(along.sum(axis=0) ** 2, size.sum(axis=0)).argmax(axis=1)[None, :, None]
    terms = [along, size, *moments(slope - weight * np.take_along_axis(departures(slope, weight), best, 2), weight)]
    if len(taus) > 1:
        pull, weight = turning - _ratio(shared, size) * along, turn_size - _ratio(shared**2, size)
        terms += moments(pull - weight * departures(pull, weight), weight)
    return np.stack(np.broadcast_arrays(*terms))


def _statistics(assignments: Indices, terms: Floats) -> Floats:
    """Return tests x assignments x studies: the statistic for slopes and, where there are taus, that for taus."""
    counts = np.bincount(assignments[0])
    members = (assignments == np.arange(len(counts))[:, None, None]).reshape(-1, terms.shape[1])
    sums = members.astype(np.float64) @ terms.reshape(*terms.shape[:2], -1)
    sums = sums.reshape(len(terms), len(counts), len(assignments), *terms.shape[2:])
    explained = _ratio(sums[0] ** 2, sums[1])
    own = np.take_along_axis(sums[2:7], explained.argmax(axis=-1)[None, ..., None], -1)[..., 0]
    if len(terms) == 7:
        return _welch(own, counts)[None]
    at_best = np.take_along_axis(sums, explained.sum(axis=0).argmax(axis=-1)[None, None, ..., None], -1)[..., 0]
    return np.stack([_welch(own, counts), _welch(at_best[7:], counts, _ratio(at_best[0], at_best[1]))])


def _welch(moments: Floats, counts: Indices, scale: Floats | float = 1) -> Floats:
    """Return the squared distances of the levels' weighted means from a common multiple of their `scale`, in SEs.

    Each level has its own SE, so the levels may differ in their size and in their noise.
    """
    score, weight, squares, mixed, weight_squares = moments
    means = _ratio(score, weight)
    spread = (squares - 2 * means * mixed + means**2 * weight_squares) * (counts / (counts - 1))[:, None, None]
    precision = _ratio(weight**2, spread)
    common = _ratio((precision * means * scale).sum(axis=0), (precision * scale**2).sum(axis=0))
    return (precision * (means - common * scale) ** 2).sum(axis=0)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)
