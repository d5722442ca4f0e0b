"""Adding recordings to a session that exists, and putting right what was imported by mistake."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.alignment.alignment import Alignment, MismatchError, require_same_breaks
from analysis.alignment.onsets import find_trials, opened_source
from analysis.alignment.trigger_sources import describe_triggers
from analysis.bids.sidecars import with_sidecar_facts
from analysis.importing.attachments import (
    Attachment,
    Source,
    all_sources,
    fingerprinted,
    is_same_recording,
    read_attachments,
    write_attachments,
)
from analysis.importing.fingerprints import Fingerprint
from analysis.importing.own_setups import open_completed
from analysis.readers.recording import NOWHERE, Recording
from study.errors import InputError, option
from study.log import Record, events_from
from study.sessions import MODES, Mode, Session, find_session, list_sessions, set_aside, subject_label
from study.settings import Settings, load_settings
from study.settings.recording import RecordingSettings
from study.setups import LATEST, setup_of, setup_values, store_setup
from study.triggers import MARKER_STREAM

NO_SHARED_CLOCK = (
    "An XDF without markers can also be placed by its clock, but only if n400lab ran the session, the file has a "
    "stream from the presenting computer, and the date and time in its header are the session's."
)


@dataclass(frozen=True)
class Found:
    """A recording that is being imported, and the trials that it holds. Nothing is stored yet."""

    source: Source
    recording: Recording
    alignment: Alignment
    setup: RecordingSettings

    @property
    def held(self) -> list[int]:
        return (self.recording.samples_at(self.alignment.times) != NOWHERE).nonzero()[0].tolist()


@dataclass(frozen=True)
class Choices:
    """The options of an import that bear on one recording."""

    triggers: tuple[str, ...]
    paused: bool
    replace: bool


def aligned(records: list[Record], found: Found, session_id: str, categories: dict[str, str], *, paused: bool) -> Found:
    """Return a recording with its trials found, and their span noted in its entry."""
    alignment = find_trials(records, found.recording, found.source, session_id, categories)
    if alignment.residuals is not None and not paused:
        require_same_breaks(events_from(records), found.recording, alignment)
    if not (held := replace(found, alignment=alignment).held):
        return replace(found, alignment=alignment)
    first, last = (found.recording.samples_at(alignment.times[held]) / found.recording.rate)[[0, -1]].tolist()
    entry = found.source.entry.model_copy(update={"trials": (held[0], held[-1]), "seconds": (first, last)})
    return replace(found, alignment=alignment, source=replace(found.source, entry=entry))


def require_one_session(found: list[Found]) -> None:
    """Refuse the recordings of one import if they hold no trial, or the same ones twice."""
    if not any(one.alignment.matched for one in found):
        first = found[0].recording
        raise MismatchError(
            f"No trial of the log can be found in {first.path} by its triggers ({describe_triggers(first)}). "
            "Check that both are this person's. "
            "If the log has other codes or none, say what the triggers mean in recording.categories."
            + "".join(f" {note}" for note in (*first.notes, *[NO_SHARED_CLOCK] * bool(first.host_clocks)))
        )
    for place, one in enumerate(found):
        for other in found[:place]:
            if is_same_recording(one.source.entry, other.source):
                raise InputError(f"{one.source.path} is the same recording as {other.source.path}. Name each once.")
            if _competes(one, other.source.path, other.source.entry.trials):
                raise InputError(
                    f"{other.source.path} and {one.source.path} hold the same trials, so they are not parts of one "
                    "recording. One may be of someone else who saw the same plan. Name only this person's."
                )


def find_in_session(
    session: Session, files: Mapping[Path, Recording | None], settings: Settings, choices: Choices
) -> list[Found]:
    """Find a session's trials in recordings that it may or may not have already.

    Each file comes with what the study's present settings make of it, if they can open it.
    """
    records, known, found = session.records(), all_sources(session, detached=True), []
    categories = session.settings().recording.categories or settings.recording.categories
    following = len(read_attachments(session))
    for path, recording in files.items():
        was_run = "imported_from" not in session.info.details
        own = setup_of(session, LATEST) if was_run else settings.recording
        source = _known_as(session, path, known, settings)
        is_attached = source is not None and not source.entry.detached
        if source is None:
            _require_joinable(session, path, known)
            source, following = Source(path, Attachment(path=""), following), following + 1
        else:
            own = setup_of(session, source.name)
        if recording is None or setup_values(own) != setup_values(settings.recording):
            recording, own = open_completed(session, path, own, settings)
        entry = fingerprinted(with_sidecar_facts(source.entry, path), path, recording)
        entry = entry.model_copy(update={"triggers": choices.triggers or entry.triggers, "detached": False})
        one = Found(Source(path, entry, source.number), recording, Alignment.none(0), own)
        found.append(aligned(records, one, session.info.id, categories, paused=choices.paused or is_attached))
    require_one_session(found)
    return found


def displaced_by(found: list[Found], session: Session, settings: Settings, choices: Choices) -> list[Source]:
    """Return the session's other recordings of the same trials. That is refused unless they are to be replaced."""
    attached, displaced = {source.name: source for source in all_sources(session)}, []
    names = {one.source.name for one in found}
    for other in (source for name, source in attached.items() if name not in names):
        # What the built-in recorder saved stays beneath an import, for the trials that this lacks.
        new = [one for one in found if other.number is not None or one.source.name not in attached]
        trials = _trials_in(session, other, settings) if new else None
        if rival := next((one for one in new if _competes(one, other.path, trials)), None):
            if not choices.replace:
                raise MismatchError(
                    f"{session.name} already has these trials from {other.path}, and {rival.source.path} is another "
                    "recording, perhaps of someone else who saw the same plan. Nothing was changed. If it is the right "
                    f"one, add {option('replace', True)}; importing the other again in that way undoes it."
                )
            displaced += [other] if other.number is not None else []
    return displaced


