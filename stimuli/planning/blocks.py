"""Blocks of equal size that cut no run."""

import numpy as np

from study.arrays import Integers

MOST_TRADES = 100


def split_blocks(category: Integers, length: Integers, blocks: int, rng: np.random.Generator) -> Integers:
    """Return each run's block, from 1. Runs of one category trade their `length`, in place, to even the blocks."""
    block = np.full(len(length), blocks)
    start = 0
    for number in range(1, blocks):
        later = blocks - number
        sums = length[start:].cumsum()
        wanted = sums[-1] / (later + 1)
        count = int(abs(sums[: len(sums) - later] - wanted).argmin()) + 1
        _trade(category[start:], length[start:], count, wanted - sums[count - 1], rng)
        block[start : start + count] = number
        start += count
    return block


def _trade(category: Integers, length: Integers, count: int, lacking: float, rng: np.random.Generator) -> None:
    """Trade lengths between the first `count` runs and later ones, until they lack no words or none helps."""
    for run in rng.permutation(count)[:MOST_TRADES]:
        if abs(lacking) <= 0.5:
            return
        partners = rng.permutation(count + np.flatnonzero(category[count:] == category[run]))
        misses = abs(lacking - (length[partners] - length[run]))
        if misses.min(initial=np.inf) < abs(lacking):
            partner = partners[misses.argmin()]
            lacking -= length[partner] - length[run]
            length[[run, partner]] = length[[partner, run]]
