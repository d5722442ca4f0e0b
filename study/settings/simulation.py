"""Settings for simulated participants."""

from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveFloat

from study.formats.yaml_files import Section
from study.settings.conditions import Overrides
from study.settings.types import FilePath

PAPER_SLOPE_SD = 0.44


class LevelSettings(Overrides):
    """The effect in one condition or group."""

    slope: float | None = None
    tau: PositiveFloat | None = None
    shift: float | None = None


class Level(NamedTuple):
    """The effect that is in force in one condition or group."""

    slope: float
    tau: float
    shift: float


class SimulationSettings(Section):
    """The made-up participants of `simulate`, `run --simulate` and `power`. Real sessions ignore this section."""

    slope: float = -0.74
    """The planted effect: µV in the ROI and window, from the least to the most surprising word."""
    slope_sd: NonNegativeFloat | None = None
    """How much the effect differs between participants, in the units of `slope`. Left empty, it is 0.44 µV over the
    measure's range, the most that the paper's data suggest, or 0 if there is no effect."""
    measure: str = "bayesian_surprise"
    """What the planted effect follows: a learner's measure, or a numeric column of the plan. For a column, `slope`
    is in µV for each of its units."""
    tau: PositiveFloat | None = None
    """The simulated participant's memory. Left empty, it is `model.tau`."""
    by: str = "condition"
    """The column whose values `levels` names: one of the plan, or one of participants.tsv such as `group`."""
    levels: dict[str, LevelSettings] = {}
    """A `slope` or `tau` of its own for a condition or group, or a `shift` in µV of its mean amplitude. An example:
    {fast: {tau: 1.5}, slow: {tau: 8, slope: -1}}."""
    noise: NonNegativeFloat = 10.89
    """How much the amplitude differs between trials, as its standard deviation in µV."""
    background: FilePath | None = None
    """A real recording to use as the background, at its own size, in place of 1/f noise."""
    subject_sd: NonNegativeFloat = 1.58
    """How much the mean amplitude differs between participants, in µV."""
    item_sd: NonNegativeFloat = 0.42
    """How much the mean amplitude differs between words, in µV."""
    block_sd: NonNegativeFloat = 1.3
    """How much a participant's mean amplitude differs between blocks, in µV."""
    repetition: float = -0.19
    """µV for each unit of log lag since the same word. The default is an exploratory finding in the paper's data."""
    after_nonword: float = 0.0
    """µV added to the word after a non-word."""
    block_start: float = 0.0
    """µV added to each block's first word."""
    early_drift: float = 0.0
    """µV added at the start of a session, of which about a third is left after 100 trials."""
    drift: float = 0.0
    """µV by which the amplitude changes steadily from the first trial to the last."""
    word_position: float = 0.0
    """µV added from each word of a sentence to the next. Roving runs get none."""
    lost_trials: float = Field(default=0.02, ge=0, le=0.9)
    """The share of trials that `power` takes to be rejected or missing. The paper lost 2%."""
    blinks_per_minute: NonNegativeFloat = 12.0
    """How often the participant blinks."""
    sampling_rate: int = Field(default=256, ge=64, le=16384)
    """The amplifier's rate in Hz."""
    channels: int = Field(default=32, ge=1, le=64)
    """The number of scalp channels. The ROI, the reference and the eye channels are always there."""

    @property
    def slope_spread(self) -> float:
        """The standard deviation of the participants' slopes that is in force."""
        has_effect = self.slope != 0 or any(level.slope or level.shift for level in self.levels.values())
        return PAPER_SLOPE_SD * has_effect if self.slope_sd is None else self.slope_sd

    def level(self, name: str, model_tau: float) -> Level:
        """Return the effect in a condition or group. One that `levels` does not name has the section's own."""
        own = self.levels.get(name, LevelSettings())
        return Level(self.slope if own.slope is None else own.slope, own.tau or self.tau or model_tau, own.shift or 0.0)
