"""Triggers from a trigger channel or from named events, under labels that are the same in every format."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from analysis.readers.recording import Triggers
from study.arrays import Floats, Indices

LOW_BYTE, UPPER_BYTE = 0xFF, 0xFF00  # BioSemi keeps its own state in the bits above
GLITCH_SECONDS = 0.001
RESTING_SHARE = 0.1  # of a channel's levels; one that is idle less often holds each code until the next
TRIGGER_CHANNEL = re.compile(r"(status|trig(ger)?s?|trg|markers?|stim?|events?)[ _]?\d*", re.IGNORECASE)
COUNTER_CHANNEL = re.compile(r"(mk|mrk|marker)[ _]?(idx|index|count(er)?)", re.IGNORECASE)
COUNTED_MARKER = re.compile(r"mk(\d{1,15})=")  # BrainVision's RDA numbers each marker, as its counter channel does
_PREFIX = "stimulus|stim|event|condition|trigger|trig|marker|code|comment|ttl|din"
_CODE = re.compile(rf"(?:({_PREFIX})/)?(?:({_PREFIX})[ _#:=,]*)?(?:s ?|(?<=/)e ?)?(\d{{1,15}})(?:\.0*|@\d+)?")
Levels = NDArray[np.int64]


def trigger_label(text: str) -> str:
    """Return "17" for "17.0", "Stimulus/S 17", "Event/17", "condition 17" and the like; other text in lower case."""
    return _form_and_label(text)[1]


def named_triggers(source: str, times: Floats, names: Iterable[object], *, by_lsl: bool = False) -> list[Triggers]:
    """Return annotations or LSL markers as triggers. Kinds that share a code, as Stimulus and Event may, stay apart."""
    order = np.argsort(times, kind="stable")
    parsed = [_form_and_label(str(name)) for name in names]
    forms, labels = np.array([(form, label[:100]) for form, label in parsed], dtype=str).reshape(-1, 2)[order].T
    if len(set(parsed)) == len({label for _, label in parsed}):
        forms[:] = ""
    return [
        Triggers(f"{source}/{form}".removesuffix("/"), times[order][forms == form], labels[forms == form], 0, by_lsl)
        for form in np.unique(forms).tolist()
    ]


def channel_triggers(source: str, values: NDArray, rate: float, clock: Callable[[Indices], Floats]) -> list[Triggers]:
    """Return a channel's triggers, if it has any. A button or voice key that goes on and off changes no held code."""
    if not len(values):
        return []
    starts = np.concatenate([[0], 1 + np.flatnonzero(values[1:] != values[:-1])])
    levels = _whole_numbers(values[starts]) & (LOW_BYTE | UPPER_BYTE)
    levels &= ~(np.bitwise_and.reduce(levels) & UPPER_BYTE)  # unconnected inputs idle high
    settling = max(1, int(GLITCH_SECONDS * rate))
    apart = _separate_upper_bits(starts, levels, len(values), settling)
    # Upper bits that never show during a low code are codes like any other, such as 256.
    other_device = apart * (apart[levels & LOW_BYTE != 0].any())
    sources = []
    for name, lines in {f"{source}, upper byte": other_device, source: levels & ~other_device}.items():
        onsets, codes, glitches = _pulses(*_runs(starts, lines), len(values), settling)
        sources += [Triggers(name, clock(onsets), codes.astype(str), glitches)] if len(onsets) else []
    return sources


@lru_cache(4096)
def _form_and_label(text: str) -> tuple[str, str]:
    text = " ".join(text.split()).casefold()
    text = text[counted.end() :].strip() if (counted := COUNTED_MARKER.match(text)) else text
    if code := _CODE.fullmatch(text):
        return (code[2] or code[1] or "").removeprefix("stimulus"), str(int(code[3]))
    return "", text.removeprefix("stimulus/").removeprefix("comment/")


def _whole_numbers(levels: NDArray) -> Levels:
    """Round codes that were stored as 1.99998, or as if they were µV of EEG in a file of volts."""
    levels = np.nan_to_num(levels.astype(np.float64), posinf=0, neginf=0).clip(-(2**53), 2**53)
    return np.rint(levels * (1e6 if abs(levels).max() < 0.1 else 1)).astype(np.int64)


def _separate_upper_bits(starts: Indices, levels: Levels, length: int, settling: int) -> Levels:
    """Return the upper byte where it is another device's: where it does not come and go together with the low one."""
    changes = np.append(_runs(starts, levels & LOW_BYTE)[0], length)
    upper_starts, upper = _runs(starts, levels & UPPER_BYTE)
    edges = np.append(upper_starts, length)
    together = changes[np.searchsorted(changes, edges - settling)] <= edges + settling
    return np.where(together[:-1] & together[1:], 0, upper)[np.searchsorted(upper_starts, starts, "right") - 1]


def _runs(starts: Indices, levels: Levels) -> tuple[Indices, Levels]:
    changes = np.concatenate([[True], levels[1:] != levels[:-1]])
    return starts[changes], levels[changes]


def _pulses(starts: Indices, levels: Levels, length: int, glitch_samples: int) -> tuple[Indices, Levels, int]:
    """Return each pulse's first sample and code, and the count of glitches: codes seen while the lines settled."""
    lengths = np.diff(starts, append=length)
    active = (levels != 0) & (levels != _idle_level(levels, lengths))
    brief = active & (lengths <= glitch_samples)
    within_next = (levels[:-1] & levels[1:]) == levels[:-1]
    rising = np.append(brief[:-1] & active[1:] & (~brief[1:] | within_next), False)
    falling = np.insert(brief[1:] & active[:-1] & ~brief[:-1], 0, False) & ~rising
    # A pulse began where the first of the glitches before it did.
    first = np.maximum.accumulate(np.where(np.insert(rising[:-1], 0, False), 0, np.arange(len(starts))))
    settled = ~rising & ~falling
    codes, first = _without_overlaps(np.where(active, levels, 0)[settled]), first[settled]
    real = (codes != 0) & (first > 0)  # one that was on from the start has no known onset
    return starts[first[real]], codes[real], int(np.count_nonzero(~settled))


def _without_overlaps(codes: Levels) -> Levels:
    """Return the code that begins at each level, or 0, where the pulses of two devices overlap on lines that rest.

    In 1, 129, 1 a button (128) is pressed during code 1, and in 128, 129, 1 it is pressed first. Neither the sum
    nor what remains after it is a new trigger.
    """
    if np.mean(codes == 0) < RESTING_SHARE:
        return codes
    before, after = np.append(0, codes[:-1]), np.append(codes[1:], 0)
    added = codes & ~before
    overlap = (before != 0) & (codes & before == before) & ((after == before) | (after == added)) & (after != 0)
    sent = codes[before == 0]
    # Where the sum is a code of its own, such as 3 in 1, 3, 1, there is no telling what was sent.
    begun = np.where(np.isin(added, sent) | (after == added), added, codes) * ~np.isin(codes, sent)
    return np.where(overlap, begun, np.where(np.append(False, overlap[:-1]) | (codes == before), 0, codes))


def _idle_level(levels: Levels, lengths: Indices) -> int:
    """Return the level that the lines go back to between pulses: the longest held, if they keep going back to it."""
    usual = int(np.bincount(levels, lengths).argmax())
    returns = np.count_nonzero(levels == usual)
    return usual if 3 * returns >= len(levels) and returns > 2 * np.count_nonzero(levels == 0) else 0
