"""How long after its marker or trigger each stimulus lit the screen or reached the ear."""

from collections.abc import Iterable

import numpy as np

from study.arrays import Floats
from study.log import Record
from study.plans import medium_of
from study.settings import Settings


def trial_lags(records: Iterable[Record], settings: Settings, *, by_lsl: bool) -> Floats:
    """Return the seconds to add to the time of each stimulus in a log, given the session's own settings.

    A lag measured over LSL includes the delay of the amplifier's program, so it holds only for trials that are placed
    `by_lsl` markers, and only in the run that it was measured for. All others get `display.lag` or `sound.lag`.
    A sound's lag counts from the start that the sound card reported.
    """
    usual = {False: settings.display.lag, True: settings.sound.lag}
    latest: dict[bool, float | None] = {}
    shown: list[tuple[bool, float | None]] = []
    late_starts: list[float] = []
    for record in records:
        if record["type"] == "start":
            latest = {False: record.get("measured_lag"), True: record.get("measured_sound_lag")}
            if (lag := latest[False]) is not None and round(lag, 4) == usual[False]:
                usual[False] = 0.0  # sessions of the first release hold the measured lag in this setting too
        elif record["type"] == "stimulus":
            is_sound = medium_of((record.get("columns") or {}).get("file")) == "sound"
            shown.append((is_sound, latest.get(is_sound) if by_lsl else None))
            late_starts.append(0.0)
        elif record["type"] == "trial_end" and shown:
            late_starts[-1] = record.get("sound_onset") or 0.0
    return np.array([usual[is_sound] if lag is None else lag for is_sound, lag in shown], float) + late_starts


def live_lag(settings: Settings, file: object) -> float:
    """Return the lag in the EEG stream of a stimulus with this cell in the column `file`."""
    device = settings.sound if medium_of(file) == "sound" else settings.display
    return device.lag if device.lsl_lag is None else device.lsl_lag
