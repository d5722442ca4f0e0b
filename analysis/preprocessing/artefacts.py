"""The limits that reject a trial."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from study.arrays import Samples
from study.settings.preprocessing import PreprocessingSettings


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
