"""`import`: attach recordings to a session, or make a session from someone else's."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import mne

from analysis.alignment.alignment import Alignment, MismatchError
from analysis.alignment.trigger_sources import with_sources
from analysis.bids.media import import_media
from analysis.bids.people import import_participants, read_dataset_participants
from analysis.bids.sidecars import (
    BidsSession,
    dataset_root,
    find_bids_sessions,
    label_of,
    origin_of,
    sidecar,
    with_sidecar_facts,
)
from analysis.importing.attaching import Choices, Found, aligned, displaced_by, find_in_session, require_one_session
from analysis.importing.attachments import (
    Attachment,
    Source,
    fingerprinted,
    read_attachments,
    write_attachments,
)
from analysis.importing.new_session import Draft, epochs_draft, make_draft
from analysis.importing.outcome import Findings, Imported, findings_of
from analysis.importing.owners import Owners
from analysis.importing.storing import Request, store_session, stored_entry, to_replace
from analysis.readers.opening import open_recording
from analysis.readers.recording import Recording
from analysis.sources.epochs.eeg import end_to_end
from analysis.sources.epochs.files import holds_epochs, open_epochs
from analysis.sources.epochs.stored import EPOCH
from analysis.sources.epochs.trials import read_epoch_trials
from analysis.workers import ahead, jobs_for
from study.errors import InputError, option, spelled
from study.formats.tables import TableSource
from study.participants import PARTICIPANTS_NAME
from study.reporting import progress
from study.sessions import (
    INFO_NAME,
    MODES,
    Mode,
    Session,
    find_session,
    list_sessions,
    open_session,
    plain_id,
    require_one_spelling,
)
from study.settings import load_settings
from study.setups import setup_of, setup_values, store_setup


@dataclass(frozen=True)
class _Prepared:
    """A new session, read and aligned, which only needs to be stored."""

    draft: Draft
    sources: list[Source]
    mode: Mode
    findings: Findings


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
    """Attach one session's recordings, given in order, or import a file of epochs or a BIDS folder.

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
    request = Request(study, load_settings(study), table, columns or {}, mode, copy, choices, Owners(study))
    with mne.use_log_level("error"):
        if len(paths) == 1 and paths[0].is_dir():
            found = find_bids_sessions(paths[0], subject, session)
            if log is not None and len(found) > 1:
                raise InputError(
                    f"{paths[0]} holds several sessions, and {option('log')} is for one. Add {option('subject')}."
                )
        elif subject and paths:
            found = [BidsSession(subject, 1 if session is None else session, paths)]
        else:
            raise InputError(f"Name the recordings, and say whose they are with {option('subject')}.")
        return _import_all(request, found)


def _import_all(request: Request, found: list[BidsSession]) -> list[Imported]:
    """Import sessions, with their people's rows if the recordings are part of a BIDS dataset."""
    language, table = request.settings.stimuli.language, sidecar(found[0].paths[0], PARTICIPANTS_NAME)
    listed, done = read_dataset_participants(table, language) if table else {}, list[Imported]()
    lone, jobs = replace(request, owners=Owners(request.study)), jobs_for(len(found))
    try:
        with ahead([partial(_prepare_ahead, lone, one.paths) for one in found if jobs > 1], jobs) as prepared:
            for one in progress(found, "Importing") if len(found) > 1 else found:
                done.append(_import(request, one.subject, one.number, one.paths, next(prepared, None)))
    except InputError as error:
        if not done:
            raise
        raise InputError(
            f"{error.args[0]} The sessions up to {done[-1].session.name} are imported. Run the command again once this "
            f"is mended, or import the others one by one with {option('subject')}."
        ) from None
    finally:
        labels = {new.session.info.subject: label_of(one.paths[0]) for new, one in zip(done, found, strict=False)}
        notes = import_participants(
            request.study, {id_: listed.get(label, {}) for id_, label in labels.items()}, language
        )
    done[-1].notes.extend(notes)
    return done


def _import(request: Request, subject: str, number: int, paths: list[Path], prepared: _Prepared | None) -> Imported:
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A recording is named twice. Name each once, in the order of recording.")
    if epoched := next(filter(holds_epochs, paths), None):
        if len(paths) > 1:
            raise InputError(
                f"{epoched} holds epochs, and a session is made from one such file alone. Join a session's epochs "
                f"first, as with mne.concatenate_epochs, or import each file with its own {option('session')}."
            )
        return _import_epochs(request, subject, number, epoched)
    sessions = {mode: find_session(request.study, subject, number, mode) for mode in MODES}
    if prepared and not any(sessions.values()):
        return _create(request, subject, number, prepared)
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
    stated = _stated_mode(recordings)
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
    return _create(request, subject, number, _prepare(request, recordings))


