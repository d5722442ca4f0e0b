"""A session's recordings: those in its folder, and those that `import` has listed in its recordings.json."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from analysis.importing.fingerprints import Fingerprint, digest_of
from analysis.readers.brainvision import named_files, read_header
from analysis.readers.recording import Recording
from study.errors import InputError, option
from study.formats.files import require_format, write_json
from study.sessions import Session

LIST_NAME = "recordings.json"
LIST_FORMAT = 2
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
    """`log`: aligned to the log's clock. Otherwise the log was made from this file's triggers, onsets or epochs."""
    bad_channels: tuple[str, ...] = ()
    other_channels: tuple[str, ...] = ()
    """Those that a BIDS dataset says are not EEG."""
    marks: tuple[tuple[float, float, str], ...] = ()
    """The onset, duration and name of each artefact in a BIDS events.tsv."""
    triggers: tuple[str, ...] = ()
    """The sources of triggers that the user chose."""
    digest: str = ""
    fingerprint: Fingerprint | None = None
    trials: tuple[int, int] | None = None
    """The first and the last of the log's stimuli that it holds, counted from 0."""
    seconds: tuple[float, float] | None = None
    """Where those two are in it."""
    detached: bool = False
    """A recording that was replaced stays listed, so that the others keep their numbers and it can come back."""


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
    places = {"path": relative.as_posix(), "absolute_path": absolute.as_posix()}
    parts = tuple(Path(os.path.relpath(part, path.parent)).as_posix() for part in parts_of(path)[1:])
    return entry.model_copy(update=places | {"parts": parts})


def fingerprinted(entry: Attachment, path: Path, recording: Recording | None) -> Attachment:
    """Return an entry with what tells this recording from all others."""
    fingerprint = Fingerprint.of(recording) if recording else None
    facts = {"fingerprint": fingerprint if fingerprint and fingerprint.is_telling else None}
    return entry.model_copy(update=facts | {"digest": digest_of(parts_of(path)), "size": path.stat().st_size})


def is_same_recording(entry: Attachment, other: Source, *, may_be_cut: bool = False) -> bool:
    """Say whether a fingerprinted entry is another recording, or a copy of it. One file may hold two people's EEG."""
    if entry.fingerprint and other.entry.fingerprint:
        return entry.fingerprint.is_copy_of(other.entry.fingerprint, may_be_cut=may_be_cut)
    if other.entry.digest:
        return entry.digest == other.entry.digest
    same_size = other.path.is_file() and other.path.stat().st_size == entry.size
    return same_size and entry.digest == digest_of(parts_of(other.path))


def require_unchanged(session: Session, source: Source, recording: Recording | None) -> None:
    """Refuse a file that stands where an imported recording stood, and is another."""
    entry = source.entry
    if not entry.digest or entry.digest == digest_of(parts_of(source.path)):
        return
    if not (recording and entry.fingerprint and entry.fingerprint.is_version_of(Fingerprint.of(recording))):
        raise InputError(
            f"{source.path} is not the recording that was imported for {session.name}. Put the original back, or "
            f"import it from where it is now. If this one is right, import it with {option('replace', True)}."
        )


def places_of(session: Session, entry: Attachment) -> list[Path]:
    """Return the two places where an attached recording may be: by its way from the session, and by its whole path."""
    return [Path(os.path.normpath(session.folder.absolute() / entry.path)), Path(entry.absolute_path)]


def locate(session: Session, entry: Attachment) -> Path:
    """Return where an attached recording is now, or last was. Of two candidates, the one that was imported is taken."""
    places = places_of(session, entry)
    found = list(dict.fromkeys(filter(Path.is_file, places)))
    if len(found) < 2:
        return found[0] if found else places[1]
    if entry.digest:
        return min(found, key=lambda path: digest_of(parts_of(path)) != entry.digest)
    return min(found, key=lambda path: path.stat().st_size != entry.size)


def own_recordings(session: Session) -> list[Path]:
    """Return the recordings that were made into a session's folder, oldest first."""
    numbered = [(int(m[1]), path) for path in session.folder.iterdir() if (m := OWN_RECORDING.fullmatch(path.name))]
    return [path for _, path in sorted(numbered)]


def all_sources(session: Session, *, detached: bool = False) -> list[Source]:
    """Return a session's recordings, oldest first, whether or not their files are still there."""
    own = [Source(path, Attachment(path=path.name)) for path in own_recordings(session)]
    listed = [
        (number, entry) for number, entry in enumerate(read_attachments(session)) if detached or not entry.detached
    ]
    return own + [Source(locate(session, entry), entry, number) for number, entry in listed]


def sources_of(session: Session) -> list[Source]:
    """Return a session's recordings, oldest first."""
    sources = all_sources(session)
    for source in sources:
        if not source.path.is_file():
            raise InputError(
                f"{source.path}, a recording of {session.name}, is missing. Put it back, or run "
                f"`n400lab import` on it where it is now, for subject {session.info.subject}."
            )
        if source.entry.clock == "epochs":
            require_unchanged(session, source, None)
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
        names = [os.path.relpath(part, path.parent) for part in named_files(path, read_header(path)).values()]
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
