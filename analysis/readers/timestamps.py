"""From the jittered stamps of an LSL stream to unbroken pieces, each with a smooth clock."""

import itertools

import numpy as np

from analysis.readers.recording import Piece
from study.arrays import Floats

SMALLEST_GAP_SECONDS = 0.004
SETTLING_SECONDS = 2.0
KNOT_SECONDS = 30.0


def stamped_pieces(times: Floats, rate: float) -> list[Piece]:
    """Split a stream at its gaps and clock resets."""
    edges = [0, *_breaks(times, rate), len(times)]
    return [_piece(times, start, stop, rate) for start, stop in itertools.pairwise(edges)]


def _breaks(times: Floats, rate: float) -> list[int]:
    """Return the samples at which the stamps jump and stay there. Those that were only late soon catch up."""
    if len(times) < 2:
        return []
    lag = max(1, min(round(rate / 2), len(times) // 8))
    spans = np.diff(times[::lag])
    period = float(np.median(spans)) / lag
    jitter = 1.48 * float(np.median(np.abs(spans - period * lag)))
    smallest = max(1.5 / rate, SMALLEST_GAP_SECONDS, 6 * jitter)
    steps, reach = np.diff(times), round(SETTLING_SECONDS * rate)
    breaks = [0]
    suspects = 1 + np.flatnonzero((steps > period + smallest / 2) | (steps < period - smallest / 2))
    for sample in suspects.tolist():
        start = max(sample - reach, breaks[-1])
        nearby = times[start : sample + reach]
        before, after = np.split(nearby - period * np.arange(len(nearby)), [sample - start])
        level = np.median(before)
        forwards = steps[sample - 1] > period
        if (after.min() - level if forwards else level - after.max()) > smallest or abs(steps[sample - 1]) > 1 + period:
            breaks.append(sample)
    return breaks[1:]


def _piece(times: Floats, start: int, stop: int, rate: float) -> Piece:
    """Return a piece whose clock runs through the mean stamp of each half-minute, and so follows any drift."""
    ends = np.array([start, stop - 1.0])
    if stop - start < 4:
        return Piece(start, stop, ends, times[start] + (ends - start) / rate)
    edges = np.linspace(start, stop, 1 + max(2, round((stop - start) / rate / KNOT_SECONDS))).astype(int)
    knots = (edges[:-1] + edges[1:] - 1) / 2
    means = np.array([part.mean() for part in np.split(times[start:stop], edges[1:-1] - start)])
    first, last = means[[0, -1]] + (ends - knots[[0, -1]]) * (means[-1] - means[0]) / (knots[-1] - knots[0])
    return Piece(start, stop, np.array([ends[0], *knots, ends[1]]), np.array([first, *means, last]))
