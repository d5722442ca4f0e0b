"""Knowing a recording by its content, whatever its name, place or format."""

import hashlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from analysis.readers.recording import Recording

BLOCKS, BLOCK_BYTES = 64, 4096
PROBE_SECONDS = [2**power for power in range(14)]
MIXTURES = 4
FEWEST_VALUES = 16
COPY_TOLERANCE = 0.05  # of a channel's SD, which allows for another format's rounding
SAME_CORRELATION = 0.8


def digest_of(parts: Sequence[Path]) -> str:
    """Return a digest of blocks from all over a recording's largest file. Renaming its parts does not change it."""
    path = max(parts, key=lambda part: part.stat().st_size)
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for start in range(0, size, max(BLOCK_BYTES, size // BLOCKS)):
            file.seek(start)
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()[:32]


class Fingerprint(BaseModel, frozen=True):
    """A few fixed mixtures of the samples at 1, 2, 4, ... seconds, in units of each channel's SD there."""

    seconds: float
    waves: tuple[float, ...]
    ripples: tuple[float, ...]
    """The same for the samples' second differences, which hold the noise and hardly any of the ERP."""

    @classmethod
    def of(cls, recording: Recording) -> Self:
        span, waves, ripples = max(4, round(recording.rate)), list[float](), list[float]()
        for start in (span * second for second in PROBE_SECONDS if span * (second + 1) <= recording.length):
            probe = np.nan_to_num(recording.read(start, start + span).astype(np.float64), posinf=0, neginf=0)
            waves += _mixtures(probe)
            ripples += _mixtures(np.diff(probe, 2))
        return cls(seconds=recording.length / recording.rate, waves=tuple(waves), ripples=tuple(ripples))

    @property
    def is_telling(self) -> bool:
        return sum(map(bool, self.ripples)) >= FEWEST_VALUES

    def is_copy_of(self, other: "Fingerprint", *, may_be_cut: bool = False) -> bool:
        """Say whether both have the same samples, but for their unit and rounding, and perhaps for where they end."""
        pairs = chain(zip(self.waves, other.waves, strict=False), zip(self.ripples, other.ripples, strict=False))
        return (may_be_cut or abs(self.seconds - other.seconds) <= 1) and all(
            abs(a - b) <= COPY_TOLERANCE for a, b in pairs
        )

    def is_version_of(self, other: "Fingerprint") -> bool:
        """Say whether both come from one recording, which may have been edited, lengthened or cut short since."""
        count = min(len(self.ripples), len(other.ripples))
        ours, theirs = np.array(self.ripples[:count]), np.array(other.ripples[:count])
        alike = abs(ours @ theirs) > SAME_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs)
        return bool(alike and np.count_nonzero(ours) >= FEWEST_VALUES)


def _mixtures(probe: np.ndarray) -> list[float]:
    centred = probe - probe.mean(axis=1, keepdims=True)
    scaled = centred / np.where(np.ptp(probe, axis=1) > 0, centred.std(axis=1), np.inf)[:, None]
    # A hash gives the signs, since a random generator's numbers may change between NumPy's releases.
    bits = np.frombuffer(hashlib.shake_128(b"n400lab").digest(MIXTURES * probe.size), np.uint8) & 1
    return (scaled.ravel() @ (2.0 * bits - 1).reshape(-1, MIXTURES) / np.sqrt(probe.size)).round(3).tolist()
