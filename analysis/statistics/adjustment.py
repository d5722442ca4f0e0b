"""What the adjusted model allows for besides the measure: nuisance terms, covariates and items."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from analysis.mixed import Moments, RandomEffects, fit_models
from analysis.statistics.flips import units_per_subject
from analysis.statistics.sample import Sample
from model.nuisance import Nuisance
from study.arrays import Floats
from study.errors import InputError

MIN_DF = 3
ABSORBED = 1e-8  # a column of which less than this share of the variance is left follows from the others
COVARIATE = "covariate: "


@dataclass(frozen=True)
class ItemFit:
    """The mixed model of some residuals, with an entry for each response. It is NaN for one that is constant."""

    ratio: Floats
    """The items' variance over that of the trials."""
    sigma: Floats
    criterion: Floats


class Adjustment:
    """A sample's nuisance terms and covariates, and the independent units into which its trials fall."""

    def __init__(self, sample: Sample, nuisance: Nuisance, *, without: Collection[str] = ()) -> None:
        self.sample, rows = sample, sample.rows
        self._blocks = pd.factorize(nuisance.blocks[rows.index])[0]
        terms = nuisance.columns.iloc[rows.index].drop(columns=list(without)).reset_index(drop=True)
        for column, (name, spread) in zip(sample.fixed.T[1:], sample.covariates.items(), strict=True):
            terms[COVARIATE + name] = column * spread
        centred = self.centred(terms.to_numpy(dtype=np.float64))
        kept = _independent(centred, len(terms) * terms.var(ddof=0).to_numpy())
        spreads = centred[:, kept].std(axis=0)
        self.columns = centred[:, kept] / spreads
        """The terms that do not follow from earlier ones, each centred in every block and scaled."""
        self.spreads = dict(zip(terms.columns[kept], spreads, strict=True))
        """Each column's name, and what it was divided by."""
        self.df = len(terms) - int(self._blocks.max()) - 1 - len(kept)
        if self.df < MIN_DF:
            raise InputError(
                f"{len(terms):,} trials are too few to adjust for {len(terms) - self.df:,} nuisance terms, which "
                "include an intercept for each subject and block. Check the columns subject and block, or name fewer "
                "terms in analysis.adjust_for."
            )
        each = units_per_subject(len(rows.subjects))
        self.unit = "subjects" if each == 1 else "stretches"
        self.units = {name: _stretches(own, each) for name, own in rows.subjects.items()}
        """Each subject's rows: whole, or in stretches where there are few subjects."""
        item = sample.versions.term if sample.versions else sample.terms.get("item")
        self._random = RandomEffects([item] if item else [])
        self.items = _members(item.groups) if item else sparse.csc_array((0, len(terms)))
        """Items (or their versions) x trials of 1 and 0; it has no rows where the items cannot be told apart."""

    @cached_property
    def counts(self) -> Floats:
        """The number of trials of each item."""
        return self.items.sum(axis=1)

    @cached_property
    def unit_numbers(self) -> NDArray[np.intp]:
        """Each trial's unit."""
        sizes = [unit.stop - unit.start for own in self.units.values() for unit in own]
        return np.repeat(range(len(sizes)), sizes)

    def subject_slopes(self, regressor: Floats) -> pd.Series:
        """Return each subject's least-squares slope, with the nuisance terms' effects shared by all."""
        freed, amplitude = self.freed(np.column_stack([regressor, self.sample.amplitude])).T
        slopes = {
            name: freed[own] @ amplitude[own] / (freed[own] @ freed[own])
            for name, own in self.sample.rows.subjects.items()
            if np.ptp(regressor[own]) > 0 and freed[own].any()
        }
        return pd.Series(slopes, dtype=float)

    def centred(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Return trials x columns less their mean in each block. `rows` says which whole subjects they cover."""
        blocks = self._blocks[rows] - self._blocks[rows].min()
        means = _members(blocks) @ values / np.bincount(blocks)[:, None]
        differences = means[blocks]
        return np.subtract(values, differences, out=differences)

    def freed(self, values: Floats) -> Floats:
        """Return what least squares on all the terms leaves of trials x columns."""
        centred = self.centred(values)
        return centred - self.columns @ np.linalg.solve(self.columns.T @ self.columns, self.columns.T @ centred)

    def item_ratio(self, amplitudes: Floats) -> float:
        """Return the items' variance over that of the trials; for several columns of amplitudes, their median."""
        residuals = self.freed(amplitudes)
        ratios = self.fit_items((self.items @ residuals).T, np.einsum("nb,nb->b", residuals, residuals)).ratio
        return float(np.median(np.nan_to_num(ratios)))

    def fit_items(self, by_item: Floats, squares: Floats) -> ItemFit:
        """Fit an intercept for each item to residuals, from their sums (responses x items) and sums of squares."""
        sums = np.stack(np.broadcast_arrays(self.counts, by_item), axis=2)
        products = np.zeros((len(squares), 2, 2))
        products[:, 0, 0], products[:, 1, 1] = len(self._blocks), squares
        fits = fit_models(self._random, Moments(sums, products, self.df + 1))
        return ItemFit((fits.theta**2).sum(axis=1), fits.sigma, fits.criterion)


def _members(groups: NDArray[np.intp]) -> sparse.csc_array:
    return sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))


def _stretches(rows: slice, count: int) -> list[slice]:
    edges = np.unique(np.linspace(rows.start, rows.stop, count + 1).round().astype(int))
    return [slice(*pair) for pair in pairwise(edges.tolist())]


def _independent(columns: Floats, sizes: Floats) -> list[int]:
    """Return the places of the columns that add something to those before them."""
    left, kept = columns.T @ columns, []
    for place, size in enumerate(sizes):
        if left[place, place] > ABSORBED * max(size, ABSORBED):
            kept.append(place)
            left -= np.outer(left[place], left[place]) / left[place, place]
    return kept
