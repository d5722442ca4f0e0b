"""Conditions: each is a small design of its own, and their blocks take turns in a counterbalanced order."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stimuli.lists.word_lists import StimulusLists, load_lists
from study.arrays import Integers
from study.errors import InputError
from study.settings import Settings

Lists = StimulusLists | Mapping[str, StimulusLists]
"""The lists of all conditions, or those of each one by its name."""


@dataclass(frozen=True)
class Condition:
    """One condition. Its settings have its overrides, and its share of the blocks, repetitions and catch trials.

    A study without conditions has one, whose name is "".
    """

    name: str
    lists: StimulusLists
    settings: Settings

    @property
    def sizes(self) -> Integers:
        """The number of words in each category."""
        return np.array([len(words) for words in self.lists.words.values()])

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.name:
                raise
            raise InputError(
                f'In the condition "{self.name}", which has its share of the blocks and repetitions: {error}'
            ) from None


def study_lists(study: Path, settings: Settings) -> dict[str, StimulusLists]:
    """Return the lists of each condition."""
    return {name: load_lists(study, own.stimuli) for name, own in settings.by_condition().items()}


def conditions_of(lists: Lists, settings: Settings) -> list[Condition]:
    """Return a study's conditions. Catch trials are shared in proportion to the words, so they are equally frequent."""
    each, design = settings.by_condition(), settings.design
    own_lists = dict.fromkeys(each, lists) if isinstance(lists, StimulusLists) else lists
    if not settings.conditions:
        return [Condition("", own_lists[""], settings)]
    _require_shares("repetitions", design.repetitions, len(each), f"the {len(each)} conditions")
    in_a_row = f", with design.blocks_in_a_row at {design.blocks_in_a_row}," * (design.blocks_in_a_row > 1)
    _require_shares(
        "blocks", design.blocks, len(each) * design.blocks_in_a_row, f"the {len(each)} conditions{in_a_row}"
    )
    catches = shares(design.catch_trials, np.array([sum(map(len, own_lists[name].words.values())) for name in each]))
    share = {"repetitions": design.repetitions // len(each), "blocks": design.blocks // len(each)}
    return [
        Condition(name, own_lists[name], own.replaced("design", **share, catch_trials=int(count)))
        for (name, own), count in zip(each.items(), catches, strict=True)
    ]


def shares(total: int, weights: Integers) -> Integers:
    """Return whole numbers that add up to `total`, in proportion to the weights."""
    return np.diff((total * weights.cumsum() / weights.sum()).round().astype(np.int64), prepend=0)


def block_order(conditions: int, blocks: int, in_a_row: int, turn: int) -> Integers:
    """Return each block's condition, for the participant whose `turn` it is.

    The order is a row of a Williams square, in which each condition takes each place and follows each other one
    equally often. It runs forwards and backwards by turns, as in ABBA, which cancels a steady drift.
    """
    steps = np.arange(conditions)
    row = (np.where(steps % 2, (steps + 1) // 2, -(steps // 2)) + turn) % conditions
    if conditions % 2 and turn // conditions % 2:  # an odd number needs the mirrored square too
        row = row[::-1]
    return np.resize(np.repeat([*row, *row[::-1]], in_a_row), blocks)


def _require_shares(key: str, total: int, parts: int, sharers: str) -> None:
    if total % parts:
        nearest = " or ".join(str(n * parts) for n in (total // parts, total // parts + 1) if n)
        raise InputError(f"design.{key} is {total}, which {sharers} cannot share equally. Make it {nearest}.")
