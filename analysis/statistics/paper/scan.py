"""The tau scan: one mixed model for each measure at each tau."""

import pandas as pd

from analysis.mixed import Fits, Moments, fit_models
from analysis.statistics.candidates import Candidates
from analysis.statistics.sample import Sample
from study.arrays import Floats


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
