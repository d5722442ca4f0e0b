"""The samples of a plain BDF file, in single precision. MNE's reader decodes every channel to give any one."""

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


def signal_fields(path: Path) -> dict[str, list[str]]:
    """Return what the header of an EDF or BDF file says about each signal."""
    with path.open("rb") as file:
        count = int(file.read(256)[252:].strip(b"\0 "))
        return {
            name: [file.read(width).decode("latin-1").strip("\0 ") for _ in range(count)]
            for name, width in FIELD_WIDTHS.items()
        }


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
        low, high, lowest, highest = (
            np.array([float(text.replace(",", ".")) for text in fields[name]]) for name in list(FIELD_WIDTHS)[3:7]
        )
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
        for row, channel in zip(rows, samples, strict=True):
            channel[:] = words[:, row] >> 8
            channel *= np.float32(self.gains[row])
            channel += np.float32(self.offsets[row])
        return samples.reshape(len(rows), -1)[:, start - first * self.per_record : stop - first * self.per_record]

    def digital(self, row: int) -> NDArray[np.int32]:
        """Return one whole channel as it is stored, without reading the others."""
        records = (self.path.stat().st_size - self._header_bytes) // self._record_bytes
        values = np.empty((records, self.per_record), np.int32)
        with self.path.open("rb", buffering=0) as file:
            for record in range(records):
                file.seek(self._header_bytes + record * self._record_bytes + 3 * row * self.per_record - 1)
                values[record] = self._words(file.read(3 * self.per_record + 1), 1, 1)[0, 0] >> 8
        return values.ravel()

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
