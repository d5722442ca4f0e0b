"""The steps before a session: the participant, the cap and the check."""

import time
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from experiment.processes.detached import start_check
from n400lab.console.console import Console, Form, Visit, go_to
from n400lab.console.overview import cells_of, next_free_id, standing_of
from n400lab.console.worker import Worker
from study.errors import InputError
from study.participants import EXCLUDE, update_participants
from study.sessions import list_sessions, require_one_spelling
from study.settings import CONFIG_NAME, load_settings

MOST_SUGGESTIONS = 12


def participant_page(console: Console, request: Request, form: Form, message: str | None = None) -> Response:
    """Ask who is next. The fields show what participants.tsv has on the ID in `shown_for`."""
    people, mode = console.people(), form.get("mode", "real")
    sessions = sorted(list_sessions(console.study), key=lambda session: session.info.created)
    used = [session.info.subject for session in sessions if session.info.mode == "real"]
    subject = form.get("subject") or next_free_id(used, people)
    shown_for = form.get("shown_for", subject)
    stored, everyone = cells_of(people, [shown_for])[shown_for], cells_of(people, people.frame.index).values()
    fields = []
    for name in console.fields():
        known = sorted({cells[name] for cells in everyone} - {""})
        value = form.get(f"field:{name}", stored.get(name, ""))
        fields.append((name, value, known if len(known) <= MOST_SUGGESTIONS else []))
    return console.page(
        request,
        "participant.html",
        "Next participant",
        400 if message else 200,
        form={"subject": subject, "session": form.get("session", "1"), "mode": mode, "shown_for": shown_for},
        fields=fields,
        message=message,
    )


def save_participant(console: Console, request: Request, form: Form) -> Response:
    try:
        visit = Visit.named(form)
        if session := console.find(visit):
            if standing_of(console.study, session).can_resume:
                return go_to(Visit.of(session.info).url("summary"))
            raise InputError(
                f"{visit} exists already. Choose another ID, or a higher session number if this person has come back."
            )
        require_one_spelling(console.study, visit.subject, visit.mode)
        if visit.mode != "real":
            return go_to(visit.url("check"))
        people, shown_for = console.people(), form.get("shown_for", visit.subject)
        stored, shown = (cells_of(people, [name])[name] for name in (visit.subject, shown_for))
        if stored[EXCLUDE]:
            raise InputError(f"participants.tsv excludes {visit.subject} ({stored[EXCLUDE]}). Choose another ID.")
        if stored != shown:  # or else one person's group would be written over another's
            fresh = {name: form[name] for name in Visit._fields if name in form}
            message = f"The fields were another person's. They now show {visit.subject}'s: check them, and go on."
            return participant_page(console, request, fresh, message)
        typed = {name: form[f"field:{name}"].strip() for name in console.fields() if f"field:{name}" in form}
        if changed := {name: value for name, value in typed.items() if value != stored.get(name, "")}:
            update_participants(console.study, {visit.subject: changed}, language=console.language())
    except InputError as error:
        return participant_page(console, request, form, str(error))
    return go_to(visit.url("cap"))


def cap_page(console: Console, request: Request, form: Form) -> Response:
    visit = Visit.named(form)
    with console.lock:  # loading the page anew gives failed traces another try
        console.traces = {key: worker for key, worker in console.traces.items() if worker.running}
    return console.page(request, "cap.html", str(visit), visit=visit, step="cap", settings=load_settings(console.study))


def traces(console: Console, request: Request, form: Form) -> Response:
    """Return the latest seconds of EEG. They are read only while a page asks for them, and never beside a session."""
    visit = Visit.named(form)
    key = (visit, (console.study / CONFIG_NAME).stat().st_mtime)  # mended settings take effect at once
    with console.lock:
        if console.under_way():
            return JSONResponse({"problem": "The traces are off while a check or a session is running."})
        worker = console.traces.get(key)
        if worker is None or worker.stopped:
            worker = console.traces[key] = Worker("cap", console.study, subject=visit.subject, session=visit.session)
        worker.watched = time.monotonic()
    return JSONResponse({"problem": worker.news["error"]} if "error" in worker.news else worker.news.get("view", {}))


def check_page(console: Console, request: Request, form: Form) -> Response:
    visit, activity = Visit.named(form), console.activity()
    session = console.find(visit)
    if visit.is_of(console.under_way(), "run"):
        return go_to(visit.url("watch"))
    if session and not standing_of(console.study, session).can_resume:
        return go_to(visit.url("summary"))
    own = visit.is_of(activity, "check") or (visit.is_of(activity, "run") and activity and activity.state == "failed")
    values: dict[str, Any] = {
        "activity": activity if own else None,
        "exists": bool(session),
        "settings": load_settings(console.study),
    }
    return console.page(request, "check.html", str(visit), visit=visit, step="check", plans=console.plans(), **values)


def check(console: Console, request: Request, form: Form) -> Response:
    visit = Visit.named(form)
    with console.lock:
        if not visit.is_of(console.under_way(), "check"):
            console.make_way()
            start_check(console.study, visit.subject, session=visit.session)
    return go_to(visit.url("check"))
