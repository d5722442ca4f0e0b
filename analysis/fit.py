"""One mixed model from a table and a formula in lme4's language."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from analysis.mixed import Fits, Moments, RandomEffects, fit_models
from analysis.mixed.design import Design, read_design
from analysis.mixed.fits import two_sided_p
from study.errors import InputError


@dataclass(frozen=True)
class Coefficient:
    """A fixed effect, with its t test on Satterthwaite's degrees of freedom."""

    estimate: float
    se: float
    df: float
    t: float
    p: float


@dataclass(frozen=True)
class VarianceComponent:
    """The spread of a random effect, and its correlation with each earlier one of its term (None if either is 0)."""

    group: str
    levels: int
    effect: str
    sd: float
    correlations: list[float | None]


@dataclass(frozen=True)
class ModelFit:
    """A fitted model. `criterion` is -2 log-likelihood, restricted where `reml` is true."""

    formula: str
    reml: bool
    n: int
    rows_rejected: int
    rows_incomplete: int
    fixed: dict[str, Coefficient]
    random: list[VarianceComponent]
    sigma: float
    criterion: float
    aic: float
    singular: bool
    converged: bool

    def as_dict(self) -> dict[str, Any]:
        """Return what `fit --json` prints."""
        return {"format": 1, **asdict(self)}


def fit(
    table: str | Path | pd.DataFrame, formula: str, *, reml: bool = True, columns: Mapping[str, str] | None = None
) -> ModelFit:
    """Fit a linear mixed model to a file or a data frame.

    Rows that lack a value, or are marked in a column `rejected`, are left out and counted. `columns` maps the
    formula's names (and `rejected`) to the table's.
    """
    design = read_design(table, formula, columns=columns)
    try:
        random = RandomEffects(design.terms)
        fits, shift, log_scale = _fit_orthonormal(design, random, reml)
    except InputError as error:
        raise InputError(f"{design.table.path}: {error}") from None
    return ModelFit(
        formula=formula,
        reml=reml,
        n=len(design.rows),
        rows_rejected=design.rows_rejected,
        rows_incomplete=design.rows_incomplete,
        fixed=dict(zip(design.fixed_names, _coefficients(fits, shift), strict=True)),
        random=list(_variance_components(design, random, fits)),
        sigma=float(fits.sigma[0]),
        criterion=float(fits.criterion[0] + log_scale),
        aic=float(fits.aic[0] + log_scale),
        singular=bool(fits.singular[0]),
        converged=bool(fits.converged[0]),
    )


def _fit_orthonormal(design: Design, random: RandomEffects, reml: bool) -> tuple[Fits, np.ndarray, float]:
    """Fit the least-squares residuals on an orthonormal basis, so that large or uncentred columns lose no digits.

    Return the fit, and what must be added to its estimates and to its criterion.
    """
    n, width = design.fixed.shape
    if n <= width:
        raise InputError(f"{n} rows are too few for {width} fixed effects. Use a smaller model.")
    basis, scale = linalg.qr(design.fixed, mode="economic", check_finite=False)
    redundant = abs(scale.diagonal()) <= 1e-10 * np.linalg.norm(scale, axis=0)
    if redundant.any():
        raise InputError(
            f'"{design.fixed_names[redundant.argmax()]}" is constant, or follows from the effects before it, '
            "so it cannot be estimated. Leave it out of the formula."
        )
    explained = design.response @ basis
    residuals = design.response - basis @ explained
    if np.linalg.norm(residuals) <= 1e-12 * np.linalg.norm(design.response):
        raise InputError("the response is constant, or follows exactly from the fixed effects. Check the formula.")
    unscale = np.linalg.inv(scale)
    fits = fit_models(random, Moments.of(random, basis, residuals), reml=reml, contrasts=unscale)
    if not np.isfinite([fits.criterion[0], *fits.se[0], *fits.df[0]]).all():
        raise InputError("the model could not be fitted: no noise is left, or values are too large. Simplify it.")
    return fits, unscale @ explained, 2 * reml * np.log(abs(scale.diagonal())).sum()


def _coefficients(fits: Fits, shift: np.ndarray) -> list[Coefficient]:
    estimate, se, df = fits.estimate[0] + shift, fits.se[0], fits.df[0]
    rows = np.column_stack([estimate, se, df, estimate / se, two_sided_p(estimate / se, df)])
    return [Coefficient(*row) for row in rows.tolist()]


def _variance_components(design: Design, random: RandomEffects, fits: Fits) -> Iterator[VarianceComponent]:
    covariances = random.covariances(fits.theta[0])
    levels = {factor.name: factor.levels for factor in random.factors}
    for term, names in zip(design.terms, design.term_names, strict=True):
        width, remaining = len(names), covariances[term.name]
        own, covariances[term.name] = remaining[:width, :width], remaining[width:, width:]
        sd = np.sqrt(own.diagonal())
        for i, name in enumerate(names):
            correlations = [float(own[i, j] / sd[i] / sd[j]) if sd[i] * sd[j] else None for j in range(i)]
            yield VarianceComponent(term.name, levels[term.name], name, float(sd[i] * fits.sigma[0]), correlations)
