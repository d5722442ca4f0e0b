"""Attaching a recording that another program saved. A browser never tells a file's path, so it sends the file."""

import json
import re
import shutil
import time
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from n400lab.console.console import Console, Form, Visit, go_to
from study.errors import InputError, describe_os_error

KEPT_SECONDS = 86_400
COMPANION_FILES = re.compile(r".*(\.eeg|\.vmrk|\.dat|\.fdt|_split-0*([2-9]|[1-9]\d+)_\w+\.fif)", re.IGNORECASE)


async def receive(console: Console, request: Request) -> Response:
    """Store one file of a batch until the batch is attached. The answer to a failure is plain text for the page."""
    try:
        folder = _batch(console, request.path_params["batch"])
        path = folder / _file_name(request.path_params["name"])
        await run_in_threadpool(_prepare, console, folder, int(request.headers.get("content-length", 0)))
        try:
            with path.open("xb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except (OSError, ClientDisconnect):
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except (InputError, OSError, ClientDisconnect) as error:
        return PlainTextResponse(describe_os_error(error) if isinstance(error, OSError) else str(error), 400)
    return Response(status_code=204)


def attach(console: Console, request: Request, form: Form) -> Response:
    """Import a batch. `names` are its files, oldest first."""
    visit, folder = Visit.named(form), _batch(console, form.get("batch", ""))
    console.require(visit)
    names = [_file_name(name) for name in form.get("names", "").split("/")]
    parts = {name for name in names for other in names if re.fullmatch(rf"{re.escape(other[:-4])}-\d+\.fif", name)}
    recordings = [name for name in names if not COMPANION_FILES.fullmatch(name) and name not in parts]
    console.start_work("attach", folder=str(folder), names=recordings or names, **visit._asdict())
    return go_to("/work")


def _batch(console: Console, name: str) -> Path:
    if not re.fullmatch("[0-9a-f-]{8,40}", name):
        raise InputError("No files have been sent. Choose the recording's files again.")
    return console.study / "sessions" / f".incoming-{name}"


def _file_name(name: str) -> str:
    if not re.fullmatch(r'[^.\\/:*?"<>|\x00-\x1f][^\\/:*?"<>|\x00-\x1f]*', name):
        raise InputError(f"{json.dumps(name, ensure_ascii=False)} cannot be a recording's name. Rename the file.")
    return name


def _prepare(console: Console, folder: Path, size: int) -> None:
    if console.under_way():
        raise InputError("A session or a check is running, and needs the disk. Wait until it has ended.")
    for old in folder.parent.glob(".incoming-*"):
        if time.time() - old.stat().st_mtime > KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    if shutil.disk_usage(console.study).free < 2 * size:
        raise InputError(f"The study's disk needs {2 * size / 1e6:,.0f} MB free to take this file. Make room.")
    folder.mkdir(parents=True, exist_ok=True)
