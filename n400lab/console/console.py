"""One study's console: what it has under way, and how its pages are made."""

import threading
from pathlib import Path
from typing import Any, NamedTuple, cast
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from experiment.processes.activity import Activity, current_activity
from n400lab.console.worker import Worker
from study.errors import InputError
from study.formats.pages import render_page
from study.participants import Participants, participant_fields, read_participants
from study.sessions import MODES, Mode, Session, find_session, subject_label
from study.settings import CONFIG_NAME, load_settings

Form = dict[str, str]


class Visit(NamedTuple):
    """Names a session, which need not exist yet."""

    mode: Mode
    subject: str
    session: int

    @classmethod
    def named(cls, fields: Form) -> "Visit":
        """Return the session that a form or an address names."""
        mode, number = fields.get("mode", "real"), fields.get("session", "1").strip()
        if mode not in MODES:
            raise InputError(f'"{mode}" is no kind of session. Choose one of: {", ".join(MODES)}.')
        if not (number.isascii() and number.isdigit() and len(number) < 5 and int(number)):
            raise InputError(f'A session cannot have the number "{number}". Count sessions from 1.')
        return cls(cast(Mode, mode), subject_label(fields.get("subject", "")), int(number))

    @classmethod
    def of(cls, source: Any) -> "Visit":
        """Return the session of an Activity or a SessionInfo."""
        return cls(source.mode, source.subject or "", source.session)

    def __str__(self) -> str:
        return f"Participant {self.subject}, session {self.session}"

    def url(self, step: str) -> str:
        return f"/session/{self.mode}/{quote(self.subject)}/{self.session}/{step}"

    def is_of(self, activity: Activity | None, task: str) -> bool:
        """Say whether an activity is this session's "check" or "run"."""
        if activity is None or activity.task != task:
            return False
        return Visit.of(activity)._replace(subject="") == self._replace(subject="") and (
            (activity.subject or "").casefold() == self.subject.casefold()
        )


class Console:
    """Sessions and checks belong to the study, and outlive this object. Reports, imports and traces end with it."""

    def __init__(self, study: Path) -> None:
        if not (study / CONFIG_NAME).is_file():
            raise InputError(
                f"{study} is not a study: it has no {CONFIG_NAME}. Name the folder that `n400lab init` made."
            )
        self.study = study.resolve()
        self.lock = threading.RLock()
        """Held while something is started, so that a double click starts it once."""
        self.work: Worker | None = None
        self.traces: dict[object, Worker] = {}

    def activity(self) -> Activity | None:
        return current_activity(self.study)

    def under_way(self) -> Activity | None:
        activity = self.activity()
        return activity if activity and activity.is_under_way else None

    def find(self, visit: Visit) -> Session | None:
        return find_session(self.study, visit.subject, visit.session, visit.mode)

    def require(self, visit: Visit) -> Session:
        if session := self.find(visit):
            return session
        raise InputError(f"{visit} has not begun, so it has no files yet.")

    def language(self) -> str:
        return load_settings(self.study).stimuli.language

    def people(self) -> Participants:
        return read_participants(self.study, language=self.language())

    def fields(self) -> list[str]:
        return participant_fields(self.study, language=self.language())

    def plans(self) -> list[str]:
        """Return the plan files that a session can be given in the place of a new plan."""
        paths = [*self.study.glob("plan*.[ct]sv"), *self.study.glob("plans/*.[ct]sv")]
        return sorted(path.relative_to(self.study).as_posix() for path in paths)

    def start_work(self, task: str, **arguments: Any) -> None:
        """Start a report or an import, unless that would take the processor from a session."""
        with self.lock:
            if self.under_way():
                raise InputError("A session or a check is running, and needs the computer. Wait until it has ended.")
            if self.work and self.work.running:
                if (self.work.task, self.work.arguments) == (task, arguments):
                    return
                raise InputError("A report or an import is still under way. Wait for it, or stop it.")
            self.work = Worker(task, self.study, **arguments)

    def make_way(self) -> None:
        """Leave the processor to a check or a session. A report can be made again, but an import is waited for."""
        if self.work and self.work.running and self.work.task == "attach":
            raise InputError("A recording is still being attached. Wait a moment, and try again.")
        self.close()

    def close(self) -> None:
        for worker in filter(None, [self.work, *self.traces.values()]):
            worker.stop()

    def page(self, request: Request, template: str, title: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        """Return a page. While a session runs, every page has its alarms."""
        activity = self.under_way()
        shared = {"study": self.study, "running": activity if activity and activity.task == "run" else None}
        return page(request, template, title, status, **shared, **values)


def page(request: Request, template: str, title: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Return a page of the console, with or without a study."""
    unset = dict.fromkeys(["study", "running", "visit", "step", "at_study", "finished"])
    values = unset | {"nonce": request.state.nonce, "Visit": Visit} | values
    mode = values["visit"] and values["visit"].mode
    packages = ("n400lab.console", "experiment.companion")
    return HTMLResponse(render_page(packages, template, title=title, mode=mode, **values), status)


def go_to(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303)
