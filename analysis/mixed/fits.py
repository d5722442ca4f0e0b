"""Fitting a batch of models, and testing their fixed effects with Satterthwaite's degrees of freedom."""

from dataclasses import dataclass, fields
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr
from threadpoolctl import ThreadpoolController

from analysis.mixed.criterion import Point, evaluate
from analysis.mixed.effects import RandomEffects
from analysis.mixed.moments import Moments
from analysis.mixed.newton import minimise
from study.arrays import Floats

SINGULAR_THETA = 1e-4  # as in lme4
VALUES_AT_ONCE = 200_000  # keeps the work on a part of the batch within the processor's cache


@dataclass(frozen=True)
class Fits:
    """A row for each model; `estimate`, `se`, `df`, `t` and `p` have a column for each fixed effect.

    A model with collinear columns, or with nothing left to explain, is all NaN and not `converged`.
    """

    estimate: Floats
    se: Floats
    df: Floats
    t: Floats
    p: Floats
    criterion: Floats
    """-2 log-likelihood, restricted or not."""
    aic: Floats
    sigma: Floats
    theta: Floats
    singular: NDArray[np.bool_]
    converged: NDArray[np.bool_]


def fit_models(random: RandomEffects, moments: Moments, *, reml: bool = True, contrasts: Floats | None = None) -> Fits:
    """Fit each model by REML or ML. With `contrasts`, report its rows times the fixed effects in their place."""
    width = moments.data_by_data.shape[1]
    contrasts = np.eye(width - 1) if contrasts is None else contrasts
    at_once = 1 + VALUES_AT_ONCE // ((1 + random.size) * (width + sum(f.size for f in random.factors[1:])))
    with np.errstate(all="ignore"):
        parts = [
            _fit_part(random, moments[start : start + at_once], reml, contrasts)
            for start in range(0, len(moments), at_once)
        ]
    return Fits(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Fits)))


def two_sided_p(t: Floats | float, df: Floats | float) -> Floats:
    """Return the p value of a t statistic."""
    return 2 * stdtr(df, -np.abs(t))


def find_minima(random: RandomEffects, moments: Moments, *, reml: bool) -> tuple[Point, NDArray[np.bool_]]:
    """Return each model at its minimum, and whether it got there. Its columns must be of full rank."""
    nu = moments.n - (moments.data_by_data.shape[1] - 1) * reml
    # The matrices are small, so BLAS's threads only get in each other's way.
    with _thread_pools().limit(limits=1):
        plain = _least_squares(moments, nu, reml)
        return _search(random, moments, plain, nu, reml) if random.factors else (plain, np.ones(len(moments), bool))


def satterthwaite(best: Point, contrasts: Floats, nu: int) -> tuple[Floats, Floats]:
    """Return the variance of each contrast in each model, and its degrees of freedom.

    These are 2 / var(ln variance): sigma² brings 2 / nu of that, and theta, whose covariance is 2 H⁻¹, the rest.
    """
    variance = np.vecdot(contrasts @ best.covariance, contrasts)
    slopes = np.vecdot(contrasts @ best.covariance_gradient, contrasts).mT / variance[:, :, None]
    curvature = best.hessian.diagonal(0, 1, 2)
    if curvature.shape[1] > 1:
        curvature, axes = np.linalg.eigh(np.where(np.isfinite(best.hessian), best.hessian, 0))
        slopes = slopes @ axes
    return variance, 1 / (1 / nu + np.matvec(slopes**2, 1 / np.where(curvature > 1e-8, curvature, np.inf)))


def is_singular(random: RandomEffects, theta: Floats) -> NDArray[np.bool_]:
    """Say for each row of theta whether a variance is zero or a correlation is ±1."""
    diagonal = np.array([same for factor in random.factors for same in factor.rows == factor.columns], dtype=bool)
    return abs(theta[:, diagonal]).min(axis=1, initial=np.inf) < SINGULAR_THETA


