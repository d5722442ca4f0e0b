"""XDF 1.0, the format of LabRecorder: a writer, and a parser of its chunks. A file can be read up to a cut."""

import mmap
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

MAGIC = b"XDF:"
STAMP_BYTES = 8
FILE_HEADER, STREAM_HEADER, SAMPLES, CLOCK_OFFSET, BOUNDARY, STREAM_FOOTER = range(1, 7)
BOUNDARY_MARK = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
VALUE_TYPES = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}


@dataclass
class _Stream:
    channel_format: str
    channel_count: int
    first_timestamp: float = 0.0
    last_timestamp: float = 0.0
    sample_count: int = 0


class XdfWriter:
    """Writes a new XDF file, and never over an existing one. Use it in a `with` block, from one thread."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb")
        self._streams: dict[int, _Stream] = {}
        self._file.write(MAGIC)
        self._write_chunk(FILE_HEADER, _xml({"version": "1.0"}).encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_stream(self, header: str) -> int:
        """Add a stream from its XML (`StreamInfo.as_xml()` or `stream_header`), and return its number."""
        info = ElementTree.fromstring(header)
        number = len(self._streams) + 1
        self._streams[number] = _Stream(info.findtext("channel_format", ""), int(info.findtext("channel_count", "")))
        self._write_chunk(STREAM_HEADER, struct.pack("<I", number), header.encode())
        return number

    def write_samples(self, number: int, samples: Any, timestamps: ArrayLike) -> None:
        """Append samples (one row each, of numbers or of strings), stamped on their sender's clock."""
        stream, times = self._streams[number], np.asarray(timestamps, dtype=float)
        if not len(times):
            return
        pack = _pack_text if stream.channel_format == "string" else _pack_numbers
        self._write_chunk(SAMPLES, struct.pack("<I", number), _length(len(times)), pack(stream, samples, times))
        if not stream.sample_count:
            stream.first_timestamp = float(times[0])
        stream.last_timestamp = float(times[-1])
        stream.sample_count += len(times)

    def write_clock_offset(self, number: int, collected: float, offset: float) -> None:
        """Note that at `collected` on the sender's clock, adding `offset` gave the recorder's time."""
        self._write_chunk(CLOCK_OFFSET, struct.pack("<Idd", number, collected, offset))

    def flush(self) -> None:
        """Mark a place from which a reader can go on after damage, and wait until all is on the disk."""
        self._write_chunk(BOUNDARY, BOUNDARY_MARK)
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Write each stream's footer and close the file."""
        with self._file:
            for number, stream in self._streams.items():
                footer = {name: getattr(stream, name) for name in ("first_timestamp", "last_timestamp", "sample_count")}
                self._write_chunk(STREAM_FOOTER, struct.pack("<I", number), _xml(footer).encode())
            self.flush()

    def _write_chunk(self, tag: int, *parts: bytes) -> None:
        self._file.writelines([_length(2 + sum(map(len, parts))), struct.pack("<H", tag), *parts])


class Chunk(NamedTuple):
    """Where a chunk's content lies in its file. `stream` means nothing for a file header or a boundary."""

    tag: int
    stream: int
    start: int
    stop: int
    whole: bool


def chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Yield each chunk, with the file at its content. After damage, go on at the next boundary."""
    size, place = os.fstat(file.fileno()).st_size, len(MAGIC)
    while file.seek(place) < size:
        length = read_length(file)
        start = file.tell()
        whole = 2 <= length <= size - start
        place = start + length if whole else _after_boundary(file, start)
        if whole or place < 0:
            head = file.read(min(6, length))
            tag, stream = int.from_bytes(head[:2], "little"), int.from_bytes(head[2:], "little")
            yield Chunk(tag, stream, start + len(head), min(start + length, size), whole)
        if place < 0:
            return


def read_length(file: BinaryIO) -> int:
    """Read a count of bytes or samples; 0 where none stands."""
    width = file.read(1)
    return int.from_bytes(file.read(width[0]), "little") if width in (b"\1", b"\4", b"\10") else 0


def _after_boundary(file: BinaryIO, start: int) -> int:
    place = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        boundary = whole.find(BOUNDARY_MARK, start)
    os.lseek(file.fileno(), place, os.SEEK_SET)  # on Windows, mapping rewinds the file behind its buffer's back
    return boundary + len(BOUNDARY_MARK) if boundary >= 0 else -1


def stream_header(
    name: str, kind: str, source_id: str, channel_format: str, rate: float, channels: Sequence[dict[str, str]]
) -> str:
    """Return the XML that LSL would give for a stream. Each of `channels` has a `label`, and may have more."""
    fields = {
        "name": name,
        "type": kind,
        "channel_count": len(channels),
        "channel_format": channel_format,
        "source_id": source_id,
        "nominal_srate": rate,
        "desc": {"channels": {"channel": list(channels)}},
    }
    return _xml(fields)


def _xml(fields: dict[str, Any]) -> str:
    return '<?xml version="1.0"?>' + ElementTree.tostring(_element("info", fields), encoding="unicode")


def _element(tag: str, content: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        for name, value in content.items():
            element.extend(_element(name, item) for item in (value if isinstance(value, list) else [value]))
    else:
        element.text = str(content)
    return element


def _length(count: int) -> bytes:
    return struct.pack("<BB", 1, count) if count < 256 else struct.pack("<BI", 4, count)


def _pack_numbers(stream: _Stream, samples: Any, times: np.ndarray) -> bytes:
    values = ("values", VALUE_TYPES[stream.channel_format], (stream.channel_count,))
    rows = np.empty(len(times), dtype=[("stamp_size", "u1"), ("stamp", "<f8"), values])
    rows["stamp_size"], rows["stamp"], rows["values"] = 8, times, samples
    return rows.tobytes()


def _pack_text(_: _Stream, samples: Any, times: np.ndarray) -> bytes:
    parts = []
    for sample, time in zip(samples, times, strict=True):
        parts.append(struct.pack("<Bd", 8, time))
        parts += [_length(len(data)) + data for data in map(str.encode, sample)]
    return b"".join(parts)
