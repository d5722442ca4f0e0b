"""From cleaned recordings to finished epochs, with each one's reason for rejection."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.dataset import MARKED
from analysis.preprocessing.artefacts import broken_limits
from analysis.preprocessing.channels import Montage
from analysis.preprocessing.cleaning import Cleaning
from analysis.preprocessing.corrections.correction import Artefact
from analysis.preprocessing.segments import SAMPLED_BATCHES, Batch, Segments
from analysis.readers.recording import Recording
from study.arrays import Flags, Floats, Indices, Samples
from study.settings.preprocessing import PreprocessingSettings
from study.windows import epoch_times, within

SINC_LOBES = 4


@dataclass(frozen=True)
class Epochs:
    """The trials of recordings with one set-up, and what the quality page tells about them."""

    recordings: list[Recording]
    rows: Indices
    data: Samples
    """Trials x EEG channels x times, in µV."""
    reasons: NDArray[np.object_]
    montage: Montage
    bad_channels: dict[str, str]
    offences: Flags
    """Trials x EEG channels: whether the channel was flat or broke a limit."""
    sizes: dict[str, float]
    frequencies: Floats
    spectra: Floats
    artefact: Artefact
    blink: Floats | None
    """A large eye movement, in the channel most affected: before and after the correction."""


def make_epochs(cleaning: Cleaning, settings: PreprocessingSettings, pool: Executor) -> Epochs:
    """Correct, judge and resample each trial."""
    segments, montage = cleaning.segments, cleaning.montage
    data, reasons, offences = _finish(cleaning, settings, pool)
    reasons[cleaning.unusable] = "flat"
    reasons[cleaning.marked] = MARKED
    flat = cleaning.flat[:, [*map(cleaning.roles.used.index, montage.eeg)]]
    offences = np.where(cleaning.unusable[:, None], flat, offences) & ~cleaning.marked[:, None]
    some = np.concatenate([batch.data() for batch in cleaning.sound.some(SAMPLED_BATCHES // 4)])
    sample = montage.matrix.astype(np.float32) @ some
    return Epochs(
        cleaning.recordings,
        segments.rows,
        data,
        reasons,
        montage,
        cleaning.bad_channels,
        offences,
        cleaning.sizes,
        *_spectra(sample[:, : len(montage.eeg)], segments.rate),
        cleaning.artefact,
        _blink(sample, cleaning.artefact.weights),
    )


def interpolation_weights(distances: Floats) -> Floats:
    """Return the weights of samples at these distances from a wanted time, which sum to 1 along the first axis."""
    kernel = np.sinc(distances) * np.sinc(distances / SINC_LOBES) * (abs(distances) < SINC_LOBES)
    return kernel / kernel.sum(axis=0)


def resampling_cutoff(rate: float, settings: PreprocessingSettings) -> float:
    """Return the share of the frequencies at `rate` that may pass into the finished epochs."""
    # As in MNE, a band that ends below a third of the new rate needs no further guard against aliasing.
    smooth = bool(settings.band) and 3 * settings.band[1] <= settings.sampling_rate
    return 1 if smooth else min(1, settings.sampling_rate / rate)


def _finish(
    cleaning: Cleaning, settings: PreprocessingSettings, pool: Executor
) -> tuple[Samples, NDArray[np.object_], Flags]:
    """Return the corrected and resampled epochs, the limit that each broke, and the channels that broke one."""
    segments, step = cleaning.segments, cleaning.segments.step
    corrected, removed = cleaning.corrected.astype(np.float32), cleaning.removed.astype(np.float32)
    resamplers = {phase: _resampler(segments, phase, settings) for phase in range(-(step // 2), step - step // 2)}
    finished = np.empty((len(segments.rows), len(corrected), len(epoch_times(settings))), np.float32)

    def finish(batch: Batch, first: int) -> tuple[NDArray[np.object_], Flags]:
        recorded = batch.data()
        data = corrected @ recorded
        if cleaning.artefact.keeps_mean:
            data += removed @ recorded.mean(axis=-1, keepdims=True)
        broken = broken_limits(data, segments.rate, settings)
        reasons = np.full(len(data), "", object)
        for reason, where in reversed(broken.items()):
            reasons[where.any(axis=1)] = reason
        for row, (epoch, phase) in enumerate(zip(data, batch.phases, strict=True), first):
            np.matmul(epoch, resamplers[phase], out=finished[row])
        return reasons, np.any([np.zeros(data.shape[:2], bool), *broken.values()], axis=0)

    firsts = np.cumsum([0, *(len(batch.rows) for batch in segments.batches)])
    reasons, offences = zip(*pool.map(finish, segments.batches, firsts), strict=True)
    return finished, np.concatenate(reasons), np.concatenate(offences)


def _resampler(segments: Segments, phase: int, settings: PreprocessingSettings) -> Samples:
    """Return the matrix that takes the baseline off an epoch and gives its values at the finished epochs' times."""

    def interpolator(times: Floats, cutoff: float) -> Floats:
        return interpolation_weights(
            (segments.offsets[:, None] - phase / segments.step - times * segments.rate) * cutoff
        )

    matrix = interpolator(epoch_times(settings), resampling_cutoff(segments.rate, settings))
    if settings.baseline:
        times = segments.offsets / segments.rate
        inside = within(times, settings.baseline)
        baseline = times[inside] if inside.any() else np.array([np.mean(settings.baseline)])
        matrix -= interpolator(baseline, 1).mean(axis=1, keepdims=True)
    return matrix.astype(np.float32)


def _spectra(epochs: Samples, rate: float) -> tuple[Floats, Floats]:
    """Return frequencies up to 60 Hz, and each channel's mean power at them in µV²/Hz."""
    taper = np.hanning(epochs.shape[-1])
    frequencies = np.fft.rfftfreq(len(taper), 1 / rate).astype(float)
    shown = (frequencies > 0) & (frequencies <= 60)
    # So few frequencies are quicker as one product than by a transform of each epoch.
    angles = 2 * np.pi * np.outer(np.arange(len(taper)) / rate, frequencies[shown])
    pairs = [np.cos(angles), np.sin(angles)]
    waves = np.hstack(pairs) * taper[:, None]
    waves -= waves.mean(axis=0)  # which takes each epoch's mean off
    parts = epochs.reshape(-1, len(taper)) @ waves.astype(np.float32)
    power = (parts**2).reshape(*epochs.shape[:2], 2, -1).mean(axis=0, dtype=np.float64).sum(axis=1)
    return frequencies[shown], 2 * power / (rate * taper @ taper)


def _blink(epochs: Samples, weights: Floats) -> Floats | None:
    if not weights.any():
        return None
    epochs = epochs - epochs.mean(axis=-1, keepdims=True)
    removed = weights.astype(np.float32) @ epochs
    trial, channel = np.unravel_index(np.ptp(removed, axis=-1).argmax(), removed.shape[:2])
    return np.array([epochs[trial, channel], epochs[trial, channel] - removed[trial, channel]])
