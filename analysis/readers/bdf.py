"""The samples of a plain BDF file, and the trigger channels of any EDF or BDF.

MNE's reader decodes every channel to give any one, and cuts off a scaled code's decimals without rounding it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from study.arrays import Floats, Indices, Samples

FIELD_WIDTHS = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "filters": 80,
    "samples": 8,
}
VOLTS = {"uV": 1e-6, "µV": 1e-6, "mV": 1e-3}
ROUNDING_ERROR = 0.3


def signal_fields(path: Path) -> dict[str, list[str]]:
    """Return what the header of an EDF or BDF file says about each signal."""
    with path.open("rb") as file:
        count = int(file.read(256)[252:].strip(b"\0 "))
        return {
            name: [file.read(width).decode("latin-1").strip("\0 ") for _ in range(count)]
            for name, width in FIELD_WIDTHS.items()
        }


def trigger_channel(path: Path, signal: int) -> tuple[NDArray, int]:
    """Return the codes in one signal, counted without the annotations, and how many of them a data record has."""
    fields, width = signal_fields(path), 3 if path.suffix.lower() == ".bdf" else 2
    row = [row for row, label in enumerate(fields["label"]) if not label.endswith("DF Annotations")][signal]
    counts = [int(count) for count in fields["samples"]]
    first, record_bytes = 256 * (1 + len(counts)), width * sum(counts)
    with path.open("rb", buffering=0) as file:
        parts = []
        for start in range(first, path.stat().st_size - record_bytes + 1, record_bytes):
            file.seek(start + width * sum(counts[:row]))
            parts.append(file.read(width * counts[row]))
    padded = b"".join([bytes(4 - width), *parts])
    digital = np.ndarray(len(parts) * counts[row], "<i4", padded, strides=(width,)) >> (32 - 8 * width)
    low, high, lowest, highest = (limits[row] for limits in _limits(fields))
    if (low, high) == (lowest, highest) or highest == lowest:
        return digital, counts[row]
    physical = low + (digital - lowest) * ((high - low) / (highest - lowest))
    if width == 2 and physical.max(initial=0) > 2**19 and fields["unit"][row] in VOLTS:  # codes written as if volts
        physical *= VOLTS[fields["unit"][row]]
    # Some programs store the codes themselves, under the scale of the EEG channels.
    codes = np.rint(physical)
    scaled = len(codes) and np.ptp(codes) > 0 and abs(physical - codes).max() < ROUNDING_ERROR
    return codes if scaled else digital, counts[row]


def _limits(fields: dict[str, list[str]]) -> list[Floats]:
    return [np.array([float(text.replace(",", ".")) for text in fields[name]]) for name in list(FIELD_WIDTHS)[3:7]]


@dataclass(frozen=True)
class BdfSamples:
    """A file of data records, each of which holds `per_record` three-byte samples of each channel in turn."""

    path: Path
    per_record: int
    gains: Floats
    offsets: Floats

    @classmethod
    def of(cls, path: Path, channels: list[str]) -> Self | None:
        """Return the reader, or None where the file has annotations, several rates or odd units, which need MNE."""
        fields = signal_fields(path)
        odd_units = any(unit.endswith("V") and unit not in VOLTS for unit in fields["unit"])
        if fields["label"] != channels or len(set(fields["samples"])) > 1 or odd_units:
            return None
        low, high, lowest, highest = _limits(fields)
        if (highest == lowest).any():
            return None
        gains, volts = (high - low) / (highest - lowest), np.array([VOLTS.get(unit, 1) for unit in fields["unit"]])
        return cls(path, int(fields["samples"][0]), volts * gains, volts * (low - lowest * gains))

    def read(self, rows: Indices, start: int, stop: int) -> Samples:
        """Return some channels' samples in volts."""
        first, last = start // self.per_record, -(-stop // self.per_record)
        with self.path.open("rb") as file:
            file.seek(self._header_bytes + first * self._record_bytes - 1)
            words = self._words(file.read((last - first) * self._record_bytes + 1), last - first, len(self.gains))
        samples = np.empty((len(rows), last - first, self.per_record), np.float32)
        steps = np.empty(samples.shape[1:], np.int32)
        for row, channel in zip(rows, samples, strict=True):
            steps[:] = words[:, row]  # arithmetic is faster on an aligned copy
            steps >>= 8
            channel[:] = steps
            channel *= np.float32(self.gains[row])
            channel += np.float32(self.offsets[row])
        return samples.reshape(len(rows), -1)[:, start - first * self.per_record : stop - first * self.per_record]

    @property
    def _header_bytes(self) -> int:
        return 256 * (1 + len(self.gains))

    @property
    def _record_bytes(self) -> int:
        return 3 * self.per_record * len(self.gains)

    def _words(self, data: bytes, records: int, channels: int) -> NDArray[np.int32]:
        """View each sample as the top of four bytes, so that one shift decodes it. `data` starts a byte early."""
        strides = (3 * self.per_record * channels, 3 * self.per_record, 3)
        return np.ndarray((records, channels, self.per_record), "<i4", data, strides=strides)
