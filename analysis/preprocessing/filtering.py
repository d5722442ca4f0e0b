"""One unbroken piece of a recording, thinned to about 512 Hz while it is read, and then filtered.

The result is that of MNE's zero-phase IIR filter at the full rate, down to how the ends are padded.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mne
import numpy as np
from scipy.ndimage import binary_dilation

from analysis.preprocessing.recursion import ZeroPhaseFilter
from analysis.readers.recording import Piece, Recording
from study.arrays import Flags, Indices, Samples
from study.errors import InputError
from study.settings.preprocessing import PreprocessingSettings
from study.usable_eeg import BLOCK_SECONDS, dead_blocks

WORKING_RATE = 500  # the least that is kept; 2048 Hz becomes the paper's 512
READ_VALUES = 2**20
NEW_OFFSET = 500  # µV; EEG does not differ by more before and after a dead stretch


@dataclass(frozen=True)
class Filtered:
    """Channels x samples in µV. Column `k` stands for the recording's sample `origin + k * step`."""

    data: Samples
    origin: int
    step: int
    flat: Flags
    """Channels x blocks of `flat_block` columns: whether the channel was flat or had no values there."""
    flat_block: int
    is_zero: Flags
    """For each channel, whether it holds nothing but zeros."""


def thinning_step(rate: float, settings: PreprocessingSettings) -> int:
    """Return how many of the recording's samples become one."""
    return max(1, int(rate // max(WORKING_RATE, 8 * settings.band[1] if settings.band else 0)))


def filter_piece(
    recording: Recording, piece: Piece, rows: Indices, settings: PreprocessingSettings, pool: Executor
) -> Filtered:
    """Read and filter some channels of a piece. A row beyond the recording's stays at zero."""
    step = thinning_step(recording.rate, settings)
    band_pass, padding = _design(recording, step, settings)
    padding = min(padding, piece.stop - piece.start - 1)
    # The first column lies wholly beyond the padding, where the signal is held at its last value.
    margin = -(-padding // step) + (step > 1)
    origin, length = piece.start - margin * step, -(-(piece.stop - piece.start) // step) + 2 * margin
    data = np.zeros((len(rows), length), np.float32)
    recorded = np.flatnonzero(rows < len(recording.channels))
    read = _mirrored(recording.read, piece, padding)
    into, wanted = _as_slice(recorded), _as_slice(rows[recorded])
    width = max(256, READ_VALUES // (step * len(recording.channels)))

    def read_block(first: int) -> None:
        last = min(first + width, length)
        if step == 1:
            block = read(origin + first, origin + last)
        else:
            block = _thinned(read(origin + (first - 1) * step, origin + last * step), step)
        data[into, first:last] = block[wanted]

    flat_block = max(2, round(BLOCK_SECONDS * recording.rate / step))
    flat = np.zeros((len(rows), -(-length // flat_block)), bool)

    is_zero = np.ones(len(rows), bool)

    def filter_channel(index: int) -> None:
        values = data[index]
        is_zero[index] = not (values[0] or values.any())
        row = int(rows[index])
        values *= float(recording.gains[row])
        flat[index] = dead_blocks(values, flat_block, settings.min_range)
        if flat[index].any():
            flat[index] = _bridge(
                values, flat[index], flat_block, margin, level=bool(settings.band and settings.band[0])
            )
        if band_pass:
            band_pass.apply(values)

    list(pool.map(read_block, range(0, length, width)))
    list(pool.map(filter_channel, recorded))
    return Filtered(data, origin, step, flat, flat_block, is_zero)


def _as_slice(rows: Indices) -> Indices | slice:
    """Return rows that follow each other as a slice, which NumPy need not copy."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) and (np.diff(rows) == 1).all() else rows


def _design(recording: Recording, step: int, settings: PreprocessingSettings) -> tuple[ZeroPhaseFilter | None, int]:
    """Return the filter for the thinned samples, and the count of full-rate samples that MNE would pad with."""
    if not settings.band:
        return None, 0
    low, high = settings.band
    if high >= recording.rate / 2:
        raise InputError(
            f"{recording.path} was sampled at {recording.rate:g} Hz, so it cannot be filtered at {high:g} Hz. "
            f"Lower the upper edge of preprocessing.band to below {recording.rate / 2:g}."
        )
    return _butterworth(recording.rate, step, (low or None, high), settings.filter_order)


@cache
def _butterworth(rate: float, step: int, band: tuple[float | None, float], order: int) -> tuple[ZeroPhaseFilter, int]:
    design = {"order": order, "ftype": "butter", "output": "sos"}
    thinned, full = (
        mne.filter.create_filter(None, rate / part, *band, method="iir", iir_params=dict(design)) for part in (step, 1)
    )
    return ZeroPhaseFilter(thinned["sos"]), int(full["padlen"])


def _mirrored(read: Callable[[int, int], Samples], piece: Piece, padding: int) -> Callable[[int, int], Samples]:
    """Return a reader that goes on beyond a piece's ends, by turning the signal about its first or last sample."""
    first, last = piece.start, piece.stop - 1

    def read_mirrored(start: int, stop: int) -> Samples:
        if first <= start and stop <= piece.stop:
            return read(start, stop)
        if cuts := [cut for cut in (first, piece.stop) if start < cut < stop]:
            return np.hstack([read_mirrored(*span) for span in pairwise([start, *cuts, stop])])
        wanted = np.arange(start, stop).clip(first - padding, last + padding)
        pivots = wanted.clip(first, last)
        mirrors = 2 * pivots - wanted
        low = int(min(pivots.min(), mirrors.min()))
        block = read(low, int(max(pivots.max(), mirrors.max())) + 1)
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


def _bridge(values: Samples, dead: Flags, block: int, margin: int, *, level: bool) -> Flags:
    """Draw a line through each dead stretch, and return the blocks that are then made up.

    A channel that dies jumps from its electrode's offset to zero or to the rail, which the filter would spread over
    a minute. If it comes back with another offset, `level` takes that step out as well.
    """
    holes = ~np.isfinite(values)
    flat = dead & ~np.logical_or.reduceat(holes, np.arange(0, len(values), block))
    flat[: margin // block] = flat[len(flat) - margin // block :] = False  # the padding ends in a held value
    flat = binary_dilation(flat)  # the jump itself is in a neighbouring block
    if flat[margin // block : margin // block + 1].all():
        flat[: margin // block] = True
    if flat[len(flat) - margin // block - 1]:
        flat[len(flat) - margin // block :] = True
    holes |= np.repeat(flat, block)[: len(values)]
    known = np.flatnonzero(~holes)
    if len(known):
        jumps = np.diff(values[known])
        if level:
            values[known[1:]] -= np.cumsum(np.where((np.diff(known) > 1) & (abs(jumps) > NEW_OFFSET), jumps, 0))
        values[holes] = np.interp(np.flatnonzero(holes), known, values[known])
        if holes[inside := slice(margin, len(values) - margin)].any():  # the padding may hold the jump's mirror image
            values[:] = np.pad(values[inside], margin, "reflect", reflect_type="odd")
    else:
        values[:] = 0
    return dead | flat
