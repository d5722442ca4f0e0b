"""The jittered time stamps of an LSL stream: where they break, the rate that they show, and which are in doubt."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from study.arrays import Floats

DOUBT_STREAM = "n400lab-doubts"
"""The built-in recorder's stream of whole numbers: the EEG samples at which doubt begins and ends, in turn."""
SMALLEST_GAP_SECONDS = 0.004
SETTLING_SECONDS = 2.0
CATCH_UP_SECONDS = 10.0
SAME_RATE = 0.005


class Stretch(NamedTuple):
    """Samples with no break between them."""

    start: int
    stop: int
    jump: float
    """The seconds by which the stamps jump at its start: forwards after lost samples, backwards by a fault."""


def stretches(times: Floats, rate: float) -> list[Stretch]:
    """Split a stream where its stamps jump and stay there. Those that were only late soon catch up."""
    if len(times) < 2:
        return [Stretch(0, len(times), 0.0)]
    lag = max(1, min(round(rate / 2), len(times) // 8))
    spans = np.diff(times[::lag])
    period = float(np.median(spans)) / lag
    jitter = 1.48 * float(np.median(np.abs(spans - period * lag)))
    smallest = max(1.5 / rate, SMALLEST_GAP_SECONDS, 6 * jitter)
    steps, reach = np.diff(times) - period, round(SETTLING_SECONDS * rate)
    jumps, latest = {0: 0.0}, 0
    for sample in (1 + np.flatnonzero(abs(steps) > smallest / 2)).tolist():
        start, step = max(sample - reach, latest), float(steps[sample - 1])
        nearby = times[start : sample + reach]
        before, after = np.split(nearby - period * np.arange(len(nearby)), [sample - start])
        level = np.median(before)
        if (after.min() - level if step > 0 else level - after.max()) > smallest or abs(step) > 1:
            jumps[latest := sample] = step
    return [Stretch(start, stop, jumps[start]) for start, stop in itertools.pairwise([*jumps, len(times)])]


def true_rate(times: Floats, parts: Iterable[Stretch], claimed: float) -> float:
    """Return the samples a second within the unbroken `parts`, or the `claimed` rate where that is near enough."""
    samples, seconds = 0.0, 0.0
    for start, stop, _ in parts:
        if half := (stop - start) // 2:
            samples += half * (stop - start - half)
            seconds += half * float(np.median(times[stop - half : stop] - times[start : start + half]))
    if seconds <= 0 or abs(samples / seconds / claimed - 1) < SAME_RATE:
        return claimed
    return float(f"{samples / seconds:.4g}")


def doubts_from_steps(times: Floats, parts: Sequence[Stretch], tolerance: float) -> list[tuple[int, int]]:
    """Return the samples in doubt, as (start, stop), where the stamps are all that there is to go by.

    Time cannot step back. Such a step either undoes a jump forwards, or begins a doubt that only its undoing ends.
    """
    doubts: list[tuple[int, int]] = []
    behind, ahead, since = 0.0, 0.0, 0
    for start, _, jump in parts:
        if behind:
            behind -= jump if jump < 0 or abs(jump - behind) <= tolerance else 0
            if behind <= tolerance:
                doubts.append((since, start))
                behind = 0.0
        elif jump > 0:
            ahead, since = jump, start
        elif -jump > tolerance:
            soon = times[start - 1] - times[since] < CATCH_UP_SECONDS
            if abs(ahead + jump) <= tolerance or (soon and -jump < ahead):
                doubts.append((since, start))
                ahead += jump
            else:
                behind, ahead, since = -jump, 0.0, start
    return [*doubts, (since, len(times))] if behind else doubts


def recorded_doubts(edges: Iterable[int], length: int) -> list[tuple[int, int]]:
    """Return the samples in doubt, as (start, stop), from the values of a file's DOUBT_STREAM."""
    bounds = [*(min(int(edge), length) for edge in edges), length]
    return list(zip(bounds[::2], bounds[1::2], strict=False))


def without(parts: Iterable[Stretch], doubts: Iterable[tuple[int, int]]) -> list[Stretch]:
    """Return what is left of stretches once the samples in doubt are cut out."""
    left = list(parts)
    for first, last in (doubt for doubt in doubts if doubt[0] < doubt[1]):
        sides = ((p._replace(stop=min(p.stop, first)), p._replace(start=max(p.start, last))) for p in left)
        left = [side for pair in sides for side in pair if side.start < side.stop]
    return left
