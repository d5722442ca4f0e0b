"""Settings for a live session."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, StringConstraints

from study.formats.yaml_files import Section
from study.settings.types import AnyCase, FilePath, InOrder

Seconds = Annotated[float, Field(gt=0, le=60)]
KeyName = Annotated[str, AnyCase]
HostName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$")]


class TimingSettings(Section):
    """Durations in seconds. The screen shows each for the nearest whole number of frames."""

    word: Seconds = 1.0
    """How long each word stays on the screen."""
    isi: Annotated[tuple[Seconds, Seconds], InOrder] = (0.65, 0.95)
    """The shortest and the longest fixation cross after a word."""


class DisplaySettings(Section):
    """The participant's screen."""

    width_cm: PositiveFloat = 53.0
    """The width of the picture. Measure it: the size of the text depends on it."""
    distance_cm: PositiveFloat = 70.0
    """The distance from the eyes to the screen."""
    screen: NonNegativeInt = 0
    """Which screen to use; 0 is the first."""
    font: str = "Noto Sans"
    """The font. Noto Sans comes with PsychoPy."""
    text_height_deg: float = Field(default=1.5, gt=0, le=10)
    """The size of the font, in degrees of visual angle."""
    picture_deg: float | None = Field(default=None, gt=0, le=120)
    """The longer side of each picture, in degrees of visual angle. Left empty, pictures keep their own pixels."""
    texts: FilePath | None = None
    """A YAML file with instructions of your own. Left empty, they are in `stimuli.language` (de or en)."""
    photodiode: bool = False
    """Whether a square in the top left corner turns white with each word, for a photodiode."""
    photodiode_channel: str | None = None
    """The photodiode's channel in the EEG stream. If it is named, each session measures its own `lsl_lag`."""
    lag: float = Field(default=0.0, ge=0, le=0.2)
    """The seconds from a trigger to light on the screen. A session keeps its own, and the analysis applies it."""
    lsl_lag: float | None = Field(default=None, ge=-0.3, le=0.3)
    """The seconds from an LSL marker to light in the EEG stream, as `check` measures it. There it replaces `lag`."""


class ResponseSettings(Section):
    """The participant's answer to a non-word."""

    keys: tuple[KeyName, KeyName] = ("f", "j")
    """The keys for the left and the right hand. Participants get one or the other in turn."""
    pilot_blocks: PositiveInt = 2
    """How many blocks a behavioural pilot (`run --pilot`) has after the practice."""


class LslSettings(Section):
    """Lab Streaming Layer, which carries markers and EEG between programs."""

    scope: Annotated[Literal["machine", "lab"], AnyCase] = "machine"
    """`machine` looks for streams on this computer only; `lab` on the local network too, which can then read the
    subject's ID and these settings."""
    peers: tuple[HostName, ...] = ()
    """With `scope: lab`, the addresses of the other computers, for a network that blocks LSL's own search."""
    page_port: int = Field(default=8400, ge=0, le=65535)
    """The port of the operator's page on 127.0.0.1. If it is taken, a free one is used."""


class TriggerSettings(Section):
    """Hardware triggers beside LSL, for labs that record in ActiView or BrainVision Recorder."""

    serial_port: str | None = None
    """The trigger box's serial port, such as COM3 or /dev/ttyUSB0."""
    baud_rate: PositiveInt = 115200
    """The serial port's speed, from the trigger box's manual."""
    parallel_port: str | None = None
    """The parallel port: an address such as 0x378 on Windows, or a device such as /dev/parport0 on Linux."""
    reset: bool = True
    """Whether a zero follows each code. Turn it off for a box that ends its own pulses, as BioSemi's does."""
