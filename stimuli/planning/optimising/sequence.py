"""A sequence of categories that tells Bayesian surprise from prediction error, searched word by word."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from stimuli.planning.optimising.information import KINDS, WARM_UP, best_line, closest_tau, contrast, left_of
from stimuli.planning.optimising.measures import Measures
from study.arrays import Floats, Integers
from study.reporting import note, progress
from study.settings.model import ModelSettings

ROUNDS = 1300
MOST_VALUES_SCORED = 60_000_000
ROUNDS_PER_FIT = 80
LONGEST_RUN = 16
SPACING = 22  # words between the changes of one round; the learner has all but forgotten one by the next
SHIFTED = 12  # the most words that one change moves along
HEAT = 3.0
PRICES = (0.02, 100.0)  # of a word too many in a category, in the first round and in the last
# Prediction error's separation is the harder one to raise, so it counts for more.
WEIGHTS = (0.6, 3.4)
POWER_MARGIN, POWER_WEIGHT = 1.2, 60
BROKEN = 1e5  # the cost of breaking a rule, in units of one word's mean score


@dataclass(frozen=True)
class Rules:
    """What the search must keep. `edges` and `catches` are numbers of words before a break and before a non-word."""

    longest: Integers
    """The longest run of each category."""
    edges: Integers
    catches: Integers
    fixed: Integers
    """The words that keep their category, because a block of another condition adjoins them."""
    return_rate: float

    def faults(self, category: Integers) -> tuple[NDArray[np.bool_], Floats]:
        """Return whether each word breaks a rule, and what it adds to the returns beyond the cap."""
        first = np.diff(category, prepend=-1) != 0
        starts = np.flatnonzero(first)
        length = np.diff(starts, append=len(category))
        broken = np.repeat(length > self.longest[category[starts]], length)
        standard, returns = np.zeros_like(first), np.zeros(len(first))
        broken[self.edges] |= ~first[self.edges]
        standard[(starts + length - 1)[length > 1]] = True
        broken[self.catches] |= standard[self.catches] | standard[self.catches - 1]
        returns[starts[2:]] = (category[starts[2:]] == category[starts[:-2]]) - self.return_rate
        return broken, returns


def search_sequence(category: Integers, rules: Rules, model: ModelSettings, rng: np.random.Generator) -> Integers:
    """Return a better category for each word, by simulated annealing from a sequence that keeps the rules.

    Each round changes many places that lie far apart, and judges them all by one pass of the learner. A category's
    number of words may stray at a price, which rises until none does. Only a sequence with no fault is returned.
    """
    wanted, start, best = np.bincount(category), category, category
    measures = Measures(category, len(wanted), model)
    least_variance = measures.surprise(model.tau)[-max(len(category) - WARM_UP, 1) :].var() + 1e-12
    rounds = min(ROUNDS, MOST_VALUES_SCORED // (len(category) * measures.slots)) * (len(category) >= 2 * WARM_UP)
    (broken, returns), rival_taus = rules.faults(category), np.full(2, model.tau)
    for step in chain(progress(range(rounds), "Optimising the plan"), range(rounds, 2 * rounds)):
        if step >= rounds and best is category:  # the further rounds only mend what is still faulty
            break
        if step % ROUNDS_PER_FIT == 0:
            measures = Measures(category, len(wanted), model, exact=False)
            closest = [closest_tau(kind, measures, model.tau, np.asarray) for kind in KINDS["measures"]]
            rival_taus = np.sqrt(rival_taus * closest)  # half a step, or the search would chase its own tail
            values = _values(category, len(wanted), model, rival_taus)
        sites = np.arange(rng.integers(SPACING), len(category) - 1, SPACING)
        excess = np.bincount(category, minlength=len(wanted)) - wanted
        changed = _changed(category, sites, excess, rng)
        changed[rules.fixed] = category[rules.fixed]
        new_values, (new_broken, new_returns) = _values(changed, len(wanted), model, rival_taus), rules.faults(changed)
        # A change can make the word before it a standard, so each site answers for that word's non-word too.
        zones = (sites - 2).clip(0)
        zone = np.searchsorted(zones, np.arange(len(category)), side="right") - 1
        heat = HEAT * max(1 - 1.05 * step / rounds, 0) ** 2
        gains = np.add.reduceat(
            _gains(values, new_values, least_variance) + BROKEN * (1.0 * broken - new_broken), zones
        )
        gains += heat * rng.exponential(size=len(sites))
        moved = np.zeros((len(sites), len(wanted)), dtype=np.int64)
        differ = np.flatnonzero(changed != category)
        np.add.at(moved, (zone[differ], changed[differ]), 1)
        np.add.at(moved, (zone[differ], category[differ]), -1)
        more_returns = np.add.reduceat(new_returns - returns, zones)
        more_returns[:-1] += more_returns[1:].clip(0)  # a return after a long run may show only in the next zone
        price = PRICES[0] * (PRICES[1] / PRICES[0]) ** min(step / rounds, 1) ** 3
        kept = _accepted(gains, moved, excess, more_returns, returns.sum(), price)[zone]
        category = np.where(kept, changed, category)
        values, (broken, returns) = np.where(kept, new_values, values), rules.faults(category)
        if not broken.any() and returns.sum() <= 1e-9 and np.array_equal(np.bincount(category), wanted):
            best = category
    if best is start:
        note("No sequence was found that tells the measures apart better and keeps the rules, so the runs are plain.")
    return best


def _values(category: Integers, count: int, model: ModelSettings, rival_taus: Floats) -> Floats:
    """Return Bayesian surprise and prediction error, each with its rival: 2 x 2 x words."""
    measures = Measures(category, count, model, exact=False)
    pairs = zip(KINDS["measures"], rival_taus, strict=True)
    return np.array([contrast(kind, category, measures, model.tau, tau) for kind, tau in pairs])


def _gains(values: Floats, new_values: Floats, least_variance: float) -> Floats:
    """Return how much further each word has moved from the regression lines of the present `values`."""
    old, new = values[..., WARM_UP:], new_values[..., WARM_UP:]
    surprise = old[0, 0]
    # The variance of surprise is the power to find an effect. It counts once it nears that of the plain plan.
    shortfall = max(POWER_MARGIN - surprise.var() / least_variance, 0)
    gains = POWER_WEIGHT * shortfall * ((new[0, 0] - surprise.mean()) ** 2 - (surprise - surprise.mean()) ** 2)
    gains /= least_variance
    for weight, before, after in zip(WEIGHTS, old, new, strict=True):
        line = best_line(*before)
        squares = left_of(before[0], before[1], line) ** 2
        gains += weight * (left_of(after[0], after[1], line) ** 2 - squares) / (squares.mean() + 1e-12)
    return np.concatenate([np.zeros(WARM_UP), gains])


def _changed(category: Integers, sites: Integers, excess: Integers, rng: np.random.Generator) -> Integers:
    """Return the sequence with a random change at each site: some words moved along, or given another category."""
    count, last = len(sites), len(category) - 1
    step = rng.choice([-1, 0, 0, 1], count)
    width = np.where(step, rng.integers(2, SHIFTED + 1, count), rng.choice([1, 1, 1, 2, 2, 3], count))
    site, offset = np.nonzero(np.arange(SHIFTED) < np.minimum(width, len(category) - sites)[:, None])
    nearby = category[(sites + rng.choice([-1, -1, -1, -2, -3, -5, 1, 2, 3], count)).clip(0, last)]
    lacking = (excess[None] + rng.gumbel(0, 0.3, (count, len(excess)))).argmin(axis=1)
    other = np.where(rng.random(count) < 0.6, nearby, lacking)
    shifted = category[(sites[site] + (offset + step[site]) % width[site]).clip(0, last)]
    changed, places, moves, others = category.copy(), sites[site] + offset, step[site], other[site]
    changed[places] = np.where(moves, shifted, others)
    return changed


def _accepted(
    gains: Floats, moved: Integers, excess: Integers, more_returns: Floats, returns: float, price: float
) -> NDArray[np.bool_]:
    """Decide each change in turn, at a price for the categories' `excess` words and for `returns` beyond the cap."""
    kept = np.zeros(len(gains), dtype=bool)
    return_price = 1 + 5 * price  # more than it costs to give a short run another category
    most_saved = price * (abs(moved) * (excess != 0)).sum(axis=1) + return_price * (returns > -1) * abs(more_returns)
    for site in np.flatnonzero(gains + most_saved > 0):
        after, later = excess + moved[site], returns + more_returns[site]
        cost = price * (abs(after).sum() - abs(excess).sum()) + return_price * (max(later, -1) - max(returns, -1))
        if gains[site] > cost:
            kept[site], excess, returns = True, after, later
    return kept
