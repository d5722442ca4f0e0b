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

from study.arrays import Floats, Indices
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


@dataclass
class RegularStream:
    """Where a numeric stream with a sampling rate lies in its file."""

    path: Path
    rate: float
    channel_count: int
    value_type: np.dtype
    places: list[tuple[int, int]] = field(default_factory=list)
    """The offset and size in bytes of each chunk's samples."""
    edges: list[int] = field(default_factory=lambda: [0])
    """The number of each chunk's first sample, then the count of all samples."""
    stamps: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width = self.channel_count * self.value_type.itemsize

    def add(self, offset: int, data: bytes, count: int) -> None:
        """Note a chunk's samples, as many as are whole."""
        stride = 1 + STAMP_BYTES + self.width
        if count and len(data) == count * stride:
            stamps, size = np.ndarray(count, "<f8", data, 1, (stride,)).copy(), len(data)
        elif len(starts := _value_offsets(data, count, self.width)):
            stamps, size = self._filled_stamps(data, starts), int(starts[-1]) + self.width
        else:
            return
        self.stamps.append(stamps)
        self.places.append((offset, size))
        self.edges.append(self.edges[-1] + len(stamps))

    def read(self, start: int, stop: int, channels: range) -> NDArray[Any]:
        """Return samples x some neighbouring channels."""
        skipped, width = channels.start * self.value_type.itemsize, len(channels) * self.value_type.itemsize
        first, last = bisect_right(self.edges, start) - 1, bisect_left(self.edges, stop)
        origin, stride = self.edges[first], 1 + STAMP_BYTES + self.width
        block = np.empty((self.edges[last] - origin, width), np.uint8)
        with self.path.open("rb", buffering=0) as file:
            for chunk, (offset, size) in enumerate(self.places[first:last], first):
                file.seek(offset)
                data, rows = file.read(size), block[self.edges[chunk] - origin : self.edges[chunk + 1] - origin]
                if size == len(rows) * stride:
                    rows[:] = np.ndarray(rows.shape, np.uint8, data, 1 + STAMP_BYTES + skipped, (stride, 1))
                else:
                    rows[:] = _gather(data, skipped + _value_offsets(data, len(rows), self.width), width)
        return block[start - origin : stop - origin].view(self.value_type)

    def thinned(self) -> bytes:
        """Return the content of a chunk with the stamp of each chunk's first sample, for a stream of one int8."""
        rows = np.zeros(len(self.stamps), [("stamp_size", "u1"), ("stamp", "<f8"), ("value", "i1")])
        rows["stamp_size"], rows["stamp"] = STAMP_BYTES, [stamps[0] for stamps in self.stamps]
        return struct.pack("<BQ", 8, len(rows)) + rows.tobytes()

    def synchronised(self, chunk_times: Floats) -> Floats:
        """Return every sample's time on the recorder's clock, given that of each chunk's first sample."""
        times, self.stamps = np.concatenate([np.empty(0), *self.stamps]), []
        times += np.repeat(chunk_times - times[self.edges[:-1]], np.diff(self.edges))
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
    with path.open("rb") as file:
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
        count = int(info.findtext("channel_count", ""))
        self.regular[chunk.stream] = RegularStream(self.path, rate, count, np.dtype(VALUE_TYPES[value_type]))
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
