"""Which session of a study each recording belongs to, so that one recording cannot count twice."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from analysis.importing.attachments import Attachment, Source, all_sources, is_same_recording
from study.errors import InputError
from study.sessions import Mode, Session, list_sessions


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
                if not apart and is_same_recording(entry, source):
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
