"""What the presenter tells the processes that follow its session."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError
from pylsl import StreamInfo, StreamInlet
from pylsl.util import LostError

from experiment.streams.lsl import CONNECT_SECONDS
from study.errors import InputError
from study.sessions import SessionInfo
from study.settings import Settings

FILE_PREFIX = "n400lab-session-"


class Amplifier(BaseModel, frozen=True):
    """The EEG stream that the preflight chose. After a break in it, no other can take its place."""

    name: str
    source_id: str
    hostname: str
    delay: float = 0.0
    """The least time by which its samples arrived after their stamps, in seconds."""
    given_up: tuple[str, ...] = ()
    """The channels that are listed as bad, or that were flat and can be done without."""

    def sends(self, stream: StreamInfo) -> bool:
        # Some programs make up a new source id each time they start.
        same_source = stream.source_id() == self.source_id or not self.source_id.startswith("n400lab")
        return same_source and (stream.name(), stream.hostname()) == (self.name, self.hostname)


class Announcement(BaseModel, frozen=True):
    """A running session. It names the subject and holds the settings.

    Any computer that reaches this one can read a stream's description, whatever the scope. So the announcement
    travels there only with `lsl.scope: lab`. Otherwise the description names a file that only this user can read.
    """

    info: SessionInfo
    settings: Settings
    amplifier: Amplifier | None
    folder: Path | None = None
    """The session's folder, which only an announcement that stays on this computer has."""

    @property
    def is_private(self) -> bool:
        return self.settings.lsl.scope == "machine"

    @contextmanager
    def published(self, folder: Path) -> Iterator[str]:
        """Yield the marker stream's description."""
        if not self.is_private:
            yield self.model_dump_json()
            return
        with tempfile.NamedTemporaryFile(prefix=FILE_PREFIX, delete=False) as file:
            file.write(self.model_copy(update={"folder": folder.resolve()}).model_dump_json().encode())
        try:
            yield Path(file.name).name
        finally:
            Path(file.name).unlink(missing_ok=True)

    @classmethod
    def read(cls, markers: StreamInlet) -> Self:
        """Return a marker stream's announcement. That of another computer's private session counts as lost."""
        stream = markers.info(CONNECT_SECONDS)
        description = stream.desc().child_value("session")
        try:
            if description.startswith(FILE_PREFIX):
                return cls.model_validate_json(Path(tempfile.gettempdir(), Path(description).name).read_bytes())
            return cls.model_validate_json(description).model_copy(update={"folder": None})
        except OSError:
            raise LostError(stream.source_id()) from None
        except ValidationError:
            raise InputError(
                f"The session on {stream.hostname()} cannot be followed. Install the same n400lab on both computers."
            ) from None
