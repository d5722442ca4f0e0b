"""The paper's learner: a Dirichlet belief about the next word's category, with forgetting."""

import math
from types import MappingProxyType

import numpy as np

from model.learners.beliefs import Dirichlet, decayed_sums
from model.learners.learner import UNKNOWN, Words
from study.arrays import Floats


class CategoricalLearner:
    """Counts categories, forgetting each count by exp(-1/tau) a word. The prior is never forgotten."""

    measures = MappingProxyType(
        {
            "bayesian_surprise": True,
            "prediction_error": True,
            "confidence_corrected_surprise": True,
            "category_switch": False,
        }
    )

    def __init__(self, *, tau: float, prior: float) -> None:
        self.prior = prior
        self.reset(tau)

    def reset(self, tau: float) -> None:
        self.tau = tau
        self.counts: Floats | float = 0.0
        self.last_category = UNKNOWN

    def observe(self, words: Words) -> dict[str, Floats]:
        if not words.n_categories:  # sentences need none
            return {name: np.full(len(words), np.nan) for name in self.measures}
        seen = words.category[:, None] == np.arange(words.n_categories)
        counts = decayed_sums(self.counts, seen, self.tau)
        belief = Dirichlet(self.prior + counts)
        categories = np.concatenate([[self.last_category], words.category])
        self.counts, self.last_category = counts[-1], categories[-1]
        # A flat belief that has seen this word alone is Dir(1 + seen), whose Beta function is 1 / K!.
        naive_log_beta = -math.lgamma(words.n_categories + 1)
        places = np.arange(len(words))
        own: Floats = belief.alpha[places, words.category]
        error, switch = np.log(belief.total[:-1] / own), categories[1:] != categories[:-1]
        corrected = belief.divergence_to(1.0 + seen, naive_log_beta)
        values = np.array([belief.successive_divergences(), error, corrected, switch])
        values[:, words.category == UNKNOWN] = np.nan
        return dict(zip(self.measures, values, strict=True))

    def beliefs(self, n_categories: int) -> Floats:
        """Return the probability that the learner now gives to each category."""
        alpha = np.full(n_categories, self.prior) + self.counts
        return alpha / alpha.sum()
