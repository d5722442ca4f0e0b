"""Simulated studies of one size, drawn as the scores that the analysis takes from them and not trial by trial."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.power.streams import Streams
from analysis.statistics.flips import units_per_subject
from study.arrays import Floats, Indices

VALUES_AT_ONCE = 4_000_000
IN_DOUBT = (0.02, 0.15)
ITEM_GROUPS = 32  # items are pooled into this many shares of a score, which keeps the sign flips quick


@dataclass(frozen=True, eq=False)
class Share:
    """What some trials add to the scores: their weights times the regressors and the planted µV, and their noise."""

    products: Floats
    planted: Floats
    """Candidates x groups x (mean effect, spread, confounds)."""
    covariance: Floats

    @classmethod
    def of(cls, weights: Floats, regressors: Floats, planted: Floats, kept: float, variance: float) -> "Share":
        products = kept * (weights.T @ regressors)
        squares = products if weights is regressors else kept * (weights.T @ weights)
        return cls(products, kept * np.tensordot(weights.T, planted, 1), variance * squares)


@dataclass(frozen=True)
class Unit:
    """A subject, or some of a subject's trials."""

    subject: int
    group: int
    share: Share


def seats(streams: Streams, subjects: int) -> list[tuple[int, int]]:
    """Return each subject's plan and group. The groups are equally large, and each goes through all the plans."""
    plans, _, groups, _ = streams.planted.shape
    return [(subject // groups % plans, subject % groups) for subject in range(subjects)]


def draw_scores(
    units: Sequence[Unit],
    chosen: Indices,
    count: int,
    rng: np.random.Generator,
    more: Sequence[Floats] = (),
    at_once: int = 0,
) -> Iterator[Floats]:
    """Yield batches of studies x (units, then `more`) x chosen candidates. `more` are covariances of pure noise."""
    both, planted = np.ix_(chosen, chosen), [unit.share.planted[chosen, unit.group] for unit in units]
    distinct = {share: _root(share.covariance[both]) for share in {unit.share for unit in units}}
    effect, spread, confounds = np.array(planted).transpose(2, 0, 1)
    roots = [
        np.vstack([distinct[unit.share], *own]) for unit, *own in zip(units, spread, effect + confounds, strict=True)
    ]
    roots += map(_root, more)
    subjects, batch = [unit.subject for unit in units], at_once or 1 + VALUES_AT_ONCE // (len(roots) * len(chosen))
    for size in np.diff([*range(0, count, batch), count]):
        people, scores = rng.standard_normal((max(subjects) + 1, size)), np.empty((len(roots), size, len(chosen)))
        for place, root in enumerate(roots):
            draws = rng.standard_normal((len(root), size))
            if place < len(units):  # the subject's own slope and the mean are two more rows of the same product
                draws[-2], draws[-1] = people[subjects[place]], 1
            np.matmul(draws.T, root, out=scores[place])
        yield scores.swapaxes(0, 1)


def in_two_steps(test: Callable[[Floats, int], Floats], scores: Floats, few: int, many: int) -> Floats:
    """Return studies x tests of p. Only the studies that a `few` permutations leave in doubt get `many`."""
    p = test(scores, few)
    if (doubtful := ((p > IN_DOUBT[0]) & (p < IN_DOUBT[1])).any(axis=1)).any():
        p[doubtful] = test(scores[doubtful], many)
    return p


class Studies:
    """Studies in which the subjects take the `streams` in turn.

    A unit's score is the sum of weight times amplitude over its trials. For each candidate regressor, the weights
    are what the nuisance terms and the items leave of it. With normal noise, the scores are jointly normal.
    """

    def __init__(self, streams: Streams, subjects: int) -> None:
        self.streams, self.subjects, assumed = streams, subjects, streams.assumed
        self.variance, self.kept = assumed.spread.residual**2, 1 - assumed.lost_trials
        self.df = max(subjects * (self.kept * streams.words - streams.intercepts) - streams.terms, 3)
        if not streams.shared:
            # The nuisance terms were fitted to the plans, where chance lets them take more than in a larger study.
            of_one = streams.terms / (streams.words - streams.intercepts)
            self.kept *= max(1 - of_one / subjects, 0.1) / (1 - of_one / len(streams.planted))
        taken, self._item_groups = seats(streams, subjects), list[Floats]()
        self.takers = np.bincount([plan for plan, _ in taken], minlength=len(streams.planted))
        """How many subjects take each plan."""
        weights = streams.regressors if streams.items is None else self._less_items(streams.items)
        stretches = np.array_split(np.arange(streams.words), min(units_per_subject(subjects), streams.words))

        def share(plan: int, rows: slice) -> Share:
            own = streams.regressors[plan, rows]
            weighted = own if streams.items is None else weights[plan, rows]
            return Share.of(weighted, own, streams.planted[plan, rows], self.kept, self.variance)

        parts = [slice(rows[0], rows[-1] + 1) for rows in stretches]
        shares = [[share(plan, rows) for rows in parts] for plan in range(np.count_nonzero(self.takers))]
        self._units = [Unit(n, group, one) for n, (plan, group) in enumerate(taken) for one in shares[plan]]
        products = [takers * one.products for takers, own in zip(self.takers, shares, strict=False) for one in own]
        self.information: Floats = np.sum(products, axis=0)
        """Candidates x candidates: the products of all trials."""

    def products(self, chosen: pd.Index) -> Floats:
        """Return units x chosen x chosen."""
        places = chosen.to_numpy()
        both = np.ix_(places, places)
        products = [unit.share.products[both] for unit in self._units]
        return np.array(products)

    def scores(self, count: int, rng: np.random.Generator, chosen: pd.Index) -> Iterator[Floats]:
        """Yield batches of studies x (units, then groups of items) x chosen."""
        items = [group[:, chosen].T @ group[:, chosen] for group in self._item_groups]
        units, places, diagonals = self._units, chosen.to_numpy(), [own.diagonal() for own in items]
        by_item = np.array(diagonals).reshape(-1, len(chosen))
        variance, effect = by_item.sum(axis=0), np.zeros(len(chosen))
        for unit in units:
            variance += unit.share.covariance.diagonal()[places]
            effect += unit.share.planted[places, unit.group, 0]
        # The scores come from a model with no regressor, in which the items take their part of the effect.
        # The analysis then undoes their shrinkage, which adds to the shares' squares but not to their sum.
        parts, signs = by_item / variance.clip(1e-300), np.resize([1.0, -1.0], (len(items), 1))
        undone = np.sqrt(parts.sum(axis=0) * (1 - parts.sum(axis=0))) / max(len(items), 1)
        taken = effect * (parts + undone * (signs - signs.sum() / max(len(items), 1)))
        for scores in draw_scores(units, places, count, rng, items):
            if items:
                scores[:, : len(units)] -= taken.sum(axis=0) / len(units)
                scores[:, len(units) :] += taken
            yield scores

    def totals(self, truth: int, scale: float, count: int, rng: np.random.Generator) -> Floats:
        """Return studies x candidates: the scores' sums, where `truth` has `scale` times the assumed effect."""
        assumed, root = self.streams.assumed, _root(self.variance * self.information)
        slopes = scale * rng.normal(assumed.slope, assumed.slope_sd / np.sqrt(self.subjects), count)
        by_unit = [unit.share.planted[:, 0, 2] for unit in self._units]
        confounds = np.sum(by_unit, axis=0)
        return np.outer(slopes, self.information[:, truth]) + confounds + rng.standard_normal((count, len(root))) @ root

    def _less_items(self, items: Indices) -> Floats:
        """Return the weights where all subjects see the same items, whose effects can then pass for a measure's."""
        spread, regressors = self.streams.assumed.spread, self.streams.regressors
        shown, ratio = np.repeat(self.kept * self.takers, items.shape[1]), (spread.item / spread.residual) ** 2
        sums = pd.DataFrame(shown[:, None] * np.vstack(list(regressors))).groupby(items.ravel()).sum().to_numpy()
        counts = np.bincount(items.ravel(), shown)[:, None]
        pulled = ratio / (1 + ratio * counts) * sums
        self._item_groups = np.array_split(spread.item * (sums - counts * pulled), min(ITEM_GROUPS, len(sums)))
        return regressors - pulled[items]


def _root(covariance: Floats) -> Floats:
    """Return a matrix R with as few rows as will do, such that R'R is the covariance."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(variances.clip(0))).T[variances > 1e-8 * variances[-1]]
