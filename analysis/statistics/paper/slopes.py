"""One regressor's model in full, with and without a slope for each subject."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed import Moments, RandomEffects, RandomTerm, fit_models
from analysis.statistics.paper.scan import slope_tests
from analysis.statistics.sample import Sample
from study.arrays import Floats

MIN_SUBJECTS = 3


@dataclass(frozen=True)
class Model:
    """A REML fit."""

    slope: float
    se: float
    F: float
    df: float
    p: float
    criterion: float
    singular: bool
    converged: bool
    sd: dict[str, float]
    """The standard deviation of each random effect and of the residuals, in µV."""
    covariates: list[dict[Hashable, float | str]]
    """Each covariate's effect in µV for one of its own units."""


def intercept_model(sample: Sample, regressor: Floats) -> Model:
    """Fit the paper's model, in which all subjects share one slope."""
    return _fit(sample, sample.random, regressor)


def slope_model(sample: Sample, regressor: Floats) -> Model | None:
    """Fit the model with a correlated intercept and slope for each subject; None where there are too few."""
    if len(sample.rows.subjects) < MIN_SUBJECTS or "subject" not in sample.terms:
        return None
    both = np.column_stack([np.ones(len(regressor)), regressor])
    terms = {**sample.terms, "subject": RandomTerm("subject", sample.terms["subject"].groups, both)}
    return _fit(sample, RandomEffects(list(terms.values())), regressor)


def _fit(sample: Sample, random: RandomEffects, regressor: Floats) -> Model:
    fits = fit_models(random, Moments.of(random, sample.fixed, sample.amplitude, regressor))
    sigma = float(fits.sigma[0])
    sd = {
        name + suffix: sigma * float(np.sqrt(variance))
        for name, covariance in random.covariances(np.nan_to_num(fits.theta[0])).items()
        for suffix, variance in zip(["", "_slope"], covariance.diagonal(), strict=False)
    }
    units = np.array(list(sample.covariates.values()))
    covariates = {"estimate": fits.estimate[0, 1:-1] / units, "se": fits.se[0, 1:-1] / units, "p": fits.p[0, 1:-1]}
    return Model(
        **{name: float(values[0]) for name, values in slope_tests(fits).items()},
        criterion=float(fits.criterion[0]),
        singular=bool(fits.singular[0]),
        converged=bool(fits.converged[0]),
        sd=sd | {"residual": sigma},
        covariates=pd.DataFrame({"name": list(sample.covariates)} | covariates).to_dict("records"),
    )
