"""The tau scan: one mixed model for each measure at each tau."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed import Fits, Moments, fit_models
from analysis.regressors import Regressors
from analysis.statistics.sample import Rows, Sample
from study.arrays import Floats
from study.errors import InputError
from study.reporting import progress

MAX_VALUES = 1_000_000_000
# With the scan's own, these are close enough for a spline to follow the likelihood between them.
SEARCH_TAUS = (0.1, 0.2, 0.35, 0.6, 1.0, 2.0, 3.0, 5.0, 8.0, 15.0, 28.0, 55.0, 120.0, 300.0)


@dataclass(frozen=True)
class Candidates:
    """Regressors as they enter the models, one in each column of `values`."""

    labels: pd.DataFrame
    """`measure` and `tau`, which is NaN for a measure that has none."""
    values: Floats


def candidates_at(regressors: Regressors, rows: Rows, measures: Sequence[str], taus: Sequence[float]) -> Candidates:
    """Return each measure at each tau, or once if it does not depend on tau."""
    labels = [(name, tau) for name in measures for tau in (taus if regressors.measures[name] else [np.nan])]
    if len(rows.index) * len(labels) > MAX_VALUES:
        raise InputError(
            f"{len(rows.index):,} trials in {len(labels):,} models are too many: the limit for their product is "
            f"{MAX_VALUES:,}. Shorten analysis.taus, or use fewer learners."
        )
    values = np.empty((len(rows.index), len(labels)))

    def fill(tau: float) -> None:
        places = {name: i for i, (name, own) in enumerate(labels) if own == tau or (np.isnan(own) and tau == taus[0])}
        for name, measure in regressors.at(tau, places).items():
            values[:, places[name]] = rows.scaled(measure)

    for _ in progress(regressors.in_parallel(fill, taus), "Running the learners", len(taus)):
        pass
    return Candidates(pd.DataFrame(labels, columns=["measure", "tau"]), values)


def fit_candidates(sample: Sample, candidates: Candidates) -> pd.DataFrame:
    """Return a row for each candidate: its REML test, and the AIC of its ML fit. A failed fit is not `converged`."""
    moments = Moments.of(sample.random, sample.fixed, sample.amplitude, candidates.values)
    tested, compared = fit_models(sample.random, moments), fit_models(sample.random, moments, reml=False)
    return candidates.labels.assign(
        **slope_tests(tested),
        aic=compared.aic,
        intercept=tested.estimate[:, 0],
        criterion=tested.criterion,
        singular=tested.singular,
        converged=tested.converged & compared.converged,
    )


def slope_tests(fits: Fits) -> dict[str, Floats]:
    """Return the estimate and the test of each model's last fixed effect, which is its regressor."""
    return {
        "slope": fits.estimate[:, -1],
        "se": fits.se[:, -1],
        "F": fits.t[:, -1] ** 2,
        "df": fits.df[:, -1],
        "p": fits.p[:, -1],
    }


def best_of_each(models: pd.DataFrame) -> pd.DataFrame:
    """Return, by measure, the converged model with the largest F, which is the paper's choice of tau."""
    sound = models[models.converged]
    return sound.loc[sound.groupby("measure", sort=False).F.idxmax()].set_index("measure")
