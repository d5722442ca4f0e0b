"""`import`: attach recordings to a session, or make a session from someone else's."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from analysis.alignment.alignment import Alignment, MismatchError, describe_triggers
from analysis.alignment.onsets import find_trials
from analysis.bids.sidecars import find_bids_sessions, origin_of, sidecar, with_channel_states
from analysis.importing.attachments import (
    Attachment,
    Source,
    locate,
    own_recordings,
    parts_of,
    pointing_to,
    read_attachments,
    write_attachments,
)
from analysis.importing.new_session import make_draft
from analysis.preprocessing.channels import assign_roles
from analysis.readers.opening import open_recording
from analysis.readers.recording import NOWHERE, Recording
from study.errors import InputError, option
from study.formats.files import replacing
from study.log import Record, append_records
from study.reporting import progress
from study.sessions import INFO_NAME, MODES, Mode, Session, create_session, find_session, open_session, require_new
from study.settings import Settings, load_settings
from study.trials import PRACTICE_BLOCK


@dataclass(frozen=True)
class Imported:
    """One session after an import: how many of its `trials` the named recordings hold, in all and in each."""

    session: Session
    trials: int
    matched: int
    files: dict[Path, int]
    notes: list[str]


@dataclass(frozen=True)
class _Request:
    study: Path
    settings: Settings
    log: Path | None
    columns: Mapping[str, str]
    mode: Mode | None
    copy: bool


def import_recordings(
    study: str | Path,
    recordings: Sequence[str | Path] | Path,
    *,
    subject: str | None = None,
    session: int | None = None,
    log: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    mode: Mode | None = None,
    copy: bool = False,
) -> list[Imported]:
    """Attach one session's recordings, given in order, or import a BIDS folder.

    If the subject has no such session, one is made from `log` (ours, or a table with `columns` mapped onto our
    names), from BIDS events or from the triggers in recording.categories. The files stay where they are unless
    `copy` is true. `mode` is needed only where neither an existing session nor the data tell it.
    """
    paths = [Path(path) for path in ([recordings] if isinstance(recordings, (str, Path)) else recordings)]
    if mode not in (None, *MODES):
        raise InputError(f'{option("mode")} "{mode}" is unknown. Use one of: {", ".join(MODES)}.')
    request = _Request(Path(study), load_settings(Path(study)), log and Path(log), columns or {}, mode, copy)
    with mne.use_log_level("error"):
        if len(paths) == 1 and paths[0].is_dir():
            found = find_bids_sessions(paths[0], subject, session)
            if log and len(found) > 1:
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
    recordings = [open_recording(path, request.settings.recording) for path in paths]
    if not any(recording.length for recording in recordings):
        raise InputError(f"{paths[0]} holds no samples of EEG. Check that it is the right file.")
    stated = next(filter(None, map(_stated_mode, recordings)), None)
    modes = [_agreed(request.mode, stated, paths[0])] if request.mode or stated else MODES
    for mode in modes:
        existing = find_session(request.study, subject, number, mode)
        if existing and (request.log is None or request.log.resolve().parent == existing.folder.resolve()):
            try:
                return _attach(request, existing, recordings)
            except MismatchError:
                # A rehearsal under the same ID must not keep a real session from being made.
                if mode == modes[0] or not (request.settings.recording.categories or sidecar(paths[0], "events.tsv")):
                    raise
    return _create(request, subject, number, recordings, stated)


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
    draft = make_draft(recordings, request.log, request.settings, request.columns)
    mode = _agreed(request.mode, stated or draft.mode, recordings[0].path)
    require_new(request.study, subject, number, mode)
    entries = [with_channel_states(Attachment(path="", clock=draft.clock), one.path) for one in recordings]
    sources = [Source(one.path, entry, n) for n, (one, entry) in enumerate(zip(recordings, entries, strict=True))]
    alignments = _find_all(draft.records, recordings, sources, "", request.settings.recording.categories)
    session = create_session(
        request.study,
        subject,
        number,
        mode,
        settings=draft.settings,
        plan=draft.plan,
        seed=None,
        categories=draft.categories,
        details=draft.details,
    )
    try:
        write_attachments(session, [_stored(session, source, request.copy) for source in sources])
        append_records(session.log_path, draft.records)
        session.write_events()
    except BaseException:
        shutil.rmtree(session.folder)  # it holds nothing but what this import has put there
        raise
    return _outcome(request, session, recordings, alignments)


def _attach(request: _Request, session: Session, recordings: list[Recording]) -> Imported:
    entries = read_attachments(session)
    sources = []
    for recording in recordings:
        number = _place_of(session, entries, recording.path)
        if number == len(entries):
            if any(entry.clock != "log" for entry in entries):
                raise MismatchError(
                    f"{session.folder} was made from other recordings' own events, so {recording.path} cannot join "
                    f"it. Name all of a session's files in one import, or use another {option('subject')} or "
                    f"{option('session')}."
                )
            entries.append(with_channel_states(Attachment(path=""), recording.path))
        sources.append(Source(recording.path, entries[number], number))
    categories = session.settings().recording.categories or request.settings.recording.categories
    alignments = _find_all(session.records(), recordings, sources, session.info.id, categories)
    own = [path.resolve() for path in own_recordings(session)]
    for source in sources:
        if source.number is not None and source.path.resolve() not in own:
            entries[source.number] = _stored(session, source, request.copy)
    write_attachments(session, [entry for entry in entries if entry.path])
    return _outcome(request, session, recordings, alignments)


def _place_of(session: Session, entries: list[Attachment], path: Path) -> int:
    """Return the entry that already stands for a file, here or in a place that it has left; else the next one."""
    for number, entry in enumerate(entries):
        found = locate(session, entry) if entry.path else None
        if found.samefile(path) if found else entry.size == path.stat().st_size:
            return number
    return len(entries)


def _find_all(
    records: list[Record],
    recordings: list[Recording],
    sources: list[Source],
    session_id: str,
    categories: Mapping[str, str],
) -> list[Alignment]:
    alignments = [find_trials(records, *pair, session_id, categories) for pair in zip(recordings, sources, strict=True)]
    if not any(alignment.matched for alignment in alignments):
        raise MismatchError(
            f"No trial of the log can be found in {recordings[0].path} by its triggers "
            f"({describe_triggers(recordings[0])}). Check that both are this person's. "
            "If the log has other codes or none, say what the triggers mean in recording.categories."
        )
    return alignments


def _stored(session: Session, source: Source, copy: bool) -> Attachment:
    """Return a recording's entry, having copied its files, if asked, into a folder in which they keep their names."""
    if not copy or session.folder.resolve() in source.path.resolve().parents:
        return pointing_to(source.entry, source.path, session)
    folder = session.new_recording_path("")
    for part in progress(parts_of(source.path), f"Copying {source.path.name}"):
        with replacing(folder / part.name) as draft:
            shutil.copyfile(part, draft)
    return pointing_to(source.entry, folder / source.path.name, session)


def _outcome(request: _Request, session: Session, recordings: list[Recording], alignments: list[Alignment]) -> Imported:
    held = [one.samples_at(found.times) != NOWHERE for one, found in zip(recordings, alignments, strict=True)]
    notes = []
    try:
        first = next(recording for recording in recordings if recording.length)
        assign_roles(first, request.settings.preprocessing, request.settings.recording.online_reference)
    except InputError as error:
        notes.append(f"Before you analyse: {error}")
    events = session.events() if "imported_from" in session.info.details else None
    if events is not None and (practice := (events.block == PRACTICE_BLOCK).sum()):
        notes.append(f"{practice:,} trials are in block {PRACTICE_BLOCK}, so they count as practice.")
    if events is not None and (unknown := ((events.kind == "word") & (events.category == "")).sum()):
        notes.append(f"{unknown:,} trials have no category, so they count as unknown words.")
    if glitches := sum(alignment.glitches for alignment in alignments):
        notes.append(f"{glitches:,} glitches on the trigger lines were passed over.")
    files = {recording.path: int(found.sum()) for recording, found in zip(recordings, held, strict=True)}
    return Imported(session, len(held[0]), int(np.any(held, axis=0).sum()), files, notes)
