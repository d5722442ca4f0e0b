"""The pictures and sounds of a study, into a BIDS dataset's stimuli folder and back."""

import filecmp
import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd

from stimuli.media.files import HASHES_NAME, try_files
from study.errors import InputError, first_few
from study.formats.files import replacing
from study.formats.tables import read_table
from study.plans import files_of, medium_of
from study.sessions import Session

STIMULI = "stimuli"
STIM_FILE = "stim_file"


def export_media(root: Path, study: Path, session: Session, events: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Copy the files that a session presented, and return each trial's `stim_file` with any note.

    A file that is missing, or is no longer the one that was presented, is left out.
    """
    files, hashes = files_of(events), session.folder / HASHES_NAME
    presented = {}
    if hashes.exists():
        table = read_table(hashes, required=["file", "sha256"])
        presented = dict(zip(table.text("file"), table.text("sha256"), strict=True))
    copied, lacking = {}, []
    for name, found in try_files(study, _media(files)).items():
        if isinstance(found, InputError) or presented.get(name, found.sha256) != found.sha256:
            lacking.append(name)
            continue
        copied[name] = _stim_file(name)
        if not (target := root / STIMULI / copied[name]).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), target.open("xb") as file:  # another worker may have come first
                file.write(found.path.read_bytes())
    told = f"{session.name}: these files are missing or have changed since, and are left out: {first_few(lacking, 4)}."
    return files.map(copied).astype("str"), [told] * bool(lacking)


def import_media(root: Path, study: Path, events: pd.DataFrame) -> list[str]:
    """Copy an export's files to where the column `file` expects them, and return any note. None is overwritten."""
    left = []
    for name in _media(files_of(events)):
        source, target = root / STIMULI / _stim_file(name), study / name
        if not source.is_file():
            continue
        if _stays_inside(name) and not target.exists():
            with replacing(target) as draft:
                shutil.copyfile(source, draft)
        elif not (target.is_file() and filecmp.cmp(source, target)):
            left.append(name)
    why = "the study has others in their place, or they lie outside it"
    return [f"These files are not copied, because {why}: {first_few(left, 4)}."] * bool(left)


def _media(files: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(files) if medium_of(name) != "text"]


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # it knows both kinds of slash, and drives
    return not path.anchor and ".." not in path.parts


def _stim_file(name: str) -> str:
    """Return a file's path within the dataset's stimuli folder."""
    parts = PureWindowsPath(name).parts
    if _stays_inside(name) and parts[0] == STIMULI:
        return str(PurePosixPath(*parts[1:]))
    return f"{hashlib.sha256(str(parts[:-1]).encode()).hexdigest()[:8]}/{parts[-1]}"
