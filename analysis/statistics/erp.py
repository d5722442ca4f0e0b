"""The classical contrast between deviants, which open a run, and standards, which close it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.fits import two_sided_p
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
    deviant, standard = subject_means(trials, conditions, trials.amplitude.to_numpy())
    if len(deviant) > 1:
        differences = deviant[0] - standard[0]
        return _t_test(differences.mean(), differences.sem() ** 2, len(differences) - 1, "subjects")
    own = trials.amplitude[trials.subject.isin(deviant.index)]
    groups = own.groupby(conditions).agg(["mean", "var", "count"]).reindex(CONDITIONS)
    errors = groups["var"] / groups["count"]
    if not (errors > 0).all():
        return None
    df = errors.sum() ** 2 / (errors**2 / (groups["count"] - 1)).sum()
    return _t_test(groups["mean"]["deviant"] - groups["mean"]["standard"], errors.sum(), df, "trials")


def one_sample_t(values: Floats) -> Floats:
    """Return t against zero along the first axis; 0 where the values do not vary."""
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return values.mean(axis=0) / np.where(error > 0, error, np.inf)


def _t_test(difference: float, variance: float, df: float, over: str) -> Contrast | None:
    if not variance > 0:
        return None
    t = float(difference / np.sqrt(variance))
    return Contrast(t, df, float(two_sided_p(t, df)), float(difference), over)
