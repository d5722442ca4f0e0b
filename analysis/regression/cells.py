"""One mixed model at each of many cells, a cell being a channel at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from analysis.mixed import Moments, RandomEffects, fit_models
from analysis.statistics.flips import units_per_subject
from study.arrays import Flags, Floats, Indices
from study.reporting import progress

VALUES_AT_ONCE = 1_000_000
CELLS_AT_ONCE = 256


@dataclass(frozen=True)
class Estimates:
    """Terms x cells."""

    estimate: Floats
    se: Floats
    df: Floats
    p: Floats
    scores: list[Floats]
    """For each term, units x cells: what each subject, or stretch of trials, says. With no effect, each is near 0."""
    subjects: int


def fit_cells(
    fixed: Floats, random: RandomEffects, typical: Floats, subjects: Iterable[tuple[Indices, np.ndarray]], count: int
) -> Estimates:
    """Fit every cell. `subjects` yields, `count` times, one subject's rows of the model and their trials x cells.

    `typical` is one response like those of the cells. Its variances weight the trials in the scores.
    """
    basis, triangle = linalg.qr(fixed, mode="economic")
    contrasts = np.linalg.inv(triangle)
    weights, covariance = _estimating_weights(basis, contrasts, random, typical)
    stretches = units_per_subject(count)
    sums, shares, balances, firsts = _Sums(random, basis, weights), list[Floats](), [], []
    between = np.ones(fixed.shape[1], dtype=bool)
    for rows, eeg in progress(subjects, "Summing over subjects", count):
        firsts.append(len(shares))
        between &= np.ptp(fixed[rows], axis=0) == 0
        for part in np.array_split(np.arange(len(rows)), min(stretches, len(rows))):
            shares.append(sums.add(rows[part], eeg[part[0] : part[-1] + 1]))
            balances.append(weights[rows[part]].T @ fixed[rows[part]])
    fits = [fit_models(random, moments, contrasts=contrasts) for moments in sums.moments()]
    converged = np.concatenate([part.converged for part in fits])
    estimate, se, df, p = (
        np.where(converged, np.vstack([getattr(part, name) for part in fits]).T, np.nan)
        for name in ("estimate", "se", "df", "p")
    )
    scores = _null_scores(np.array(shares), np.array(balances), covariance)
    # Stretches of one person's trials are no independent evidence on what the model lets differ between people.
    by_subject = (between | _has_subject_slope(fixed, random)) & (count > 1)
    units = [np.add.reduceat(own, firsts) if whole else own for own, whole in zip(scores, by_subject, strict=True)]
    return Estimates(estimate, se, df, p, units, count)


def _has_subject_slope(fixed: Floats, random: RandomEffects) -> Flags:
    for factor in random.factors:
        if factor.name == "subject":
            left = fixed - factor.covariates @ np.linalg.lstsq(factor.covariates, fixed)[0]
            return np.linalg.norm(left, axis=0) < 1e-6 * np.linalg.norm(fixed, axis=0)
    return np.zeros(fixed.shape[1], dtype=bool)


class _Sums:
    """The cells' cross-products. Those of the predictors are the same for every cell, and are kept once."""

    def __init__(self, random: RandomEffects, basis: Floats, weights: Floats) -> None:
        self._random, self._basis, self._columns = random, basis, np.hstack([basis, weights])
        self._by_random = self._by_fixed = self._squares = np.empty(0)

    def add(self, rows: Indices, eeg: np.ndarray) -> Floats:
        """Add some trials, and return their share of each term's estimate."""
        terms, cells = self._basis.shape[1], eeg.shape[1]
        if not self._squares.size:
            self._by_random, self._by_fixed = np.zeros((self._random.size, cells)), np.zeros((terms, cells))
            self._squares = np.zeros(cells)
        by_columns, step = np.zeros((2 * terms, cells)), 1 + VALUES_AT_ONCE // len(rows)
        columns = self._columns[rows].T
        transposed = self._random.transposed(rows).tocsr() if self._random.factors else None
        for start in range(0, cells, step):
            some = slice(start, start + step)
            values = eeg[:, some].astype(np.float64)
            by_columns[:, some] = columns @ values
            self._squares[some] += np.einsum("nc,nc->c", values, values)
            if transposed is not None:
                self._by_random[:, some] += transposed @ values
        self._by_fixed += by_columns[:terms]
        return by_columns[terms:]

    def moments(self) -> Iterator[Moments]:
        shared = Moments.of(self._random, self._basis, np.zeros(len(self._basis)))
        for start in progress(range(0, len(self._squares), CELLS_AT_ONCE), "Fitting the cells"):
            some = slice(start, start + CELLS_AT_ONCE)
            batch = shared[np.zeros(len(self._squares[some]), np.intp)]
            batch.random_by_data[:, :, -1] = self._by_random[:, some].T
            batch.data_by_data[:, -1, :-1] = batch.data_by_data[:, :-1, -1] = self._by_fixed[:, some].T
            batch.data_by_data[:, -1, -1] = self._squares[some]
            yield batch


def _estimating_weights(
    basis: Floats, contrasts: Floats, random: RandomEffects, typical: Floats
) -> tuple[Floats, Floats]:
    """Return W, for which W'y is the generalised least-squares estimate, and that estimate's covariance."""
    theta = np.nan_to_num(fit_models(random, Moments.of(random, basis, typical)).theta[0])
    whitened = random.solve(theta, basis)
    inverse = np.linalg.inv(basis.T @ whitened)
    return whitened @ inverse @ contrasts.T, contrasts @ inverse @ contrasts.T


def _null_scores(shares: Floats, balances: Floats, covariance: Floats) -> Floats:
    """Return terms x units x cells: each unit's share of an estimate, less what the model without it explains."""
    estimate = shares.sum(axis=0)
    own_part = np.einsum("ujk,kj->uj", balances, covariance / covariance.diagonal())
    return (shares - balances @ estimate + own_part[:, :, None] * estimate).swapaxes(0, 1)


def over_subjects(estimates: Floats, loadings: Floats) -> Estimates:
    """Regress subjects x responses x cells of estimates on what differs between the subjects, if anything does.

    `loadings` is subjects x responses x terms: how much of each term a subject's response holds. Each term loads on
    one response. With no subject to spare, there are estimates and no test.
    """
    count, terms = len(estimates), loadings.shape[2]
    estimate, se, df = np.full((3, terms, estimates.shape[2]), np.nan)
    scores = np.zeros((terms, count, estimates.shape[2]))
    for values, loading in zip(estimates.swapaxes(0, 1), loadings.swapaxes(0, 1), strict=True):
        own = loading.any(axis=0)
        design = loading[:, own]
        covariance = np.linalg.inv(design.T @ design)
        weights = design @ covariance
        estimate[own] = weights.T @ values
        if spare := count - design.shape[1]:
            variance = np.sum((values - design @ estimate[own]) ** 2, axis=0) / spare
            se[own], df[own] = np.sqrt(np.outer(covariance.diagonal(), variance)), spare
        shares, balances = weights[:, :, None] * values[:, None], weights[:, :, None] * design[:, None]
        scores[own] = _null_scores(shares, balances, covariance)
    with np.errstate(all="ignore"):
        return Estimates(estimate, se, df, 2 * special.stdtr(df, -abs(estimate / se)), [*scores], count)
