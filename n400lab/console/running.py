"""A session from its start to its summary."""

import time
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from experiment.companion.operator_page import ask_page
from experiment.processes.activity import Activity, end_activity
from experiment.processes.detached import start_session
from experiment.summary import stored_summary, summarise
from n400lab.console.console import Console, Form, Visit, go_to
from n400lab.console.overview import LogEnd, log_end, standing_of
from study.errors import InputError
from study.notes import add_note, read_notes
from study.participants import EXCLUDE, update_participants
from study.sessions import Session

SHOWN_EVENTS = 3
START_SECONDS = 90  # by then, a session that has no page yet is in trouble


def start(console: Console, request: Request, form: Form, *, resume: bool) -> Response:
    """A second click, or one in another tab, leads to the session that the first has started."""
    visit = Visit.named(form)
    with console.lock:
        if not visit.is_of(console.under_way(), "run"):
            if bool(console.find(visit)) != resume:
                return go_to(visit.url("check" if resume else "summary"))
            if (plan := form.get("plan")) and plan not in console.plans():
                raise InputError(f'The study has no plan "{plan}". Go back, load the page again, and choose another.')
            console.make_way()
            start_session(
                console.study,
                visit.subject,
                session=visit.session,
                plan=console.study / plan if plan else None,
                resume=resume,
                simulate=visit.mode == "simulated",
                pilot=visit.mode == "pilot",
            )
    return go_to(visit.url("watch"))


def watch_page(console: Console, request: Request, form: Form) -> Response:
    visit, activity = Visit.named(form), console.activity()
    session = console.find(visit)
    if not visit.is_of(activity, "run"):
        return go_to(visit.url("summary" if session else "check"))
    values = {"activity": activity, **_notes(session)}
    return console.page(request, "watch.html", str(visit), visit=visit, step="watch", **values)


def live_state(console: Console, request: Request, form: Form) -> Response:
    """Return what the operator's page shows: the companion's view while there is one, or else how the session ended."""
    activity = console.activity()
    if activity is None or activity.task != "run":
        return JSONResponse({"id": None})
    view = ask_page(activity.page, activity.page_key) if activity.is_under_way and activity.page else None
    state: dict[str, Any] = {"id": activity.id, "over": not activity.is_under_way, "begun": bool(activity.folder)}
    state["events"] = activity.notes[-SHOWN_EVENTS:]
    overdue = activity.state == "running" and time.time() > activity.began + START_SECONDS
    if view is None and (activity.page or overdue or not activity.is_under_way):
        session = console.find(Visit.of(activity))
        end = log_end(session.log_path) if session else None
        state |= {"ending": _ending(activity, end), "detail": activity.error, "begun": bool(session)}
    return JSONResponse((view or {}) | state)


def end(console: Console, request: Request, form: Form) -> Response:
    """End the check or session that the page showed, and not one that has begun since."""
    with console.lock:
        activity = console.under_way()
        if activity and activity.id == form.get("id"):
            end_activity(console.study)
    return go_to(
        Visit.of(activity).url("watch" if activity.task == "run" else "check") if activity and activity.subject else "/"
    )


def save_note(console: Console, request: Request, form: Form) -> Response:
    visit = Visit.named(form)
    session = console.require(visit)
    with console.lock:
        add_note(session, form.get("note", ""), log_end(session.log_path).trial)
    return go_to(visit.url("watch" if form.get("step") == "watch" else "summary"))


def summary_page(console: Console, request: Request, form: Form) -> Response:
    visit = Visit.named(form)
    with console.lock:
        if visit.is_of(console.under_way(), "run"):
            return go_to(visit.url("watch"))
        session = console.require(visit)
        standing, summary = standing_of(console.study, session), stored_summary(session)
        if summary is None and standing.state == "complete" and "response_key" in session.info.details:
            summary = summarise(session)  # the session was killed after its last trial
    attachable = standing.recording == "missing" or session.settings().recording.source == "external"
    values = {"standing": standing, "summary": summary, "attachable": attachable, **_notes(session)}
    return console.page(request, "summary.html", str(visit), visit=visit, step="summary", **values)


def exclude(console: Console, request: Request, form: Form) -> Response:
    """Give up a participant who cannot finish. Their files stay."""
    visit, reason = Visit.named(form), form.get("reason", "").strip()
    if console.require(visit).info.mode != "real":
        raise InputError("Only a real participant can be excluded. Pilots and rehearsals are kept apart already.")
    reason = f"did not finish: {reason}" if reason else "did not finish"
    update_participants(console.study, {visit.subject: {EXCLUDE: reason}}, language=console.language())
    return go_to("/")


def _notes(session: Session | None) -> dict[str, Any]:
    """Return the notes for a page. A damaged file must not keep the session out of sight."""
    try:
        return {"notes": read_notes(session) if session else [], "notes_problem": None}
    except (InputError, OSError) as error:
        return {"notes": [], "notes_problem": str(error)}


def _ending(activity: Activity, end: LogEnd | None) -> str:
    """Return the name of the operator's page's banner."""
    reason = end and end.reason
    if activity.is_under_way:
        return reason or "silent"
    if end is None:
        return "unstarted"
    if activity.state == "failed":
        return "error"
    return reason if reason and (activity.state == "done" or reason == "completed") else "gone"
