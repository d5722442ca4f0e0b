"""The console's addresses, and the page that asks for a study."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from n400lab.console import preparing, running, study_pages, uploads
from n400lab.console.console import Console, Form, go_to, page
from n400lab.console.guard import RESULTS
from n400lab.console.spelling import ConsoleReporter
from study.errors import InputError, describe_os_error
from study.reporting import reporting_to
from study.settings import CONFIG_NAME

SESSION = "/session/{mode}/{subject}/{session}"
LONGEST_FORM = 2**18
Handler = Callable[[Console, Request, Form], Response]
ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/", study_pages.study_page),
    ("GET", "/work", study_pages.work_page),
    ("POST", "/work/stop", study_pages.stop_work),
    ("POST", "/work/again", study_pages.repeat_work),
    ("POST", "/reports/{kind}", study_pages.make_report),
    ("GET", RESULTS + "{path:path}", study_pages.result_file),
    ("GET", "/participant", preparing.participant_page),
    ("POST", "/participant", preparing.save_participant),
    ("GET", SESSION + "/cap", preparing.cap_page),
    ("POST", SESSION + "/traces", preparing.traces),
    ("GET", SESSION + "/check", preparing.check_page),
    ("POST", SESSION + "/check", preparing.check),
    ("POST", SESSION + "/start", partial(running.start, resume=False)),
    ("POST", SESSION + "/resume", partial(running.start, resume=True)),
    ("GET", SESSION + "/watch", running.watch_page),
    ("POST", SESSION + "/note", running.save_note),
    ("GET", SESSION + "/summary", running.summary_page),
    ("POST", SESSION + "/exclude", running.exclude),
    ("POST", SESSION + "/attach", uploads.attach),
    ("GET", "/state.json", running.live_state),
    ("POST", "/end", running.end),
]


def console_app(console: Console, stop: Callable[[], None]) -> Starlette:
    """Return the pages of a study. Only a POST or a PUT starts or changes anything. `stop` ends the server."""

    def close(request: Request, form: Form) -> Response:
        stop()
        return page(request, "closed.html", "The console is closed")

    @reporting_to(ConsoleReporter())
    def problem(request: Request, error: Exception) -> Response:
        status, message = 400, str(error)
        if isinstance(error, HTTPException):
            status, message = error.status_code, "The console has no such page or file."
        elif isinstance(error, OSError):
            message = describe_os_error(error)
        return console.page(request, "problem.html", "That did not work", status, message=message)

    routes = [Route(path, _endpoint(partial(handler, console)), methods=[method]) for method, path, handler in ROUTES]
    routes.append(Route("/close", _endpoint(close), methods=["POST"]))
    routes.append(Route("/uploads/{batch}/{name}", partial(uploads.receive, console), methods=["PUT"]))
    return Starlette(routes=routes, exception_handlers=dict.fromkeys([InputError, OSError, HTTPException], problem))


def chooser_app(choose: Callable[[str], None]) -> Starlette:
    """Return one page, which offers the studies near the current folder and hands the answer to `choose`."""

    def ask(request: Request, form: Form) -> Response:
        folder, message = form.get("folder", "").strip("\"' "), None
        if request.method == "POST":
            try:
                choose(str(Path(folder).expanduser()))
                return go_to("/")
            except (InputError, OSError, ValueError, RuntimeError) as error:
                message = str(error)
        places = [(place, pattern) for place in (Path.cwd(), Path.cwd().parent) for pattern in ("", "*/")]
        near = sorted({path.parent for place, pattern in places for path in place.glob(pattern + CONFIG_NAME)})
        return page(request, "chooser.html", "Which study?", near=near, folder=folder, message=message)

    return Starlette(routes=[Route("/", _endpoint(ask), methods=["GET", "POST"])])


def _endpoint(handler: Callable[[Request, Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Call a handler in a thread, with the fields of the request's form and address."""

    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > LONGEST_FORM:
                raise InputError("That is more text than a form can take. Shorten it.")
        fields = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        with reporting_to(ConsoleReporter()):
            return await run_in_threadpool(handler, request, {**request.query_params, **fields, **request.path_params})

    return endpoint
