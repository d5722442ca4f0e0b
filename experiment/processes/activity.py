"""The check or session that a study has under way on this computer, kept in a file that any front end can read.

The file also keeps a second one from starting. It names its process, so it never outlasts a crash or a power cut.
"""

import hashlib
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, Self

import filelock
import psutil
from pydantic import BaseModel, Field, ValidationError

from study.errors import InputError, spelled
from study.reporting import Cancelled
from study.sessions import Mode

LOCK_SECONDS = 10
KEPT_NOTES = 50


class Finding(BaseModel, frozen=True):
    """One line of the preflight. The text of one that has not `passed` says what to do."""

    name: str
    text: str
    passed: bool = True

    def __str__(self) -> str:
        return f"{self.name}: {self.text}"


class Process(BaseModel, frozen=True):
    """A process, told from a later one with its number by its start."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int | None = None) -> Self:
        process = psutil.Process(pid)
        # Linux reckons a start from the time of booting, which moves whenever the clock is set.
        return cls(pid=process.pid, started=process.create_time() - (psutil.boot_time() if psutil.LINUX else 0))

    def is_alive(self) -> bool:
        with suppress(psutil.Error):
            same = abs(self.of(self.pid).started - self.started) < 0.005
            return same and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        return False


class Activity(BaseModel, frozen=True):
    """A check or a session, as it stands or as it ended."""

    task: Literal["check", "run"]
    subject: str | None = None
    session: int = 1
    mode: Mode = "real"
    state: Literal["checking", "running", "done", "failed", "crashed"] = "checking"
    """A session that the operator has quit is `done` too. Its summary says whether it is complete."""
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """What has happened to the session's helper processes."""
    error: str | None = None
    page: str | None = None
    """The address of the operator's page."""
    page_key: str | None = None
    """What the page asks for, in a session that was started in a process of its own."""
    folder: Path | None = None
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    began: float = Field(default_factory=time.time)
    process: Process = Field(default_factory=Process.of)

    @property
    def is_under_way(self) -> bool:
        return self.state in ("checking", "running")


class Tracker:
    """Keeps an activity's file up to date. One with no study keeps no file."""

    def __init__(self, study: Path | None, activity: Activity) -> None:
        self._study, self.activity = study, activity

    def update(self, **changes: Any) -> None:
        """Change the activity. A file that cannot be written is no reason to end a session."""
        self.activity = self.activity.model_copy(update=changes)
        if self._study:
            with suppress(OSError), locked(self._study) as path:
                path.write_text(self.activity.model_dump_json(), encoding="utf-8")

    def found(self, finding: Finding) -> None:
        self.update(findings=(*self.activity.findings, finding))

    def note(self, text: str) -> None:
        self.update(notes=(*self.activity.notes[1 - KEPT_NOTES :], text))


_tracker: ContextVar[Tracker] = ContextVar("tracker")


def mode_of(simulate: bool, pilot: bool) -> Mode:
    return "simulated" if simulate else "pilot" if pilot else "real"


def current_activity(study: str | Path) -> Activity | None:
    """Return the study's latest check or session on this computer, whichever program started it."""
    if not activity_path(Path(study)).exists():
        return None
    with locked(Path(study)) as path:
        activity = _read(path)
    if activity is None:
        return None
    findings = tuple(finding.model_copy(update={"text": spelled(finding.text)}) for finding in activity.findings)
    return activity.model_copy(update={"findings": findings, "error": activity.error and spelled(activity.error)})


def end_activity(study: str | Path) -> None:
    """Kill a check or session that has frozen. Its recorder closes its file, and the session can be resumed."""
    activity = current_activity(study)
    if activity and activity.is_under_way:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(activity.process.pid).kill()
        deadline = time.monotonic() + LOCK_SECONDS
        while activity.process.is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)


@contextmanager
def tracking(study: Path, activity: Activity) -> Iterator[Tracker]:
    """Be the study's one activity, and note how it ends. Rehearsals may run beside another, unseen."""
    if outer := _tracker.get(None):
        yield outer
        return
    tracker = Tracker(study if _claim(study, activity) else None, activity)
    token = _tracker.set(tracker)
    try:
        yield tracker
    except BaseException as error:
        tracker.update(state="failed", error=_described(error))
        raise
    else:
        tracker.update(state="done")
    finally:
        _tracker.reset(token)


def activity_path(study: Path) -> Path:
    """Return the file of this user on this computer. Two booths may share a study's folder."""
    owner = hashlib.sha256(os.fsencode(f"{socket.gethostname()} {psutil.Process().username()}")).hexdigest()[:8]
    return study / f".activity-{owner}" / "activity.json"


@contextmanager
def locked(study: Path) -> Iterator[Path]:
    """Yield the activity's file, which no other process reads or writes meanwhile."""
    path = activity_path(study)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")).acquire(LOCK_SECONDS, poll_interval=0.005):
        yield path


def require_idle(path: Path, activity: Activity) -> None:
    """Refuse to begin while a `locked` file holds another activity that is under way."""
    if (other := _read(path)) and other.is_under_way and other.id != activity.id:
        what = "A check" if other.task == "check" else f'Session {other.session} of subject "{other.subject}"'
        raise InputError(f"{what} is running in another window. Wait until it has ended, or quit it there.")


def _claim(study: Path, activity: Activity) -> bool:
    try:
        with locked(study) as path:
            require_idle(path, activity)
            path.write_text(activity.model_dump_json(), encoding="utf-8")
    except OSError:  # the preflight says what is wrong with the disk
        return False
    except InputError:
        if activity.mode != "simulated":
            raise
        return False
    return True


def _read(path: Path) -> Activity | None:
    try:
        activity = Activity.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):  # only a crash can have torn it
        return None
    crashed = activity.is_under_way and not activity.process.is_alive()
    return activity.model_copy(update={"state": "crashed"}) if crashed else activity


def _described(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error.args[0])  # its options are spelled by the front end that reads it
    return "It was stopped." if isinstance(error, KeyboardInterrupt | Cancelled) else f"{type(error).__name__}: {error}"
