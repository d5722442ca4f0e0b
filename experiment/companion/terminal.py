"""The operator's terminal during a session."""

import queue
import shutil
import sys
import threading
from contextlib import suppress

from experiment.presentation.progress import Progress


class Terminal:
    """Keeps one line of status below the messages. A pipe gets a line for each block instead.

    It prints from its own thread, because a Windows console blocks while text in it is selected.
    """

    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._said: set[str] = set()
        self._status: object = None
        self._queue: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._print_all, daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        self._queue.put(f"{self._as_line('')}\r{text}\n" if self._live else f"{text}\n")
        if self._live:
            self._status = None

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def show_status(self, progress: Progress, suffix: str = "") -> None:
        status = (progress.trial, suffix) if self._live else progress.state()["block"]
        if progress.trial and status != self._status:
            line = progress.line() + suffix
            self._queue.put(self._as_line(line) if self._live else f"{line}\n")
            self._status = status

    def close(self) -> None:
        if self._live:
            self._queue.put(self._as_line("") + "\r")
        self._queue.put(None)
        self._thread.join(timeout=2)

    def _as_line(self, text: str) -> str:
        width = shutil.get_terminal_size().columns - 1
        return f"\r{text[:width]:<{width}}"

    def _print_all(self) -> None:
        while (text := self._queue.get()) is not None:
            with suppress(OSError):  # a closed terminal must not end a session
                print(text, end="", flush=True)
