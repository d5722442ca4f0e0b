"""The classical contrast between deviants, which open a run, and standards, which close it."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from model.learners.regressors import is_learned
from study.arrays import Floats

CONDITIONS = ("deviant", "standard")


@dataclass(frozen=True)
class Contrast:
    """Deviants minus standards: a paired t over subjects, or Welch's t over the trials of a single subject."""

    t: float
    df: float
    p: float
    difference: float
    over: str


def conditions_of(trials: pd.DataFrame) -> pd.Series:
    """Return "deviant", "standard" or "" for each trial; all "" where the stream is not made of category runs.

    A run of one word is neither. A lone word beside a gap or an unknown word is what is left of a longer run,
    and counts as a standard, as it does in the authors' analysis.
    """
    after_gap = trials.groupby(["subject", "session"], sort=False).trial.diff().fillna(trials.trial) > 1
    words = trials[is_learned(trials.kind, trials.block)]
    categories = words.groupby(["subject", "session"], sort=False).category
    before, after = categories.shift(), categories.shift(-1)
    first, last = words.category != before, words.category != after
    cut = (after_gap | after_gap.shift(-1, fill_value=False))[words.index] | (before == "") | (after == "")
    conditions = np.select([first & ~last, last & (~first | cut)], CONDITIONS, "")
    as_stated = (words.position == 1) == first
    if words.category[words.category != ""].nunique() < 2 or (~as_stated).sum() > 0.1 * len(words):
        conditions[:] = ""
    return pd.Series(conditions, index=words.index).where(words.category != "", "").reindex(trials.index, fill_value="")


def subject_means(trials: pd.DataFrame, conditions: pd.Series, values: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each subject's mean of `values` for deviants and for standards, for the subjects that have both."""
    deviant, standard = (
        pd.DataFrame(values[chosen], dtype=np.float64).groupby(trials.subject[chosen].to_numpy(), sort=False).mean()
        for chosen in ((conditions == name).to_numpy() for name in CONDITIONS)
    )
    return deviant.dropna(how="all").align(standard.dropna(how="all"), join="inner", axis=0)


def contrast(trials: pd.DataFrame, conditions: pd.Series) -> Contrast | None:
    """Test the amplitudes of deviants against those of standards; None where there are too few."""
    from scipy import stats

    deviant, standard = (means[0] for means in subject_means(trials, conditions, trials.amplitude.to_numpy()))
    if len(deviant) > 1:
        test = stats.ttest_rel(deviant, standard) if (deviant - standard).std() > 0 else None
        over = "subjects"
    else:
        own = trials.amplitude[trials.subject.isin(deviant.index)]
        deviant, standard = (own[conditions[own.index] == name].dropna() for name in CONDITIONS)
        varied = deviant.std() > 0 and standard.std() > 0
        test, over = stats.ttest_ind(deviant, standard, equal_var=False) if varied else None, "trials"
    if test is None:
        return None
    difference = float(deviant.mean() - standard.mean())
    return Contrast(float(test.statistic), np.asarray(test.df).item(), float(test.pvalue), difference, over)


def one_sample_t(values: Floats) -> tuple[Floats, Floats]:
    """Return t against zero along the first axis, and its two-sided p; 0 and 1 where the values do not vary."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):  # about values that do not vary
        test = stats.ttest_1samp(values, 0)
    varied = np.isfinite(test.statistic)
    return np.where(varied, test.statistic, 0), np.where(varied, test.pvalue, 1)
