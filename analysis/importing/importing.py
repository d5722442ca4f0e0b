"""`import`: attach recordings to a session, or make a session from someone else's."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import mne

from analysis.alignment.alignment import Alignment, MismatchError
from analysis.alignment.trigger_sources import categories_of, counted, with_sources
from analysis.bids.sidecars import find_bids_sessions, origin_of, sidecar, with_sidecar_facts
from analysis.importing.attaching import Choices, Found, aligned, displaced_by, find_in_session, require_one_session
from analysis.importing.attachments import (
    Attachment,
    Source,
    fingerprinted,
    parts_of,
    pointing_to,
    read_attachments,
    write_attachments,
)
from analysis.importing.new_session import Draft, Log, make_draft
from analysis.importing.owners import Owners
from analysis.preprocessing.channels import assign_roles
from analysis.readers.opening import open_recording
from analysis.readers.recording import Recording
from study.errors import InputError, first_few, option, spelled
from study.formats.files import replacing
from study.formats.tables import TableSource
from study.log import append_records
from study.reporting import progress
from study.sessions import (
    INFO_NAME,
    MODES,
    Mode,
    Session,
    create_session,
    find_session,
    open_session,
    require_new,
    require_one_spelling,
    set_aside,
    subject_label,
)
from study.settings import Settings, load_settings
from study.setups import setup_of, setup_values, store_setup
from study.trials import PRACTICE_BLOCK


@dataclass(frozen=True, repr=False)
class Imported:
    """One session after an import: how many of its `trials` the named recordings hold, in all and in each.

    `taken` says which columns and triggers were used.
    """

    session: Session
    trials: int
    matched: int
    files: dict[Path, int]
    notes: list[str]
    taken: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        info = self.session.info
        files = [f"{path.name}: {count}" for path, count in self.files.items()] if len(self.files) > 1 else []
        lines = [*files, f"Categories: {first_few(info.categories)}", *self.taken, *self.notes]
        return "\n  ".join(
            [f"{self.session.name} ({info.mode}): matched {self.matched} of {self.trials} trials.", *lines]
        )


@dataclass(frozen=True)
class _Request:
    study: Path
    settings: Settings
    log: Log | None
    columns: Mapping[str, str]
    mode: Mode | None
    copy: bool
    choices: Choices
    owners: Owners


def import_recordings(
    study: str | Path,
    recordings: Sequence[str | Path] | str | Path,
    *,
    subject: str | None = None,
    session: int | None = None,
    log: TableSource | None = None,
    columns: Mapping[str, str] | None = None,
    mode: Mode | None = None,
    copy: bool = False,
    triggers: Sequence[str] | str = (),
    paused: bool = False,
    replace: bool = False,
) -> list[Imported]:
    """Attach one session's recordings, given in order, or import a BIDS folder.

    If the subject has no such session, one is made from `log` (ours, or a table with `columns` mapped onto our
    names), from BIDS events or from the triggers in recording.categories. The files stay where they are unless
    `copy` is true. `mode` is needed only where neither an existing session nor the data tell it.

    Three options answer refusals. `triggers` names the stream or channel that has the stimuli. `paused` says that the
    recording was paused in a break, though the file does not show it. `replace` puts these recordings in the place
    of the session's earlier ones, which are not deleted.
    """
    paths = [Path(path) for path in ([recordings] if isinstance(recordings, (str, Path)) else recordings)]
    if mode not in (None, *MODES):
        raise InputError(f'{option("mode")} "{mode}" is unknown. Use one of: {", ".join(MODES)}.')
    study, table = Path(study), Path(log) if isinstance(log, str) else log
    choices = Choices((triggers,) if isinstance(triggers, str) else tuple(triggers), paused, replace)
    request = _Request(study, load_settings(study), table, columns or {}, mode, copy, choices, Owners(study))
    with mne.use_log_level("error"):
        if len(paths) == 1 and paths[0].is_dir():
            found = find_bids_sessions(paths[0], subject, session)
            if log is not None and len(found) > 1:
                raise InputError(
                    f"{paths[0]} holds several sessions, and {option('log')} is for one. Add {option('subject')}."
                )
            return [_import(request, one.subject, one.number, one.paths) for one in progress(found, "Importing")]
        if not subject or not paths:
            raise InputError(f"Name the recordings, and say whose they are with {option('subject')}.")
        return [_import(request, subject, 1 if session is None else session, paths)]


def _import(request: _Request, subject: str, number: int, paths: list[Path]) -> Imported:
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A recording is named twice. Name each once, in the order of recording.")
    sessions = {mode: find_session(request.study, subject, number, mode) for mode in MODES}
    try:
        recordings = [open_recording(path, request.settings.recording) for path in paths]
    except InputError:
        # A session's own set-up may open what the study's present settings do not.
        existing = sessions[request.mode or "real"] or (None if request.mode else sessions["pilot"])
        if existing and _is_attaching(request, existing) and all(path.is_file() for path in paths):
            return _attach(request, existing, dict.fromkeys(paths))
        raise
    if not any(recording.length for recording in recordings):
        told = "".join(f" {note}" for note in recordings[0].notes)
        raise InputError(f"{paths[0]} holds no samples of EEG.{told} Check that it is the right file.")
    stated = next(filter(None, map(_stated_mode, recordings)), None)
    modes = [_agreed(request.mode, stated, paths[0])] if request.mode or stated else MODES
    for mode in modes:
        if (existing := sessions[mode]) and _is_attaching(request, existing):
            try:
                return _attach(request, existing, dict(zip(paths, recordings, strict=True)))
            except MismatchError:
                # A rehearsal under the same ID must not keep a real session from being made.
                if mode == modes[0] or not (request.settings.recording.categories or sidecar(paths[0], "events.tsv")):
                    raise
    require_one_spelling(request.study, subject, modes[0])
    return _create(request, subject, number, recordings, stated)


def _is_attaching(request: _Request, session: Session) -> bool:
    """Say whether the recordings go to a session as it is, or its trials are to come from them or from a new log."""
    if request.log is not None:
        return isinstance(request.log, Path) and request.log.resolve().parent == session.folder.resolve()
    return not request.choices.replace or all(entry.clock == "log" for entry in read_attachments(session))


def _stated_mode(recording: Recording) -> Mode | None:
    """Return the mode that a file, its sidecar or the session in whose folder it lies gives it."""
    if recording.simulated:
        return "simulated"
    if origin := origin_of(recording.path):
        return origin.mode
    folder = recording.path.parent
    return open_session(folder).info.mode if (folder / INFO_NAME).is_file() else None


def _agreed(asked: Mode | None, stated: Mode | None, path: Path) -> Mode:
    if stated == "simulated" and asked not in (None, stated):
        raise InputError(f"{path} is simulated, so it cannot become a {asked} session. Leave {option('mode')} out.")
    return asked or stated or "real"


def _create(request: _Request, subject: str, number: int, recordings: list[Recording], stated: Mode | None) -> Imported:
    settings, choices = request.settings, request.choices
    chosen = [with_sources(recording, choices.triggers) for recording in recordings]
    draft = make_draft(chosen, request.log, settings, request.columns)
    mode = _agreed(request.mode, stated or draft.mode, recordings[0].path)
    earlier = _to_replace(request, subject, number, mode)
    found = []
    for place, recording in enumerate(recordings):
        entry = Attachment(path="", clock=draft.clock, triggers=choices.triggers)
        entry = fingerprinted(with_sidecar_facts(entry, recording.path), recording.path, recording)
        one = Found(Source(recording.path, entry, place), recording, Alignment.none(0), settings.recording)
        found.append(aligned(draft.records, one, "", settings.recording.categories, paused=choices.paused))
    require_one_session(found)
    session, notes = _new_session(request, (subject, number, mode), draft, [one.source for one in found], earlier)
    return _outcome(request, session, found, notes, draft.taken)


def _to_replace(request: _Request, subject: str, number: int, mode: Mode) -> Session | None:
    """Return the imported session that a new one is to replace. Any other session in its way is an error."""
    earlier = find_session(request.study, subject, number, mode)
    if not earlier or "imported_from" not in earlier.info.details:
        require_new(request.study, subject, number, mode)
    elif not request.choices.replace:
        raise InputError(
            f"{earlier.folder} already holds a {mode} session, and nothing was changed. Use another "
            f"{option('subject')} or {option('session')}, or add {option('replace', True)} to make it anew."
        )
    return earlier


def _new_session(
    request: _Request, whose: tuple[str, int, Mode], draft: Draft, sources: list[Source], earlier: Session | None
) -> tuple[Session, list[str]]:
    """Store a session, whole or not at all, and return it with any notes."""
    subject, number, mode = whose
    for source in sources:
        request.owners.require_free(source.path, source.entry, subject_label(subject), number, mode)
    aside, session = earlier and set_aside(request.study, earlier), None
    try:
        if earlier and aside:  # copies in its folder have moved with it
            sources = [_moved(source, earlier.folder, aside) for source in sources]
        session = create_session(
            request.study,
            *whose,
            settings=draft.settings,
            plan=draft.plan,
            seed=None,
            categories=draft.categories,
            details=draft.details,
        )
        write_attachments(session, [_stored(session, source, request.copy) for source in sources])
        append_records(session.log_path, draft.records)
        session.write_events()
    except BaseException:
        if session:
            shutil.rmtree(session.folder)  # it holds nothing but what this import has put there
        if earlier and aside:
            aside.rename(earlier.folder)
        raise
    request.owners.update(session)
    return session, [f"The session that this replaces is kept in {aside}."] if aside else []


def _moved(source: Source, old: Path, new: Path) -> Source:
    path, old = source.path.resolve(), old.resolve()
    return Source(new / path.relative_to(old), source.entry, source.number) if path.is_relative_to(old) else source


def _attach(request: _Request, session: Session, files: Mapping[Path, Recording | None]) -> Imported:
    info, found = session.info, find_in_session(session, files, request.settings, request.choices)
    for one in found:
        request.owners.require_free(one.source.path, one.source.entry, info.subject, info.session, info.mode)
    displaced = displaced_by(found, session, request.settings, request.choices)
    entries: dict[int | None, Attachment] = dict(enumerate(read_attachments(session)))
    entries |= {source.number: source.entry.model_copy(update={"detached": True}) for source in displaced}
    for one in found:
        if one.source.number is not None:
            entries[one.source.number] = _stored(session, one.source, request.copy)
        if setup_values(one.setup) != setup_values(setup_of(session, one.source.name)):
            store_setup(session, one.source.name, one.setup)
    write_attachments(session, list(entries.values()))
    request.owners.update(session)
    undo = f"To undo that, import it again with {option('replace', True)}."
    return _outcome(request, session, found, [spelled(f"{old.path} is replaced. {undo}") for old in displaced])


def _stored(session: Session, source: Source, copy: bool) -> Attachment:
    """Return a recording's entry, having copied its files, if asked, into a folder in which they keep their names."""
    if not copy or session.folder.resolve() in source.path.resolve().parents:
        return pointing_to(source.entry, source.path, session)
    folder = session.new_recording_path("")
    for part in progress(parts_of(source.path), f"Copying {source.path.name}"):
        with replacing(folder / part.name) as draft:
            shutil.copyfile(part, draft)
    return pointing_to(source.entry, folder / source.path.name, session)


