"""Long work for the console, in a process of its own, which keeps the console quick and small.

The process prints its news as JSON lines, and stops when its input closes, which happens however the console ends.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TextIO

import filelock

import n400lab
from experiment.processes.child import stop_when_input_closes
from n400lab.console.spelling import ANSWERS, ConsoleReporter
from study.errors import InputError, describe_os_error
from study.reporting import Cancelled, current_reporter, note, reporting_to

STOP_SECONDS = 3.0
NEWS_SECONDS = 0.2
UNWATCHED_SECONDS = 10.0


class Worker:
    """The console's side of one task. `news` has the latest `progress`, `view`, `result`, `error` and its `options`."""

    def __init__(self, task: str, study: Path, **arguments: Any) -> None:
        self.task, self.arguments, self.stopped = task, arguments, False
        self.id = uuid.uuid4().hex
        self.news: dict[str, Any] = {}
        self.notes: list[str] = []
        self.watched = time.monotonic()
        """When a page last asked for the `view`. A view that nobody watches is stopped."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, task, str(study), json.dumps(arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            stderr=subprocess.DEVNULL,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    def stop(self) -> None:
        """End the task, and wait until it has gone."""
        if self.running:
            self._ask_to_stop()
            self._reader.join(STOP_SECONDS + 1)
            self._process.kill()
            self._reader.join(STOP_SECONDS)

    def _ask_to_stop(self) -> None:
        self.stopped = True
        if self._process.stdin:
            self._process.stdin.close()

    def _read(self) -> None:
        with self._process:
            for line in self._process.stdout or ():
                news = json.loads(line) if line.endswith(b"\n") else {}
                self.notes += news.pop("notes", [])
                self.news = self.news | news
                if "view" in news and time.monotonic() > self.watched + UNWATCHED_SECONDS:
                    self._ask_to_stop()
                if "result" in news or "error" in news:
                    break
        if self.stopped:  # a fault that it met on its way out is of no interest
            self.news = {name: value for name, value in self.news.items() if name not in ("error", "options")}
        if not self.stopped and self.news.keys().isdisjoint(["result", "error"]):
            self.news["error"] = "The work was ended from outside, perhaps for lack of memory. Try it again."


class _NewsReporter(ConsoleReporter):
    def __init__(self, output: TextIO, stop: threading.Event) -> None:
        self._output, self._stop, self._sent = output, stop, 0.0

    def send(self, **news: Any) -> None:
        with suppress(OSError):
            self._output.write(json.dumps(news) + "\n")
            self._output.flush()

    def note(self, text: str) -> None:
        self.send(notes=[text])

    def progress(self, task: str, done: int, total: int) -> None:
        if done >= total or time.monotonic() > self._sent + NEWS_SECONDS:
            self._sent = time.monotonic()
            self.send(progress={"task": task, "done": done, "total": total} if done < total else None)

    def cancelled(self) -> bool:
        return self._stop.is_set()


def _view_cap(study: Path, subject: str, session: int) -> None:
    from experiment.equipment.cap_view import CapView

    reporter = current_reporter()
    assert isinstance(reporter, _NewsReporter)
    with closing(CapView(study, subject, session=session)) as cap:
        while not reporter.cancelled():
            reporter.send(view=cap.view())
            time.sleep(NEWS_SECONDS)


def _attach(study: Path, folder: str, names: list[str], **options: Any) -> None:
    """Import files that the browser has sent, of which the session keeps a copy. They wait for a refusal's answer."""
    answerable = False
    try:
        for one in n400lab.import_recordings(study, [Path(folder, name) for name in names], copy=True, **options):
            for text in [f"The recording holds {one.matched:,} of the session's {one.trials:,} trials.", *one.notes]:
                note(text)
    except InputError as error:
        answerable = not ANSWERS.keys().isdisjoint(error.options)
        raise InputError(error.args[0].replace(folder + os.sep, "")) from None
    finally:
        if not answerable:
            shutil.rmtree(folder, ignore_errors=True)


def _report(function: str) -> Callable[..., None]:
    def make(study: Path, **options: Any) -> None:
        (study / "results").mkdir(exist_ok=True)
        try:
            lock = filelock.FileLock(study / "results" / ".console.lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError("Another console is making a report of this study. Wait until it has finished.") from None
        with lock:
            getattr(n400lab, function)(study, **options)

    return make


TASKS: dict[str, Callable[..., None]] = {
    "cap": _view_cap,
    "attach": _attach,
    "analysis": _report("analyze"),
    "pilot": _report("pilot_study"),
    "power": _report("power"),
}


def _work(task: str, study: str, arguments: str) -> None:
    output = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # a library or a lab's learner may print
    reporter = _NewsReporter(output, stop_when_input_closes(STOP_SECONDS))
    with reporting_to(reporter):
        try:
            TASKS[task](Path(study), **json.loads(arguments))
            reporter.send(result=True)
        except Cancelled:
            pass
        except InputError as error:
            reporter.send(error=str(error), options=error.options)
        except OSError as error:
            reporter.send(error=describe_os_error(error))
        except Exception:
            reporter.send(error=f"n400lab has a fault. Please report this:\n{traceback.format_exc()}")


if __name__ == "__main__":
    _work(*sys.argv[1:])
