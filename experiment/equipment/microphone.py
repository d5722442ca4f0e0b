"""The lag from a sound's reported start to its trace in the EEG stream, from a microphone's or a cable's channel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pylsl import local_clock

from experiment.equipment.photodiode import MIN_CONTRAST, REACH_SECONDS, Sensor, agreed_lag, half_way, recorded_during
from experiment.equipment.speakers import LEAD_SECONDS, Speaker
from experiment.streams.announcement import Amplifier
from study.arrays import Floats
from study.settings import Settings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

# An amplifier's filters would remove a tone. A click passes them at any sampling rate.
CLICKS, CLICK_SECONDS, CLICK_LEVEL, QUIET_SECONDS = 12, 0.01, 0.25, 0.7
MICROPHONE = Sensor(
    setting="sound.channel",
    counted="The sound's channel picked up {found} of {sent} clicks",
    name="The sound's",
    placing="Check its cable and the volume",
    steadying="use a wired sound card",
)


def measure_sound_lag(screen: "Screen", speaker: Speaker, amplifier: Amplifier, settings: Settings) -> float:
    """Play clicks, and return their lag in the amplifier's stream."""

    def wait(seconds: float) -> None:
        end = local_clock() + seconds
        while screen.flip("fixation") < end:
            pass

    def play() -> list[float]:
        wait(QUIET_SECONDS)
        starts = []
        for _ in range(CLICKS):
            speaker.fill(np.full((round(CLICK_SECONDS * speaker.rate), 2), CLICK_LEVEL, np.float32))
            speaker.play_at(local_clock() + LEAD_SECONDS)
            wait(QUIET_SECONDS)
            starts.append(speaker.onset() or np.nan)
        wait(QUIET_SECONDS)  # the amplifier catches up
        return starts

    return sound_lag(*recorded_during(play, str(settings.sound.channel), MICROPHONE, amplifier, settings))


def sound_lag(signal: Floats, times: Floats, starts: Sequence[float]) -> float:
    """Return the median time from a click's start to the point where its trace has reached half its height."""
    lags = []
    for start in starts:
        if (near := np.isfinite(signal) & (abs(times - start) <= REACH_SECONDS)).sum() < 2:
            continue
        around: Floats = signal[near]
        level: Floats = abs(around - float(np.median(around)))
        if level.max() > MIN_CONTRAST * 1.48 * float(np.median(level)):
            lags.append(half_way(level, times[near]) - start)
    return agreed_lag(np.array(lags), len(starts), MICROPHONE)
