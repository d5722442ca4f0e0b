"""A check or a session in a process of its own, which goes on when the program that started it is closed or killed."""

import json
import os
import secrets
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from experiment.processes.activity import Activity, Process, locked, mode_of, require_idle, tracking
from study.errors import InputError
from study.sessions import subject_label

PAGE_KEY_VARIABLE = "N400LAB_PAGE_KEY"
# On Windows it gets a hidden console of its own, since closing a console ends all that share it.
WINDOWS_FLAGS = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def start_check(study: str | Path, subject: str | None = None, *, session: int = 1) -> Activity:
    """Start `check_study`, and return at once. `current_activity` says how it goes."""
    activity = Activity(task="check", subject=subject and subject_label(subject), session=session)
    return _start(Path(study), activity, {})


def start_session(
    study: str | Path,
    subject: str,
    *,
    session: int = 1,
    plan: str | Path | None = None,
    resume: bool = False,
    simulate: bool = False,
    pilot: bool = False,
) -> Activity:
    """Start `run_session`, and return at once. `current_activity` says how it goes."""
    activity = Activity(task="run", subject=subject_label(subject), session=session, mode=mode_of(simulate, pilot))
    options = {"plan": plan and str(plan), "resume": resume, "simulate": simulate, "pilot": pilot}
    return _start(Path(study), activity, options)


def _start(study: Path, activity: Activity, options: dict[str, Any]) -> Activity:
    arguments = [str(study.resolve()), activity.model_dump_json(exclude={"process"}), json.dumps(options)]
    key = secrets.token_urlsafe()  # in the environment, since other users can read a command line
    with locked(study) as path:
        require_idle(path, activity)
        with path.with_suffix(".log").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONUTF8": "1", PAGE_KEY_VARIABLE: key},
                start_new_session=True,
                creationflags=WINDOWS_FLAGS,
            )
        activity = activity.model_copy(update={"process": Process.of(process.pid), "page_key": key})
        path.write_text(activity.model_dump_json(), encoding="utf-8")
    threading.Thread(target=process.wait, daemon=True).start()
    return activity


def _work(study: Path, activity: Activity, options: dict[str, Any]) -> None:
    with tracking(study, activity.model_copy(update={"page_key": os.environ[PAGE_KEY_VARIABLE]})):
        from experiment.equipment.setup import check_study
        from experiment.run import run_session

        if activity.task == "check":
            check_study(study, subject=activity.subject, session=activity.session)
        else:
            print(run_session(study, str(activity.subject), session=activity.session, **options))


if __name__ == "__main__":
    try:
        _work(Path(sys.argv[1]), Activity.model_validate_json(sys.argv[2]), json.loads(sys.argv[3]))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
