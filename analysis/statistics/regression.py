"""The adjusted model's arithmetic, for many regressors and many responses at once.

The model is amplitude ~ regressor + nuisance terms + (1 | item). Its estimates are weighted sums of the amplitudes,
so their errors are sums of shares: one for each unit (a subject, or a stretch of trials) and one for each item, since
all subjects see the same items. Those shares are the scores that the tests flip and the standard errors add up.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.fits import two_sided_p
from analysis.statistics.adjustment import ABSORBED, Adjustment, ItemFit
from study.arrays import Floats
from study.reporting import progress

VALUES_AT_ONCE = 2_000_000
Loader = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Sums:
    """All that the model needs to know of some responses. Each array's first axis is theirs."""

    by_unit: Floats
    """Responses x units x columns of the model: the weighted sums."""
    by_item: Floats
    squares: Floats

    def __getitem__(self, responses: slice) -> "Sums":
        return Sums(self.by_unit[responses], self.by_item[responses], self.squares[responses])


@dataclass(frozen=True)
class Scores:
    """The evidence for each regressor, in the model that has none."""

    shares: Floats
    """Responses x (units, then items) x regressors."""
    total: Floats
    """Responses x regressors. Divided by the regressor's information, it is the slope."""
    squares: Floats
    """What the nuisance terms and the items leave of each response's sum of squares."""


