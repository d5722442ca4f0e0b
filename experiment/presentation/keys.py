"""Key presses, each reported once and with the time at which the key went down.

A response key is heard whichever window has the focus. Any other key is heard only through the participant's window,
so what the operator types into another program never gets further than this module.
"""

import math
import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyglet
from psychopy import event, logging
from psychopy.hardware import keyboard
from psychopy.tools.systemtools import isRegisteredApp
from psychtoolbox import PsychHID
from pylsl import local_clock

from study.errors import InputError, did_you_mean

TYPING_SECONDS = 0.4  # a key this near to another is part of a text


class Press(NamedTuple):
    key: str
    time: float
    """On LSL's clock."""


class Keys(ABC):
    """The keyboard. Open the window first."""

    backend: str
    description: str

    def __init__(self) -> None:
        self.focused: bool = sys.platform != "win32" or isRegisteredApp()
        """Whether the participant's window gets the keys."""
        self.last_typing = -math.inf
        """When a key other than a response key was last pressed in another window."""
        self._typed: deque[float] = deque(maxlen=1000)
        for window in pyglet.app.windows:
            window.push_handlers(on_activate=lambda: self._focus(True), on_deactivate=lambda: self._focus(False))
        event.clearEvents()
        self._polled = local_clock()

    @abstractmethod
    def poll(self, response_keys: Collection[str] = ()) -> list[Press]:
        """Return the presses since the last call: all in the window, and those of `response_keys` anywhere."""

    def typed_near(self, time: float) -> bool:
        """Say whether somebody was typing in another window just before or after that moment."""
        return any(abs(typed - time) <= TYPING_SECONDS for typed in self._typed)

    def _in_window(self) -> list[Press]:
        """Return the window's own key events, stamped midway between two polls."""
        names, before, self._polled = event.getKeys(), self._polled, local_clock()
        return [Press(name, (before + self._polled) / 2) for name in names]

    def _responses(self, anywhere: list[Press], response_keys: Collection[str]) -> list[Press]:
        if not self.focused and any(press.key not in response_keys for press in anywhere):
            self.last_typing = self._polled
            self._typed.append(self._polled)
        return [press for press in anywhere if press.key in response_keys]

    def _focus(self, focused: bool) -> None:
        self.focused = focused


class QueuedKeys(Keys):
    """Responses come through Psychtoolbox, which stamps a press however late it is asked for."""

    backend = "ptb"
    description = "Psychtoolbox, which times each press itself"

    def __init__(self) -> None:
        super().__init__()
        self._keyboard = keyboard.Keyboard(backend="ptb")
        if self._keyboard.getBackend() != "ptb":
            raise InputError("PsychoPy fell back to a keyboard that loses presses. Install n400lab again.")
        self._keyboard.device.muteOutsidePsychopy = False
        self._keyboard.clearEvents()
        self._held: set[tuple[int, float]] = set()

    def poll(self, response_keys: Collection[str] = ()) -> list[Press]:
        others = [press for press in self._in_window() if press.key not in response_keys]
        return self._responses(self._queued(), response_keys) + others

    def _queued(self) -> list[Press]:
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


class WindowKeys(Keys):
    """Responses come through the window's events or, while another window has the focus, from the keys' state."""

    backend = "window"
    description = (
        "window events, timed to within half a frame. For Psychtoolbox's finer timing, add the line "
        '"YOUR_USER_NAME - rtprio 50" to /etc/security/limits.conf and log in again'
    )

    def __init__(self) -> None:
        super().__init__()
        self._down: set[str] = set()

    def poll(self, response_keys: Collection[str] = ()) -> list[Press]:
        before, presses = self._polled, self._in_window()
        was_down, self._down = self._down, set() if self.focused else _keys_down()
        new = self._down - was_down - {press.key for press in presses}
        return presses + self._responses([Press(key, (before + self._polled) / 2) for key in new], response_keys)


def _keys_down() -> set[str]:
    return {keyboard.keyNames.get(int(code) + 1, "") for code in PsychHID("KbCheck")[2].ravel().nonzero()[0]}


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
