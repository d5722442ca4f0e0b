"""Stretches of time within an epoch."""

from collections.abc import Sequence

import numpy as np

from study.arrays import Flags, Floats
from study.settings.preprocessing import PreprocessingSettings

ROUNDING = 1e-9


def in_window(times: Floats, window: Sequence[float]) -> Flags:
    """Say which samples an analysis window takes: from its start up to, but not including, its end.

    Neighbouring windows thus share no sample, and 300 to 500 ms at 128 Hz is the paper's 25 samples.
    """
    return (times >= window[0] - ROUNDING) & (times < window[1] - ROUNDING)


def covers(times: Floats, window: Sequence[float]) -> bool:
    """Say whether a window holds a sample, and reaches at most one sample beyond either end of the times."""
    step = np.ptp(times) / max(len(times) - 1, 1)
    inside = times.min() - step - ROUNDING <= window[0] and window[1] <= times.max() + step + ROUNDING
    return bool(inside and in_window(times, window).any())


def within(times: Floats, limits: Sequence[float]) -> Flags:
    """Say which times lie between the limits of an epoch or a baseline. Both ends count, as they do in MNE."""
    return (times >= limits[0] - ROUNDING) & (times <= limits[1] + ROUNDING)


def epoch_times(settings: PreprocessingSettings) -> Floats:
    """Return the multiples of the sampling period from the epoch's start to where it is cropped."""
    rate, (start, stop) = settings.sampling_rate, settings.epoch
    times = np.arange(int(start * rate) - 1, int(stop * rate) + 2) / rate
    return times[within(times, (start, min(stop, settings.crop)))]
