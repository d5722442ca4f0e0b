"""The frame of a session before any word is chosen: runs, blocks and the places of non-words."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stimuli.planning.blocks import split_blocks
from stimuli.planning.catches import open_places, place_catches
from stimuli.planning.lengths import count_runs
from stimuli.planning.order import count_returns, order_categories
from study.arrays import Integers
from study.errors import InputError
from study.settings import Settings
from study.settings.design import RETURN_RATES, DesignSettings
from study.trials import PRACTICE_BLOCK

# A small design needs luck to come out even, and is quick to draw, so it gets more draws.
RUNS_TO_DRAW = 4000
DRAWS = (3, 60)
PRACTICE_TRIALS_PER_NONWORD = 10


@dataclass(frozen=True)
class Layout:
    """Each run's `category`, `length` and `block`, and the number of words before each non-word."""

    category: Integers
    length: Integers
    block: Integers
    catches: Integers


def arrange(sizes: Integers, settings: Settings, rng: np.random.Generator) -> Layout:
    """Return the layout for categories with `sizes` words: the first flawless draw, or else the best."""
    design = settings.design
    lengths = sorted(design.run_lengths)
    counts = count_runs((sizes * design.repetitions).tolist(), lengths, rng)
    runs, words = int(counts.sum()), int((counts * lengths).sum())
    if design.blocks > runs:
        raise InputError(
            f"design.blocks is {design.blocks}, but there are only {runs} runs, and a break may not cut one. "
            "Lower design.blocks or raise design.repetitions."
        )
    drawn = []
    for _ in range(np.clip(RUNS_TO_DRAW // runs, *DRAWS)):
        if layout := _draw(counts, lengths, sizes, design, rng):
            drawn.append((_flaws(layout, design), layout))
            if not any(drawn[-1][0]):
                break
    if not drawn:
        raise InputError(
            f"design.catch_trials asks for {design.catch_trials} non-words, each after {design.catch_gap[0]} to "
            f"{design.catch_gap[1]} words and never beside a run's last word, and no room for that was found among "
            f"{words} words. Lower design.catch_trials, widen design.catch_gap or raise design.repetitions."
        )
    (excess, _), layout = min(drawn, key=lambda draw: draw[0])
    if excess and design.max_return_rate is not None:
        raise InputError(
            f"design.max_return_rate is {design.max_return_rate:g}, but with these {len(sizes)} categories no "
            f"balanced order was found below {count_returns(layout.category) / (runs - 2):.3f}. "
            "Raise it, leave it empty, or add categories."
        )
    if design.optimize == "tau" or design.optimize == "models":
        return _optimised(layout, design.optimize, settings, rng)
    return layout


def most_returns(runs: int, rate: float) -> int:
    """Return how many of a plan's runs may return. The first two cannot, and so do not count."""
    return int(rate * max(runs - 2, 0) + 1e-9)


def practice_layout(sizes: Integers, main: Layout, design: DesignSettings, rng: np.random.Generator) -> Layout:
    """Return a short stream like the real one, which does not end in the real one's first category."""
    trials = design.practice_trials
    nonwords = max(trials // PRACTICE_TRIALS_PER_NONWORD, 1) if design.catch_trials and trials > 1 else 0
    lengths = main.length.clip(max=sizes.min()) if design.optimize == "measures" else design.run_lengths
    ends, categories = rng.choice(lengths, trials).cumsum(), len(sizes)
    length = np.diff([0, *ends[ends < trials - nonwords], trials - nonwords][: trials + 1]).astype(np.int64)
    category = (main.category[0] + rng.integers(1, categories, len(length)).cumsum()[::-1]) % categories
    places = np.flatnonzero(open_places(length))
    places = places if len(places) >= nonwords else np.arange(length.sum())
    catches = places[np.arange(1, nonwords + 1) * len(places) // (nonwords + 1)]
    return Layout(category, length, np.full(len(length), PRACTICE_BLOCK), catches)


def _draw(
    counts: Integers, lengths: list[int], sizes: Integers, design: DesignSettings, rng: np.random.Generator
) -> Layout | None:
    returns = most_returns(
        int(counts.sum()), design.return_cap if design.optimize else min(design.return_cap, RETURN_RATES[None])
    )
    category = order_categories(counts.sum(axis=1), sizes, returns, rng)
    length = np.empty_like(category)
    for index, row in enumerate(counts):
        length[category == index] = rng.permutation(np.repeat(lengths, row))
    return _complete(category, length, design, rng)


def searched(layout: Layout, sizes: Integers, settings: Settings, rng: np.random.Generator) -> Layout:
    """Return a layout with runs of its own choosing, and with the breaks and non-words where they were."""
    from stimuli.planning.optimising.sequence import LONGEST_RUN, Rules, search_sequence

    block = np.repeat(layout.block, layout.length)
    rules = Rules(
        longest=sizes.clip(max=max(LONGEST_RUN, int(layout.length.max()))),
        edges=np.flatnonzero(np.diff(block)) + 1,
        catches=layout.catches,
        fixed=np.flatnonzero(np.diff(block, prepend=0) | np.diff(block, append=0))
        if settings.conditions
        else block[:0],
        return_rate=max(settings.design.return_cap, count_returns(layout.category) / max(len(layout.length) - 2, 1)),
    )
    category = search_sequence(np.repeat(layout.category, layout.length), rules, settings.model, rng)
    starts = np.flatnonzero(np.diff(category, prepend=-1))
    return Layout(category[starts], np.diff(starts, append=len(category)), block[starts], layout.catches)


def _optimised(layout: Layout, goal: Literal["tau", "models"], settings: Settings, rng: np.random.Generator) -> Layout:
    """Return a more informative layout. Where it leaves the non-words no room, more and more of it is undone."""
    from stimuli.planning.optimising.lengths import optimise_lengths

    design, category = settings.design, layout.category
    best = optimise_lengths(category, layout.length, goal, settings.model, rng)
    for share in np.linspace(0, 1, DRAWS[1]) ** 3:
        length, undone = best.copy(), rng.random(len(best)) < share
        for index in np.unique(category[undone]):
            length[undone & (category == index)] = rng.permutation(best[undone & (category == index)])
        if (found := _complete(category, length, design, rng)) and _flaws(found, design) <= _flaws(layout, design):
            return found
    return layout


def _complete(category: Integers, length: Integers, design: DesignSettings, rng: np.random.Generator) -> Layout | None:
    block = split_blocks(category, length, design.blocks, rng)
    catches = place_catches(length, design.catch_trials, design.catch_gap, rng)
    return None if catches is None else Layout(category, length, block, catches)


def _flaws(layout: Layout, design: DesignSettings) -> tuple[int, int]:
    """Return the returns beyond the cap, and how much more the blocks differ than whole runs force them to."""
    excess = count_returns(layout.category) - most_returns(len(layout.category), design.return_cap)
    unit = math.gcd(*layout.length)
    forced = unit if layout.length.sum() % (unit * design.blocks) else 0
    return max(excess, 0), int(np.ptp(np.bincount(layout.block - 1, layout.length))) - forced
