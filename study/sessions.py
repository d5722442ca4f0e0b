"""The folders of a study's sessions.

A session lives in `sessions/sub-ID/ses-N`. Where a real and a pilot or simulated session would share that
folder, the real one has it and the other stands in `sessions/pilot` or `sessions/simulated`.
An imported session that was replaced or detached is kept in `sessions/detached`.
"""

import json
import os
import platform
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_args

import pandas as pd
from pydantic import BaseModel, ValidationError

from study.errors import InputError, option
from study.formats.files import require_format, write_json, write_text
from study.formats.tables import write_table
from study.log import Record, events_from, read_log
from study.plans import read_plan
from study.settings import CONFIG_NAME, Settings, load_settings
from study.settings.template import config_text
from study.triggers import NONWORD_CODE, code_table

SESSION_FORMAT = 1
INFO_NAME = "session.json"
DETACHED = "detached"
SIMULATED_LABEL = "n400lab-simulated"  # in the header of every simulated recording
Mode = Literal["real", "pilot", "simulated"]
MODES: tuple[Mode, ...] = get_args(Mode)
_settings_by_text: dict[bytes, Settings] = {}  # YAML is slow to read, and a study's sessions mostly share one text


class SessionInfo(BaseModel, frozen=True):
    """What session.json holds. It is written once, when the session is made."""

    format: int = SESSION_FORMAT
    id: str
    subject: str
    session: int
    mode: Mode
    created: str
    seed: int | None
    categories: list[str]
    code_column: str
    codes: dict[str, int]
    versions: dict[str, str]
    details: dict[str, Any]


@dataclass(frozen=True)
class Session:
    """One session's folder."""

    folder: Path
    info: SessionInfo

    @property
    def name(self) -> str:
        return f"sub-{self.info.subject}_ses-{self.info.session}"

    @property
    def log_path(self) -> Path:
        return self.folder / "log.jsonl"

    def settings(self) -> Settings:
        """Return the settings that the session was made with."""
        try:
            text = (self.folder / CONFIG_NAME).read_bytes()
        except OSError:
            return load_settings(self.folder)  # which says what is wrong
        if text not in _settings_by_text:
            _settings_by_text[text] = load_settings(self.folder)
        return _settings_by_text[text]

    def plan(self) -> pd.DataFrame:
        return read_plan(self.folder / "plan.tsv")

    def records(self) -> list[Record]:
        return read_log(self.log_path)

    def events(self) -> pd.DataFrame:
        """Return what was shown, from the log."""
        return events_from(self.records())

    def write_events(self, events: pd.DataFrame | None = None) -> None:
        """Bring events.tsv up to date with the log, whose `events` the caller may have at hand."""
        write_table(self.folder / "events.tsv", self.events() if events is None else events, missing="n/a")

    def code(self, row: Record) -> int:
        """Return the trigger code of a row of the plan."""
        return NONWORD_CODE if row["kind"] == "nonword" else self.info.codes[row[self.info.code_column]]

    def new_recording_path(self, suffix: str) -> Path:
        """Return the next unused name for a recording in this folder, such as recording-2.xdf."""
        taken = [re.match(r"recording-(\d+)", path.name) for path in self.folder.iterdir()]
        return self.folder / f"recording-{1 + max((int(m[1]) for m in taken if m), default=0)}{suffix}"


def subject_label(subject: str) -> str:
    """Return a subject's ID as it stands in folder names, without any leading "sub-"."""
    label = subject.strip().removeprefix("sub-")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", label):
        raise InputError(f'"{subject}" cannot be a subject\'s ID. Use up to 40 of A-Z, a-z, 0-9, - and _.')
    return label


@cache
def plain_id(name: str) -> str:
    """Return an ID without its case, its leading zeros, a leading "sub" and the separators beside letters."""
    unpadded = re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold())
    return re.sub(r"^(sub)+", "", re.sub(r"(?<!\d)[-_]+|[-_]+(?!\d)", "", unpadded)).replace("_", "-")


def open_session(folder: Path) -> Session:
    """Return the session in a folder."""
    path = folder / INFO_NAME
    try:
        content = json.loads(path.read_bytes())
        require_format(content["format"], SESSION_FORMAT, path)
        return Session(folder, SessionInfo.model_validate(content))
    except (OSError, ValueError, LookupError, TypeError, ValidationError):
        raise InputError(
            f"{path} is missing or damaged. Restore it from a backup, or move the folder out of the study."
        ) from None


def list_sessions(study: str | Path, mode: Mode | None = None) -> list[Session]:
    """Return a study's sessions, or those of one mode, by subject and number."""
    found: dict[tuple[str, int, str], Session] = {}
    for pattern in ["sub-*/ses-*/", *(f"{aside}/sub-*/ses-*/" for aside in MODES[1:])]:
        for session in map(open_session, filter(_has_content, sorted(Path(study, "sessions").glob(pattern)))):
            twin = found.setdefault((session.info.subject, session.info.session, session.info.mode), session)
            if twin is not session:
                raise InputError(
                    f"{twin.folder} and {session.folder} both hold {session.name}. Move one out of the study."
                )
    return [session for _, session in sorted(found.items()) if mode in (None, session.info.mode)]


