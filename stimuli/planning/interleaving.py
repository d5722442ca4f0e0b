"""The layouts of several conditions, joined so that the whole session keeps the rules too."""

import numpy as np

from stimuli.planning.catches import place_catches
from stimuli.planning.conditions import Condition, shares
from stimuli.planning.layout import Layout, arrange
from study.arrays import Integers
from study.errors import InputError

DRAWS, ORDERS = 4, 60


def interleave(conditions: list[Condition], order: Integers, rng: np.random.Generator) -> list[Layout]:
    """Return each condition's layout, with the numbers that its blocks have in a session of this `order`."""
    was_joined = False
    for _ in range(DRAWS):
        drawn = [_without_catches(condition, rng) for condition in conditions]
        tries = filter(None, (_joined(conditions, drawn, order, rng) for _ in range(ORDERS)))
        for _, blocks in sorted(tries, key=lambda found: found[0])[:DRAWS]:
            was_joined = True
            if layouts := _with_catches(conditions, drawn, order, blocks, rng):
                return layouts
    if not was_joined:
        raise InputError(
            "No order of the conditions' blocks was found in which the category changes at every break. "
            "Add a category, or lower design.blocks."
        )
    shortest, longest = conditions[0].settings.design.catch_gap
    raise InputError(
        f"design.catch_trials asks for {sum(one.settings.design.catch_trials for one in conditions)} non-words, each "
        f"after {shortest} to {longest} words and never beside a run's last word. No way was found to give every "
        "block of every condition its share. Widen design.catch_gap, or change design.catch_trials."
    )


def _without_catches(condition: Condition, rng: np.random.Generator) -> Layout:
    with condition.named_in_errors():
        return arrange(condition.sizes, condition.settings.replaced("design", catch_trials=0), rng)


def _joined(
    conditions: list[Condition], layouts: list[Layout], order: Integers, rng: np.random.Generator
) -> tuple[int, list[Integers]] | None:
    """Return the returns across breaks, and for each block of the session some runs of its condition's layout.

    No block starts with the category that the one before it ended with. If it must, a block is played backwards.
    """
    unused = [
        [np.flatnonzero(layout.block == block) for block in rng.permutation(np.unique(layout.block))]
        for layout in layouts
    ]
    named = [np.array(one.lists.categories)[layout.category] for one, layout in zip(conditions, layouts, strict=True)]
    blocks: list[Integers] = []
    returns, last = 0, ["", ""]
    for index in order:
        options = []
        for place, runs in enumerate(unused[index]):
            for step in (1, -1):
                join = [*last, *named[index][runs[::step][:2]]]
                if join[1] != join[2]:
                    options.append((sum(a == b for a, b in zip(join, join[2:], strict=False)), -step, place))
        if not options:
            return None
        more, against, place = min(options)
        blocks.append(unused[index].pop(place)[::-against])
        returns, last = returns + more, [*last, *named[index][blocks[-1]]][-2:]
    return returns, blocks


def _with_catches(
    conditions: list[Condition], drawn: list[Layout], order: Integers, blocks: list[Integers], rng: np.random.Generator
) -> list[Layout] | None:
    """Place the non-words over the whole session, so that their spacing holds across the breaks."""
    lengths = [drawn[index].length[runs] for index, runs in zip(order, blocks, strict=True)]
    words, counts = np.array([length.sum() for length in lengths]), np.zeros(len(order), dtype=np.int64)
    for index, condition in enumerate(conditions):
        counts[order == index] = shares(condition.settings.design.catch_trials, words[order == index])
    ends, block_of = words.cumsum(), np.repeat(np.arange(len(order)), counts)
    stretches = np.column_stack([ends - words, ends])[block_of].tolist()
    gap = conditions[0].settings.design.catch_gap
    catches = place_catches(np.concatenate(lengths), len(block_of), gap, rng, stretches)
    if catches is None:
        return None
    layouts = []
    for index, layout in enumerate(drawn):
        own = np.flatnonzero(order == index)
        runs, words_of_others = np.concatenate([blocks[block] for block in own]), (words * (order != index)).cumsum()
        layouts.append(
            Layout(
                category=layout.category[runs],
                length=layout.length[runs],
                block=np.repeat(own + 1, [len(blocks[block]) for block in own]),
                catches=(catches - words_of_others[block_of])[order[block_of] == index],
            )
        )
    return layouts
