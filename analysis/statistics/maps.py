"""The mixed model at many time points or channels, with family-wise control by flipping signs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed import Moments, fit_models
from analysis.statistics import SEED
from analysis.statistics.sample import Sample
from study.arrays import Floats
from study.reporting import progress

MIN_SUBJECTS = 10  # fewer have too few patterns of signs, and are cut into stretches of trials
STRETCHES = 32
MIN_STRETCH = 10
VALUES_AT_ONCE = 8_000_000
Loader = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Map:
    """A row for each cell: `slope` and `se` in µV, `t`, `df`, `p`, `p_corrected`, `singular` and `converged`."""

    cells: pd.DataFrame
    flipped: str
    """What the permutation test flipped as a whole: "subjects", or "stretches" of one subject's trials."""


def mixed_map(sample: Sample, regressor: Floats, load: Loader, permutations: int) -> Map:
    """Fit the model to each cell. `load` gives one subject's rows of the sample, as trials x cells.

    The test's statistic is the regressor's score in each subject. With no effect each score is as likely to have
    the other sign, whatever the correlations over trials, times and channels. The largest statistic over the cells
    under random flips gives the family-wise threshold.
    """
    fixed, subjects = np.column_stack([sample.fixed, regressor]), sample.rows.subjects
    stretches = 1 if len(subjects) >= MIN_SUBJECTS else math.ceil(STRETCHES / len(subjects))
    moments, scores, weights, means = None, [], [], []
    for subject, own in progress(subjects.items(), "Summing over subjects"):
        eeg = load(subject)
        weights.append(_score_weights(fixed[own], stretches))
        score, step = np.zeros((len(weights[-1]), eeg.shape[1])), 1 + VALUES_AT_ONCE // eeg.shape[1]
        for start in range(0, len(eeg), step):
            part = eeg[start : start + step].astype(np.float64)
            rows = slice(own.start + start, own.start + start + len(part))
            share = Moments.of(sample.random, fixed[rows], part, rows=rows)
            moments = share if moments is None else moments + share
            score += weights[-1][:, start : start + step] @ part
        scores.append(score)
        means.append(eeg.mean(axis=0, dtype=np.float64))
    assert moments is not None
    cells, theta = _fit_cells(sample, moments)
    free = np.vstack(scores) - _item_shares(sample, moments, theta, weights, np.array(means))
    cells["p_corrected"] = np.nan
    cells.loc[cells.converged, "p_corrected"] = _flip_test(free[:, cells.converged], permutations)
    # A few subjects' scores can agree by chance on a slope that the model itself cannot tell from zero.
    cells["p_corrected"] = cells.p_corrected.clip(lower=cells.p)
    return Map(cells, "subjects" if stretches == 1 else "stretches")


def random_signs(permutations: int, units: int) -> Floats:
    """Return permutations x units of 1 and -1."""
    return np.random.default_rng(SEED).choice([-1.0, 1.0], (permutations, units))


def _score_weights(fixed: Floats, stretches: int) -> Floats:
    """Return, for each stretch of a subject's trials, its regressor freed of its other columns; 0 elsewhere."""
    parts = np.array_split(np.arange(len(fixed)), max(1, min(stretches, len(fixed) // MIN_STRETCH)))
    weights = np.zeros((len(parts), len(fixed)))
    for row, part in zip(weights, parts, strict=True):
        others, regressor = fixed[part, :-1], fixed[part, -1]
        row[part] = regressor - others @ np.linalg.lstsq(others, regressor)[0]
    return weights


def _fit_cells(sample: Sample, moments: Moments) -> tuple[pd.DataFrame, Floats]:
    tables, thetas, step = [], [], 256
    for start in progress(range(0, len(moments), step), "Fitting the cells"):
        fits = fit_models(sample.random, moments[start : start + step])
        tests = {"slope": fits.estimate, "se": fits.se, "t": fits.t, "df": fits.df, "p": fits.p}
        columns = {name: values[:, -1] for name, values in tests.items()}
        tables.append(pd.DataFrame(columns | {"singular": fits.singular, "converged": fits.converged}))
        thetas.append(fits.theta)
    return pd.concat(tables, ignore_index=True), np.vstack(thetas)


def _item_shares(
    sample: Sample, moments: Moments, theta: Floats, weights: list[Floats], subject_means: Floats
) -> Floats | float:
    """Return the part of each score that the items' effects explain. Subjects share it, so it must not be flipped."""
    if "item" not in sample.terms:
        return 0.0
    random = sample.random
    place = [factor.name for factor in random.factors].index("item")
    by_item = [random.transposed(own)[random.effects[place]] for own in sample.rows.subjects.values()]
    counts = np.array([shown.sum(axis=1) for shown in by_item])
    sums = moments.random_by_data[:, random.effects[place], -1] - subject_means.T @ counts
    variance = theta[:, random.parameters[place]] ** 2
    effects = sums * variance / (1 + variance * counts.sum(axis=0))
    return np.vstack([(shown @ own.T).T for shown, own in zip(by_item, weights, strict=True)]) @ effects.T


def _flip_test(scores: Floats, permutations: int) -> Floats:
    """Return each column's family-wise p. The sum of normalised scores rises with their one-sample t."""
    size = np.linalg.norm(scores, axis=0)
    normalised = scores / np.where(size > 0, size, 1)
    batches = np.array_split(random_signs(permutations, len(scores)), math.ceil(permutations / 100))
    largest = [abs(signs @ normalised).max(axis=1, initial=0) for signs in progress(batches, "Permuting")]
    smaller = np.searchsorted(np.sort(np.concatenate(largest)), abs(normalised.sum(axis=0)) - 1e-9)
    return (1 + permutations - smaller) / (1 + permutations)
