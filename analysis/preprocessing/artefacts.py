"""Bad channels, the regression on the eye channels, and the limits that reject a trial."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from analysis.preprocessing.channels import Montage, Roles
from analysis.preprocessing.segments import Batch, Segments
from analysis.preprocessing.trials import CONDITION_NAMES
from study.arrays import Floats, Indices, Samples
from study.settings.preprocessing import PreprocessingSettings

NOISY_RATIO = 5
NOISY_MICROVOLTS = 50  # an SD at which a channel alone would reject most trials
SAMPLED_BATCHES = 40
SHARES = 8  # fixed, so that rounding does not depend on the number of threads


def channel_sizes(segments: Segments) -> Floats:
    """Return each channel's median SD within an epoch, in µV."""
    return np.median(np.concatenate([batch.data().std(axis=-1) for batch in segments.some(SAMPLED_BATCHES)]), axis=0)


def find_bad_channels(segments: Segments, roles: Roles) -> dict[str, str]:
    """Return the channels that are flat or far noisier than the others in most trials, each with that reason."""
    sizes = channel_sizes(segments)
    flat = np.concatenate([batch.flat_share() for batch in segments.some(SAMPLED_BATCHES)]).mean(axis=0) > 0.5
    live = sizes[: len(roles.eeg)][~flat[: len(roles.eeg)]]
    noisy = sizes > max(NOISY_MICROVOLTS, NOISY_RATIO * np.median(live) if len(live) else 0)
    noisy[len(roles.eeg) :] = False  # eyes are large by nature
    return {
        name: "flat" if flat[row] else "noisy"
        for row, name in enumerate(roles.used)
        if (flat[row] or noisy[row]) and name != roles.online_reference
    }


def ocular_weights(segments: Segments, montage: Montage, conditions: Indices, pool: Executor) -> Floats:
    """Return EEG x eye channels: Gratton and Coles's regression, on what is left after the condition averages."""
    eeg, eyes = np.split(montage.matrix, [len(montage.eeg)])
    if not len(eyes):
        return np.zeros((len(eeg), 0))

    def sums(batches: Iterable[Batch]) -> tuple[Floats, Floats]:
        products = np.zeros(eyes.T.shape)
        totals = np.zeros((len(CONDITION_NAMES), eyes.shape[1], len(segments.offsets)))
        for batch in batches:
            data = batch.data()
            data -= data.mean(axis=-1, keepdims=True)
            products += (data @ (eyes.astype(np.float32) @ data).mT).sum(axis=0)
            for condition, epoch in zip(conditions[batch.rows], data, strict=True):
                totals[condition] += epoch
        return products, totals

    shares = pool.map(sums, [segments.batches[start::SHARES] for start in range(SHARES)])
    products, totals = (np.sum(parts, axis=0) for parts in zip(*shares, strict=True))
    counts = np.bincount(conditions[segments.rows], minlength=len(CONDITION_NAMES))
    averaged = counts > 1  # taking a lone trial from itself would leave only rounding errors to fit
    products -= (totals[averaged] @ (eyes @ totals[averaged]).mT / counts[averaged, None, None]).sum(axis=0)
    return np.linalg.lstsq(eyes @ products, (eeg @ products).T, rcond=1e-6)[0].T


def broken_limits(data: Samples, rate: float, settings: PreprocessingSettings) -> dict[str, NDArray[np.bool_]]:
    """Return, for each limit that is set, trials x channels: whether it is broken."""
    highest, lowest = data.max(axis=-1), data.min(axis=-1)
    broken = {}
    if settings.max_voltage:
        broken["voltage"] = np.maximum(highest, -lowest) > settings.max_voltage
    # Neither a step nor a range within a window can exceed the whole epoch's range, so few rows need a closer look.
    if settings.max_step:
        limit = settings.max_step * 1000 / rate
        broken["step"] = suspects = highest - lowest > limit
        suspects[suspects] = abs(np.diff(data[suspects])).max(axis=-1) > limit
    if settings.max_range:
        broken["range"] = suspects = highest - lowest > settings.max_range
        rows, window = data[suspects], max(2, round(settings.range_window * rate))
        ranges = maximum_filter1d(rows, window, mode="nearest") - minimum_filter1d(rows, window, mode="nearest")
        suspects[suspects] = ranges.max(axis=-1) > settings.max_range
    return broken
