"""Words exchanged, so that adjusting for their repetitions takes little from a plan's information.

A category that returns soon tends to repeat its words, and the analysis cannot tell that from a long memory. The
exchanges are between places of one category, position and role, so they keep every balance of the words.
"""

import numpy as np

from model.learners.beliefs import decayed_sums
from model.nuisance import SPANS
from study.arrays import Floats, Integers

ROUNDS = 20
MOST_VALUES = 15_000_000
EXCHANGED = 0.05  # of the words, in the first round


def exchange_words(
    item: Integers, category: Integers, contrasts: list[tuple[Floats, Floats]], rng: np.random.Generator
) -> Integers:
    """Return each place's new item. `contrasts` has each regressor to be measured, with its rival."""
    item, places = item.copy(), np.arange(len(item))
    first = np.diff(category, prepend=-1) != 0
    run = first.cumsum()
    position = places - np.searchsorted(run, run)
    role = np.unique([category, position, np.roll(first, -1)], axis=1, return_inverse=True)[1]
    shown = set(zip(run.tolist(), item.tolist(), strict=True))
    rounds = min(ROUNDS, MOST_VALUES // (len(item) * (int(item.max()) + 1)))
    for step in range(rounds):
        worth = _worth(item, contrasts)
        pairs = np.hstack([pair_off(role, rng) for _ in range(4)])
        gains = (worth[pairs, item[pairs[::-1]]] - worth[pairs, item[pairs]]).sum(axis=0)
        count = min(int(EXCHANGED * len(item) * (1 - step / rounds)) + 1, int((gains > 0).sum()))
        best = np.argsort(-gains)
        for one, other in pairs.T[best[:count]]:
            new = {(run[one], item[other]), (run[other], item[one])}
            if not new & shown:
                shown -= {(run[one], item[one]), (run[other], item[other])}
                shown |= new
                item[[one, other]] = item[[other, one]]
    return item


def pair_off(group: Integers, rng: np.random.Generator) -> Integers:
    """Return two rows of indices, which pair off the members of each group at random."""
    order = np.argsort(group + rng.random(len(group)))
    seconds = np.flatnonzero((np.arange(len(order)) - np.searchsorted(group[order], group[order])) % 2)
    return np.array([order[seconds - 1], order[seconds]])


def _worth(item: Integers, contrasts: list[tuple[Floats, Floats]]) -> Floats:
    """Return, for each place and item, about how much information that item would add there."""
    seen, places = item[:, None] == np.arange(item.max() + 1), np.arange(len(item))
    earlier = [decayed_sums(0.0, seen, span)[:-1] for span in SPANS]
    counts = [before[places, item] for before in earlier]
    pull = np.zeros((len(SPANS), len(item)))
    for target, rival in contrasts:
        # The trend takes up the rise of the counts at the start of a session, as the analysis's spline does.
        terms = np.column_stack([*counts, rival, np.ones(len(item)), np.exp(-places / SPANS[-1])])
        slopes = np.linalg.lstsq(terms, target)[0]
        left = target - terms @ slopes
        pull -= np.outer(slopes[: len(SPANS)], left) / (left @ left + 1e-12)
    worth = np.zeros(seen.shape)
    for span, before, own in zip(SPANS, earlier, pull, strict=True):
        worth += own[:, None] * before + decayed_sums(0.0, (seen * own[:, None])[::-1], span)[-2::-1]
    return worth
