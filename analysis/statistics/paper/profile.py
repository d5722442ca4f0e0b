"""Tau in the paper's model, as a continuous estimate with its profile-likelihood interval."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from analysis.statistics.tau import RISE, TauEstimate

CLOSEST = 2e-5  # taus whose logarithms are nearer than this count as one
MAX_ROUNDS = 4


def refine(models: pd.DataFrame, n: int, fit_at: Callable[[list[float]], pd.DataFrame]) -> pd.DataFrame:
    """Return one measure's models, with more at the likelihood's peak, and around it where the peak is narrow."""
    for _ in range(MAX_ROUNDS):
        spline = _rise(models, n)
        turns = np.concatenate([spline.x, spline.derivative().roots(extrapolate=False)])
        peak = turns[np.nanargmin(spline(turns))]
        floor = float(spline(peak))
        coarse = (spline(spline.x) < floor + RISE).sum() < 3
        wanted = [peak, *spline.solve(floor + RISE, extrapolate=False)] if coarse else [peak]
        known = list(np.log(models.tau))
        new: list[float] = []
        for place in wanted:
            if abs(np.array(known + new) - place).min() > CLOSEST:
                new.append(place)
        if new:
            models = pd.concat([models, fit_at(list(np.exp(new)))], ignore_index=True)
        if not (new and coarse):
            break
    return models.sort_values("tau")


def estimate_tau(models: pd.DataFrame, n: int) -> TauEstimate:
    """Return the estimate from one measure's models. The interval spans every tau that the data do not reject."""
    spline, sound = _rise(models, n), models[models.converged]
    crossings = np.exp(spline.solve(RISE, extrapolate=False))
    closed = spline(spline.x[[0, -1]]) > RISE
    return TauEstimate(
        estimate=float(sound.tau.iloc[int(sound.aic.argmin())]),
        low=float(crossings.min()) if closed[0] else None,
        high=float(crossings.max()) if closed[1] else None,
    )


def _rise(models: pd.DataFrame, n: int) -> CubicSpline:
    """Return -2 log-likelihood above its lowest fitted value, against ln tau.

    Far above that, the curve follows the residual variance instead, which stays smooth however sharp the peak is.
    """
    sound = models[models.converged].sort_values("tau")
    knee = np.expm1(RISE / n) / RISE
    return CubicSpline(np.log(sound.tau), np.expm1((sound.aic - sound.aic.min()) / n) / knee)
