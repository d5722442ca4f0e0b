"""How long after its marker or trigger each stimulus lit the screen."""

from collections.abc import Iterable

import numpy as np

from study.arrays import Floats
from study.log import Record


def trial_lags(records: Iterable[Record], display_lag: float, *, by_lsl: bool) -> Floats:
    """Return the seconds to add to the time of each stimulus in a log.

    A lag measured over LSL includes the delay of the amplifier's program, so it holds only for trials that are placed
    `by_lsl` markers, and only in the run that it was measured for. All others get the session's `display_lag`.
    """
    measured: list[float | None] = []
    latest = None
    for record in records:
        if record["type"] == "start":
            latest = record.get("measured_lag")
            if latest is not None and round(latest, 4) == display_lag:
                display_lag = 0.0  # sessions of the first release hold the measured lag in this setting too
        elif record["type"] == "stimulus":
            measured.append(latest)
    return np.array([lag if by_lsl and lag is not None else display_lag for lag in measured], float)
