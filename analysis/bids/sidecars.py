"""Finding the recordings of a BIDS dataset, and what its sidecar files say about them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from analysis.importing.attachments import Attachment
from analysis.readers.opening import FORMATS
from study.errors import InputError
from study.formats.files import read_text, require_format
from study.formats.tables import read_table
from study.sessions import Mode

SIDECAR_KEY = "N400lab"
SIDECAR_FORMAT = 1


class Origin(BaseModel, frozen=True):
    """What `export` notes in each _eeg.json, so that importing it gives the same session."""

    format: int = SIDECAR_FORMAT
    subject: str
    mode: Mode
    categories: list[str]
    channel_names: dict[str, str]
    has_responses: bool


@dataclass(frozen=True)
class BidsSession:
    subject: str
    number: int
    paths: list[Path]


def bids_label(subject: str) -> str:
    """Return a subject's ID without the characters that BIDS does not allow."""
    return re.sub(r"[^A-Za-z0-9]", "", subject.removeprefix("sub-"))


def sidecar(recording: Path, ending: str) -> Path | None:
    """Return the file, such as its events.tsv, that stands beside a recording with a BIDS name."""
    stem = re.fullmatch(r"(sub-.+?)(?:_split-\d+)?_eeg\..+", recording.name)
    path = stem and recording.with_name(f"{stem[1]}_{ending}")
    return path if path and path.is_file() else None


def origin_of(recording: Path) -> Origin | None:
    """Return what n400lab noted about a recording that it exported."""
    path = sidecar(recording, "eeg.json")
    try:
        noted = json.loads(read_text(path)).get(SIDECAR_KEY) if path else None
        if not path or noted is None:
            return None
        require_format(noted["format"], SIDECAR_FORMAT, path)
        return Origin.model_validate(noted)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not a valid sidecar. Correct it, or move it away.") from None


def with_channel_states(entry: Attachment, recording: Path) -> Attachment:
    """Return an entry with the channels that channels.tsv calls bad, or not EEG."""
    path = sidecar(recording, "channels.tsv")
    if not path:
        return entry
    table = read_table(path, required=["name", "type"], optional=["status"])
    names = table.text("name")
    bad = names[table.text("status").str.lower() == "bad"] if "status" in table else ()
    others = names[~table.text("type").str.upper().isin(["EEG", "REF", ""])]
    return entry.model_copy(update={"bad_channels": tuple(bad), "other_channels": tuple(others)})


def find_bids_sessions(folder: Path, subject: str | None, number: int | None) -> list[BidsSession]:
    """Return the sessions in a dataset, or in one subject's folder of it; only those asked for, if any are."""
    whole_dataset = any(folder.glob("sub-*/"))
    places = ("sub-*/eeg", "sub-*/ses-*/eeg") if whole_dataset else (".", "eeg", "ses-*/eeg")
    paths = [path for place in places for path in folder.glob(f"{place}/sub-*_eeg.*") if path.name.endswith(FORMATS)]
    found: dict[str, dict[str, list[Path]]] = {}
    for path in sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name)):
        found.setdefault(_entity(path, "sub"), {}).setdefault(_entity(path, "ses"), []).append(path)
    if not found:
        raise InputError(f"{folder} is a folder, but holds no BIDS recording (sub-*_eeg.*). Name the files themselves.")
    if subject and whole_dataset:
        labels = [label for label in found if label.casefold() == bids_label(subject).casefold()]
        if not labels:
            raise InputError(f'{folder} has no subject "{subject}". It has: {", ".join(list(found)[:20])}.')
        found = {labels[0]: found[labels[0]]}
    return [session for label, own in found.items() for session in _numbered(subject, label, own, number)]


def _numbered(subject: str | None, label: str, own: dict[str, list[Path]], asked: int | None) -> list[BidsSession]:
    """Return one subject's sessions, under their own numbers if they have such, and otherwise counted from 1."""
    numbers = [int(name) if name.isdecimal() else 0 for name in own]
    if 0 in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(own) + 1))
    if asked is not None and len(own) == 1:
        numbers = [asked]
    sessions = []
    for number, paths in zip(numbers, own.values(), strict=True):
        tasks = sorted({_entity(path, "task") for path in paths})
        if len(tasks) > 1:
            raise InputError(f"{paths[0].parent} holds several tasks ({', '.join(tasks)}). Name one task's files.")
        origin = origin_of(paths[0])
        sessions += [BidsSession(subject or (origin.subject if origin else label), number, paths)]
    chosen = [session for session in sessions if asked in (None, session.number)]
    if not chosen:
        raise InputError(f"sub-{label} has no session {asked}. It has: {', '.join(map(str, numbers))}.")
    return chosen


def _entity(path: Path, key: str) -> str:
    found = re.search(rf"(?:^|_){key}-([^_]+)", path.name)
    return found[1] if found else ""
