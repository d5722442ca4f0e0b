"""What `analyze` would conclude from many simulated studies, each figure with its Monte Carlo error."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from analysis.power.studies import Draws, Studies
from analysis.statistics import LEVEL
from analysis.statistics.comparison import CHARGE_FOR_TAU
from analysis.statistics.paper.presence import simulate_null
from analysis.statistics.tau import RISE
from study.arrays import Floats

PROFILE_POINTS = 400
Figures = dict[str, float]


def share(name: str, happened: NDArray[np.bool_]) -> Figures:
    """Return how often something happened, and the standard error of that."""
    return {name: float(happened.mean()), f"{name}_se": float(happened.std() / np.sqrt(len(happened)))}


def detection(studies: Studies, draws: Draws, scanned: NDArray[np.intp]) -> Figures:
    """Return the power of the test that is corrected for the `scanned` candidates. A failed fit finds nothing."""
    null = simulate_null(studies.products[np.ix_(scanned, scanned)], studies.n - 1)
    fits = studies.fit(draws, scanned[studies.deviances(draws)[:, scanned].argmin(axis=1)])
    found = fits.converged & (null.corrected(np.nan_to_num(fits.p[:, -1], nan=1)) < LEVEL)
    return share("power", found) | {"failed_fits": int((~fits.converged).sum())}


def tau_recovery(deviances: Floats, taus: Iterable[float], planted: float) -> Figures:
    """Return where the estimates of tau fall, how far from the planted one, and how often their interval holds it."""
    profile = CubicSpline(np.log(list(taus)), deviances, axis=1)
    places = np.linspace(profile.x[0], profile.x[-1], PROFILE_POINTS)
    curves = profile(places)
    estimates, ceiling = places[curves.argmin(axis=1)], curves.min(axis=1) + RISE
    squared_errors = (estimates - np.log(planted)) ** 2
    error = np.sqrt(squared_errors.mean())
    low, median, high = np.exp(np.quantile(estimates, [0.1, 0.5, 0.9]))
    return (
        {"tau_low": low, "tau_median": median, "tau_high": high, "log_tau_error": error}
        | {"log_tau_error_se": squared_errors.std() / np.sqrt(len(estimates)) / (2 * error)}
        | share("tau_covered", profile(np.log(planted)) <= ceiling)
        | share("tau_bounded", (curves[:, 0] > ceiling) & (curves[:, -1] > ceiling))
    )


def winners(deviances: Floats, candidates: pd.DataFrame) -> NDArray[np.object_]:
    """Return the measure that has the lowest AIC in each study, once a fitted tau is charged for."""
    charged = deviances + CHARGE_FOR_TAU * candidates.tau.notna().to_numpy()
    return candidates.measure.to_numpy()[charged.argmin(axis=1)]
