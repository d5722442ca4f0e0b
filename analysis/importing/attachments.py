"""A session's recordings: those in its folder, and those that `import` has listed in its recordings.json."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from study.errors import InputError
from study.formats.files import read_text, require_format, write_json
from study.sessions import Session

LIST_NAME = "recordings.json"
LIST_FORMAT = 1
OWN_RECORDING = re.compile(r"recording-(\d+)\.(bdf|edf|vhdr|set|fif|xdf)")
Clock = Literal["log", "triggers", "onsets", "epochs"]


class Attachment(BaseModel, frozen=True):
    """One entry of recordings.json."""

    path: str
    """From the session's folder, so that a study can move together with its recordings."""
    absolute_path: str = ""
    """Tried next, so that a study can also move without them."""
    size: int = 0
    parts: tuple[str, ...] = ()
    """The other files that it was made up of, from its own folder."""
    clock: Clock = "log"
    """`log`: aligned to the log's clock. Otherwise the log was made from this file's triggers or BIDS onsets."""
    bad_channels: tuple[str, ...] = ()
    other_channels: tuple[str, ...] = ()
    """Those that a BIDS dataset says are not EEG."""


@dataclass(frozen=True)
class Source:
    """A recording of a session. `number` is its place in recordings.json, which the log may refer to."""

    path: Path
    entry: Attachment
    number: int | None = None

    @property
    def name(self) -> str:
        """The name under which its session keeps its set-up."""
        return self.path.name if self.number is None else f"imported-{self.number + 1}"


def read_attachments(session: Session) -> list[Attachment]:
    path = session.folder / LIST_NAME
    if not path.exists():
        return []
    try:
        content = json.loads(path.read_bytes())
        require_format(content["format"], LIST_FORMAT, path)
        return [Attachment.model_validate(entry) for entry in content["recordings"]]
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged. Restore it from a backup.") from None


def write_attachments(session: Session, entries: list[Attachment]) -> None:
    write_json(session.folder / LIST_NAME, {"format": LIST_FORMAT, "recordings": [e.model_dump() for e in entries]})


def pointing_to(entry: Attachment, path: Path, session: Session) -> Attachment:
    """Return an entry with the ways from a session to a file."""
    absolute, folder = Path(os.path.abspath(path)), Path(os.path.abspath(session.folder))  # noqa: PTH100 (links stay)
    relative = Path(os.path.relpath(absolute, folder)) if absolute.drive == folder.drive else absolute
    places = {"path": relative.as_posix(), "absolute_path": absolute.as_posix(), "size": path.stat().st_size}
    parts = tuple(Path(os.path.relpath(part, path.parent)).as_posix() for part in parts_of(path)[1:])
    return entry.model_copy(update=places | {"parts": parts})


def locate(session: Session, entry: Attachment) -> Path | None:
    """Return where an attached recording is now. Of two candidates, one of the size that was imported is preferred."""
    places = [Path(os.path.normpath(session.folder.absolute() / entry.path)), Path(entry.absolute_path)]
    return min(filter(Path.is_file, places), key=lambda path: path.stat().st_size != entry.size, default=None)


def own_recordings(session: Session) -> list[Path]:
    """Return the recordings that were made into a session's folder, oldest first."""
    numbered = [(int(m[1]), path) for path in session.folder.iterdir() if (m := OWN_RECORDING.fullmatch(path.name))]
    return [path for _, path in sorted(numbered)]


def sources_of(session: Session) -> list[Source]:
    """Return a session's recordings, oldest first."""
    sources = [Source(path, Attachment(path=path.name)) for path in own_recordings(session)]
    for number, entry in enumerate(read_attachments(session)):
        path = locate(session, entry)
        if path is None:
            raise InputError(
                f"{entry.absolute_path}, a recording of {session.name}, is missing. Put it back, or run "
                f"`n400lab import` on it where it is now, for subject {session.info.subject}."
            )
        sources.append(Source(path, entry, number))
    return sources


def has_eeg(session: Session) -> bool:
    """Say whether a session has recordings. One that should have some and has none is an error."""
    if sources_of(session):
        return True
    if session.settings().recording.source == "none":
        return False
    info = session.info
    raise InputError(
        f"{session.folder} has no recording. Attach it with "
        f"`n400lab import STUDY --subject {info.subject} --session {info.session} RECORDING`."
    )


def parts_of(path: Path) -> list[Path]:
    """Return the files that make up a recording, the named one first."""
    suffix, names = path.suffix.lower(), []
    if suffix == ".vhdr":
        names = [name for _, name in brainvision_parts(path)]
    elif suffix == ".set":
        names = [path.with_suffix(".fdt").name]
    elif suffix == ".fif":
        stem = re.escape(path.stem)
        split = re.sub(r"_split\\-0*1_", r"_split-\\d+_", stem)
        names = sorted(p.name for p in path.parent.iterdir() if re.fullmatch(rf"({stem}-\d+|{split})\.fif", p.name))
    return list(dict.fromkeys([path, *filter(Path.is_file, (path.parent / name for name in names))]))


def watched_files(source: Source) -> list[Path]:
    """Return the files whose change would change a recording, without opening any."""
    path = source.path
    if path.suffix.lower() != ".vhdr":
        return parts_of(path)
    likely = [*map(path.with_suffix, (".eeg", ".dat", ".vmrk")), *(path.parent / name for name in source.entry.parts)]
    return [path, *filter(Path.is_file, likely)]


def brainvision_parts(path: Path) -> list[tuple[str, str]]:
    """Return the key and the file name of each line in a BrainVision header that names another file."""
    lines = re.findall(r"^(DataFile|MarkerFile)=(.+?)\s*$", read_text(path), re.MULTILINE)
    return [(key, name.replace("$b", path.stem)) for key, name in lines]
