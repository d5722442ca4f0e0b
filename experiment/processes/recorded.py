"""What one of our own XDF files holds, read without its samples, so that it takes a moment at any size."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from study.formats.xdf import CLOCK_OFFSET, SAMPLES, STREAM_HEADER, VALUE_TYPES, chunks, read_length
from study.log import Record
from study.triggers import CODE_STREAM, MARKER_STREAM

GAP_SECONDS = 0.1


@dataclass
class Contents:
    """A recording's markers, and the stretches of unbroken EEG as (first, last) on the presenter's clock."""

    markers: list[Record] = field(default_factory=list)
    stretches: list[tuple[float, float]] = field(default_factory=list)

    def add_eeg(self, first: float, last: float) -> None:
        if self.stretches and abs(first - self.stretches[-1][1]) < GAP_SECONDS:
            first = self.stretches.pop()[0]
        self.stretches.append((first, last))


def read_contents(path: Path) -> Contents:
    """Read a file of the built-in recorder, up to where a crash may have cut it."""
    contents = Contents()
    headers: dict[int, ElementTree.Element] = {}
    offsets = {MARKER_STREAM: 0.0, CODE_STREAM: 0.0, "EEG": 0.0}
    with path.open("rb") as file:
        for tag, number, _, end, whole in chunks(file):
            if not whole:
                break
            if tag == STREAM_HEADER:
                headers[number] = ElementTree.fromstring(file.read(end - file.tell()))
            if tag not in (SAMPLES, CLOCK_OFFSET):
                continue
            name = name if (name := headers[number].findtext("name", "")) in offsets else "EEG"
            if tag == CLOCK_OFFSET:
                offsets[name] = struct.unpack("<dd", file.read(16))[1]
            elif name == MARKER_STREAM:
                contents.markers += [_read_marker(file) for _ in range(read_length(file))]
            elif name == "EEG":
                for span in _read_spans(file, end, headers[number]):
                    contents.add_eeg(*np.add(span, offsets["EEG"] - offsets[MARKER_STREAM]))
    return contents


def _read_marker(file: BinaryIO) -> Record:
    file.read(9)  # the stamp, which the record holds too
    return json.loads(file.read(read_length(file)))


def _read_spans(file: BinaryIO, end: int, header: ElementTree.Element) -> list[tuple[float, float]]:
    """Return the first and the last stamp of a chunk of numbers; each on its own if samples are missing between."""
    value_size = np.dtype(VALUE_TYPES[header.findtext("channel_format", "")]).itemsize
    seconds = read_length(file) / float(header.findtext("nominal_srate", ""))
    (first,) = struct.unpack("<xd", file.read(9))
    file.seek(end - 9 - value_size * int(header.findtext("channel_count", "")))
    (last,) = struct.unpack("<xd", file.read(9))
    return [(first, last)] if last - first < seconds + GAP_SECONDS else [(first, first), (last, last)]
