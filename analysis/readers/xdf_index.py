"""An index of an XDF file's chunks, so that its regular streams can be read in parts.

pyxdf loads a whole file, a sample at a time. It is given a thinned copy instead, in which a regular stream has one
empty sample for each of its chunks, and so still parses the markers and synchronises the clocks.
"""

import io
import logging
import re
import struct
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import pyxdf
from numpy.typing import NDArray

from analysis.readers.triggers import COUNTER_CHANNEL, TRIGGER_CHANNEL
from study.arrays import Floats, Indices
from study.channels import StreamChannel, stream_channels
from study.errors import InputError
from study.formats.xdf import (
    FILE_HEADER,
    MAGIC,
    SAMPLES,
    STAMP_BYTES,
    STREAM_FOOTER,
    STREAM_HEADER,
    VALUE_TYPES,
    Chunk,
    chunks,
    read_length,
    stream_header,
)

GROUP_BYTES = 2**18  # chunks are read and turned in groups that fit the processor's cache


def is_line(channel: StreamChannel) -> bool:
    """Say whether a channel carries triggers or counts markers, and so is no signal."""
    return bool(
        COUNTER_CHANNEL.fullmatch(channel.label) or any(map(TRIGGER_CHANNEL.fullmatch, (channel.label, channel.type)))
    )


@dataclass
class RegularStream:
    """Where a numeric stream with a sampling rate lies in its file."""

    path: Path
    rate: float
    channel_count: int
    value_type: np.dtype
    lines: dict[int, list[NDArray[Any]]]
    """The values of the trigger channels by row. They are kept while indexing, which saves a pass through the file."""
    starts: list[int] = field(default_factory=list)
    stops: list[int] = field(default_factory=list)
    """The bytes at which each chunk's samples start and stop."""
    edges: list[int] = field(default_factory=lambda: [0])
    """The number of each chunk's first sample, then the count of all samples."""
    stamps: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width = self.channel_count * self.value_type.itemsize
        self.stride = 1 + STAMP_BYTES + self.width

    def add(self, offset: int, data: bytes, count: int) -> None:
        """Note a chunk's samples, as many as are whole."""
        if count and len(data) == count * self.stride:
            stamps, size = np.ndarray(count, "<f8", data, 1, (self.stride,)).copy(), len(data)
        elif len(starts := _value_offsets(data, count, self.width)):
            stamps, size = self._filled_stamps(data, starts), int(starts[-1]) + self.width
        else:
            return
        self.stamps.append(stamps)
        self.starts.append(offset)
        self.stops.append(offset + size)
        self.edges.append(self.edges[-1] + len(stamps))
        if self.lines:
            values = self._values(memoryview(data)[:size], len(stamps))
            for row, kept in self.lines.items():
                kept.append(values[:, row].copy())

    def read(self, start: int, stop: int, channels: slice, out: NDArray[Any]) -> NDArray[Any]:
        """Fill `out` with some neighbouring channels x samples, and return it."""
        first, last = bisect_right(self.edges, start) - 1, bisect_left(self.edges, stop)
        with self.path.open("rb", buffering=0) as file:
            while first < last:
                offset = file.seek(self.starts[first])
                group = range(first, bisect_right(self.stops, offset + GROUP_BYTES, first + 1, last))
                data = memoryview(file.read(self.stops[group[-1]] - offset))
                if len(data) < self.stops[group[-1]] - offset:
                    raise InputError(f"{self.path} became shorter while it was read. Try again.")
                origin, end = self.edges[first], self.edges[group.stop]
                block = np.empty((end - origin, self.width), np.uint8)
                for chunk in group:
                    rows = block[self.edges[chunk] - origin : self.edges[chunk + 1] - origin]
                    content = data[self.starts[chunk] - offset : self.stops[chunk] - offset]
                    rows[:] = self._values(content, len(rows)).view(np.uint8)
                low, high, first = max(start, origin), min(stop, end), group.stop
                wanted = block.view(self.value_type)[low - origin : high - origin, channels]
                out[:, low - start : high - start] = wanted.T
        return out

    def _values(self, data: memoryview, count: int) -> NDArray[Any]:
        """Return a chunk's samples x channels."""
        shape, size = (count, self.channel_count), self.value_type.itemsize
        if len(data) == count * self.stride:
            return np.ndarray(shape, self.value_type, data, 1 + STAMP_BYTES, (self.stride, size))
        content = bytes(data)
        return _gather(content, _value_offsets(content, count, self.width), self.width).view(self.value_type)

    def channel(self, row: int) -> NDArray[Any]:
        """Return all of one channel's values."""
        if row in self.lines:
            return np.concatenate(self.lines[row])
        return self.read(0, self.edges[-1], slice(row, row + 1), np.empty((1, self.edges[-1]), self.value_type))[0]

    def thinned(self) -> bytes:
        """Return the content of a chunk with the stamp of each chunk's first sample, for a stream of one int8."""
        rows = np.zeros(len(self.stamps), [("stamp_size", "u1"), ("stamp", "<f8"), ("value", "i1")])
        rows["stamp_size"], rows["stamp"] = STAMP_BYTES, [stamps[0] for stamps in self.stamps]
        return struct.pack("<BQ", 8, len(rows)) + rows.tobytes()

    def synchronised(self, chunk_times: Floats) -> Floats:
        """Return every sample's time on the recorder's clock, given that of each chunk's first sample."""
        times, self.stamps = np.concatenate([np.empty(0), *self.stamps]), []
        shifts: Floats = chunk_times - times[self.edges[:-1]]
        counts = np.diff(self.edges)
        times += np.repeat(shifts, counts)
        return times

    def _filled_stamps(self, data: bytes, starts: Indices) -> Floats:
        """Return a chunk's stamps. A sample that has none follows the one before it at the nominal rate."""
        stamped = np.diff(starts, prepend=-self.width) > self.width + 1
        given = _gather(data, starts[stamped] - STAMP_BYTES, STAMP_BYTES).view("<f8").ravel()
        anchors = np.concatenate([self.stamps[-1][-1:] if self.stamps else [0.0], given])
        places, latest = np.concatenate([[-1], np.flatnonzero(stamped)]), np.cumsum(stamped)
        return anchors[latest] + (np.arange(len(starts)) - places[latest]) / self.rate


