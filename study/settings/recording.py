"""Settings for recordings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from study.formats.yaml_files import Section
from study.settings.types import AnyCase


def _plain_micro(unit: Any) -> Any:
    return unit.replace("µ", "u").replace("μ", "u") if isinstance(unit, str) else unit


class RecordingSettings(Section):
    """Where the EEG comes from."""

    source: Annotated[Literal["builtin", "external", "none"], AnyCase] = "builtin"
    """`builtin` records the LSL stream to XDF; `external` leaves it to another program; `none` has no EEG."""
    stream: str | None = None
    """The name of the amplifier's LSL stream. Needed only where there are several EEG streams."""
    unit: Annotated[Literal["nV", "uV", "mV", "V"] | None, BeforeValidator(_plain_micro)] = None
    """The unit of a stream or file that states none, or one that cannot be true."""
    gain: PositiveFloat | None = None
    """For an LSL stream that sends counts and no scaling factor: the size of one count, in `unit` or else in µV."""
    cap: Annotated[Literal["biosemi16", "biosemi32", "biosemi64"] | None, AnyCase] = None
    """For BioSemi channels named A1 to B32: the cap that gives them their places, such as `biosemi64`."""
    channel_names: dict[str, str] = {}
    """New names for the amplifier's channels, such as {EXG1: M1, EXG2: M2}."""
    online_reference: str | None = None
    """The electrode that the amplifier measured against, if it is missing from the recording or is all zeros."""
    max_jitter: float = Field(default=0.01, ge=0.005, le=1)
    """By how many seconds an LSL stream's time stamps may be off, as by stepping back, before they are doubted."""
    categories: dict[str, str] = {}
    """For recordings with no log: the category that each trigger stands for, such as {1: bird, 2: tool, 9: nonword}."""
