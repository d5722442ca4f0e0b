"""Trials as windows into the filtered pieces of recordings."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from analysis.alignment.onsets import Placed
from analysis.preprocessing.channels import Roles
from analysis.preprocessing.filtering import Filtered, filter_piece, thinning_step
from analysis.readers.recording import NOWHERE, Piece
from study.arrays import Flags, Indices, Samples
from study.settings.preprocessing import PreprocessingSettings

BATCH_VALUES = 2**18
SAMPLED_BATCHES = 40


@dataclass(frozen=True)
class Stretch:
    """An unbroken piece of a recording, filtered."""

    placed: Placed
    piece: Piece
    filtered: Filtered


@dataclass(frozen=True)
class Batch:
    """A few trials of one piece."""

    piece: Filtered
    rows: Indices
    """Their rows in the session's events."""
    starts: Indices
    length: int
    phases: Indices
    """By how many of the recording's own samples each onset is later than its column."""

    def only(self, chosen: Flags) -> "Batch":
        return replace(self, rows=self.rows[chosen], starts=self.starts[chosen], phases=self.phases[chosen])

    def data(self, step: int = 1) -> Samples:
        """Return trials x channels x samples, or every `step`th of the samples."""
        return np.stack([self.piece.data[:, start : start + self.length : step] for start in self.starts])

    def dead(self) -> Flags:
        """Return trials x channels: whether the channel was flat, or had no values, for part of the epoch."""
        block = self.piece.flat_block
        spans = zip(self.starts // block, (self.starts + self.length - 1) // block + 1, strict=True)
        return np.array([self.piece.flat[:, first:last].any(axis=1) for first, last in spans])


@dataclass(frozen=True)
class Segments:
    """The trials that lie wholly within one piece of a recording."""

    batches: list[Batch]
    offsets: Indices
    """Each sample of an epoch, counted from the onset."""
    rate: float
    step: int
    stretches: list[Stretch]

    @property
    def rows(self) -> Indices:
        return np.concatenate([batch.rows for batch in self.batches])

    def only(self, chosen: Flags) -> "Segments":
        """Return the chosen ones of `rows`."""
        parts = np.split(chosen, np.cumsum([len(batch.rows) for batch in self.batches[:-1]], dtype=int))
        return replace(
            self, batches=[one.only(part) for one, part in zip(self.batches, parts, strict=True) if part.any()]
        )

    def marked(self, channels: Sequence[str]) -> Flags:
        """Say for each of `rows` whether its file marks an artefact within the epoch, in any of these channels."""
        marked = np.zeros(self.rows.max() + 1, bool)
        first, last = self.offsets[[0, -1]] * self.step
        for placed in {id(one.placed): one.placed for one in self.stretches}.values():
            onsets = placed.onsets[: len(marked)]
            marked |= (placed.recording.marked(onsets + first, onsets + last + 1, channels) != "") & (onsets != NOWHERE)
        return marked[self.rows]

    def some(self, count: int = SAMPLED_BATCHES) -> list[Batch]:
        """Return up to `count` batches, spread over the session."""
        return self.batches[:: -(-len(self.batches) // count)]


def cut_segments(group: list[Placed], roles: Roles, settings: PreprocessingSettings, pool: Executor) -> Segments:
    """Filter each piece that holds a whole epoch, on its own. The recordings have one rate."""
    rate = group[0].recording.rate
    step = thinning_step(rate, settings)
    first, last = (round(time * rate / step) for time in settings.epoch)
    batches: list[Batch] = []
    stretches = []
    for placed in group:
        places = {name: row for row, name in enumerate(placed.recording.channels)}
        channels = np.array([places.get(name, len(places)) for name in roles.used])
        for piece in placed.recording.pieces:
            columns = (placed.onsets - piece.start + step // 2) // step
            inside = (placed.onsets >= piece.start) & (columns + first >= 0)
            rows = np.flatnonzero(inside & (piece.start + (columns + last) * step < piece.stop))
            if len(rows):
                filtered = filter_piece(placed.recording, piece, channels, settings, pool)
                stretches.append(Stretch(placed, piece, filtered))
                batches += _batches(filtered, rows, placed.onsets[rows], first, last - first + 1)
    return Segments(batches, np.arange(first, last + 1), rate / step, step, stretches)


def _batches(piece: Filtered, rows: Indices, onsets: Indices, first: int, length: int) -> Iterator[Batch]:
    columns, phases = np.divmod(onsets - piece.origin + piece.step // 2, piece.step)
    size = max(1, BATCH_VALUES // (length * len(piece.data)))
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        yield Batch(piece, rows[part], columns[part] + first, length, phases[part] - piece.step // 2)