class Regression:
    """The models of trials x `regressors`, one at a time. `ratio` is the items' variance that the weights assume.

    Any ratio gives valid tests and standard errors, for which each response's own is fitted.
    """

    def __init__(self, adjustment: Adjustment, regressors: Floats, ratio: float) -> None:
        self.adjustment, terms = adjustment, adjustment.columns.shape[1]
        self._terms, self._shrinkage = terms, ratio / (1 + ratio * adjustment.counts)
        self._units = [unit for own in adjustment.units.values() for unit in own]
        self._weights = weights = np.hstack([adjustment.columns, regressors])
        for own in adjustment.sample.rows.subjects.values():
            weights[own] = adjustment.centred(weights[own], own)
        self._by_item = adjustment.items @ weights
        self._pulled = self._shrinkage[:, None] * self._by_item
        products, self._seen = [], []
        for name, own in adjustment.sample.rows.subjects.items():
            columns = weights[own].copy()
            weights[own] -= adjustment.centred(adjustment.items[:, own].T @ self._pulled, own)
            for unit in adjustment.units[name]:
                weighted: Floats = weights[unit]
                plain: Floats = columns[unit.start - own.start : unit.stop - own.start]
                products.append(weighted.T @ plain)
                items = adjustment.items[:, unit]
                seen = np.unique(items.indices)
                self._seen.append((seen, items[seen] @ weighted))
        self._products = np.array(products)
        self._gram = gram = self._products.sum(axis=0)
        self._item_weights = adjustment.items @ weights
        self._inverse = np.linalg.inv(gram[:terms, :terms])
        shared: Floats = gram[:terms, terms:]
        followed: Floats = self._inverse @ shared
        freeing: Floats = np.vstack([-followed, np.eye(regressors.shape[1])])
        freed: Floats = freeing.T @ gram
        whole: Floats = len(regressors) * regressors.var(axis=0)
        self.left = np.vecdot(freed, freeing.T) / whole.clip(1e-300)
        """The share of each regressor's variance that the nuisance terms leave. One with none has no scores."""
        self._freeing = freeing * (self.left > ABSORBED)
        self.products = self._freeing.T @ self._products @ self._freeing
        """Units x regressors x regressors, freed of the nuisance terms."""
        self.information = self.products.sum(axis=0)

    def sums(self, amplitudes: Floats) -> Sums:
        """Return the sums of trials x responses."""
        return self.loaded_sums(lambda subject: amplitudes[self.adjustment.sample.rows.subjects[subject]])

    def loaded_sums(self, load: Loader) -> Sums:
        """Return the sums of responses that `load` gives for one subject at a time, as trials x responses."""
        adjustment, sums, first = self.adjustment, None, 0
        for subject, own in progress(adjustment.sample.rows.subjects.items(), "Summing over subjects"):
            eeg, items, units = load(subject), adjustment.items[:, own], adjustment.units[subject]
            if sums is None:
                count = eeg.shape[1]
                by_unit = np.empty((count, *self._products.shape[:2]))
                sums = Sums(by_unit, np.zeros((count, items.shape[0])), np.zeros(count))
            step = 1 + VALUES_AT_ONCE // len(eeg)
            for start in range(0, eeg.shape[1], step):
                some = slice(start, start + step)
                part = adjustment.centred(eeg[:, some].astype(np.float64), own)
                sums.by_item[some] += (items @ part).T
                sums.squares[some] += np.einsum("nb,nb->b", part, part)
                for place, unit in enumerate(units, first):
                    responses: Floats = part[unit.start - own.start : unit.stop - own.start]
                    weights: Floats = self._weights[unit]
                    weighted: Floats = responses.T @ weights
                    sums.by_unit[some, place] = weighted
            first += len(units)
        assert sums is not None
        return sums

    def unit_totals(self, sums: Sums) -> Floats:
        """Return responses x units x regressors: the part of each total score that comes from a unit's own trials."""
        return sums.by_unit @ self._freeing

    def scores(self, sums: Sums) -> Scores:
        """Return every regressor's scores."""
        totals, fitted = sums.by_unit.sum(axis=1), self._without_regressor(sums)
        by_unit, by_item, fit = self._errors(sums, fitted)
        by_item = self._item_shares(by_item, fit, (self._item_weights @ self._freeing)[None])
        squares = sums.squares - sums.by_item**2 @ self._shrinkage - np.vecdot(fitted, totals)
        return Scores(np.hstack([by_unit @ self._freeing, by_item]), totals @ self._freeing, squares)

    def slopes(self, sums: Sums, mix: Floats) -> pd.DataFrame:
        """Return a row for each response's model. Its regressor is the sum of ours, weighted by its row of `mix`.

        `se`, `t`, `df` and `p` are clustered. `F` takes the trials as independent, as the paper's does.
        """
        direction = np.broadcast_to(mix, (len(sums.squares), self._freeing.shape[1])) @ self._freeing.T
        information = np.vecdot(direction @ self._gram, direction)
        information = np.where(information > 0, information, np.nan)
        slope = np.vecdot(sums.by_unit.sum(axis=1), direction) / information
        fitted = self._without_regressor(sums) + np.nan_to_num(slope)[:, None] * direction
        by_unit, by_item, fit = self._errors(sums, fitted)
        direction /= information[:, None]
        by_item = self._item_shares(by_item, fit, (direction @ self._item_weights.T)[:, :, None])[:, :, 0]
        tests = _tests(slope, np.matvec(by_unit, direction), by_item, self.adjustment.df - 1)
        return tests.assign(
            F=slope**2 * information / fit.sigma**2,
            criterion=fit.criterion,
            item_sd=fit.sigma * np.sqrt(fit.ratio),
            residual_sd=fit.sigma,
        )

    def model(self, amplitude: Floats) -> pd.Series:
        """Return the row of `slopes` for one regressor and one response."""
        return self.slopes(self.sums(amplitude[:, None]), np.ones(1)).iloc[0]

    def terms(self, sums: Sums) -> pd.DataFrame:
        """Return a row for each nuisance column, in its own units, for one regressor and one response."""
        used = np.flatnonzero(np.append(np.ones(self._terms), self.left > ABSORBED))
        inverse = np.zeros_like(self._gram)
        square = np.ix_(used, used)
        gram: Floats = self._gram[square]
        inverted = np.linalg.inv(gram)
        inverse[square] = inverted
        fitted = sums.by_unit.sum(axis=1) @ inverse
        by_unit, by_item, fit = self._errors(sums, fitted)
        spreads = pd.Series(self.adjustment.spreads, dtype=float)
        directions = inverse[: self._terms] / spreads.to_numpy()[:, None]
        estimates = fitted[0, : self._terms] / spreads.to_numpy()
        by_item = self._item_shares(by_item, fit, (self._item_weights @ directions.T)[None])[0].T
        tests = _tests(estimates, directions @ by_unit[0].T, by_item, self.adjustment.df - 1)
        return tests.set_axis(spreads.index).rename(columns={"slope": "estimate"})

    def _without_regressor(self, sums: Sums) -> Floats:
        """Return responses x columns: the coefficients of the model that has the nuisance terms alone."""
        terms = sums.by_unit[:, :, : self._terms].sum(axis=1) @ self._inverse
        return np.pad(terms, [(0, 0), (0, self._freeing.shape[1])])

    def _errors(self, sums: Sums, fitted: Floats) -> tuple[Floats, Floats, ItemFit]:
        """Return the residuals' weighted sums by unit without the items' effects, their sums by item, and their fit."""
        adjustment = self.adjustment
        by_column = sums.by_unit.sum(axis=1) + sums.by_item @ self._pulled
        plain_gram = self._gram + self._by_item.T @ self._pulled
        by_item = sums.by_item - fitted @ self._by_item.T
        fit = adjustment.fit_items(by_item, sums.squares - np.vecdot(2 * by_column - fitted @ plain_gram, fitted))
        ratio = np.nan_to_num(fit.ratio)[:, None]
        shrinkage = ratio / (1 + ratio * adjustment.counts)
        effects = shrinkage * by_item
        by_unit = sums.by_unit - (self._products @ fitted.T).transpose(2, 0, 1)
        by_unit -= np.stack([effects[:, seen] @ weights for seen, weights in self._seen], axis=1)
        kept = adjustment.df / (adjustment.df + self._terms) * (1 - shrinkage @ adjustment.counts / len(self._weights))
        return by_unit / np.sqrt(kept)[:, None, None], by_item, fit

    def _item_shares(self, residuals: Floats, fit: ItemFit, weights: Floats) -> Floats:
        """Return responses x items x estimates: each item's share of an estimate's error, apart from the trials' noise.

        `residuals` are summed by item, and so are the estimates' `weights`. An item's versions make one share, in
        which an effect that they have in common cancels.
        """
        counts, versions = self.adjustment.counts, self.adjustment.sample.versions
        if versions is None or versions.starts is None:
            ratio = np.nan_to_num(fit.ratio)[:, None]
            return (residuals * np.sqrt(ratio / (1 + ratio * counts) / counts))[:, :, None] * weights
        shares = np.add.reduceat((residuals / counts)[:, :, None] * weights, versions.starts, axis=1)
        noise = np.nan_to_num(fit.sigma)[:, None] ** 2 * (weights**2 / counts[:, None]).sum(axis=1)
        squares: Floats = (shares**2).sum(axis=1)
        whole = squares.clip(noise + 1e-300)
        return shares * np.sqrt(1 - noise / whole)[:, None]


def _tests(slope: Floats, by_unit: Floats, by_item: Floats, most_df: int) -> pd.DataFrame:
    """Return the t tests of estimates whose errors have these shares, with Satterthwaite's degrees of freedom."""
    df = np.array([max(shares.shape[1] - 1, 1) for shares in (by_unit, by_item)])
    variances = np.column_stack([np.vecdot(shares, shares) for shares in (by_unit, by_item)]) * (df + 1) / df
    variance = np.where(variances.any(axis=1), variances.sum(axis=1), np.nan)
    t = slope / np.sqrt(variance)
    both = np.minimum(1 / ((variances / variance[:, None]) ** 2 / df).sum(axis=1), most_df)
    return pd.DataFrame({"slope": slope, "se": np.sqrt(variance), "t": t, "df": both, "p": two_sided_p(t, both)})
