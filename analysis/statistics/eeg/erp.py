"""The classical contrast between deviants, which open a run, and standards, which close it."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from study.arrays import Floats
from study.trials import ROLES


@dataclass(frozen=True)
class Contrast:
    """Deviants minus standards: a paired t over subjects, or Welch's t over the trials of a single subject."""

    t: float
    df: float
    p: float
    difference: float
    over: str


def subject_means(trials: pd.DataFrame, roles: pd.Series, values: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each subject's mean of `values` for deviants and for standards, for the subjects that have both."""
    deviant, standard = (
        pd.DataFrame(values[chosen], dtype=np.float64).groupby(trials.subject[chosen].to_numpy(), sort=False).mean()
        for chosen in ((roles == name).to_numpy() for name in ROLES)
    )
    return deviant.dropna(how="all").align(standard.dropna(how="all"), join="inner", axis=0)


def contrast(trials: pd.DataFrame, roles: pd.Series) -> Contrast | None:
    """Test the amplitudes of deviants against those of standards; None where there are too few."""
    from scipy import stats

    deviant, standard = (means[0] for means in subject_means(trials, roles, trials.amplitude.to_numpy()))
    if len(deviant) > 1:
        test = stats.ttest_rel(deviant, standard) if (deviant - standard).std() > 0 else None
        over = "subjects"
    else:
        own = trials.amplitude[trials.subject.isin(deviant.index)]
        deviant, standard = (own[roles[own.index] == name].dropna() for name in ROLES)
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
