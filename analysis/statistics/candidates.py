"""The regressors that are tried: each measure at each tau."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.regressors import Regressors
from analysis.statistics.sample import Sample
from study.arrays import Floats
from study.errors import InputError
from study.reporting import progress

MAX_VALUES = 1_000_000_000
# With the scan's own, these are close enough for a spline to follow a measure between them.
SEARCH_TAUS = (0.1, 0.2, 0.35, 0.6, 1.0, 2.0, 3.0, 5.0, 8.0, 15.0, 28.0, 55.0, 120.0, 300.0)


@dataclass(frozen=True)
class Candidates:
    """Regressors as they enter the models, one in each column of `values`."""

    labels: pd.DataFrame
    """`measure` and `tau`, which is NaN for a measure that has none."""
    values: Floats

    def where(self, chosen: pd.Series) -> "Candidates":
        return Candidates(self.labels[chosen].reset_index(drop=True), self.values.compress(chosen, axis=1))

    def scanned(self, taus: Sequence[float]) -> pd.Series:
        """Mark those at the scan's taus, and those that have no tau."""
        return self.labels.tau.isin(taus) | self.labels.tau.isna()


def candidates_at(regressors: Regressors, sample: Sample, measures: Sequence[str], taus: Sequence[float]) -> Candidates:
    """Return each measure at each tau, or once if it does not depend on tau."""
    labels = [(name, tau) for name in measures for tau in (taus if regressors.measures[name] else [np.nan])]
    if len(sample.amplitude) * len(labels) > MAX_VALUES:
        raise InputError(
            f"{len(sample.amplitude):,} trials in {len(labels):,} models are too many: the limit for their product is "
            f"{MAX_VALUES:,}. Shorten analysis.taus, or use fewer learners."
        )
    values = np.empty((len(sample.amplitude), len(labels)))

    def fill(tau: float) -> None:
        places = {name: i for i, (name, own) in enumerate(labels) if own == tau or (np.isnan(own) and tau == taus[0])}
        for name, measure in regressors.at(tau, places).items():
            values[:, places[name]] = sample.regressor(measure)

    for _ in progress(regressors.in_parallel(fill, taus), "Running the learners", len(taus)):
        pass
    return Candidates(pd.DataFrame(labels, columns=["measure", "tau"]), values)