def _import_epochs(request: Request, subject: str, number: int, path: Path) -> Imported:
    settings, stored = request.settings, open_epochs(path)
    mode = _agreed(request.mode, stored.mode, path)
    recording = end_to_end(stored, stored.load(), settings.recording)
    entry = fingerprinted(Attachment(path="", clock="epochs"), path, recording)
    source, session, notes = Source(path, entry, 0), find_session(request.study, subject, number, mode), list[str]()
    is_known = session is not None and [old.digest for old in read_attachments(session)] == [entry.digest]
    if session and is_known and request.log is None and not (request.columns or request.choices.replace):
        write_attachments(session, [stored_entry(session, source, request.copy)])  # it may have moved
    else:
        earlier = to_replace(request, subject, number, mode)
        trials = read_epoch_trials(path, settings, request.columns, request.log)
        notes = [*trials.notes, *_other_name(request, trials.subject, subject, mode, path)]
        draft = epochs_draft(trials.shown, settings, path)
        session, told = store_session(request, (subject, number, mode), draft, [source], earlier)
        notes = [*map(spelled, notes), *told]
    held = session.events()[EPOCH]
    taken = [f"{path.name}: its epochs are taken as they are, and are not preprocessed again."]
    return Imported(session, len(held), int(held.count()), {path: int(held.count())}, notes, taken)


def _other_name(request: Request, stated: str, subject: str, mode: Mode, path: Path) -> list[str]:
    """Return a note if epochs call their subject by another name. Refuse them if it is that of someone in the study."""
    if not stated or plain_id(stated) == plain_id(subject):
        return []
    if any(plain_id(other.info.subject) == plain_id(stated) for other in list_sessions(request.study, mode)):
        raise InputError(
            f'{path} holds the epochs of subject "{stated}", who is in this study already, and nothing was changed. '
            f'Check {option("subject")}. If they really are of "{subject}", correct their column "subject".'
        )
    return [f'The epochs call their subject "{stated}". They are imported as "{subject}".']


def _is_attaching(request: Request, session: Session) -> bool:
    """Say whether the recordings go to a session as it is, or its trials are to come from them or from a new log."""
    if request.log is not None:
        return isinstance(request.log, Path) and request.log.resolve().parent == session.folder.resolve()
    return not request.choices.replace or all(entry.clock == "log" for entry in read_attachments(session))


def _stated_mode(recordings: list[Recording]) -> Mode | None:
    """Return the mode that a file, its sidecar or the session in whose folder it lies gives it."""
    for recording in recordings:
        if recording.simulated:
            return "simulated"
        if origin := origin_of(recording.path):
            return origin.mode
        if (recording.path.parent / INFO_NAME).is_file():
            return open_session(recording.path.parent).info.mode
    return None


def _agreed(asked: Mode | None, stated: Mode | None, path: Path) -> Mode:
    if stated == "simulated" and asked not in (None, stated):
        raise InputError(f"{path} is simulated, so it cannot become a {asked} session. Leave {option('mode')} out.")
    return asked or stated or "real"


def _prepare(request: Request, recordings: list[Recording]) -> _Prepared:
    settings, choices, path = request.settings, request.choices, recordings[0].path
    chosen = [with_sources(recording, choices.triggers) for recording in recordings]
    draft = make_draft(chosen, request.log, settings, request.columns)
    found = []
    for place, recording in enumerate(recordings):
        entry = Attachment(path="", clock=draft.clock, triggers=choices.triggers)
        entry = fingerprinted(with_sidecar_facts(entry, recording.path), recording.path, recording)
        one = Found(Source(recording.path, entry, place), recording, Alignment.none(0), settings.recording)
        found.append(aligned(draft.records, one, "", settings.recording.categories, paused=choices.paused))
    require_one_session(found)
    mode = _agreed(request.mode, _stated_mode(recordings) or draft.mode, path)
    return _Prepared(draft, [one.source for one in found], mode, findings_of(found, settings, draft))


def _prepare_ahead(request: Request, paths: list[Path]) -> _Prepared | None:
    """Do a worker's share. Whatever goes wrong here is met again, and reported, when the session's turn comes."""
    with suppress(InputError), mne.use_log_level("error"):
        if not any(map(holds_epochs, paths)):
            return _prepare(request, [open_recording(path, request.settings.recording) for path in paths])
    return None


def _create(request: Request, subject: str, number: int, prepared: _Prepared) -> Imported:
    earlier, draft = to_replace(request, subject, number, prepared.mode), prepared.draft
    session, notes = store_session(request, (subject, number, prepared.mode), draft, prepared.sources, earlier)
    if "file" in draft.plan and (root := dataset_root(prepared.sources[0].path)):
        notes += import_media(root, request.study, draft.plan)
    return prepared.findings.of(session, notes)


def _attach(request: Request, session: Session, files: Mapping[Path, Recording | None]) -> Imported:
    info, found = session.info, find_in_session(session, files, request.settings, request.choices)
    for one in found:
        request.owners.require_free(one.source.path, one.source.entry, info.subject, info.session, info.mode)
    displaced = displaced_by(found, session, request.settings, request.choices)
    entries: dict[int | None, Attachment] = dict(enumerate(read_attachments(session)))
    entries |= {source.number: source.entry.model_copy(update={"detached": True}) for source in displaced}
    for one in found:
        if one.source.number is not None:
            entries[one.source.number] = stored_entry(session, one.source, request.copy)
        if setup_values(one.setup) != setup_values(setup_of(session, one.source.name)):
            store_setup(session, one.source.name, one.setup)
    write_attachments(session, list(entries.values()))
    request.owners.update(session)
    undo = f"To undo that, import it again with {option('replace', True)}."
    return findings_of(found, request.settings).of(session, [f"{old.path} is replaced. {undo}" for old in displaced])
