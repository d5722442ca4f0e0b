"""Trials in an XDF that lacks their markers, placed by the LSL clock that the log and the recording share."""

import numpy as np

from analysis.readers.recording import HostClock, Recording
from study.arrays import Floats
from study.log import Record

SOURCE = "the clock that it shares with the log"
WALL_SECONDS = 60.0  # a restart resets LSL's clock, and moves it against the wall clock by more than this


def times_by_shared_clock(records: list[Record], recording: Recording) -> Floats:
    """Return each stimulus's time on the recording's clock, or NaN.

    A run counts if the file holds the clock of the computer that presented it, and both agree on the time of day.
    """
    runs: list[tuple[Record, list[float]]] = []
    for record in records:
        if record["type"] == "start":
            runs.append((record, []))
        elif record["type"] == "stimulus":
            runs[-1][1].append(record["time"])
    return np.concatenate([np.empty(0), *(_run(start, np.array(logged), recording) for start, logged in runs)])


def _run(start: Record, logged: Floats, recording: Recording) -> Floats:
    host, nowhere = str(start.get("host") or "").casefold(), np.full(len(logged), np.nan)
    clock = next((one for one in recording.host_clocks if host and one.host.casefold() == host), None)
    if clock is None or recording.wall_offset is None:
        return nowhere
    times = logged + _offsets(clock, logged)
    same_day_time = abs(times + recording.wall_offset - (logged - start["time"] + start["wall_time"])) < WALL_SECONDS
    return np.where(same_day_time & (recording.samples_at(times) >= 0), times, nowhere)


def _offsets(clock: HostClock, times: Floats) -> Floats:
    """Return the clock's offset at these times, through a running median, since single measurements can be far off."""
    order = np.argsort(clock.times)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(clock.offsets[order], 2, "reflect"), 5)
    return np.interp(times, clock.times[order], np.median(windows, axis=1))
