"""How much an order of categories can tell about the learner."""

from dataclasses import dataclass

import numpy as np

from model.learners.beliefs import Dirichlet, decayed_sums
from study.arrays import Floats
from study.settings.design import Goal

# The means of Lindborg and colleagues' own lists, with 10 categories, tau = 3 and a prior of 1.
PAPER = {"tau": 8.2e-4, "models": 6.8e-3}
TAU_STEP = 1e-5


@dataclass(frozen=True)
class Information:
    """Variances for each word shown, of unscaled Bayesian surprise."""

    tau: float
    """What is left of its derivative by tau, once surprise itself is regressed out. It narrows tau's interval."""
    models: float
    """What is left of it, once the category switch is regressed out. It tells the two models apart."""
    surprise: float
    """All of it. It gives the power to find an effect."""


def information(category: np.ndarray, prior: Floats, tau: float) -> Information:
    """Return the information in a session's words, given as indices into `prior`, which has each category's count."""
    slope, surprise = contrast("tau", category, prior, tau)
    return Information(
        tau=_variance_left(slope, surprise),
        models=_variance_left(surprise, _switches(category)),
        surprise=float(surprise.var()),
    )


def contrast(goal: Goal, category: np.ndarray, prior: Floats, tau: float) -> tuple[Floats, Floats]:
    """Return the regressor that a goal is about, and the rival that it must be told from."""
    surprise = _surprise(category, prior, tau)
    if goal == "models":
        return surprise, _switches(category)
    return (_surprise(category, prior, tau * (1 + TAU_STEP)) - surprise) / (tau * TAU_STEP), surprise


def best_line(target: Floats, rival: Floats) -> Floats:
    """Return the slope and the intercept of the regression of `target` on `rival`."""
    return np.linalg.lstsq(np.vander(rival, 2), target)[0].astype(np.float64)


def _variance_left(target: Floats, rival: Floats) -> float:
    return float((target - np.polyval(best_line(target, rival), rival)).var())


def _surprise(category: np.ndarray, prior: Floats, tau: float) -> Floats:
    seen = category[:, None] == np.arange(len(prior))
    return Dirichlet(prior + decayed_sums(0.0, seen, tau)).successive_divergences()


def _switches(category: np.ndarray) -> Floats:
    return (np.diff(category, prepend=-1) != 0).astype(float)
