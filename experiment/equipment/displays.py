"""Displays without PsychoPy: whether there is one, and whether its frames can be trusted."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.errors import InputError

VIRTUAL_RATE = 60.0
LOWEST_RATE, HIGHEST_RATE = 49, 510
FRAME_TOLERANCE = 0.2  # of a frame
MAX_UNSTEADY_SHARE = 0.05
# The shell ends Xvfb when its input closes, which happens however this process ends.
XVFB = "Xvfb -displayfd 1 -screen 0 800x600x24 -nolisten tcp -noreset 2>/dev/null & exec >&- 2>&-; read line; kill $!"


@dataclass(frozen=True)
class Refresh:
    """A screen's measured rate in Hz, and the share of its frames that were too long or too short."""

    rate: float
    unsteady_share: float

    @classmethod
    def measure(cls, flip_times: Sequence[float]) -> "Refresh":
        intervals = np.diff(flip_times)
        usual = np.quantile(intervals, 0.5, method="lower")
        steady = abs(intervals - usual) <= FRAME_TOLERANCE * usual
        return cls(float(1 / intervals[steady].mean()), float(1 - steady.mean()))

    def fault(self) -> str | None:
        """Say why stimuli cannot be timed on this screen, and what to do; None if they can."""
        if self.rate > HIGHEST_RATE:
            return (
                f"The screen does not wait for its refresh ({self.rate:.0f} flips a second). "
                "Turn vertical sync on in the graphics driver, and do not use a remote desktop."
            )
        if self.unsteady_share > MAX_UNSTEADY_SHARE:
            return (
                f"The refresh rate is unstable: {self.unsteady_share:.0%} of frames were off at {self.rate:.1f} Hz. "
                "Close other programs, turn vertical sync on, and turn variable refresh and screen mirroring off."
            )
        if self.rate < LOWEST_RATE:
            return (
                f"The screen runs at only {self.rate:.1f} Hz. "
                "Set it to 60 Hz or more, turn power saving off, and check its cable."
            )
        return None


def require_display(*, virtual_will_do: bool) -> None:
    """See to it that a window can open. On Linux with no display, start a virtual one if that will do."""
    if sys.platform != "linux" or os.environ.get("DISPLAY"):
        return
    if not virtual_will_do:
        raise InputError("There is no display (DISPLAY is not set). Use the lab's screen, or `run --simulate`.")
    if not shutil.which("Xvfb"):
        raise InputError("There is no display, and no virtual one. Install it with `sudo apt-get install xvfb`.")
    os.environ["DISPLAY"] = _virtual_display()[1]


@functools.cache
def _virtual_display() -> tuple[subprocess.Popen[str], str]:
    """Start Xvfb for the rest of this process's life, since Xlib ends a process whose display has gone."""
    lifeline, _ = os.pipe()  # a bare descriptor stays open while Python shuts down
    server = subprocess.Popen(
        ["sh", "-c", XVFB], stdin=lifeline, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    number = server.stdout.readline().strip() if server.stdout else ""
    if not number:
        raise InputError("The virtual display did not start. Run `Xvfb :99` to see why.")
    return server, f":{number}"
