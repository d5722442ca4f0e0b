"""How library code speaks to its user. It never prints: each front end brings a Reporter."""

import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
REDRAW_SECONDS = 0.1
BAR_WIDTH = 20


class Cancelled(Exception):
    """The reporter asked for the work to stop."""


class Reporter:
    """Hears what n400lab has to say while it works. This one stays silent; subclass it, and use `reporting_to`."""

    def note(self, text: str) -> None:
        """Take a message for the user."""

    def status(self, text: str) -> None:
        """Take a line on how things stand, which replaces the last one. An empty one withdraws it."""

    def progress(self, task: str, done: int, total: int) -> None:
        """Hear that `done` of a task's `total` steps are finished."""

    def cancelled(self) -> bool:
        """Say whether the work should stop. It then raises Cancelled between two steps."""
        return False

    def spell(self, option: str, value: object) -> str:
        """Return an option as this front end's users would write it, with its `value` unless that is None."""
        return f"`{option}`" if value is None else f"`{option}={value!r}`"


class TerminalReporter(Reporter):
    """Prints notes, and keeps a line of progress below them where standard error is a terminal."""

    def __init__(self) -> None:
        self._status, self._drawn = "", 0.0

    def note(self, text: str) -> None:
        status = self._status
        self.status("")
        print(text, flush=True)
        self.status(status)

    def status(self, text: str) -> None:
        if (text or self._status) and sys.stderr and sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text[:width]:<{width}}\r", end="", file=sys.stderr, flush=True)
            self._status = text

    def progress(self, task: str, done: int, total: int) -> None:
        if done >= total:
            self.status("")
        elif time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            self.status(f"{task} [{'#' * (BAR_WIDTH * done // total):<{BAR_WIDTH}}] {done:,} of {total:,}")


_DEFAULT = TerminalReporter()
_current: ContextVar[Reporter] = ContextVar("reporter")


def current_reporter() -> Reporter:
    """Return the reporter in force. A new thread has the default one, so hand it this."""
    return _current.get(_DEFAULT)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Send the notes and the progress of all that is called inside this block to `reporter`."""
    token = _current.set(reporter)
    try:
        yield
    finally:
        _current.reset(token)


def note(text: str) -> None:
    """Tell the user something now."""
    current_reporter().note(text)


def progress(steps: Iterable[T], task: str, total: int | None = None) -> Iterator[T]:
    """Pass `steps` through while reporting how far they have come. Steps that have no length need a `total`."""
    reporter, total = current_reporter(), len(steps) if isinstance(steps, Sized) else total or 0
    try:
        reporter.progress(task, 0, total)
        for done, step in enumerate(steps, 1):
            if reporter.cancelled():
                raise Cancelled(task)
            yield step
            if done < total:
                reporter.progress(task, done, total)
    finally:
        reporter.progress(task, total, total)
