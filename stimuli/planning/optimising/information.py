"""How much a plan can tell about the learner, once the analysis has adjusted for its nuisance terms."""

from collections.abc import Callable, Collection
from typing import Literal

import numpy as np
import pandas as pd

from model.nuisance import nuisance_terms
from stimuli.planning.optimising.measures import Measures
from study.arrays import Floats, Integers
from study.settings.analysis import NUISANCE_TERMS
from study.settings.design import Goal
from study.settings.model import ModelSettings
from study.trials import Trials

Kind = Literal["tau", "models", "bayesian_surprise", "prediction_error", "surprise"]
KINDS: dict[Goal, tuple[Kind, ...]] = {
    "tau": ("tau",),
    "models": ("models",),
    "measures": ("bayesian_surprise", "prediction_error"),
}
NAMES: dict[Kind, str] = {
    "tau": "information on tau",
    "models": "information against the switch model",
    "bayesian_surprise": "separation of Bayesian surprise from prediction error",
    "prediction_error": "separation of prediction error from Bayesian surprise",
    "surprise": "variance of surprise, and so the power to find an effect",
}
# The means of Lindborg and colleagues' own lists, with 10 categories, tau = 3 and a prior of 1.
PAPER: dict[Kind, float] = {
    "tau": 6.55e-4,
    "models": 6.53e-3,
    "bayesian_surprise": 1.57e-3,
    "prediction_error": 8.87e-3,
}
TAU_STEP = 1e-5
WARM_UP = 50  # words in which the measures differ only because the learner starts empty
RIVAL_TAUS = np.geomspace(0.1, 300, 17)


class Information:
    """The variance that is left of a regressor, for each word shown, once its rival and the nuisance terms are out.

    | Kind | Regressor, unscaled | Rival |
    |---|---|---|
    | `tau` | The derivative of Bayesian surprise by tau | Bayesian surprise |
    | `models` | Bayesian surprise | The category switch |
    | `bayesian_surprise`, `prediction_error` | That measure | The other one, at the tau that leaves least |
    | `surprise` | Bayesian surprise | None |
    """

    def __init__(
        self, plan: pd.DataFrame, categories: list[str], model: ModelSettings, terms: Collection[str] = NUISANCE_TERMS
    ) -> None:
        self._rows, self._nuisance = Trials(plan).learned.to_numpy(), nuisance_terms(plan, terms)
        self._category = pd.Index(categories).get_indexer(pd.Index(plan.category[self._rows]))
        self._measures, self._tau = Measures(self._category, len(categories), model), model.tau

    def __getitem__(self, kind: Kind) -> float:
        target, rival = self.contrast(kind)
        return float(left_of(target, rival)[first_counted(kind, len(target)) :].var())

    def contrast(self, kind: Kind) -> tuple[Floats, Floats]:
        """Return what the nuisance terms leave of a regressor and of its rival; 0 for words that do not count."""
        start = first_counted(kind, len(self._category))
        rows = np.flatnonzero(self._rows)[start:]
        rival_tau = closest_tau(kind, self._measures, self._tau, lambda v: self._nuisance.removed_from(v, rows))
        pair = np.column_stack(contrast(kind, self._category, self._measures, self._tau, rival_tau))
        left = np.pad(self._nuisance.removed_from(pair[start:], rows), [(start, 0), (0, 0)])
        return left[:, 0], left[:, 1]


def first_counted(kind: Kind, words: int) -> int:
    """Return how many words at the start of a session do not count."""
    return WARM_UP if kind in KINDS["measures"] and words >= 2 * WARM_UP else 0


def contrast(
    kind: Kind, category: Integers, measures: Measures, tau: float, rival_tau: float = np.nan
) -> tuple[Floats, Floats]:
    """Return the regressor that a kind of information is about, and the rival that it must be told from."""
    if kind == "bayesian_surprise":
        return measures.surprise(tau), measures.error(rival_tau)
    if kind == "prediction_error":
        return measures.error(tau), measures.surprise(rival_tau)
    surprise = measures.surprise(tau)
    if kind == "tau":
        return (measures.surprise(tau * (1 + TAU_STEP)) - surprise) / (tau * TAU_STEP), surprise
    return surprise, (np.diff(category, prepend=-1) != 0) * float(kind == "models")


def closest_tau(kind: Kind, measures: Measures, tau: float, adjusted: Callable[[Floats], Floats]) -> float:
    """Return the tau at which the other measure is most like this one, once both are `adjusted`."""
    if kind not in KINDS["measures"]:
        return np.nan
    own, other = (measures.surprise, measures.error)[:: 1 if kind == "bayesian_surprise" else -1]
    target, taus = own(tau), RIVAL_TAUS
    for _ in range(2):
        values = np.column_stack([target, *map(other, taus)])
        values = adjusted(values[first_counted(kind, len(target)) :])
        best = taus[np.argmin([left_of(values[:, 0], rival).var() for rival in values.T[1:]])]
        taus = best * (taus[1] / taus[0]) ** np.linspace(-0.75, 0.75, 11)
    return float(best)


def best_line(target: Floats, rival: Floats) -> Floats:
    """Return the slope and the intercept of the regression of `target` on `rival`."""
    centred = rival - rival.mean()
    slope = centred @ target / (centred @ centred or np.inf)
    return np.array([slope, target.mean() - slope * rival.mean()])


def left_of(target: Floats, rival: Floats, line: Floats | None = None) -> Floats:
    """Return the residuals of `target` around a line on `rival`, by default the best one."""
    slope, intercept = best_line(target, rival) if line is None else line
    return target - slope * rival - intercept
