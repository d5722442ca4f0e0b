"""What the operator is told during a session, outside the page."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from experiment.presentation.progress import Progress
from study.reporting import current_reporter


class Terminal:
    """Gives the reporter the session's messages, a line for each block, and a status at each trial.

    It does so from its own thread, because a Windows console blocks while text in it is selected.
    """

    def __init__(self) -> None:
        self._reporter = current_reporter()
        self._said: set[str] = set()
        self._status: object = None
        self._block: object = None
        self._queue: queue.SimpleQueue[tuple[Callable[[str], None], str] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._report_all, daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        self._queue.put((self._reporter.note, text))

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def show_status(self, progress: Progress, suffix: str = "") -> None:
        if progress.trial and (progress.trial, suffix) != self._status:
            line, block = progress.line() + suffix, progress.state()["block"]
            if block != self._block:
                self.say(line)
            self._queue.put((self._reporter.status, line))
            self._status, self._block = (progress.trial, suffix), block

    def close(self) -> None:
        self._queue.put((self._reporter.status, ""))
        self._queue.put(None)
        self._thread.join(timeout=2)

    def _report_all(self) -> None:
        for report, text in iter(self._queue.get, None):
            with suppress(OSError):  # a closed terminal must not end a session
                report(text)
