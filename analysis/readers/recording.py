"""A recording, whatever its format: samples that are read on demand, its breaks and its triggers."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from study.arrays import Floats, Indices, Samples
from study.log import Record

NOWHERE = -1


@dataclass(frozen=True)
class Triggers:
    """One source of events, in order of time. `times` are seconds on the recording's clock."""

    source: str
    times: Floats
    labels: NDArray[np.str_]
    glitches: int = 0
    by_lsl: bool = False
    """Whether they were stamped by their sender, and so did not pass through the amplifier."""


class Mark(NamedTuple):
    """Samples that the recording's owner has marked as bad, in one channel or in all."""

    start: int
    stop: int
    label: str
    channel: str | None = None


@dataclass(frozen=True)
class Piece:
    """An unbroken stretch of samples, and its clock as the `times` of some `samples`, the first and last among them."""

    start: int
    stop: int
    samples: Floats
    times: Floats


@dataclass(frozen=True)
class Markers:
    """The log records that one n400lab session sent over LSL, and when the recording's clock says it did."""

    source_id: str
    times: Floats
    records: list[Record]


@dataclass(frozen=True)
class HostClock:
    """One computer's LSL clock in an XDF file: at each of its `times`, adding the offset gives the recording's."""

    host: str
    times: Floats
    offsets: Floats


@dataclass(frozen=True)
class Recording:
    """One file's signals and events. Trigger channels are not among `channels`."""

    path: Path
    rate: float
    channels: tuple[str, ...]
    is_eeg: tuple[bool, ...]
    """For each channel, false where the file says that it is something else."""
    read: Callable[[int, int], Samples]
    """Gives channels x samples from a start to a stop, in the file's own unit. Threads may share it."""
    gains: Floats
    """For each channel, the µV in one of those units."""
    pieces: list[Piece]
    triggers: list[Triggers]
    markers: list[Markers] = field(default_factory=list)
    bad_channels: tuple[str, ...] = ()
    simulated: bool = False
    marks: tuple[Mark, ...] = ()
    labels: tuple[str, ...] = ()
    """The channels' names in the file, once `channels` are the study's."""
    other_gains: list[Floats] | None = None
    """What else the gains may be, for a format that has its own rules for that."""
    online_reference: str | None = None
    host_clocks: tuple[HostClock, ...] = ()
    wall_offset: float | None = None
    """What must be added to the recording's clock to give Unix time, where the file tells."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""

    @property
    def length(self) -> int:
        return self.pieces[-1].stop if self.pieces else 0

    def samples_at(self, times: Floats) -> Indices:
        """Return the sample nearest to each time; NOWHERE if no piece holds that time, or several do."""
        samples, holders = np.full(len(times), NOWHERE), np.zeros(len(times), int)
        for piece in self.pieces:
            inside = (times >= piece.times[0] - 0.5 / self.rate) & (times < piece.times[-1] + 0.5 / self.rate)
            samples[inside] = np.rint(np.interp(times[inside], piece.times, piece.samples))
            holders += inside
        return np.where(holders == 1, samples, NOWHERE)

    def marked(self, starts: Indices, stops: Indices, channels: Collection[str]) -> NDArray[np.object_]:
        """Return for each span of samples the label of a mark that touches it in one of these channels, or ""."""
        labels = np.full(len(starts), "", object)
        for mark in self.marks:
            if mark.channel is None or mark.channel in channels:
                labels[(starts < mark.stop) & (stops > mark.start)] = mark.label
        return labels


def counted_pieces(breaks: Indices, length: int, rate: float) -> list[Piece]:
    """Return the pieces between `breaks` of a file whose only clock is its count of samples."""
    edges = np.unique(np.clip([0, *breaks, length], 0, length)).tolist()
    return [
        Piece(start, stop, ends := np.array([start, stop - 1.0]), ends / rate)
        for start, stop in itertools.pairwise(edges)
    ]
