"""Writing what an import has found into the study, whole or not at all."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from analysis.importing.attaching import Choices
from analysis.importing.attachments import Attachment, Source, parts_of, pointing_to, write_attachments
from analysis.importing.new_session import Draft, Log
from analysis.importing.owners import Owners
from study.errors import InputError, option
from study.formats.files import replacing
from study.log import append_records
from study.reporting import progress
from study.sessions import Mode, Session, create_session, find_session, require_new, set_aside, subject_label
from study.settings import Settings


@dataclass(frozen=True)
class Request:
    """What was asked of one import, which may make many sessions."""

    study: Path
    settings: Settings
    log: Log | None
    columns: Mapping[str, str]
    mode: Mode | None
    copy: bool
    choices: Choices
    owners: Owners


def to_replace(request: Request, subject: str, number: int, mode: Mode) -> Session | None:
    """Return the imported session that a new one is to replace. Any other session in its way is an error."""
    earlier = find_session(request.study, subject, number, mode)
    if not earlier:
        require_new(request.study, subject, number, mode)
    elif "imported_from" not in earlier.info.details:
        raise InputError(
            f"{earlier.folder} already holds a {mode} session that n400lab ran, and nothing was changed. To attach a "
            f"continuous recording to it, leave {option('log')} out. For epochs or another log, use another study."
        )
    elif not request.choices.replace:
        raise InputError(
            f"{earlier.folder} already holds a {mode} session, and nothing was changed. Use another "
            f"{option('subject')} or {option('session')}, or add {option('replace', True)} to make it anew."
        )
    return earlier


def store_session(
    request: Request, whose: tuple[str, int, Mode], draft: Draft, sources: list[Source], earlier: Session | None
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
        write_attachments(session, [stored_entry(session, source, request.copy) for source in sources])
        append_records(session.log_path, draft.records)
        session.write_events(draft.events)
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


def stored_entry(session: Session, source: Source, copy: bool) -> Attachment:
    """Return a recording's entry, having copied its files, if asked, into a folder in which they keep their names."""
    if not copy or session.folder.resolve() in source.path.resolve().parents:
        return pointing_to(source.entry, source.path, session)
    folder = session.new_recording_path("")
    for part in progress(parts_of(source.path), f"Copying {source.path.name}"):
        with replacing(folder / part.name) as draft:
            shutil.copyfile(part, draft)
    return pointing_to(source.entry, folder / source.path.name, session)
