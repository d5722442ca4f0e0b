"""From the jittered stamps of an LSL stream to unbroken pieces, each with a smooth clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from analysis.readers.recording import Piece
from study.arrays import Floats, Indices
from study.stamps import doubts_from_steps, recorded_doubts, stretches, true_rate, without

KNOT_SECONDS = 30.0


class StreamClock(NamedTuple):
    """A stream's pieces and true rate, and the count of samples that are left out because their stamps are in doubt."""

    pieces: list[Piece]
    rate: float
    doubted: int

    def times_of(self, samples: Indices) -> Floats:
        """Return the time of each sample; NaN for one that is in no piece."""
        times = np.full(len(samples), np.nan)
        for piece in self.pieces:
            inside = (samples >= piece.start) & (samples < piece.stop)
            times[inside] = np.interp(samples[inside], piece.samples, piece.times)
        return times


def stream_clock(
    times: Floats, claimed_rate: float, max_jitter: float, noted: Iterable[int] | None = None
) -> StreamClock:
    """Split a stream at its gaps and clock resets. `noted` are the edges of doubt, if its recorder watched for them."""
    parts = stretches(times, claimed_rate)
    doubts = doubts_from_steps(times, parts, max_jitter) if noted is None else recorded_doubts(noted, len(times))
    sound = without(parts, doubts)
    rate = true_rate(times, sound, claimed_rate)
    pieces = [_piece(times, part.start, part.stop, rate) for part in sound]
    return StreamClock(pieces, rate, len(times) - sum(part.stop - part.start for part in sound))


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
