"""What the marker stream says about its session, so that a listener needs no access to the presenter's disk."""

from typing import Self

from pydantic import BaseModel, ValidationError
from pylsl import StreamInfo, StreamInlet

from experiment.streams.lsl import CONNECT_SECONDS
from study.errors import InputError
from study.sessions import SessionInfo
from study.settings import Settings


class Amplifier(BaseModel, frozen=True):
    """The EEG stream that the preflight chose. After a break in it, no other can take its place."""

    name: str
    source_id: str
    hostname: str
    microvolts_per_unit: float = 1.0

    def sends(self, stream: StreamInfo) -> bool:
        # Some programs make up a new source id each time they start.
        same_source = stream.source_id() == self.source_id or not self.source_id.startswith("n400lab")
        return same_source and (stream.name(), stream.hostname()) == (self.name, self.hostname)


class Announcement(BaseModel, frozen=True):
    """A running session. It travels as JSON in the marker stream's description."""

    info: SessionInfo
    settings: Settings
    amplifier: Amplifier | None

    @classmethod
    def read(cls, markers: StreamInlet) -> Self:
        stream = markers.info(CONNECT_SECONDS)
        try:
            return cls.model_validate_json(stream.desc().child_value("session"))
        except ValidationError:
            raise InputError(
                f"The session on {stream.hostname()} cannot be followed. Install the same n400lab on both computers."
            ) from None
