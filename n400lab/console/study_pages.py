"""The study at a glance, and its reports."""

import os
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from n400lab.console.console import Console, Form, Visit, go_to
from n400lab.console.overview import Standing, cells_of, standing_of
from n400lab.console.spelling import ANSWERS
from n400lab.console.worker import Worker
from study.errors import InputError
from study.participants import EXCLUDE
from study.sessions import MODES, list_sessions

MOST_OFFERS, MOST_COLUMNS = 3, 4
MEDIA_TYPES = {".html": "text/html", ".svg": "image/svg+xml", ".png": "image/png", ".json": "application/json"}


class Report(NamedTuple):
    """A report that the console can make. Its key in REPORTS is the worker's task."""

    name: str
    file: str
    question: str


REPORTS = {
    "analysis": Report("Analysis report", "report.html", "Does the N400 track surprise in the sessions so far?"),
    "pilot": Report("Pilot report", "pilot.html", "Are the word lists and the plan sound?"),
    "power": Report("Power report", "power.html", "How many participants does the study need?"),
}


def study_page(console: Console, request: Request, form: Form) -> Response:
    """A damaged participants.tsv or config.yaml is shown as a problem, and must not hide the way to Resume."""
    sessions, activity = list_sessions(console.study), console.under_way()
    rows = [standing_of(console.study, session) for session in sessions]
    rows.sort(key=lambda row: (-MODES.index(row.session.info.mode), row.session.info.created), reverse=True)
    subjects = [session.info.subject for session in sessions if session.info.mode == rows[0].session.info.mode]
    cells: dict[str, dict[str, str]] = {}
    columns, problem = [], None
    try:
        people = console.people()
        cells = cells_of(people, subjects)
        columns = sorted(people.columns, key=lambda name: name.casefold() != "group")[:MOST_COLUMNS]
    except InputError as error:
        problem = str(error)

    def person(row: Standing) -> dict[str, str]:
        return cells.get(row.session.info.subject, {})

    def is_running(row: Standing) -> bool:
        return Visit.of(row.session.info).is_of(activity, "run")

    offers = [row for row in rows if row.can_resume and not person(row).get(EXCLUDE) and not activity]
    offers.sort(key=lambda row: _changed(row.session.log_path) or "", reverse=True)
    return console.page(
        request,
        "study.html",
        console.study.name,
        rows=[(row, person(row), is_running(row)) for row in rows],
        counts=Counter((row.session.info.mode, "running" if is_running(row) else row.state) for row in rows),
        offers=[(row, _changed(row.session.log_path)) for row in offers[:MOST_OFFERS]],
        newest=max(rows, key=lambda row: row.session.info.created, default=None),
        columns=columns,
        has_lists=any(row.list_name for row in rows),
        reports=[(kind, report, _changed(console.study / "results" / report.file)) for kind, report in REPORTS.items()],
        other_pages=_other_pages(console.study / "results"),
        activity=activity,
        work=console.work if console.work and console.work.running else None,
        problem=problem,
    )


def make_report(console: Console, request: Request, form: Form) -> Response:
    if form["kind"] not in REPORTS:
        raise HTTPException(404)
    console.start_work(form["kind"])
    return go_to("/work")


def repeat_work(console: Console, request: Request, form: Form) -> Response:
    """Do the last work again, with any answer to its refusal."""
    with console.lock:
        if (work := console.work) and not work.running and form.get("id") == work.id:
            answer = {name: form[name] if name == "triggers" else True for name in _answers(work) if name in form}
            console.start_work(work.task, **work.arguments | answer)
    return go_to("/work")


def work_page(console: Console, request: Request, form: Form) -> Response:
    if (work := console.work) is None:
        return go_to("/")
    running, report = work.running, REPORTS.get(work.task)
    visit = None if report else Visit(*(work.arguments[name] for name in Visit._fields))
    title = report.name if report else "Attaching a recording"
    values: dict[str, Any] = {
        "work": work,
        "busy": running,
        "report": report,
        "attached_to": visit,
        "answers": _answers(work),
    }
    return console.page(request, "work.html", title, **values)


def stop_work(console: Console, request: Request, form: Form) -> Response:
    if console.work:
        console.work.stop()
    return go_to("/work")


def result_file(console: Console, request: Request, form: Form) -> Response:
    """Serve a file that lies in the results, wherever any link on the way may point."""
    name, results = form["path"], (console.study / "results").resolve()
    # On Windows, merely looking at a path such as \\host\share would call that host.
    if not {*name} & {*"\\:\0"} and all(part and not part.startswith(".") for part in name.split("/")):
        with suppress(OSError, RuntimeError):
            if (path := (results / name).resolve()).is_relative_to(results) and path.is_file():
                return FileResponse(path, media_type=MEDIA_TYPES.get(path.suffix, "application/octet-stream"))
    raise HTTPException(404)


def _answers(work: Worker) -> dict[str, str]:
    return {name: label for name, label in ANSWERS.items() if name in work.news.get("options", ())}


def _other_pages(results: Path) -> list[str]:
    """Return the pages that commands have put in the results. A session's quality page is linked from its row."""
    found = []
    for folder, below, names in os.walk(results):
        below[:] = [name for name in below if not name.startswith(".") and Path(folder, name) != results / "quality"]
        found += [Path(folder, name).relative_to(results).as_posix() for name in names if name.endswith(".html")]
    return sorted({name for name in found if "/." not in f"/{name}"} - {report.file for report in REPORTS.values()})


def _changed(path: Path) -> str | None:
    return f"{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}" if path.exists() else None
