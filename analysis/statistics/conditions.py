"""The mean amplitude of each condition, and the differences between them, as in a study of sentences."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.statistics.adjustment import Adjustment
from analysis.statistics.paper.ridge import holm
from analysis.statistics.regression import Regression
from analysis.statistics.sample import labels_of
from model.nuisance import Nuisance
from study.errors import InputError

MAX_CONDITIONS = 8


@dataclass(frozen=True)
class Conditions:
    """The conditions of one column."""

    column: str
    means: pd.DataFrame
    """By condition: the `subjects`, the `trials`, and the mean over subjects of the `amplitude`, with its `se`."""
    by_subject: pd.DataFrame
    """Subjects x conditions of mean amplitudes."""
    pairs: pd.DataFrame
    """The adjusted model's `difference` of a `condition` from a `reference`, with `se`, `t`, `df` and Holm's `p`."""
    waveforms: pd.DataFrame | None
    """Conditions x times: the mean over subjects."""


def compare_conditions(dataset: Dataset, column: str, whole: Adjustment, nuisance: Nuisance) -> Conditions | None:
    """Return None where the fitted trials do not have two to eight conditions. A pair with too few gets no test."""
    index = whole.sample.rows.index
    fitted = dataset.trials.iloc[index]
    labels, subjects = labels_of(fitted[column]), fitted.subject.to_numpy()
    counts = labels.value_counts()
    if not 2 <= len(counts) <= MAX_CONDITIONS:
        return None
    pairs = []
    for reference, condition in combinations(labels.categories, 2):
        chosen = labels.isin([reference, condition])
        try:
            adjustment = Adjustment(whole.sample.part(dataset.trials, chosen), nuisance)
        except InputError:
            pairs.append((condition, reference, *[np.nan] * 5))
            continue
        amplitude, indicator = adjustment.sample.amplitude, (labels[chosen] == condition).astype(np.float64)
        fit = Regression(adjustment, indicator[:, None], adjustment.item_ratio(amplitude[:, None])).model(amplitude)
        pairs.append((condition, reference, fit.slope, fit.se, fit.t, fit.df, fit.p))
    table = pd.DataFrame(pairs, columns=["condition", "reference", "difference", "se", "t", "df", "p"])
    table["p"] = table.p.mask(table.p.notna(), holm(table.p.fillna(1).to_numpy()))
    by_subject = fitted.amplitude.groupby([subjects, labels], observed=True).mean().unstack()
    means = {"subjects": by_subject.count(), "trials": counts, "amplitude": by_subject.mean(), "se": by_subject.sem()}
    waveforms = None
    if dataset.time_courses is not None:
        each = pd.DataFrame(dataset.time_courses[index]).groupby([labels, subjects], observed=True).mean()
        waveforms = each.groupby(level=0, observed=True).mean()
    return Conditions(column, pd.DataFrame(means).rename_axis("condition"), by_subject, table, waveforms)
