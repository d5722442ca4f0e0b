"""The times of the finished epochs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from study.arrays import Floats
from study.settings.recording import PreprocessingSettings

ROUNDING = 1e-9


def epoch_times(settings: PreprocessingSettings) -> Floats:
    """Return the multiples of the sampling period from the epoch's start to where it is cropped."""
    rate, (start, stop) = settings.sampling_rate, settings.epoch
    times = np.arange(int(start * rate) - 1, int(stop * rate) + 2) / rate
    return times[within(times, (start, min(stop, settings.crop)))]


def within(times: Floats, window: Sequence[float]) -> NDArray[np.bool_]:
    """Say which times lie in a window, both ends included."""
    return (times >= window[0] - ROUNDING) & (times <= window[1] + ROUNDING)
