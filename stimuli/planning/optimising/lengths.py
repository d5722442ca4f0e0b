"""A more informative plan: runs of one category trade their lengths, which keeps every balance."""

import numpy as np

from stimuli.planning.optimising.information import Kind, best_line, contrast, left_of
from stimuli.planning.optimising.measures import Measures
from stimuli.planning.optimising.repetition import pair_off
from study.arrays import Floats, Integers
from study.reporting import progress
from study.settings.model import ModelSettings

ROUNDS = 600
MOST_WORDS_SCORED = 3_000_000
ROUNDS_PER_FIT = 10
REACH = 4  # how many runs a changed length is taken to affect
HEAT = 0.3


def optimise_lengths(
    category: Integers, length: Integers, goal: Kind, model: ModelSettings, rng: np.random.Generator
) -> Integers:
    """Return the runs' lengths in an order with more information on `goal`, found by simulated annealing.

    The learner forgets quickly, so one pass of it judges many trades that lie far enough apart.
    """

    def scores(length: Integers, line: Floats | None = None) -> tuple[Floats, Floats]:
        """Return each run's sum of squares around a regression line, by default the best one, and that line."""
        words = np.repeat(category, length)
        target, rival = contrast(goal, words, Measures(words, int(category.max()) + 1, model), model.tau)
        line = best_line(target, rival) if line is None else line
        return np.add.reduceat(left_of(target, rival, line) ** 2, length.cumsum() - length), line

    rounds = min(ROUNDS, MOST_WORDS_SCORED // int(length.sum()))
    for step in progress(range(rounds), "Optimising the plan"):
        if step % ROUNDS_PER_FIT == 0:
            score, line = scores(length)
        sites = np.arange(rng.integers(min(REACH, len(length))), len(length), REACH)
        one, other = pair_off(category[sites], rng)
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
