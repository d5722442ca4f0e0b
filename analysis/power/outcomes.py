"""What `analyze` would conclude from many simulated studies, each figure with its Monte Carlo error."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from analysis.power.levels import difference_p
from analysis.power.studies import Studies, in_two_steps
from analysis.statistics import LEVEL
from analysis.statistics.comparison import CHARGE_FOR_TAU, SUPPORT
from analysis.statistics.flips import family_p
from analysis.statistics.tau import profile_tau
from study.arrays import Floats

PINNED = 4  # tau is pinned where the top of its interval is at most this many times the bottom
PROFILE_POINTS = 200
FIRST_FLIPS = 200
HOPELESS = 1.8  # even the test of one regressor needs a larger statistic
Figures = dict[str, float]


def share(name: str, happened: NDArray[np.bool_]) -> Figures:
    """Return how often something happened, and the standard error of that."""
    return {name: float(happened.mean()), f"{name}_se": float(happened.std() / np.sqrt(len(happened)))}


@dataclass
class Outcomes:
    """The conclusions from `count` studies of one size. Each kind is simulated when it is first asked for."""

    studies: Studies
    count: int
    seed: int
    permutations: int

    def __post_init__(self) -> None:
        self.assumed, self._candidates = self.studies.streams.assumed, self.studies.streams.candidates
        planted = self._candidates.measure[self._candidates.tau.fillna(self.assumed.tau) == self.assumed.tau]
        has_one_truth = self.assumed.measure in set(planted) and not self.assumed.differences
        self._places = dict(zip(planted, planted.index, strict=True)) if has_one_truth else {}

    @cached_property
    def detection(self) -> Figures:
        """The power of the test that is corrected for the search."""
        batches = self.studies.scores(self.count, self._rng(), self._candidates.index[self._candidates.tested])
        return share("power", np.concatenate([_found(scores, self.permutations) for scores in batches]))

    @cached_property
    def differences(self) -> Figures:
        """How often conditions or groups are found to differ in slope, and in tau."""
        if not self.assumed.levels or self.assumed.is_shift:
            return {}
        slope_p, tau_p = difference_p(self.studies, self.count, self._rng()).T
        has_tau = len(self.studies.streams.followed) > 1
        return share("slope_difference", slope_p < LEVEL) | (share("tau_difference", tau_p < LEVEL) if has_tau else {})

    @cached_property
    def tau(self) -> Figures:
        """Where the estimates of tau fall, and how often their interval holds the truth, is closed and is narrow."""
        studies, planted, taus = self.studies, self.assumed.tau, self.studies.streams.followed
        if len(taus) < 2 or not self._places:
            return {}
        products, profiles = studies.products(taus.index), []
        for scores in studies.scores(self.count, self._rng(), taus.index):
            totals, information = scores.sum(axis=1), products.sum(axis=0)
            squares = studies.variance * studies.df + (totals**2 / information.diagonal().clip(1e-12)).max(axis=1)
            whole, by_unit = (totals, information), scores[:, : len(products)]
            profile = profile_tau(taus.to_numpy(), by_unit, products, squares, studies.df, whole=whole)
            profiles.append([profile.estimate, profile.low, profile.high])
        estimates, lows, highs = np.hstack(profiles)
        squared_errors = np.log(estimates / planted) ** 2
        error = np.sqrt(squared_errors.mean())
        low, median, high = np.quantile(estimates, [0.1, 0.5, 0.9])
        return (
            {"tau_low": low, "tau_median": median, "tau_high": high, "log_tau_error": error}
            | {"log_tau_error_se": squared_errors.std() / np.sqrt(len(estimates)) / (2 * error or 1)}
            | share("tau_covered", ~((lows > planted) | (highs < planted)))
            | share("tau_bounded", np.isfinite(highs / lows))
            | share("tau_pinned", highs / lows <= PINNED)
        )

    @cached_property
    def comparison(self) -> Figures:
        """How often the assumed measure has the best AIC, and how often it is the only one that is supported."""
        if len(self._places) < 2:
            return {}
        aic = self._aic(self.assumed.measure)
        lead = (
            aic.drop(columns=self.assumed.measure).to_numpy().min(axis=1, initial=np.inf)
            - aic[self.assumed.measure].to_numpy()
        )
        return share("measure_wins", lead > 0) | share("measure_alone", lead > SUPPORT)

    def contests(self) -> Iterator[dict[str, object]]:
        """Let each measure make the data in turn, and yield how often each one wins."""
        for truth in self._places if len(self._places) > 1 else ():
            won = self._aic(truth).idxmin(axis=1).to_numpy()
            yield from ({"truth": truth, "winner": name, **share("share", won == name)} for name in self._places)

    def _aic(self, truth: str) -> pd.DataFrame:
        """Return studies x measures, where `truth` has an effect that is as easy to find as the assumed one."""
        studies, place, aic = self.studies, self._places[truth], {}
        information = studies.information.diagonal().tolist()
        scale = np.sqrt(information[self._places[self.assumed.measure]] / max(information[place], 1e-12))
        totals = studies.totals(place, scale, self.count, self._rng())
        for name, own in self._candidates.groupby("measure", sort=False):
            mixes, columns = np.ones((1, 1)), own.index.to_numpy()
            if len(own) > 1:
                logs = np.log(own.tau.to_numpy())
                steps = np.linspace(float(logs[0]), float(logs[-1]), PROFILE_POINTS)
                mixes = CubicSpline(logs, np.eye(len(own)))(np.union1d(steps, logs))
            products = mixes @ studies.information[columns][:, columns]
            sizes = np.vecdot(products, mixes).clip(1e-12)
            explained = ((totals[:, columns] @ mixes.T) ** 2 / sizes).max(axis=1)
            aic[name] = CHARGE_FOR_TAU * (len(own) > 1) - explained / studies.variance
        return pd.DataFrame(aic)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([abs(self.seed), self.studies.subjects])


def _found(scores: Floats, permutations: int) -> NDArray[np.bool_]:
    """Return each study's verdict. Where Hoeffding's bound puts p below the level, no signs need be flipped."""

    def test(scores: Floats, flips: int) -> Floats:
        return family_p(scores, flips).min(axis=1, keepdims=True)

    statistic = (abs(scores.sum(axis=1)) / np.linalg.norm(scores, axis=1).clip(1e-300)).max(axis=1)
    found = 2 * scores.shape[2] * np.exp(-(statistic**2) / 2) < LEVEL
    open_ = ~found & (statistic > HOPELESS)
    found[open_] = in_two_steps(test, scores[open_], FIRST_FLIPS, permutations)[:, 0] < LEVEL
    return found
