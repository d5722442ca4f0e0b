"""The lag from an LSL marker to its light, from a photodiode's channel. It can be negative: stamps can be early."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import EegInlet, find_amplifier
from study.arrays import Floats
from study.errors import InputError
from study.settings import Settings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

FLASHES, LIT_SECONDS, DARK_SECONDS = 12, 0.15, 0.5
REACH_SECONDS = 0.3
EDGE_SECONDS = 0.02
MIN_CONTRAST = 8.0  # the step, in units of the signal's noise
MIN_SHARE, AGREEING_SECONDS = 0.8, 0.04


class Sensor(NamedTuple):
    """What error messages say of a sensor."""

    setting: str
    counted: str
    name: str
    placing: str
    steadying: str


PHOTODIODE = Sensor(
    setting="display.photodiode_channel",
    counted="The photodiode saw {found} of {sent} flashes",
    name="The photodiode's",
    placing="Fix it over the square in the top left corner, shield it from the room's light",
    steadying="shield the photodiode from the room's light",
)


def measure_lag(screen: "Screen", amplifier: Amplifier, settings: Settings) -> float:
    """Flash the patch, and return the lag of its light in the amplifier's stream."""

    def show(lit: bool, seconds: float) -> float:
        frames = max(1, round(seconds / screen.period))
        return min(screen.flip("stimulus" if lit else "fixation") for _ in range(frames))

    def flash() -> list[float]:
        flips = []
        for _ in range(FLASHES):
            show(False, DARK_SECONDS)
            flips.append(show(True, LIT_SECONDS))
        show(False, 2 * DARK_SECONDS)  # the amplifier catches up
        return flips

    screen.set_word(" ")
    show(False, DARK_SECONDS)
    channel = str(settings.display.photodiode_channel)
    return display_lag(*recorded_during(flash, channel, PHOTODIODE, amplifier, settings))


def recorded_during(
    stimulate: Callable[[], list[float]], channel: str, sensor: Sensor, amplifier: Amplifier, settings: Settings
) -> tuple[Floats, Floats, list[float]]:
    """Return a channel's samples and their times while `stimulate` runs, and the times that it returns."""
    try:
        inlet = EegInlet(find_amplifier(amplifier), settings)
        column = inlet.layout.column(channel, sensor.setting)
        times = stimulate()
        samples, stamps = inlet.pull()
    except lsl.STREAM_GONE:
        raise InputError("The EEG stream broke off while the lag was measured. Check the amplifier.") from None
    return samples[:, column], stamps, times


def display_lag(light: Floats, times: Floats, flips: Sequence[float]) -> float:
    """Return the median time from a flip to the point, before or after it, where the light has half come on."""
    onsets = _light_onsets(light, times, flips)
    lags = np.array([onsets[abs(onsets - flip).argmin()] - flip for flip in flips] if len(onsets) else [])
    return agreed_lag(lags[abs(lags) <= REACH_SECONDS], len(flips), PHOTODIODE)


def agreed_lag(lags: Floats, sent: int, sensor: Sensor) -> float:
    """Return the median lag, if most of the stimuli that were sent agree on it."""
    if len(lags) < max(MIN_SHARE * sent, 1):
        counted = sensor.counted.format(found=len(lags), sent=sent)
        raise InputError(f"{counted}. {sensor.placing}, and check {sensor.setting}.")
    if np.sum(abs(lags - np.median(lags)) < AGREEING_SECONDS) < MIN_SHARE * sent:
        raise InputError(
            f"{sensor.name} lags run from {1000 * lags.min():.0f} to {1000 * lags.max():.0f} ms, so no one lag is "
            f"true. Close other programs, and {sensor.steadying}."
        )
    return float(np.median(lags))


def _light_onsets(light: Floats, times: Floats, flips: Sequence[float]) -> Floats:
    """Return when the light came on. The signal begins in the dark, so its first step shows which way light goes."""
    known = np.isfinite(light) & (times > min(flips, default=0) - REACH_SECONDS - 3 * EDGE_SECONDS)
    light, times = light[known], times[known]
    if len(times) < 2:
        return np.empty(0)
    width = max(2, round(EDGE_SECONDS * len(times) / np.ptp(times)))
    smooth = np.pad(uniform_filter1d(light, width), width, "edge")
    steps = smooth[2 * width :] - smooth[: -2 * width]
    height = np.median([abs(steps[abs(times - flip) < REACH_SECONDS]).max(initial=0) for flip in flips])
    if not height > MIN_CONTRAST * 1.48 * np.median(abs(steps - np.median(steps))):
        return np.empty(0)
    first = int(np.argmax(abs(steps) > height / 2))
    direction = 1.0 if steps[first] > 0 else -1.0
    onsets = []
    for peak in find_peaks(direction * steps, height / 2, distance=4 * width)[0]:
        near = slice(max(peak - 3 * width, 0), peak + 3 * width)
        around: Floats = light[near]
        dark = float(np.median(around[:width]))
        onsets.append(half_way(direction * (around - dark), times[near]))
    return np.array(onsets)


def half_way(rise: Floats, times: Floats) -> float:
    """Return when a signal first reaches half its height."""
    half = float(rise.max()) / 2
    after = max(int(np.argmax(rise >= half)), 1)
    levels: Floats = rise[after - 1 : after + 1]
    moments: Floats = times[after - 1 : after + 1]
    return float(np.interp(half, levels, moments))