def _outcome(
    request: _Request, session: Session, found: list[Found], notes: list[str], taken: Sequence[str] = ()
) -> Imported:
    try:
        for first in [one.recording for one in found if one.recording.length][:1]:
            assign_roles(first, request.settings.preprocessing, first.online_reference)
    except InputError as error:
        notes.append(f"Before you analyse: {error}")
    events = session.events() if "imported_from" in session.info.details else None
    if events is not None and (practice := (events.block == PRACTICE_BLOCK).sum()):
        notes.append(f"{practice:,} trials are in block {PRACTICE_BLOCK}, so they count as practice.")
    if events is not None and (unknown := ((events.kind == "word") & (events.category == "")).sum()):
        notes.append(f"{unknown:,} trials have no category, so they count as unknown words.")
    if glitches := sum(one.alignment.glitches for one in found):
        notes.append(f"{glitches:,} glitches on the trigger lines were passed over.")
    if marks := sum(len(one.recording.marks) + len(one.source.entry.marks) for one in found):
        notes.append(f"{marks:,} stretches are marked as bad. The trials that touch them will be rejected.")
    notes += [f"{one.source.path.name}: {note}" for one in found for note in one.recording.notes]
    files = {one.source.path: len(one.held) for one in found}
    matched = len({row for one in found for row in one.held})
    sources = [_source_taken(one, request.settings) for one in found if one.held]
    return Imported(session, len(found[0].alignment.times), matched, files, notes, [*taken, *sources])


def _source_taken(one: Found, settings: Settings) -> str:
    """Say what placed a recording's trials and, where no log can vouch for them, which triggers were passed over."""
    told = f"{one.source.path.name}: trials placed by {one.alignment.source}."
    sources = with_sources(one.recording, one.source.entry.triggers).triggers
    for source in sources if one.source.entry.clock == "triggers" else ():
        others = source.labels[categories_of(source.labels, settings.recording.categories) == ""]
        if source.source == one.alignment.source and len(others):
            told += f" Not in recording.categories, and passed over: {counted(others)}."
    return told
