"""Settings for simulated participants."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from study.formats.yaml_files import Section
from study.settings.types import FilePath


class SimulationSettings(Section):
    """The made-up participants of `simulate`, `run --simulate` and `power`. Real sessions ignore this section."""

    slope: float = -0.74
    """The planted effect: µV in the ROI and window, from the least to the most surprising word."""
    measure: str = "bayesian_surprise"
    """The regressor that the planted effect follows."""
    tau: PositiveFloat | None = None
    """The simulated participant's memory. Left empty, it is `model.tau`."""
    noise: NonNegativeFloat = 10.89
    """How much the amplitude differs between trials, as its standard deviation in µV."""
    background: FilePath | None = None
    """A real recording to use as the background, at its own size, in place of 1/f noise."""
    subject_sd: NonNegativeFloat = 1.58
    """How much the mean amplitude differs between participants, in µV."""
    item_sd: NonNegativeFloat = 0.42
    """How much the mean amplitude differs between words, in µV."""
    blinks_per_minute: NonNegativeFloat = 12.0
    """How often the participant blinks."""
    sampling_rate: int = Field(default=256, ge=64, le=16384)
    """The amplifier's rate in Hz."""
    channels: int = Field(default=32, ge=1, le=64)
    """The number of scalp channels. The ROI, the reference and the eye channels are always there."""
