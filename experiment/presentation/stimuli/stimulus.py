"""What the presenter asks of every kind of stimulus."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from study.log import Record
from study.plans import Cue

T = TypeVar("T")


class Stimulus(ABC):
    """Presents the rows of a plan that have one medium. The methods stand in the order in which they are called."""

    lead = 0.0
    """How many seconds before its flip a stimulus must be scheduled."""

    @abstractmethod
    def check(self, cues: Sequence[Cue]) -> str:
        """Before the session: refuse any cue that cannot be presented, and return a line for the operator."""

    def foresee(self, cue: Cue) -> None:  # noqa: B027
        """A trial ahead: begin any slow work, without waiting for it."""

    @abstractmethod
    def prepare(self, cue: Cue) -> bool:
        """In each frame of the fixation, until it returns True: do a frame's share of the work."""

    def schedule(self, flip: float) -> None:  # noqa: B027
        """`lead` seconds ahead: take note of the time for which the flip is expected."""

    @abstractmethod
    def draw(self) -> None:
        """In each frame that the stimulus lasts."""

    def start(self, flip: float) -> None:  # noqa: B027
        """At the flip, right after the marker."""

    def outcome(self) -> Record:
        """At the trial's end: return what the log should know."""
        return {}

    def close(self) -> None:  # noqa: B027
        """After the session."""


class Loader(Generic[T]):
    """Reads one cue's file on another thread. It holds no other, so memory does not grow with the plan."""

    def __init__(self, read: Callable[[Cue], T]) -> None:
        self._read, self._thread = read, ThreadPoolExecutor(1)
        self._job: tuple[Cue, Future[T]] | None = None

    def load(self, cue: Cue) -> "Future[T]":
        if self._job is None or self._job[0] != cue:
            self._job = cue, self._thread.submit(self._read, cue)
        return self._job[1]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