def _fit_part(random: RandomEffects, moments: Moments, reml: bool, contrasts: Floats) -> Fits:
    fixed = moments.data_by_data.shape[1] - 1
    usable = _has_full_rank(moments.data_by_data)
    # A harmless model stands in for each one that cannot be fitted.
    moments = Moments(
        np.where(usable[:, None, None], moments.random_by_data, 0),
        np.where(usable[:, None, None], moments.data_by_data, np.eye(fixed + 1)),
        moments.n,
    )
    best, converged = find_minima(random, moments, reml=reml)
    for values in vars(best).values():
        values[~usable] = np.nan
    estimate = best.estimate @ contrasts.T
    variance, df = satterthwaite(best, contrasts, moments.n - fixed * reml)
    t = estimate / np.sqrt(variance)
    return Fits(
        estimate=estimate,
        se=np.sqrt(variance),
        df=df,
        t=t,
        p=two_sided_p(t, df),
        criterion=best.criterion,
        aic=best.criterion + 2 * (fixed + random.n_parameters + 1),
        sigma=np.sqrt(best.variance),
        theta=best.theta,
        singular=is_singular(random, best.theta),
        converged=converged & usable,
    )


def _has_full_rank(products: Floats) -> NDArray[np.bool_]:
    size = np.sqrt(products.diagonal(0, 1, 2))
    cosines = np.nan_to_num(products / size[:, None] / size[:, :, None], posinf=0, neginf=0)
    return np.linalg.eigvalsh(cosines)[:, 0] > 1e-13


def _least_squares(moments: Moments, nu: int, reml: bool) -> Point:
    """Return the models without their random effects."""
    products, by_response = moments.data_by_data[:, :-1, :-1], moments.data_by_data[:, -1, :-1]
    inverse = np.linalg.inv(products)
    estimate = np.matvec(inverse, by_response)
    variance = (moments.data_by_data[:, -1, -1] - np.vecdot(estimate, by_response)) / nu
    criterion = nu * (1 + np.log(2 * np.pi * variance)) + reml * np.linalg.slogdet(products)[1]
    none, covariance = np.empty((len(moments), 0, *inverse.shape[1:])), variance[:, None, None] * inverse
    return Point(none[..., 0, 0], criterion, none[..., 0, 0], none[..., :0, 0], estimate, variance, covariance, none)


def _search(
    random: RandomEffects, moments: Moments, plain: Point, nu: int, reml: bool
) -> tuple[Point, NDArray[np.bool_]]:
    """Minimise the criterion, starting from how much the least-squares residuals differ between groups."""
    sums = moments.random_by_data[:, :, -1] - np.matvec(moments.random_by_data[:, :, :-1], plain.estimate)
    squares = sums**2 / plain.variance[:, None]
    first = random.factors[0].size
    sizes = np.concatenate([random.blocks.diagonal(0, 1, 2).ravel(), random.crossed[first:].diagonal()])
    starts, units = [], []
    for factor, part in zip(random.factors, random.effects, strict=True):
        size = sizes[part].reshape(factor.levels, factor.width)
        excess = squares[:, part].reshape(-1, *size.shape).sum(axis=1) - size.sum(axis=0)
        unit = np.sqrt(0.1 * size.sum(axis=0) / (size**2).sum(axis=0))
        spread = np.sqrt(np.maximum(excess / (size**2).sum(axis=0), unit**2))
        starts.append(spread[:, factor.rows] * (factor.rows == factor.columns))
        units.append(unit[factor.rows])
    # Uncorrelated effects with similar covariates can stand in for each other, which gives a second minimum.
    multiples = (1,) if all(factor.correlated for factor in random.factors) else (1, 10, 100)
    count = len(moments)
    ends, converged = minimise(
        lambda searches, theta: evaluate(random, moments[searches % count], theta, nu, reml=reml),
        np.vstack([multiple * np.hstack(starts) for multiple in multiples]),
        np.concatenate(units),
        rounding=1e-12 * moments.n,
    )
    merit = np.nan_to_num(ends.criterion - 1e-6 * converged, nan=np.inf).reshape(-1, count)
    best = merit.argmin(axis=0) * count + np.arange(count)
    return Point(*(values[best] for values in vars(ends).values())), converged[best]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