def detach_recordings(study: str | Path, *, subject: str, session: int = 1, mode: Mode | None = None) -> list[Path]:
    """Undo the import of a session's recordings, and return their paths. No file is deleted.

    A session that `import` made is moved to sessions/detached. Importing the recordings again brings either back.
    """
    found = next(
        filter(None, (find_session(Path(study), subject, session, one) for one in ([mode] if mode else MODES))), None
    )
    paths = [source.path for source in all_sources(found) if source.number is not None] if found else []
    if not found or not paths:
        raise InputError(f'{study} has no imported recording for session {session} of "{subject}". Check both.')
    if "imported_from" in found.info.details:
        set_aside(Path(study), found)
    else:
        write_attachments(found, [entry.model_copy(update={"detached": True}) for entry in read_attachments(found)])
    return paths


def relabel_recordings(study: str | Path, *, subject: str | None = None, session: int | None = None) -> list[Session]:
    """Give the study's present `recording` settings to one subject's recordings, or to all; return the sessions."""
    settings, wanted = load_settings(study), subject and subject_label(subject).casefold()
    sessions = [
        one
        for one in list_sessions(study)
        if wanted in (None, one.info.subject.casefold()) and session in (None, one.info.session)
    ]
    if not sessions:
        raise InputError(f"{study} has no such session. Check {option('subject')} and {option('session')}.")
    for one in sessions:
        for name in [LATEST, *(source.name for source in all_sources(one, detached=True))]:
            store_setup(one, name, settings.recording)
    return sessions


def _known_as(session: Session, path: Path, known: list[Source], settings: Settings) -> Source | None:
    """Return the recording of a session that a file is: the same content anywhere, or a later version in its place."""
    entry = fingerprinted(Attachment(path=""), path, None)
    for source in known:
        old, in_its_place = source.entry, source.path.is_file() and source.path.samefile(path)
        if source.number is None and not in_its_place:
            continue
        if old.digest == entry.digest or (in_its_place and not old.digest):
            return source
        if in_its_place and old.fingerprint:
            recording = open_completed(session, path, setup_of(session, source.name), settings)[0]
            if old.fingerprint.is_version_of(Fingerprint.of(recording)):
                return source
        # The first release noted only a recording's name and size.
        if not old.digest and not source.path.is_file() and (source.path.name, old.size) == (path.name, entry.size):
            return source
    return None


def _require_joinable(session: Session, path: Path, known: list[Source]) -> None:
    if any(source.entry.clock != "log" for source in known):
        raise MismatchError(
            f"{session.folder} was made from other recordings' own events, so {path} cannot join it. Name all of a "
            f"session's files in one import, with {option('replace', True)} to make it anew from them, or use another "
            f"{option('subject')} or {option('session')}."
        )


def _trials_in(session: Session, source: Source, settings: Settings) -> tuple[int, int] | None:
    """Return the first and last trial that a recording holds; all of them where that can no longer be seen."""
    if source.entry.digest:
        return source.entry.trials
    records = session.records()
    try:
        held = Found(source, *opened_source(session, records, source, settings), settings.recording).held
    except InputError:
        return 0, len(records)
    return (held[0], held[-1]) if held else None


def _competes(one: Found, other: Path, trials: tuple[int, int] | None) -> bool:
    """Say whether two recordings hold the same trials, unless the session's markers show that they are one person's."""
    ours = one.source.entry.trials
    if not ours or not trials or (one.alignment.source == MARKER_STREAM and other.suffix.lower() == ".xdf"):
        return False
    return min(ours[1], trials[1]) > max(ours[0], trials[0])
