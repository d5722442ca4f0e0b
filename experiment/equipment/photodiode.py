"""The display's lag, from a photodiode's channel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import EegInlet, find_amplifier
from study.arrays import Floats
from study.errors import InputError
from study.settings import Settings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

FLASHES, FLASH_SECONDS = 12, 0.2
DARK_SECONDS, LATEST_SECONDS = 0.05, 0.15
MIN_CONTRAST = 8.0  # the step, in units of the dark signal's noise
MIN_SHARE = 0.8


def measure_lag(screen: "Screen", amplifier: Amplifier, settings: Settings) -> float:
    """Flash the patch, and return the lag of its light in the amplifier's stream."""
    screen.set_word(" ")
    frames, flips = round(FLASH_SECONDS / screen.period), []
    try:
        inlet = EegInlet(find_amplifier(amplifier), settings)
        column = inlet.column(str(settings.display.photodiode_channel), "display.photodiode_channel")
        for flash in range(FLASHES + 3):  # the last stretch stays dark, while the amplifier catches up
            for _ in range(frames):
                screen.flip("fixation")
            if flash < FLASHES:
                flips.append(min(screen.flip("word") for _ in range(frames)))
        samples, stamps = inlet.pull_all()
    except lsl.STREAM_GONE:
        raise InputError("The EEG stream broke off while the lag was measured. Check the amplifier.") from None
    return display_lag(samples[:, column], stamps, flips)


def display_lag(light: Floats, times: Floats, flips: Sequence[float]) -> float:
    """Return the median time from a flip to the point where the light has made half of its step, up or down."""
    lags = [lag for flip in flips if (lag := _lag_of_flash(light, times, flip)) is not None]
    if len(lags) < max(MIN_SHARE * len(flips), 1):
        raise InputError(
            f"The photodiode saw {len(lags)} of {len(flips)} flashes. Fix it over the square in the top left corner, "
            "shield it from the room's light, and check display.photodiode_channel."
        )
    return float(np.median(lags))


def _lag_of_flash(light: Floats, times: Floats, flip: float) -> float | None:
    start, onset, stop = np.searchsorted(times, [flip - DARK_SECONDS, flip, flip + LATEST_SECONDS])
    if onset - start < 2 or stop - onset < 2:
        return None
    dark = light[start:onset]
    change = abs(light[onset - 1 : stop] - np.median(dark))
    half = change.max() / 2
    if not change.max() > MIN_CONTRAST * dark.std():
        return None
    after = max(int(np.argmax(change >= half)), 1)
    crossing = np.interp(half, change[after - 1 : after + 1], times[onset + after - 2 : onset + after])
    return max(float(crossing) - flip, 0.0)
