"""What each key press means: a response to a stimulus, an answer, a command, or the operator's typing."""

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from experiment.presentation.commands import COMMAND_KEYS, GO_ON, OPERATOR_KEYS
from study.log import Record

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys

DOUBT_SECONDS = 0.5


class Presses:
    """Logs and scores presses, each by its own time.

    While another window has the focus, a response key may be the participant's or a letter that the operator types.
    It is judged a moment later, and counts only if it was no part of a text. The log marks it `elsewhere`.
    """

    def __init__(self, keys: "Keys", log: Callable[..., object], response_key: str, *, simulated: bool) -> None:
        self._keys, self._log, self._key, self._simulated = keys, log, response_key, simulated
        self.heard: Collection[str] = [response_key]
        """The participant's keys just now."""
        self.waiting: dict[str, float] = {}
        """The keys that have not been acted on, each with the time of its first press."""
        self._stimulus: Record | None = None
        self._response_time: float | None = None
        self._doubtful: list[tuple[str, float]] = []
        self._coming = ("", math.nan)

    def open_trial(self, stimulus: Record) -> None:
        self._stimulus, self._response_time = stimulus, None

    def close_trial(self) -> float | None:
        """Return the trial's response time, if it had a response."""
        self._judge(math.inf)
        self._stimulus = None
        return self._response_time

    def simulate(self, key: str, when: float) -> None:
        """Have the simulated participant press a key at that time, or never if it is NaN."""
        self._coming = key, when

    def forget(self, *, keep: Collection[str] = ()) -> None:
        self.waiting = {key: when for key, when in self.waiting.items() if key in keep}
        self._doubtful.clear()

    def take(self, now: float) -> None:
        """Take the presses since the last frame."""
        for key, when in self._keys.poll([] if self._simulated else self.heard):
            if self._simulated and key not in (GO_ON, *OPERATOR_KEYS):
                continue
            if self._keys.focused or self._simulated or key not in self.heard:
                self._count(key, when)
            else:
                self._doubtful.append((key, when))
        if self._coming[1] <= now:
            self._count(*self._coming)
            self._coming = "", math.nan
        self._judge(now - DOUBT_SECONDS)

    def _judge(self, before: float) -> None:
        while self._doubtful and self._doubtful[0][1] <= before:
            key, when = self._doubtful.pop(0)
            if not self._keys.typed_near(when):
                self._count(key, when, elsewhere=True)

    def _count(self, key: str, when: float, **marks: bool) -> None:
        stimulus = self._stimulus if self._stimulus and when >= self._stimulus["time"] else None
        is_answer = len(self.heard) > 1
        if stimulus or is_answer or not marks:
            self._log("key", when, key=key, trial=stimulus and stimulus["trial"], **marks)
        if is_answer or not marks or key not in COMMAND_KEYS:  # nothing is steered from another window
            self.waiting.setdefault(key, when)
        if stimulus and key == self._key and self._response_time is None:
            self._response_time = when - stimulus["time"]
