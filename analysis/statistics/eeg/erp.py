"""The classical contrast between deviants, which open a run, and standards, which close it."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.fits import two_sided_p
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
    deviant, standard = (means[0] for means in subject_means(trials, roles, trials.amplitude.to_numpy()))
    over, samples = "subjects", [deviant - standard]
    if len(deviant) < 2:
        own = trials.amplitude[trials.subject.isin(deviant.index)]
        over, samples = "trials", [own[roles[own.index] == name].dropna() for name in ROLES]
        deviant, standard = samples
    # Importing scipy.stats for this would add a tenth to the time of a whole analysis.
    errors, counts = [sample.sem() for sample in samples], np.array([*map(len, samples)])
    variances = np.array(errors, dtype=float) ** 2
    if not (variances > 0).all():
        return None
    difference, df = float(deviant.mean() - standard.mean()), variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    t, df = difference / np.sqrt(variances.sum()), round(df, 9)
    return Contrast(float(t), float(df), float(two_sided_p(t, df)), difference, over)


def one_sample_t(values: Floats) -> tuple[Floats, Floats]:
    """Return t against zero along the first axis, and its two-sided p; 0 and 1 where the values do not vary."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):  # about values that do not vary
        test = stats.ttest_1samp(values, 0)
    varied = np.isfinite(test.statistic)
    return np.where(varied, test.statistic, 0), np.where(varied, test.pvalue, 1)
