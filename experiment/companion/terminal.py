"""What the operator is told during a session, outside the page."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from experiment.presentation.progress import Progress
from experiment.processes.activity import Tracker
from study.reporting import current_reporter


class Terminal:
    """Gives the reporter the session's messages, a line for each block, and a status at each trial.

    It does so from its own thread, because a Windows console blocks while text in it is selected.
    """

    def __init__(self, tracker: Tracker | None) -> None:
        self._reporter, self._tracker = current_reporter(), tracker
        self._page: str | None = None
        self._status: object = None
        self._block: object = None
        self._queue: queue.SimpleQueue[tuple[Callable[[str], None], str] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._report_all, daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        self._queue.put((self._reporter.note, text))
        if self._tracker:
            self._queue.put((self._tracker.note, text))

    def show_page(self, address: str) -> None:
        if address != self._page:
            self._page = address
            if tracker := self._tracker:
                self._queue.put((lambda page: tracker.update(page=page), address))
            self._queue.put((self._reporter.note, f"The operator's page: {address}"))

    def show_status(self, progress: Progress, suffix: str = "") -> None:
        if progress.trial and (progress.trial, suffix) != self._status:
            line, block = progress.line() + suffix, progress.state()["block"]
            if block != self._block:
                self._queue.put((self._reporter.note, line))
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
