"""The operator's notes on a session: notes.tsv, to which lines are only ever added."""

import os
from codecs import BOM_UTF8
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from study.errors import InputError
from study.formats.files import read_text, replacing
from study.formats.tables import as_cell, read_table
from study.sessions import Session

NOTES_NAME = "notes.tsv"
LONGEST_NOTE = 2000


class Note(NamedTuple):
    """A note, with the time of day at which it was saved, and the last trial that had been shown by then."""

    time: str
    trial: str
    note: str


def add_note(session: Session, text: str, trial: int) -> None:
    """Add a note as one line, and wait until it is on the disk."""
    text, path = " ".join("".join(c if c >= " " else " " for c in text).split()), session.folder / NOTES_NAME
    if not 0 < len(text) <= LONGEST_NOTE:
        raise InputError(f"A note needs 1 to {LONGEST_NOTE:,} characters, and this one has {len(text):,}.")
    time, cell = datetime.now().astimezone().isoformat(timespec="seconds"), as_cell(text).replace('"', '""')
    try:
        if path.exists() and not ((stored := path.read_bytes()).startswith(BOM_UTF8) and stored.endswith(b"\n")):
            _restore_form(path, session)
        with path.open("a", encoding="utf-8-sig", newline="\n") as file:  # Excel needs the mark to read UTF-8
            file.write(("" if file.tell() else "\t".join(Note._fields) + "\n") + f'{time}\t{trial}\t"{cell}"\n')
            file.flush()
            os.fsync(file.fileno())
    except PermissionError:
        raise InputError(f"{path} cannot be written. If it is open in a spreadsheet, close it there.") from None


def _restore_form(path: Path, session: Session) -> None:
    """Make a file that a spreadsheet has saved fit to be added to."""
    text = read_text(path, language=session.settings().stimuli.language).rstrip("\r\n")
    with replacing(path) as draft:
        draft.write_bytes(f"{text}\n".encode("utf-8-sig") if text else b"")


def read_notes(session: Session) -> list[Note]:
    """Return a session's notes, oldest first."""
    if not (path := session.folder / NOTES_NAME).exists():
        return []
    table = read_table(path, required=Note._fields)
    return list(map(Note, *map(table.text, Note._fields)))
