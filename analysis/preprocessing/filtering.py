"""One unbroken piece of a recording, thinned to about 512 Hz while it is read, and then filtered.

The result is that of MNE's zero-phase IIR filter at the full rate, down to how the ends are padded.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal

from analysis.readers.recording import Piece, Recording
from study.arrays import Floats, Indices, Samples
from study.errors import InputError
from study.settings.preprocessing import PreprocessingSettings

WORKING_RATE = 500  # the least that is kept; 2048 Hz becomes the paper's 512
READ_VALUES = 2**20
FILTER_SAMPLES = 2**17
FLAT_SECONDS = 0.1


@dataclass(frozen=True)
class Filtered:
    """Channels x samples in µV. Column `k` stands for the recording's sample `origin + k * step`."""

    data: Samples
    origin: int
    step: int
    flat: NDArray[np.bool_]
    """Channels x blocks of `flat_block` columns: whether the channel was flat or had no values there."""
    flat_block: int


def thinning_step(rate: float, settings: PreprocessingSettings) -> int:
    """Return how many of the recording's samples become one."""
    return max(1, int(rate // max(WORKING_RATE, 8 * settings.band[1] if settings.band else 0)))


def filter_piece(
    recording: Recording, piece: Piece, rows: Indices, settings: PreprocessingSettings, pool: Executor
) -> Filtered:
    """Read and filter some channels of a piece. A row beyond the recording's stays at zero."""
    step = thinning_step(recording.rate, settings)
    sections, padding = _design(recording, step, settings)
    padding = min(padding, piece.stop - piece.start - 1)
    # The first column lies wholly beyond the padding, where the signal is held at its last value.
    margin = -(-padding // step) + (step > 1)
    origin, length = piece.start - margin * step, -(-(piece.stop - piece.start) // step) + 2 * margin
    data = np.zeros((len(rows), length), np.float32)
    recorded = np.flatnonzero(rows < len(recording.channels))
    read = _mirrored(recording.read, piece, padding)
    width = max(256, READ_VALUES // (step * len(recording.channels)))

    def read_block(first: int) -> None:
        last = min(first + width, length)
        if step == 1:
            block = read(origin + first, origin + last)
        else:
            block = _thinned(read(origin + (first - 1) * step, origin + last * step), step)
        data[recorded, first:last] = block[rows[recorded]]

    flat_block = max(2, round(FLAT_SECONDS * recording.rate / step))
    flat = np.zeros((len(rows), -(-length // flat_block)), bool)

    def filter_channel(index: int) -> None:
        values = data[index]
        values *= np.float32(recording.gains[rows[index]])
        flat[index] = _fill_holes(values, flat_block) | _flat_blocks(values, flat_block, settings.min_range or 0)
        if sections is not None:
            _filter_in_place(values, sections)
            _filter_in_place(values[::-1], sections)

    list(pool.map(read_block, range(0, length, width)))
    list(pool.map(filter_channel, recorded))
    return Filtered(data, origin, step, flat, flat_block)


def _design(recording: Recording, step: int, settings: PreprocessingSettings) -> tuple[Floats | None, int]:
    """Return the filter for the thinned samples, and the count of full-rate samples that MNE would pad with."""
    if not settings.band:
        return None, 0
    low, high = settings.band
    if high >= recording.rate / 2:
        raise InputError(
            f"{recording.path} was sampled at {recording.rate:g} Hz, so it cannot be filtered at {high:g} Hz. "
            f"Lower the upper edge of preprocessing.band to below {recording.rate / 2:g}."
        )
    butterworth = {"order": settings.filter_order, "ftype": "butter", "output": "sos"}
    thinned, full = (
        mne.filter.create_filter(None, rate, low or None, high, method="iir", iir_params=dict(butterworth))
        for rate in (recording.rate / step, recording.rate)
    )
    return thinned["sos"], int(full["padlen"])


def _mirrored(read: Callable[[int, int], Samples], piece: Piece, padding: int) -> Callable[[int, int], Samples]:
    """Return a reader that goes on beyond a piece's ends, by turning the signal about its first or last sample."""
    first, last = piece.start, piece.stop - 1

    def read_mirrored(start: int, stop: int) -> Samples:
        if first <= start and stop <= piece.stop:
            return read(start, stop)
        wanted = np.arange(start, stop).clip(first - padding, last + padding)
        pivots = wanted.clip(first, last)
        mirrors = 2 * pivots - wanted
        low = min(pivots.min(), mirrors.min())
        block = read(low, max(pivots.max(), mirrors.max()) + 1)
        with np.errstate(invalid="ignore"):
            return 2 * block[:, pivots - low] - block[:, mirrors - low]

    return read_mirrored


def _thinned(block: Samples, step: int) -> Samples:
    """Return every `step`th sample from the `step`th on, as a triangular mean of those around it against aliasing."""
    rising = np.arange(step, dtype=np.float32) / step**2
    with np.errstate(invalid="ignore"):
        sums = np.array([rising, 1 / step - rising], np.float32) @ block.reshape(-1, step).T
        before, after = sums.reshape(2, len(block), -1)
        return before[:, :-1] + after[:, 1:]


def _filter_in_place(values: Samples, sections: Floats) -> None:
    """Run one of `sosfiltfilt`'s two passes, in parts that are small enough to need no fresh memory."""
    state = signal.sosfilt_zi(sections) * values[0]
    for start in range(0, len(values), FILTER_SAMPLES):
        part = values[start : start + FILTER_SAMPLES]
        part[:], state = signal.sosfilt(sections, part, zi=state)


def _fill_holes(values: Samples, block: int) -> NDArray[np.bool_]:
    """Bridge the values that are not numbers, which would spoil a whole channel, and return the blocks with any."""
    holes = ~np.isfinite(values)
    if not holes.any():
        return np.zeros(-(-len(values) // block), bool)
    known = np.flatnonzero(~holes)
    values[holes] = np.interp(np.flatnonzero(holes), known, values[known]) if len(known) else 0
    return np.logical_or.reduceat(holes, np.arange(0, len(values), block))


def _flat_blocks(values: Samples, block: int, min_range: float) -> NDArray[np.bool_]:
    blocks = values[: len(values) // block * block].reshape(-1, block)
    suspects = np.flatnonzero(abs(blocks[:, 0] - blocks[:, -1]) < min_range)
    flat = np.zeros(-(-len(values) // block), bool)
    flat[suspects] = np.ptp(blocks[suspects], axis=1) < min_range
    return flat