@dataclass(frozen=True, eq=False)
class Stream:
    """One stream of a file, with `times` on the recorder's clock. Its samples are `values`, unless it is `regular`."""

    header: ElementTree.Element
    times: Floats
    values: Any
    regular: RegularStream | None
    clock_times: Floats
    clock_offsets: Floats

    def __getitem__(self, name: str) -> str:
        return self.header.findtext(name, "").strip()


def index_xdf(path: Path) -> tuple[list[Stream], str]:
    """Return a file's streams, and the date and time in its header. A file that was cut short gives what it has."""
    index = _Index(path)
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)  # it warns about every gap that it was told to leave
    with path.open("rb", buffering=2**12) as file:  # a larger buffer would copy all samples twice
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise InputError(f"{path} is not an XDF file. Check that its name ends as its format requires.")
        try:
            for chunk in chunks(file):
                index.take(file, chunk)
            return index.streams(), index.started
        except (ValueError, LookupError, TypeError, struct.error, ElementTree.ParseError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it from a backup.") from None


@dataclass
class _Index:
    path: Path
    started: str = ""
    headers: dict[int, ElementTree.Element] = field(default_factory=dict)
    regular: dict[int, RegularStream] = field(default_factory=dict)
    thinned: list[bytes] = field(default_factory=lambda: [MAGIC])

    def take(self, file: BinaryIO, chunk: Chunk) -> None:
        if chunk.tag == SAMPLES and chunk.stream in self.regular:
            count, start = read_length(file), file.tell()
            self.regular[chunk.stream].add(start, file.read(max(chunk.stop - start, 0)), count)
        elif chunk.whole and not (chunk.tag == STREAM_FOOTER and chunk.stream in self.regular):
            content = file.read(chunk.stop - chunk.start)
            if chunk.tag == FILE_HEADER:
                stated = re.search(rb"<datetime>([^<]*)", content)
                self.started = stated[1].decode("latin-1").strip() if stated else ""
            else:
                self._keep(
                    chunk.tag, chunk.stream, self._header(chunk, content) if chunk.tag == STREAM_HEADER else content
                )

    def streams(self) -> list[Stream]:
        for number, stream in self.regular.items():
            self._keep(SAMPLES, number, stream.thinned())
        streams = []
        for loaded in pyxdf.load_xdf(io.BytesIO(b"".join(self.thinned)), dejitter_timestamps=False)[0]:
            number, times = loaded["info"]["stream_id"], loaded["time_stamps"]
            regular, clock = (
                self.regular.get(number),
                (np.array(loaded[key]) for key in ("clock_times", "clock_values")),
            )
            times = regular.synchronised(times) if regular else times
            streams.append(Stream(self.headers[number], times, loaded["time_series"], regular, *clock))
        return streams

    def _header(self, chunk: Chunk, content: bytes) -> bytes:
        """Note a stream's header, and return the one that pyxdf is to see."""
        info = self.headers[chunk.stream] = ElementTree.fromstring(content.decode(errors="replace"))
        rate, value_type = float(info.findtext("nominal_srate", "")), info.findtext("channel_format")
        if rate <= 0 or value_type not in VALUE_TYPES:
            return content
        channels, kind = stream_channels(info), np.dtype(VALUE_TYPES[value_type])
        lines = {row: list[NDArray[Any]]() for row, channel in enumerate(channels) if is_line(channel)}
        self.regular[chunk.stream] = RegularStream(self.path, rate, len(channels), kind, lines)
        return stream_header("thinned", "", "", "int8", rate, [{"label": "none"}]).encode()

    def _keep(self, tag: int, stream: int, content: bytes) -> None:
        self.thinned.append(struct.pack("<BQHI", 8, 6 + len(content), tag, stream) + content)


def _value_offsets(data: bytes, count: int, width: int) -> Indices:
    """Return where each whole sample's values start. Before them stand a byte, and a stamp if that byte is 8."""
    first = 1 + data[0] if data else 0
    fits = first in (1, 1 + STAMP_BYTES) and len(data) == first - 1 + count * (1 + width)
    if fits and not any(data[first + width :: 1 + width]):  # at most the first sample has a stamp
        return np.arange(first, len(data), 1 + width)
    starts, place = list[int](), 0
    while place < len(data) and len(starts) < count and data[place] in (0, STAMP_BYTES):
        starts.append(place + 1 + data[place])
        place = starts[-1] + width
    return np.array(starts[: len(starts) - (place > len(data))], np.intp)


def _gather(data: bytes, starts: Indices, width: int) -> NDArray[np.uint8]:
    if not len(starts):
        return np.empty((0, width), np.uint8)
    windows = np.ndarray((len(data) - width + 1, width), np.uint8, data, strides=(1, 1))
    return windows[starts]
