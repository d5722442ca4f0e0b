"""Triggers from a trigger channel or from named events, under labels that are the same in every format."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from analysis.readers.recording import Triggers
from study.arrays import Floats, Indices

CODE_BITS = 0xFFFF  # BioSemi keeps its own state in the bits above
GLITCH_SECONDS = 0.001
TRIGGER_CHANNEL = re.compile(r"(status|trig(ger)?s?|trg|markers?|stim?|events?)[ _]?\d*", re.IGNORECASE)


def trigger_label(text: str) -> str:
    """Return "17" for 17, "17.0", "S 17", "Stimulus/S 17" and ANT's "17@1574241"; other text in lower case."""
    text = " ".join(text.split()).casefold()
    number = re.fullmatch(r"(?:stimulus/)?s? ?(\d{1,15})(?:\.0*|@\d+)?", text)
    return str(int(number[1])) if number else text.removeprefix("stimulus/").removeprefix("comment/")


def named_triggers(source: str, times: Floats, names: Iterable[object]) -> Triggers:
    """Return annotations or LSL markers as triggers."""
    order = np.argsort(times, kind="stable")
    labels = np.array([trigger_label(str(name))[:100] for name in names], dtype=str)
    return Triggers(source, times[order], labels[order])


def channel_triggers(
    source: str, values: NDArray[np.integer], rate: float, clock: Callable[[Indices], Floats]
) -> list[Triggers]:
    """Return a channel's triggers, and those of its low byte where something else uses the byte above."""
    if not len(values):
        return []
    starts = np.concatenate([[0], 1 + np.flatnonzero(values[1:] != values[:-1])])
    levels = values[starts].astype(np.int64) & CODE_BITS
    levels &= ~(np.bitwise_and.reduce(levels) & 0xFF00)  # unconnected inputs idle high
    readings = {source: levels} | ({f"{source}, low byte": levels & 0xFF} if levels.max() > 0xFF else {})
    found = []
    for name, reading in readings.items():
        onsets, codes, glitches = _pulses(*_runs(starts, reading), len(values), max(1, int(GLITCH_SECONDS * rate)))
        found.append(Triggers(name, clock(onsets), codes.astype(str), glitches))
    return found


def _runs(starts: Indices, levels: NDArray[np.integer]) -> tuple[Indices, NDArray[np.integer]]:
    changes = np.concatenate([[True], levels[1:] != levels[:-1]])
    return starts[changes], levels[changes]


def _pulses(
    starts: Indices, levels: NDArray[np.integer], length: int, glitch_samples: int
) -> tuple[Indices, NDArray[np.integer], int]:
    """Return each pulse's first sample and code, and the count of glitches: codes seen while the lines settled."""
    lengths = np.diff(starts, append=length)
    active = (levels != 0) & (levels != _idle_level(levels, lengths))
    brief = active & (lengths <= glitch_samples)
    within_next = (levels[:-1] & levels[1:]) == levels[:-1]
    rising = np.append(brief[:-1] & active[1:] & (~brief[1:] | within_next), False)
    falling = np.insert(brief[1:] & active[:-1] & ~brief[:-1], 0, False) & ~rising
    # A pulse began where the first of the glitches before it did.
    first = np.maximum.accumulate(np.where(np.insert(rising[:-1], 0, False), 0, np.arange(len(starts))))
    real = active & ~rising & ~falling & (first > 0)  # one that was on from the start has no known onset
    return starts[first[real]], levels[real], int(rising.sum() + falling.sum())


def _idle_level(levels: NDArray[np.integer], lengths: Indices) -> int:
    """Return the level that the lines go back to between pulses: the longest held, if they keep going back to it."""
    usual = int(np.bincount(levels, lengths).argmax())
    returns = np.count_nonzero(levels == usual)
    return usual if 3 * returns >= len(levels) and returns > np.count_nonzero(levels == 0) else 0
