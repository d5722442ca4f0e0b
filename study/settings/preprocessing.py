"""Settings for the way from a recording to epochs."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from study.formats.yaml_files import Section
from study.settings.types import AnyCase


def _as_list(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _none_if_empty(value: Any) -> Any:
    return None if value == [] else value


def _rising_pair(edges: tuple[float, ...]) -> tuple[float, ...]:
    if edges and (len(edges) != 2 or edges[0] >= edges[1]):
        raise ValueError("give two numbers, the lower one first, as in [0.023, 30] or [-0.1, 0].")
    return edges


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Limit = Annotated[PositiveFloat | None, BeforeValidator(_none_if_empty)]
RisingPair = AfterValidator(_rising_pair)
Seconds = Annotated[float, Field(ge=-10, le=10)]


class PreprocessingSettings(Section):
    """From a recording to epochs. An empty list turns a step off."""

    reference: Names = ("M1", "M2")
    """The channels whose average is the reference, or `[average]` for all of them."""
    eog: Names = ("LO1", "LO2", "SO1", "IO1")
    """The channels around the eyes. Write [] for a cap that has none."""
    correction: Annotated[Literal["regression", "ica"], AnyCase] = "regression"
    """How blinks are removed: by `regression` on the eye channels, or by `ica`, which can do without them."""
    ica_components: int = Field(default=20, ge=2, le=256)
    """The most components that ICA looks for."""
    ica_seed: NonNegativeInt = 0
    """The seed of ICA's random start."""
    ica_remove: dict[str, tuple[NonNegativeInt, ...]] = {}
    """Components to remove in place of the automatic choice, by their numbers on the quality page, such as
    {"07": [0, 3], 12/2: []}."""
    reference_eog: bool = False
    """Whether the eye channels get the EEG's reference too. Leave it off for bipolar ones, such as VEOG."""
    ignore: Names = ()
    """Channels that hold no EEG. Those with names such as EXG7, ECG or AUX need not be listed."""
    bad_channels: dict[str, Names] = {}
    """Channels to interpolate, for a subject or for one session, such as {"07": [T7, Fp1], 12/2: [Oz]}."""
    find_bad_channels: bool = True
    """Whether channels that are flat or extremely noisy for most of a recording are interpolated too."""
    band: Annotated[tuple[NonNegativeFloat, ...], RisingPair] = (0.023, 30.0)
    """The pass band of the zero-phase Butterworth filter, in Hz. A low edge of 0 leaves slow drifts in."""
    filter_order: int = Field(default=2, ge=1, le=8)
    """The order of that filter, which runs once forwards and once backwards."""
    epoch: Annotated[tuple[Seconds, Seconds], RisingPair] = (-0.1, 0.9)
    """The time around each onset that is corrected for blinks and searched for artefacts, in seconds."""
    max_voltage: Limit = 200.0
    """A trial is rejected where a channel goes beyond this many µV, up or down."""
    max_step: Limit = 50.0
    """A trial is rejected where a channel changes by more than this many µV in a millisecond."""
    max_range: Limit = 200.0
    """A trial is rejected where a channel changes by more than this many µV within `range_window`."""
    range_window: PositiveFloat = 0.2
    """The time within which `max_range` holds, in seconds."""
    min_range: Limit = 0.05
    """A trial is rejected where a channel is flat: it changes by less than this many µV in 100 ms."""
    baseline: Annotated[tuple[Seconds, ...], RisingPair] = (-0.1, 0.0)
    """The time whose mean is taken off each epoch, in seconds."""
    crop: PositiveFloat = 0.8
    """Where the finished epochs end, in seconds."""
    sampling_rate: int = Field(default=128, ge=32, le=512)
    """The rate of the finished epochs, in Hz."""

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        if self.ica_remove and self.correction != "ica":
            raise ValueError("ica_remove needs `correction: ica`.")
        start, stop = self.epoch
        if not start <= 0 or stop < 0.1:
            raise ValueError("epoch must start at or before the onset and end at least 0.1 s after it.")
        if self.baseline and not start <= self.baseline[0] < self.baseline[1] <= stop:
            raise ValueError(f"baseline must lie within epoch, which is [{start:g}, {stop:g}].")
        return self
