"""The categorical learner's measures in a form that is fast enough to search plans with."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import digamma, gammaln

from model.learners.beliefs import decayed_sums
from study.arrays import Floats, Integers
from study.settings.model import ModelSettings

REMEMBERED, REMEMBERED_TAUS, FORGOTTEN_TAUS = 12, 4, 10
TABLE_STEPS = 2048


class Measures:
    """Bayesian surprise and prediction error for a sequence of categories, out of `count` that the learner knows.

    Unless `exact`, they are right to about three decimals.
    """

    def __init__(self, category: Integers, count: int, model: ModelSettings, *, exact: bool = True) -> None:
        self._exact, self._type = exact, np.float64 if exact else np.float32
        remembered = max(REMEMBERED, math.ceil(REMEMBERED_TAUS * model.tau))
        slot = category if count <= remembered else _slots(category, remembered)
        self.slots, self._prior, self._total = min(count, remembered), model.prior, count * model.prior
        self._seen = slot[:, None] == np.arange(self.slots)
        self._own = np.arange(len(slot)) * self.slots + slot
        self._counts: dict[float, Floats] = {}

    def surprise(self, tau: float) -> Floats:
        """Return Bayesian surprise. It is a sum over the categories, whose terms come from a table unless exact."""
        counts, decay = self._before(tau), math.exp(-1 / tau)
        own = counts.ravel()[self._own]
        if self._exact:
            fading = _term(self._prior, counts, decay, 0)
        else:
            fading = _fading(self._prior, decay).take((counts * (TABLE_STEPS * (1 - decay)) + 0.5).astype(np.intp))
        # Being seen adds 1 to a count after it has faded, and the log of the gamma function then grows by a log.
        seen = np.log(self._prior + decay * own) - digamma(self._prior + own)
        return fading @ np.ones(self.slots) + seen - _total_term(self._total, len(own), tau)

    def error(self, tau: float) -> Floats:
        """Return prediction error."""
        own = self._before(tau).ravel()[self._own]
        return np.log((self._total + _totals(len(own), tau)) / (self._prior + own))

    def _before(self, tau: float) -> Floats:
        """Return the counts before each word. Each pass doubles how far back they reach."""
        if tau not in self._counts:
            counts, reach = np.zeros(self._seen.shape, self._type), 1
            counts[1:] = self._seen[:-1]
            while reach < min(len(counts), FORGOTTEN_TAUS * tau * (1 + 2 * self._exact)):
                counts[reach:] += math.exp(-reach / tau) * counts[:-reach]
                reach *= 2
            self._counts = dict(list(self._counts.items())[:1]) | {tau: counts}  # only the first is asked for again
        return self._counts[tau]


def _term(prior: float, counts: Floats, decay: float, added: int) -> Floats:
    """Return one parameter's share of the KL divergence between two Dirichlet distributions."""
    before, after = prior + counts, prior + decay * counts + added
    return gammaln(after) - gammaln(before) + (before - after) * digamma(before)


@lru_cache(maxsize=8)
def _fading(prior: float, decay: float) -> Floats:
    return _term(prior, np.arange(TABLE_STEPS + 1) / (TABLE_STEPS * (1 - decay)), decay, 0)


@lru_cache(maxsize=8)
def _totals(words: int, tau: float) -> Floats:
    return decayed_sums(0.0, np.ones(words), tau)[:-1]


@lru_cache(maxsize=8)
def _total_term(prior: float, words: int, tau: float) -> Floats:
    return _term(prior, _totals(words, tau), math.exp(-1 / tau), 1)


def _slots(category: Integers, remembered: int) -> Integers:
    """Return the categories renamed to a few slots, so that many cost no more than few.

    A category takes the slot that was used longest ago, whose count is all but forgotten.
    """
    starts = np.flatnonzero(np.diff(category, prepend=-1))
    recent = {-1 - slot: slot for slot in range(remembered)}
    slots = []
    for name in category[starts].tolist():
        recent[name] = recent.pop(name if name in recent else next(iter(recent)))
        slots.append(recent[name])
    return np.repeat(slots, np.diff(starts, append=len(category)))
