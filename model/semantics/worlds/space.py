"""The distributed situation-state space: situation vectors, and the probabilities that they hold."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from model.semantics.worlds.logic import Ground, Grounder, Signature
from study.arrays import Floats
from study.errors import InputError

MAX_TERMS = 100_000


@dataclass(frozen=True)
class Space:
    """Observations x propositions: truth values, or degrees from 0 to 1."""

    signature: Signature
    matrix: np.ndarray

    def vector(self, formula: str) -> Floats:
        """Return a formula's situation vector."""
        return self.evaluate(Grounder(self.signature, MAX_TERMS).closed(formula)).astype(np.float64)

    def evaluate(self, formula: Ground) -> np.ndarray:
        """Return the situation vector of a formula that is spelled out, in the matrix's own type."""
        if isinstance(formula, int):
            return self.matrix[:, formula] if formula >= 0 else negation(self.matrix[:, ~formula])
        if not formula.parts:
            return np.full(len(self.matrix), formula.every, dtype=self.matrix.dtype)
        return reduce(conjunction if formula.every else disjunction, map(self.evaluate, formula.parts))


def negation(a: np.ndarray) -> np.ndarray:
    return ~a if a.dtype == bool else 1 - a


def conjunction(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the product, but "a and a" is a, which makes a difference for real values only."""
    return a if a.dtype != bool and np.array_equal(a, b) else a * b


def disjunction(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return negation(conjunction(negation(a), negation(b)))


def probability(a: Floats) -> float:
    """Return the prior probability P(a)."""
    return float(a.mean())


def joint_probability(a: Floats, b: Floats) -> float:
    """Return P(a and b)."""
    return probability(conjunction(a, b))


def conditional_probability(a: Floats, given: Floats) -> float:
    """Return P(a | given)."""
    if not given.any():
        raise InputError("the condition is true in no observation, so nothing follows from it. Give a possible one.")
    return joint_probability(a, given) / probability(given)


def comprehension_score(a: Floats, given: Floats) -> float:
    """Return how far `given` makes a certain (+1) or rules it out (-1). It is 0 where a is certain or impossible."""
    return float(score_of(np.array(conditional_probability(a, given)), np.array(probability(a))))


def score_of(posterior: Floats, prior: Floats) -> Floats:
    """Return the change from prior to posterior, as a share of the greatest change possible in its direction."""
    change = posterior - prior
    room = np.where(change > 0, 1 - prior, prior)
    return np.divide(change, room, out=np.zeros_like(change), where=room > 0)


def entails(a: Floats, b: Floats) -> bool:
    """Say whether b is at least as true as a in every observation."""
    return bool((a <= b + 1e-12).all())
