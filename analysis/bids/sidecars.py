"""Finding the recordings of a BIDS dataset, and what its sidecar files say about them."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from analysis.importing.attachments import Attachment
from analysis.readers.annotations import ARTEFACT, BREAK, LASTING_ARTEFACT
from analysis.readers.opening import FORMATS
from analysis.readers.triggers import trigger_label
from study.errors import InputError
from study.formats.files import read_text, require_format
from study.formats.tables import Table, read_table
from study.sessions import Mode

SIDECAR_KEY = "N400lab"
SIDECAR_FORMAT = 1
DESCRIPTION = "dataset_description.json"
EVENT_NAMES = ("trial_type", "value")


class Origin(BaseModel, frozen=True):
    """What `export` notes in each _eeg.json, so that importing it gives the same session."""

    format: int = SIDECAR_FORMAT
    subject: str
    mode: Mode
    categories: list[str]
    channel_names: dict[str, str]
    has_responses: bool
    online_reference: str | None = None
    added_columns: list[str] = []
    """The columns of events.tsv that the export computed, and that are not the study's own."""
    text_columns: list[str] = []
    """Those of the study's own that hold text, even if it looks like numbers."""


@dataclass(frozen=True)
class BidsSession:
    subject: str
    number: int
    paths: list[Path]


def bids_label(subject: str) -> str:
    """Return a subject's ID without the characters that BIDS does not allow."""
    return re.sub(r"[^A-Za-z0-9]", "", subject.removeprefix("sub-"))


def sidecar(recording: Path, ending: str) -> Path | None:
    """Return the file, such as its events.tsv, that belongs to a recording with a BIDS name.

    By BIDS's inheritance, that is the nearest one, here or in a folder above, whose name has only parts of the
    recording's.
    """
    stem = re.fullmatch(r"(sub-.+?)_eeg\..+", recording.name)
    if not stem:
        return None
    entities, folder = set(stem[1].split("_")), Path(os.path.abspath(recording)).parent  # noqa: PTH100 (links stay)
    while True:
        parts = {path: set(path.name.split("_")[:-1]) for path in folder.glob(f"*{ending}")}
        fitting = [path for path in parts if path.name.split("_")[-1] == ending and parts[path] <= entities]
        nearest = [path for path in fitting if not any(parts[path] < parts[other] for other in fitting)]
        if len(nearest) > 1:
            raise InputError(f"{' and '.join(map(str, sorted(nearest)))} both apply to {recording.name}. Keep one.")
        if nearest or not re.fullmatch(r"eeg|(sub|ses)-.+", folder.name) or (folder / DESCRIPTION).exists():
            return nearest[0] if nearest else None
        folder = folder.parent


def dataset_root(recording: Path) -> Path | None:
    """Return the folder of the BIDS dataset that a recording lies in."""
    return next((folder for folder in recording.absolute().parents[:4] if (folder / DESCRIPTION).is_file()), None)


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


def artefact_names(table: Table) -> pd.Series:
    """Return for each row of a table of events its name if it marks an artefact or a break, and else ""."""
    names = pd.Series("", table.cells.index, "str")
    for column in (name for name in EVENT_NAMES if name in table):
        text = table.text(column)
        labels = {name: trigger_label(name) for name in text.unique()}
        marks = [name for name, label in labels.items() if ARTEFACT.fullmatch(label) or BREAK.fullmatch(label)]
        marks += [name for name in labels if LASTING_ARTEFACT.fullmatch(name.lower()) and name.startswith("BAD")]
        names = names.mask(text.isin(marks), text)
    for column in (name for name in ("category", "text") if name in table):  # a stimulus may have any name
        names = names.where(table.text(column) == "", "")
    return names


def with_sidecar_facts(entry: Attachment, recording: Path) -> Attachment:
    """Return an entry with the artefacts in events.tsv, and the channels that channels.tsv calls bad or not EEG."""
    path = sidecar(recording, "events.tsv")
    header, _, rows = read_text(path).strip().partition("\n") if path else ("", "", "")
    if path and rows and "interrupted" not in header.split("\t"):  # an export has its marks in the recording
        table = read_table(path, required=["onset"], optional=["duration", "category", "text", *EVENT_NAMES])
        names, onsets = artefact_names(table), table.numbers("onset")
        seconds = np.nan_to_num(table.numbers("duration")) if "duration" in table else np.zeros(len(names))
        marks = [
            # A boundary's duration is that of the samples that were cut out.
            (onset, 0.0 if "boundary" in name.lower() or name.startswith("-99") else length, name)
            for onset, length, name in zip(onsets.tolist(), seconds.tolist(), names, strict=True)
            if name and np.isfinite(onset)
        ]
        entry = entry.model_copy(update={"marks": tuple(marks)})
    path = sidecar(recording, "channels.tsv")
    if not path:
        return entry
    table = read_table(path, required=["name"], optional=["type", "status"])
    names = table.text("name")
    bad = names[table.text("status").str.lower() == "bad"] if "status" in table else ()
    others = names[~table.text("type").str.upper().isin(["EEG", "REF", ""])] if "type" in table else ()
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


def label_of(recording: Path) -> str:
    """Return the subject's label in a recording's BIDS name."""
    return bids_label(_entity(recording, "sub"))


def _entity(path: Path, key: str) -> str:
    found = re.search(rf"(?:^|_){key}-([^_]+)", path.name)
    return found[1] if found else ""
