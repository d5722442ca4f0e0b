"""What one of our own XDF files holds: its markers, and where its EEG is unbroken and alive."""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from experiment.streams.layout import DescriptionError, Layout
from study.arrays import Flags, Floats
from study.formats.xdf import CLOCK_OFFSET, SAMPLES, STREAM_HEADER, VALUE_TYPES, Chunk, chunks, read_length
from study.log import Record
from study.settings import Settings
from study.stamps import DOUBT_STREAM, Stretch, recorded_doubts, stretches, without
from study.triggers import MARKER_STREAM
from study.usable_eeg import BLOCK_SECONDS, dead_blocks

EEG = 1  # the recorder writes that stream first
BATCH_CHUNKS = 30


@dataclass
class Contents:
    """A recording's markers and EEG, with all times on the presenter's clock."""

    markers: list[Record] = field(default_factory=list)
    layout: Layout | None = None
    times: Floats = field(default_factory=lambda: np.empty(0))
    parts: list[Stretch] = field(default_factory=list)
    """The unbroken stretches whose stamps are not in doubt."""
    block: int = 1
    dead: Flags = field(default_factory=lambda: np.empty((0, 0), bool))
    """Channels x blocks of samples."""

    @property
    def stretches(self) -> list[tuple[float, float]]:
        """The first and the last time of each of `parts`."""
        return [(self.times[start], self.times[stop - 1]) for start, stop, _ in self.parts]

    def dead_between(self, first: float, last: float) -> Flags | None:
        """Say for each channel whether it was dead at some time in between; None unless one stretch holds it all."""
        holders = [p for p in self.parts if self.times[p.start] <= first and last <= self.times[p.stop - 1]]
        if len(holders) != 1:
            return None
        ((start, stop, _),) = holders
        begin, end = (start + np.searchsorted(self.times[start:stop], [first, last])) // self.block
        return np.asarray(self.dead[:, begin : end + 1].any(axis=1))


def read_contents(path: Path, settings: Settings | None = None) -> Contents:
    """Read a file of the built-in recorder, up to where a crash may have cut it. `settings` describe its EEG."""
    contents, settings = Contents(), settings or Settings()
    headers: dict[int, str] = {}
    found: dict[tuple[int, int], list[Chunk]] = defaultdict(list)
    with path.open("rb") as file:
        for chunk in chunks(file):
            if not chunk.whole:
                break
            if chunk.tag == STREAM_HEADER:
                headers[chunk.stream] = file.read(chunk.stop - chunk.start).decode()
            found[chunk.tag, chunk.stream].append(chunk)
        numbers = {ElementTree.fromstring(header).findtext("name"): number for number, header in headers.items()}
        markers, doubts = numbers.get(MARKER_STREAM, 0), numbers.get(DOUBT_STREAM, 0)
        for chunk in found[SAMPLES, markers]:
            file.seek(chunk.start)
            contents.markers += [_read_marker(file) for _ in range(read_length(file))]
        if not found[SAMPLES, EEG]:
            return contents
        contents.layout = layout = Layout(headers[EEG], settings)
        contents.block = max(2, round(BLOCK_SECONDS * layout.rate))
        batches = _batches(file, found[SAMPLES, EEG], headers[EEG])
        stamps, contents.dead = _judge(batches, layout, contents.block, settings.preprocessing.min_range)
        edges = [e for _, rows in _batches(file, found[SAMPLES, doubts], headers.get(doubts, "")) for e in rows[:, 0]]
        contents.parts = without(stretches(stamps, layout.rate), recorded_doubts(edges, len(stamps)))
        stamps += np.interp(stamps, *_clock_offsets(file, found[CLOCK_OFFSET, EEG]).T)
        collected, offsets = _clock_offsets(file, found[CLOCK_OFFSET, markers]).T
        contents.times = stamps - np.interp(stamps, collected + offsets, offsets)
    return contents


def _read_marker(file: BinaryIO) -> Record:
    file.read(9)  # the stamp, which the record holds too
    record: Record = json.loads(file.read(read_length(file)))
    return record


def _batches(file: BinaryIO, places: list[Chunk], header: str) -> Iterator[tuple[Floats, Floats]]:
    """Yield the stamps and the samples x channels of a stream of numbers, a few chunks at a time."""
    for first in range(0, len(places), BATCH_CHUNKS):
        info, data = ElementTree.fromstring(header), []
        values = (VALUE_TYPES[info.findtext("channel_format", "")], (int(info.findtext("channel_count", "")),))
        for chunk in places[first : first + BATCH_CHUNKS]:
            file.seek(chunk.start)
            read_length(file)
            data.append(file.read(chunk.stop - file.tell()))
        rows = np.frombuffer(b"".join(data), [("stamp_size", "u1"), ("stamp", "<f8"), ("values", *values)])
        yield rows["stamp"].copy(), rows["values"]


def _judge(
    batches: Iterator[tuple[Floats, Floats]], layout: Layout, block: int, min_range: float | None
) -> tuple[Floats, Flags]:
    """Return all stamps, and which of the channels x blocks are dead."""
    stamps, dead, scale, ones = [], [], None, np.ones(len(layout.labels))
    rest = np.empty((0, len(layout.labels)), np.float32)
    for times, values in batches:
        stamps.append(times)
        with suppress(DescriptionError):  # counts of any size show where they are dead
            scale = layout.fitting_scale(values[-10 * block :].astype(float)) if scale is None else scale
        samples = np.concatenate([rest, values * (ones if scale is None else scale).astype(np.float32)])
        samples, rest = np.split(samples, [len(samples) // block * block])
        dead.append(dead_blocks(samples.T, block, min_range))
    return np.concatenate(stamps), np.hstack(dead)


def _clock_offsets(file: BinaryIO, places: list[Chunk]) -> Floats:
    """Return rows of a time on the sender's clock, and what must be added to it for the recorder's."""
    rows = []
    for chunk in places:
        file.seek(chunk.start)
        rows.append(struct.unpack("<dd", file.read(16)))
    return np.array(rows or [(0.0, 0.0)])
