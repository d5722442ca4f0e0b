"""Key presses, each reported once and with the time at which the key went down."""

import os
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from psychopy import event, logging
from psychopy.hardware import keyboard
from pylsl import local_clock

from study.errors import InputError, did_you_mean


class Press(NamedTuple):
    key: str
    time: float
    """On LSL's clock."""


class QueuedKeys:
    """The keyboard through Psychtoolbox, which stamps a press however late it is asked for."""

    backend = "ptb"
    description = "Psychtoolbox, which times each press itself"

    def __init__(self) -> None:
        self._keyboard = keyboard.Keyboard(backend="ptb")
        if self._keyboard.getBackend() != "ptb":
            raise InputError("PsychoPy fell back to a keyboard that loses presses. Install n400lab again.")
        self._keyboard.clearEvents()
        self._held: set[tuple[int, float]] = set()

    def poll(self) -> list[Press]:
        """Return the presses since the last call."""
        # PsychoPy lists a key while it is down and again once it is up; a quick tap is in the second list only.
        down = {(key.code, key.tDown): key.name for key in self._keyboard.getKeys(waitRelease=False)}
        up = {(key.code, key.tDown): key.name for key in self._keyboard.getKeys(waitRelease=True)}
        if not down and not up:
            return []
        # The two clocks drift apart, so their offset is taken anew each time.
        offset = local_clock() - logging.defaultClock.getTime()
        presses = [Press(name, key[1] + offset) for key, name in (down | up).items() if key not in self._held]
        self._held = (self._held | set(down)) - set(up)
        return sorted(presses, key=lambda press: press.time)


class WindowKeys:
    """The keyboard through the window's events. A press is stamped midway between two polls."""

    backend = "window"
    description = (
        "window events, timed to within half a frame. For Psychtoolbox's finer timing, add the line "
        '"YOUR_USER_NAME - rtprio 50" to /etc/security/limits.conf and log in again'
    )

    def __init__(self) -> None:
        event.clearEvents()
        self._polled = local_clock()

    def poll(self) -> list[Press]:
        """Return the presses since the last call."""
        names, before, self._polled = event.getKeys(), self._polled, local_clock()
        return [Press(name, (before + self._polled) / 2) for name in names]


Keys = QueuedKeys | WindowKeys


def open_keys() -> Keys:
    """Return the best keyboard that is safe. Psychtoolbox crashes Python where Linux denies it real-time priority."""
    if sys.platform == "linux":
        with ThreadPoolExecutor(1) as thread:  # the priority goes with the thread that asks for it
            if thread.submit(os.sched_setscheduler, 0, os.SCHED_FIFO, os.sched_param(2)).exception():
                return WindowKeys()
    return QueuedKeys()


def require_known(names: Iterable[str]) -> None:
    """Refuse a response key that PsychoPy could never report."""
    known = sorted(set(keyboard.keyNames.values()))
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or " Use a letter, a digit or a name such as lctrl or left."
            raise InputError(f'response.keys: no key is called "{name}".{hint}')
