"""A more informative plan: runs of one category trade their lengths, which keeps every balance."""

import numpy as np

from stimuli.planning.information import best_line, contrast
from study.arrays import Floats, Integers
from study.reporting import progress
from study.settings.design import Goal
from study.settings.model import ModelSettings

ROUNDS = 600
MOST_WORDS_SCORED = 3_000_000
ROUNDS_PER_FIT = 10
REACH = 4  # how many runs a changed length is taken to affect
REMEMBERED = 12
HEAT = 0.3


def optimise_lengths(
    category: Integers, length: Integers, goal: Goal, model: ModelSettings, rng: np.random.Generator
) -> Integers:
    """Return the runs' lengths in an order with more information on `goal`, found by simulated annealing.

    The learner forgets quickly, so one pass of it judges many trades that lie far enough apart.
    """
    slot, prior = _slots(category, model.prior)

    def scores(length: Integers, line: Floats | None = None) -> tuple[Floats, Floats]:
        """Return each run's sum of squares around a regression line, by default the best one, and that line."""
        target, rival = contrast(goal, np.repeat(slot, length), prior, model.tau)
        line = best_line(target, rival) if line is None else line
        return np.add.reduceat((target - np.polyval(line, rival)) ** 2, length.cumsum() - length), line

    rounds = min(ROUNDS, MOST_WORDS_SCORED // length.sum())
    for step in progress(range(rounds), "Optimising the plan"):
        if step % ROUNDS_PER_FIT == 0:
            score, line = scores(length)
        sites = np.arange(rng.integers(min(REACH, len(length))), len(length), REACH)
        one, other = _pairs(sites, category, rng)
        traded = length.copy()
        traded[sites[one]], traded[sites[other]] = length[sites[other]], length[sites[one]]
        new_score, _ = scores(traded, line)
        gain = np.add.reduceat(new_score - score, sites)
        tolerance = HEAT * score.mean() * (1 - step / rounds) ** 2 * rng.exponential(size=len(one))
        kept = np.zeros(len(sites), dtype=bool)
        kept[one] = kept[other] = gain[one] + gain[other] > -tolerance
        changed = np.repeat([False, *kept], np.diff([0, *sites, len(length)]))
        length, score = np.where(changed, traded, length), np.where(changed, new_score, score)
    return length


def _pairs(sites: Integers, category: Integers, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Pair off, at random, sites whose runs share a category."""
    order = np.argsort(category[sites] + rng.random(len(sites)))
    ordered = category[sites[order]]
    seconds = np.flatnonzero((np.arange(len(order)) - np.searchsorted(ordered, ordered)) % 2)
    return order[seconds - 1], order[seconds]


def _slots(category: Integers, prior: float) -> tuple[Integers, Floats]:
    """Return the runs' categories renamed to a few slots, and each slot's prior, so that many cost no more than few.

    A category takes the slot that was used longest ago, whose count is all but forgotten. One more slot, never
    used, holds the prior of the remaining categories.
    """
    forgotten = category.max() + 1 - REMEMBERED
    if forgotten <= 0:
        return category, np.full(category.max() + 1, prior)
    recent = {-1 - slot: slot for slot in range(REMEMBERED)}
    slots = []
    for name in category:
        recent[name] = recent.pop(name if name in recent else next(iter(recent)))
        slots.append(recent[name])
    return np.array(slots), np.append(np.full(REMEMBERED, prior), forgotten * prior)