def sessions_of_one_mode(study: Path, mode: Mode | None = None) -> list[Session]:
    """Return the sessions to analyse or export: of `mode`, or else the real, the pilot or the simulated ones."""
    sessions = list_sessions(study, mode)
    if not sessions:
        raise InputError(
            f"{study} has no {mode + ' ' if mode else ''}sessions. "
            "Add some with `n400lab run`, `n400lab import` or `n400lab simulate`."
        )
    first = min((session.info.mode for session in sessions), key=MODES.index)
    return [session for session in sessions if session.info.mode == first]


def find_session(study: Path, subject: str, number: int, mode: Mode) -> Session | None:
    """Return a subject's session if it exists. IDs that differ in case alone are one ID, as on Windows."""
    label = subject_label(subject).casefold()
    for session in _sessions_like(study, subject, mode):
        if (session.info.subject.casefold(), session.info.session) == (label, number):
            return session
    return None


def require_one_spelling(study: Path, subject: str, mode: Mode) -> None:
    """Refuse a new ID that is typed nearly like an old one, such as s1 for S01, lest one person become two."""
    known = sorted({session.info.subject for session in _sessions_like(study, subject, mode)})
    if known and subject_label(subject) not in known:
        raise InputError(
            f'{study} has a subject "{known[0]}", and "{subject}" differs from that only in its typing. Use '
            f"{option('subject', known[0])} if this is the same person, or else an ID that is clearly another."
        )


def require_new(study: Path, subject: str, number: int, mode: Mode) -> None:
    """Refuse to make a session that exists."""
    if number < 1:
        raise InputError(f"A session cannot have the number {number}. Count sessions from 1.")
    if existing := find_session(study, subject, number, mode):
        raise InputError(
            f"{existing.folder} already holds a {mode} session, and nothing was changed. "
            f"Use another {option('subject')} or {option('session')}, or continue it with `n400lab run --resume`."
        )
    require_one_spelling(study, subject, mode)


def create_session(
    study: Path,
    subject: str,
    number: int,
    mode: Mode,
    *,
    settings: Settings,
    plan: pd.DataFrame,
    seed: int | None,
    categories: Sequence[str] = (),
    details: dict[str, Any] | None = None,
) -> Session:
    """Make a session's folder, whole or not at all, with its settings and plan frozen.

    `categories` are those of the word list; any others in the plan are added. `details` go into session.json.
    """
    require_new(study, subject, number, mode)
    code_column, codes = code_table(plan)
    info = SessionInfo(
        id=uuid.uuid4().hex,
        subject=subject_label(subject),
        session=number,
        mode=mode,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        seed=seed,
        categories=sorted({*categories, *plan.category[plan.kind == "word"]} - {""}),
        code_column=code_column,
        codes=codes,
        versions=software_versions(),
        details=details or {},
    )
    draft = study / "sessions" / f".new-{info.id}"
    try:
        write_json(draft / INFO_NAME, info.model_dump())
        write_text(draft / CONFIG_NAME, config_text(settings))
        write_table(draft / "plan.tsv", plan)
        return Session(_move(draft, _claim_folder(study, info)), info)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def set_aside(study: Path, session: Session) -> Path:
    """Move a session to where the study does not count it, and return that place."""
    return _move(session.folder, study / "sessions" / DETACHED / f"{session.name}_{session.info.id[:8]}")


def software_versions() -> dict[str, str]:
    """Return the versions that a session or a result was made with."""
    packages = ["n400lab", "psychopy", "pylsl", "numpy", "scipy", "pandas", "mne"]
    system = {"python": platform.python_version(), "system": f"{platform.system()} {platform.release()}"}
    return system | {name: _version(name) for name in packages}


_version = cache(metadata.version)


def _sessions_like(study: Path, subject: str, mode: Mode) -> Iterator[Session]:
    """Yield the sessions of one mode whose subject's ID is typed like this one, or nearly so."""
    wanted = plain_id(subject_label(subject))
    for parent in (study / "sessions", study / "sessions" / mode):
        for name in os.listdir(parent) if parent.is_dir() else ():  # noqa: PTH208 (paths are slow to make)
            if name.startswith("sub-") and plain_id(name) == wanted:
                sessions = map(open_session, filter(_has_content, sorted((parent / name).glob("ses-*/"))))
                yield from (session for session in sessions if session.info.mode == mode)


def _has_content(folder: Path) -> bool:
    return any(folder.iterdir())


def _claim_folder(study: Path, info: SessionInfo) -> Path:
    """Return where a new session goes, having moved aside a rehearsal that stands in a real session's way."""
    place = Path(f"sub-{info.subject}", f"ses-{info.session}")
    usual = study / "sessions" / place
    if not usual.exists() or not _has_content(usual):
        return usual
    if info.mode != "real":
        return study / "sessions" / info.mode / place
    occupant = open_session(usual).info.mode
    if occupant != "real":
        _move(usual, study / "sessions" / occupant / place)
    return usual


def _move(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        target.rmdir()  # fails unless it is empty
    return source.rename(target)
