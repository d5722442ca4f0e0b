"""Which of a category's words stands at each place of its runs."""

import numpy as np

from study.arrays import Integers

SWEEPS = 300
PARTNERS = 400


def fill_runs(lengths: Integers, words: int, rng: np.random.Generator) -> Integers:
    """Return a word's index for each place of these runs, one run after the other.

    No word repeats within a run, and all are used equally often: in all, at each position and as a run's last.
    """
    starts = lengths.cumsum() - lengths
    chosen = np.full(lengths.sum(), -1)
    left_over = np.ones(len(lengths), dtype=bool)
    for length in np.unique(lengths).tolist():
        runs = rng.permutation(np.flatnonzero(lengths == length))
        for group in runs[len(runs) % words :].reshape(-1, words):
            chosen[starts[group, None] + np.arange(length)] = _latin_rectangle(words, length, rng)
            left_over[group] = False
    if left_over.any():
        chosen[chosen < 0] = _balance(_deal(lengths[left_over], words, rng), lengths[left_over], words, rng)
    return chosen


def _latin_rectangle(words: int, length: int, rng: np.random.Generator) -> list[list[int]]:
    """Return one run for each word, such that each word stands once at each position."""
    runs: list[list[int]] = [[] for _ in range(words)]
    for _ in range(length):
        column = rng.permutation(words).tolist()
        for start in range(words):
            run = start
            while column[run] in runs[run]:  # pass the clash on until it resolves
                other = int(rng.random() * words)
                if column[other] not in runs[run]:
                    column[run], column[other], run = column[other], column[run], other
        for row, word in zip(runs, column, strict=True):
            row.append(word)
    return runs


def _deal(lengths: Integers, words: int, rng: np.random.Generator) -> Integers:
    """Deal the words like cards, from a deck that is shuffled anew whenever it runs out."""
    dealt: list[int] = []
    deck: list[int] = []
    for length in lengths:
        hand, deck = deck[:length], deck[length:]
        if len(hand) < length:
            deck = rng.permutation(words).tolist()
            drawn = [word for word in deck if word not in hand][: length - len(hand)]
            hand, deck = hand + drawn, [word for word in deck if word not in drawn]
        dealt += hand
    return np.array(dealt)


def _balance(word: Integers, lengths: Integers, words: int, rng: np.random.Generator) -> Integers:
    """Swap words between places until their counts at each position, and as a run's last, differ by at most 1."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(run)) - np.searchsorted(run, run)
    # Each place counts in two rows of the progress: its position's, and one of the two for "last or not".
    roles = np.array([position + 2, position + 1 == lengths[run]])
    progress = np.zeros((lengths.max() + 2, words), dtype=np.int64)
    np.add.at(progress, (roles, word), 1)
    used = np.zeros((len(lengths), words), dtype=bool)
    used[run, word] = True
    for _ in range(SWEEPS):
        crowded = np.flatnonzero((progress[roles, word] > progress.min(axis=1)[roles] + 1).any(axis=0))
        if not len(crowded):
            break
        for place in rng.permutation(crowded)[: len(crowded) // 2 + 1]:
            others = rng.integers(len(run), size=min(2 * len(run), PARTNERS))
            mine, theirs, here, there = word[place], word[others], roles[:, [place]], roles[:, others]
            growth = progress[here, theirs] - progress[here, mine] + progress[there, mine] - progress[there, theirs] + 2
            cost = (growth * (here != there)).sum(axis=0)
            clash = (used[run[place], theirs] | used[run[others], mine]) & (run[others] != run[place])
            cost = np.where(clash | (theirs == mine), np.inf, cost + rng.gumbel(0, 0.15, len(others)))
            if cost.min() < 1:
                pair = np.array([place, others[cost.argmin()]])
                np.add.at(progress, (roles[:, pair], word[pair]), -1)
                used[run[pair], word[pair]] = False
                word[pair] = word[pair[::-1]]
                np.add.at(progress, (roles[:, pair], word[pair]), 1)
                used[run[pair], word[pair]] = True
    return word
