"""An index of an XDF file's chunks, so that its regular streams can be read in parts.

pyxdf loads a whole file, a sample at a time. It is given a thinned copy instead, in which each chunk of a regular
stream keeps one sample, and so still parses the headers and the markers and synchronises the clocks.
"""

import io
import logging
import struct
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
    MAGIC,
    SAMPLES,
    STAMP_BYTES,
    STREAM_FOOTER,
    STREAM_HEADER,
    VALUE_TYPES,
    Chunk,
    chunks,
    read_length,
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

    @property
    def width(self) -> int:
        return self.channel_count * self.value_type.itemsize

    def add(self, offset: int, data: bytes, count: int) -> bool:
        """Note a chunk's samples, as many as are whole, and say whether there were any."""
        starts = _value_offsets(data, count, self.width)
        if not len(starts):
            return False
        stamped = np.diff(starts, prepend=-self.width) > self.width + 1
        given = _gather(data, starts[stamped] - STAMP_BYTES, STAMP_BYTES).view("<f8").ravel()
        # A sample with no stamp follows the one before it at the nominal rate.
        anchors = np.concatenate([self.stamps[-1][-1:] if self.stamps else [0.0], given])
        places = np.concatenate([[-1], np.flatnonzero(stamped)])
        latest = np.cumsum(stamped)
        self.stamps.append(anchors[latest] + (np.arange(len(starts)) - places[latest]) / self.rate)
        self.places.append((offset, int(starts[-1]) + self.width))
        self.edges.append(self.edges[-1] + len(starts))
        return True

    def read(self, start: int, stop: int, channels: range) -> NDArray[Any]:
        """Return samples x some neighbouring channels."""
        skipped, width = channels.start * self.value_type.itemsize, len(channels) * self.value_type.itemsize
        first, last = np.searchsorted(self.edges, [start + 1, stop]) - 1
        parts = []
        with self.path.open("rb") as file:
            for chunk in range(first, last + 1):
                file.seek(self.places[chunk][0])
                data, origin = file.read(self.places[chunk][1]), self.edges[chunk]
                starts = _value_offsets(data, self.edges[chunk + 1] - origin, self.width)
                parts.append(_gather(data, skipped + starts[max(start - origin, 0) : stop - origin], width))
        return np.concatenate(parts).view(self.value_type)

    def synchronised(self, chunk_times: Floats) -> Floats:
        """Return every sample's time on the recorder's clock, given that of each chunk's first sample."""
        for stamps, time in zip(self.stamps, chunk_times, strict=True):
            stamps += time - stamps[0]
        times, self.stamps = np.concatenate(self.stamps), []
        return times


def index_xdf(path: Path) -> tuple[list[dict[str, Any]], dict[int, RegularStream]]:
    """Return pyxdf's streams, and the regular ones by their number. A file that was cut short gives what it has."""
    thinned, regular = io.BytesIO(), dict[int, RegularStream]()
    thinned.write(MAGIC)
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)  # it warns about every gap that it was told to leave
    with path.open("rb") as file:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise InputError(f"{path} is not an XDF file. Check that its name ends as its format requires.")
        try:
            for chunk in chunks(file):
                if (kept := _thin(path, file, chunk, regular)) is not None:
                    thinned.write(struct.pack("<BQHI", 8, 6 + len(kept), chunk.tag, chunk.stream) + kept)
            thinned.seek(0)
            streams, _ = pyxdf.load_xdf(thinned, dejitter_timestamps=False)
        except (ValueError, LookupError, TypeError, struct.error, ElementTree.ParseError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it from a backup.") from None
    return streams, regular


def _thin(path: Path, file: BinaryIO, chunk: Chunk, regular: dict[int, RegularStream]) -> bytes | None:
    """Index one chunk, and return the content that pyxdf is to see of it, if any."""
    if chunk.tag == SAMPLES and chunk.stream in regular:
        stream, count, start = regular[chunk.stream], read_length(file), file.tell()
        if not stream.add(start, file.read(max(chunk.stop - start, 0)), count):
            return None
        return struct.pack("<BBBd", 1, 1, STAMP_BYTES, stream.stamps[-1][0]) + bytes(stream.width)
    if not chunk.whole or (chunk.tag == STREAM_FOOTER and chunk.stream in regular):
        return None
    content = file.read(chunk.stop - chunk.start)
    if chunk.tag == STREAM_HEADER:
        info = ElementTree.fromstring(content.decode(errors="replace"))
        rate, value_type = float(info.findtext("nominal_srate", "")), info.findtext("channel_format")
        if rate > 0 and value_type in VALUE_TYPES:
            count = int(info.findtext("channel_count", ""))
            regular[chunk.stream] = RegularStream(path, rate, count, np.dtype(VALUE_TYPES[value_type]))
    return content


def _value_offsets(data: bytes, count: int, width: int) -> Indices:
    """Return where each whole sample's values start. Before them stand a byte, and a stamp if that byte is 8."""
    stride = 1 + STAMP_BYTES + width
    if len(data) == count * stride:
        return np.arange(1 + STAMP_BYTES, len(data), stride)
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
