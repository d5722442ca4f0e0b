"""The order of the runs' categories: every pair follows each other equally often, with a set number of returns."""

from bisect import bisect
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from study.arrays import Integers

MOST_PAIRS_SEARCHED = 10**7
TRIMMING_TRIES_PER_RUN = 4
MOST_TRIMMING_TRIES = 3000
EAGERNESS = 1.25  # makes up for the returns that are chosen when their pair is used up


def order_categories(runs: Integers, sizes: Integers, returns: int, rng: np.random.Generator) -> Integers:
    """Return a category for each run, given how many `runs` each has, with up to `returns` returns if it can.

    Pairs of larger categories (`sizes`) follow each other more often, in proportion.
    """
    weight = np.outer(sizes, sizes).astype(float)
    draft, pairs = _draft(runs, weight, rng)
    for _ in range(MOST_PAIRS_SEARCHED // pairs.size):
        if not _even_out(pairs, weight):
            break
    order = _walk(pairs, int(draft[0]), returns, rng)
    return _trim_returns(order if len(order) == len(draft) else draft, returns, rng)


def count_returns(order: Integers) -> int:
    """Return how many runs go back to the category before last."""
    return int(np.count_nonzero(order[2:] == order[:-2]))


def _draft(runs: Integers, weight: NDArray[np.float64], rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Return a valid and nearly even order, and how often each category follows each other one in it."""
    left, pairs = runs.copy(), np.zeros(weight.shape, dtype=np.int64)
    order = np.empty(runs.sum(), dtype=np.int64)
    for index in range(len(order)):
        last = order[index - 1]
        if 2 * left.max() > len(order) - index:  # it needs every other place that is left
            chosen = left.argmax()
        elif index == 0:
            chosen = rng.integers(len(runs))
        else:
            cost = (pairs[last] + 0.5 + (0.5 * rng.random(len(runs)) - left) / runs) / weight[last]
            cost[left == 0] = cost[last] = np.inf
            cost[order[0]] += (index == len(order) - 1) * len(order)  # a round trip may rule out even pairs
            chosen = cost.argmin()
        if index:
            pairs[last, chosen] += 1
        order[index] = chosen
        left[chosen] -= 1
    return order, pairs


def _even_out(pairs: Integers, weight: NDArray[np.float64]) -> bool:
    """Lower the sum of pairs² / weight and keep every row's and column's total; say whether that was possible.

    This is Bellman and Ford's search for a negative cycle, which adds and removes a pair in turn.
    """
    add, remove = (2 * pairs + 1) / weight, np.where(pairs > 0, (1 - 2 * pairs) / weight, np.inf)
    np.fill_diagonal(add, np.inf)
    rows = np.arange(len(pairs))
    distance, source, column = np.zeros(len(rows)), rows.copy(), rows.copy()
    while True:
        to_columns = distance[:, None] + add
        to_rows = to_columns.min(axis=0) + remove
        nearer = to_rows.min(axis=1) < distance - 1e-9 / weight.max()
        if not nearer.any():
            return False
        distance[nearer], column[nearer] = to_rows.min(axis=1)[nearer], to_rows.argmin(axis=1)[nearer]
        source[nearer] = to_columns.argmin(axis=0)[column[nearer]]
        ends = source
        for _ in range(len(rows).bit_length()):
            ends = ends[ends]
        if len(circling := ends[source[ends] != ends]):
            break
    cycle = [circling[0]]
    while source[cycle[-1]] != cycle[0]:
        cycle.append(source[cycle[-1]])
    np.add.at(pairs, (source[cycle], column[cycle]), 1)
    np.add.at(pairs, (cycle, column[cycle]), -1)
    return True


def _walk(pairs: Integers, start: int, returns: int, rng: np.random.Generator) -> Integers:
    """Return a random path that uses each pair as often as given (Hierholzer), aiming at a number of returns."""
    steps, unused = int(pairs.sum()), pairs.tolist()
    chances = rng.random((steps + 1, 2)).tolist()
    path, finished = [start], []
    while path:
        onward = unused[path[-1]]
        if not any(onward):
            finished.append(path.pop())
            continue
        back, (turn, pick) = path[-2:][0], chances[steps]
        forward = list(accumulate([*onward[:back], 0, *onward[back + 1 :]]))
        returning = onward[back] and (turn * steps < EAGERNESS * returns or not forward[-1])
        chosen = back if returning else bisect(forward, pick * forward[-1])
        onward[chosen] -= 1
        path.append(chosen)
        steps, returns = steps - 1, returns - (chosen == back)
    return np.array(finished[::-1])


def _trim_returns(order: Integers, returns: int, rng: np.random.Generator) -> Integers:
    """Exchange stretches that start and end alike, which keeps every pair's count, until few enough runs return."""
    count = count_returns(order)
    for _ in range(min(TRIMMING_TRIES_PER_RUN * len(order), MOST_TRIMMING_TRIES) if order.max() > 1 else 0):
        if count <= returns:
            break
        turn = rng.choice(np.flatnonzero(order[2:] == order[:-2])) + 1
        first, third = sorted([turn, rng.choice(np.flatnonzero(order == order[turn]))])
        second = rng.integers(first, third + 1)
        fourth = rng.choice(np.flatnonzero(order == order[second]))
        if fourth < first:
            first, second, third, fourth = fourth, first, second, third
        if fourth >= third:
            parts = np.split(order, [first, second, third, fourth])
            other = np.concatenate([parts[index] for index in (0, 3, 2, 1, 4)])
            if count_returns(other) <= count:
                order, count = other, count_returns(other)
    return order
