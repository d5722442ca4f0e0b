"""The paper's encoding models: ridge regression of z-scored EEG on min-max scaled surprise."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics import LEVEL
from analysis.statistics.eeg.erp import one_sample_t
from analysis.statistics.sample import Rows, min_max
from study.arrays import Floats

PENALTIES = np.array([10.0**power for power in range(-10, 11)])
MIN_FOR_NORMALITY_TEST = 8


@dataclass(frozen=True)
class Ridge:
    """The penalty that leave-one-out chose, and a row for each time point or channel."""

    penalty: float
    table: pd.DataFrame


def pooled_ridge(regressor: Floats, eeg: np.ndarray) -> Ridge:
    """Fit all trials at once, with the one penalty whose leave-one-out error over all columns is least."""
    x, y = _standardised(regressor, eeg)
    coefficients, explained = _coefficients(x, y, PENALTIES[:, None]), x @ y
    shrinkage = 1 / (x @ x + PENALTIES)
    squares, along = np.vecdot(y, y), x * (y @ explained)
    # Leaving a trial out divides its residual by 1 - its leverage.
    errors = [
        np.sum((squares - 2 * s * along + (s * x) ** 2 * (explained @ explained)) / (1 - 1 / len(x) - s * x**2) ** 2)
        for s in shrinkage
    ]
    best = np.argmin(errors)
    return Ridge(float(PENALTIES[best]), pd.DataFrame({"coefficient": coefficients[best]}))


def subject_ridge(rows: Rows, measure: Floats, time_courses: np.ndarray) -> Ridge:
    """Fit each subject with the pooled penalty, and test the coefficients at each time with Holm's correction."""
    regressor, eeg = measure[rows.index], time_courses[rows.index]
    penalty = pooled_ridge(regressor, eeg).penalty
    each = np.array(
        [_coefficients(*_standardised(regressor[own], eeg[own]), penalty) for own in rows.subjects.values()]
    )
    table = pd.DataFrame({"coefficient": each.mean(axis=0), "se": np.nan, "test": "", "p": np.nan, "p_holm": np.nan})
    if len(each) > 1:
        table["se"] = each.std(axis=0, ddof=1) / np.sqrt(len(each))
        table["test"], table["p"] = _tests(each)
        table["p_holm"] = holm(table.p.to_numpy())
    return Ridge(penalty, table)


def holm(p: Floats) -> Floats:
    """Return p values adjusted by the Bonferroni-Holm method."""
    order = p.argsort()
    return np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)[order.argsort()]


def _standardised(regressor: Floats, eeg: np.ndarray) -> tuple[Floats, Floats]:
    """Return both centred, which is what leaves the intercept unpenalised."""
    x, y = min_max(regressor), eeg - eeg.mean(axis=0, dtype=np.float64)
    spread = np.sqrt(np.einsum("nc,nc->c", y, y) / len(y))
    y /= np.where(spread > 0, spread, 1)
    return x - x.mean(), y


def _coefficients(x: Floats, y: Floats, penalty: float | Floats) -> Floats:
    return x @ y / (x @ x + penalty)


def _tests(coefficients: Floats) -> tuple[np.ndarray, Floats]:
    """Return the name and p of each column's test: t, or Wilcoxon where D'Agostino-Pearson rejects normality."""
    from scipy import stats

    p = one_sample_t(coefficients)[1]
    skewed = np.zeros(len(p), dtype=bool)
    if len(coefficients) >= MIN_FOR_NORMALITY_TEST:
        with warnings.catch_warnings(action="ignore"):  # that it is approximate below 20, or a column is constant
            skewed = stats.normaltest(coefficients).pvalue < LEVEL
    if skewed.any():
        p[skewed] = stats.wilcoxon(coefficients[:, skewed]).pvalue
    return np.where(skewed, "wilcoxon", "t"), p
