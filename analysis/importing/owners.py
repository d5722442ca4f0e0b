"""Which session of a study each recording belongs to, so that one recording cannot count twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from analysis.importing.attachments import (
    Attachment,
    Source,
    all_sources,
    is_same_recording,
    parts_of,
    read_attachments,
)
from analysis.importing.fingerprints import digest_of
from study.errors import InputError
from study.sessions import Mode, Session, list_sessions, plain_id


@dataclass
class Owners:
    """A study's recordings. They are listed once, and kept up to date through an import of many sessions."""

    study: Path

    def require_free(self, path: Path, entry: Attachment, subject: str, number: int, mode: Mode) -> None:
        """Refuse a recording if another session of this mode has trials in the same part of it."""
        for (owner, session, its_mode), sources in self._sources.items():
            if its_mode != mode or (owner.casefold(), session) == (subject.casefold(), number):
                continue
            for source in sources:
                ours, theirs = entry.seconds, source.entry.seconds
                apart = ours and theirs and (ours[1] < theirs[0] or theirs[1] < ours[0])
                # Simulations with one seed begin alike.
                if not apart and is_same_recording(entry, source, may_be_cut=mode != "simulated"):
                    raise InputError(
                        f"{path} is the same recording as {source.path.name}, which sub-{owner}_ses-{session} already "
                        "has, and nothing was changed. Check the file's name. If the earlier import was the mistake, "
                        f"undo it with `n400lab detach STUDY --subject {owner} --session {session}`."
                    )

    def update(self, session: Session) -> None:
        self._sources[session.info.subject, session.info.session, session.info.mode] = all_sources(session)

    @cached_property
    def _sources(self) -> dict[tuple[str, int, Mode], list[Source]]:
        return {(s.info.subject, s.info.session, s.info.mode): all_sources(s) for s in list_sessions(self.study)}


def counted_twice(sessions: Sequence[Session]) -> list[str]:
    """Return a warning for each mix-up that `import` refuses, and that its first release let through."""
    spellings: dict[str, set[str]] = {}
    for session in sessions:
        spellings.setdefault(plain_id(session.info.subject), set()).add(session.info.subject)
    warnings = [
        f"{' and '.join(sorted(names))} count as different people, though their IDs differ only in their typing. If "
        "they are one person, undo the import under the wrong ID with `n400lab detach`, and import it again."
        for names in spellings.values()
        if len(names) > 1
    ]
    holders: dict[str, dict[str, None]] = {}
    for session in sessions:
        for source in all_sources(session) if any(not entry.digest for entry in read_attachments(session)) else ():
            if source.path.is_file():
                holders.setdefault(digest_of(parts_of(source.path)), {})[session.name] = None
    return warnings + [
        f"{' and '.join(names)} have the same recording. Unless it holds them one after the other, it counts twice: "
        "undo the wrong import with `n400lab detach`."
        for names in holders.values()
        if len(names) > 1
    ]
