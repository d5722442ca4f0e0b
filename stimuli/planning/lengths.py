"""How many runs of each length each category gets."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from study.arrays import Integers
from study.errors import InputError

CANDIDATES = 12


def count_runs(totals: Sequence[int], lengths: Sequence[int], rng: np.random.Generator) -> Integers:
    """Return the number of runs by category and length, for categories that are to show `totals` words.

    A total that the lengths cannot add up to is raised to the next that they can.
    """
    reachable = _sums(lengths, max(totals) // min(lengths) + 1, max(totals) + min(lengths))[-1]
    totals = [next(more for more in itertools.count(total) if reachable >> more & 1) for total in totals]
    splits = {total: _evenest_splits(total, lengths, rng) for total in sorted(set(totals))}
    counts = np.zeros((len(totals), len(lengths)), dtype=np.int64)
    for category in rng.permutation(len(totals)):
        options = splits[totals[category]]
        counts[category] = options[(counts.sum(axis=0) + options).var(axis=1).argmin()]
    runs = counts.sum(axis=1)
    return counts if 2 * runs.max() <= runs.sum() + 1 else _alternating(totals, lengths)


def _sums(lengths: Sequence[int], most: int, limit: int) -> list[int]:
    """Return, as bit sets, the sums up to `limit` of the first 0, 1, 2... lengths, each used at most `most` times."""
    sums, mask = [1], (2 << limit) - 1
    for length in lengths:
        bits, covered = sums[-1], 0
        while covered < most:
            step = min(covered + 1, most - covered)
            bits, covered = (bits | bits << step * length) & mask, covered + step
        sums.append(bits)
    return sums


def _evenest_splits(total: int, lengths: Sequence[int], rng: np.random.Generator) -> Integers:
    """Return some ways to split `total` into runs, with the smallest gap between the most and least used length."""
    for spread in itertools.count():
        sums = _sums(lengths, spread, total)
        rests = [rest for rest in range(total % sum(lengths), total + 1, sum(lengths)) if sums[-1] >> rest & 1]
        if rests:
            break
    splits = np.zeros((CANDIDATES if spread else 1, len(lengths)), dtype=np.int64)
    for split in splits:
        rest = rests[rng.integers(len(rests))]
        split += (total - rest) // sum(lengths)
        for index, length in reversed(list(enumerate(lengths))):
            extras = [n for n in range(min(spread, rest // length) + 1) if sums[index] >> rest - n * length & 1]
            extra = extras[rng.integers(len(extras))]
            split[index] += extra
            rest -= extra * length
    # Categories of one size get as many runs as each other, and so the same mean length.
    runs = splits.sum(axis=1)
    return splits[runs == np.bincount(runs).argmax()]


def _alternating(totals: Sequence[int], lengths: Sequence[int]) -> Integers:
    """Return the evenest counts under which the other categories have enough runs to part the largest one's."""
    from scipy import sparse
    from scipy.optimize import milp

    # The unknowns are the counts, then each category's highest count, then its lowest.
    categories, each = sparse.eye_array(len(totals)), np.ones((len(lengths), 1))
    every_count, its_bound = sparse.eye_array(len(totals) * len(lengths)), sparse.kron(categories, each)
    rules: list[tuple[list[Any], Any, Any]] = [
        ([sparse.kron(categories, [lengths]), None, None], totals, totals),
        ([sparse.kron(sparse.coo_array(2 * categories.toarray() - 1), each.T), None, None], -np.inf, 1),
        ([every_count, -its_bound, None], -np.inf, 0),
        ([every_count, None, -its_bound], 0, np.inf),
    ]
    low, high = (np.hstack([np.broadcast_to(rule[n], rule[0][0].shape[0]) for rule in rules]) for n in (1, 2))
    spread = np.repeat([0, 1, -1], [every_count.shape[0], len(totals), len(totals)])
    constraints = (sparse.block_array([rule[0] for rule in rules]), low, high)
    found = milp(spread, constraints=constraints, integrality=1, options={"node_limit": 500})
    if found.x is None:
        raise InputError(
            f"The largest category shows {max(totals)} words and all others {sum(totals) - max(totals)}, so with "
            "these design.run_lengths two of its runs would be neighbours. Make the categories more alike in size."
        )
    return found.x[: every_count.shape[0]].round().astype(np.int64).reshape(len(totals), -1)
