"""The presenter's helper processes, from both sides. A helper stops in good order when its input closes."""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from experiment.streams import lsl
from study.errors import InputError
from study.sessions import Session, open_session
from study.settings.session import LslSettings

MODULES = {
    "companion": "experiment.companion.companion",
    "recorder": "experiment.processes.recorder",
    "amplifier": "experiment.simulation.amplifier",
}
ERROR_LOG = "helpers.log"
GAVE_UP = 2
RESTART_SECONDS = 1.0
EARLY_SECONDS, MAX_EARLY_CRASHES = 20.0, 5
STOP_SECONDS = 20.0


class Child:
    """A helper that is started again when it dies, unless it has given up with a message in `failure`."""

    def __init__(self, role: str, study: Path, session: Session, settings: LslSettings) -> None:
        self.role = role
        self.starts = self._early_crashes = 0
        self.failure: str | None = None
        arguments = [str(study.resolve()), str(session.folder.resolve()), settings.model_dump_json()]
        self._command = [sys.executable, "-P", "-m", MODULES[role], *arguments]
        self._errors = session.folder / ERROR_LOG
        self._start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def restart_if_dead(self) -> int | None:
        """Return the exit code of a process that had to be started again."""
        age = time.monotonic() - self.started
        if self.alive or self.failure or age < RESTART_SECONDS:
            return None
        message, code = self._process.communicate()[0].strip(), self._process.returncode
        self._early_crashes = self._early_crashes + 1 if code >= 0 and age < EARLY_SECONDS else 0
        if code == GAVE_UP or self._early_crashes == MAX_EARLY_CRASHES:
            self.failure = message or f"It crashes each time that it starts. See {self._errors}."
            return None
        self._start()
        return code

    def kill(self) -> None:
        self._process.kill()

    def ask_to_stop(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
            self._process.stdin = None

    def wait(self) -> None:
        with self._process:
            try:
                self._process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self.kill()

    def _start(self) -> None:
        # One thread each, or idle BLAS threads would spin on the presenter's core.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}
        with self._errors.open("ab") as errors:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                env=environment,
                # Ctrl+C is for the presenter alone, which then stops its helpers in the right order.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self.starts += 1
        self.started = time.monotonic()


def stop_when_input_closes(grace: float) -> threading.Event:
    """Return an event that is set when standard input closes. The process is ended `grace` seconds after that."""
    # On Windows, a read that waits on standard input itself would block the loading of libraries.
    lifeline, stop = os.dup(0), threading.Event()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        stop.set()
        time.sleep(grace)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return stop


def serve(work: Callable[[Path, Session, threading.Event], None]) -> None:
    """Be a helper: call `work` with the study, the session and an event that is set when it is time to stop."""
    study, folder, settings = sys.argv[1:]
    lsl.configure(LslSettings.model_validate_json(settings))
    stop = stop_when_input_closes(STOP_SECONDS)
    to_presenter, sys.stdout = sys.stdout, sys.stderr  # a lab's learner may print, and nobody empties the pipe
    gc.freeze()
    try:
        work(Path(study), open_session(Path(folder)), stop)
    except InputError as error:
        print(error, file=to_presenter)
        sys.exit(GAVE_UP)
