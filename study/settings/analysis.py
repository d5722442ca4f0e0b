"""Settings for the statistics."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PositiveFloat, field_validator

from study.formats.yaml_files import Section
from study.settings.types import FilePath, InOrder

_CENTRAL = ("FC3", "FC1", "FCz", "FC2", "FC4", "C3", "C1", "Cz", "C2", "C4")
NAMED_ROIS = {
    "fronto-central": ("F3", "F1", "Fz", "F2", "F4", *_CENTRAL),
    "centro-parietal": (*_CENTRAL, "CP3", "CP1", "CPz", "CP2", "CP4"),
}
NuisanceTerm = Literal["blocks", "time", "after_nonword", "block_start", "repetition", "word_position"]
NUISANCE_TERMS: tuple[NuisanceTerm, ...] = get_args(NuisanceTerm)


class AnalysisSettings(Section):
    """What counts as the N400, and how it is tested."""

    roi: tuple[str, ...] = Field(default=NAMED_ROIS["fronto-central"], min_length=1)
    """The channels to average: a list, or `fronto-central` or `centro-parietal`."""
    window: Annotated[tuple[float, float], InOrder] = (0.3, 0.5)
    """The time after the word's onset to average, in seconds."""
    max_amplitude: PositiveFloat = 75.0
    """Trials whose amplitude is beyond this many µV, up or down, are left out of the mixed models."""
    taus: tuple[Annotated[float, Field(ge=0.01, le=1e6)], ...] = Field(
        default=tuple(range(1, 16)), min_length=1, max_length=100, validate_default=True
    )
    """The memory lengths, in words, of the tau scan. The continuous estimate also looks from 0.1 to 300."""
    covariates: tuple[str, ...] = ()
    """Columns of the trials or of the word list that enter every mixed model, such as [trial, length]."""
    adjust_for: tuple[NuisanceTerm, ...] = NUISANCE_TERMS
    """The nuisance terms of the adjusted model. Take one out only if it is itself what you study."""
    measure: str | None = None
    """The learner's measure to follow over participants, time and channels. Left empty, it is Bayesian surprise,
    unless another learner wins the comparison or only another measure has an effect. A numeric column of the trials
    or of the word list, such as cloze, is tested in place of the learners, and so is a column that names conditions."""
    by: str | None = None
    """A column of groups or conditions, such as group. Each gets its own slope and tau, and these are compared."""
    pool: bool = False
    """Whether to analyse sessions together although their timing, word lists or categories differ."""
    map: bool = False
    """Whether to fit the mixed model at every pair of channel and time point, which takes longer."""
    permutations: int = Field(default=2000, ge=100, le=100_000)
    """The number of random sign flips in each permutation test."""

    @field_validator("roi", mode="before")
    @classmethod
    def _expand_name(cls, roi: Any) -> Any:
        if isinstance(roi, str) and roi.lower() not in NAMED_ROIS:
            raise ValueError(f"write a list such as [Cz, Pz], or one of: {', '.join(NAMED_ROIS)}.")
        return NAMED_ROIS[roi.lower()] if isinstance(roi, str) else roi


class TableSettings(Section):
    """Single-trial tables to analyse in place of sessions. Paths are relative to the folder that is analysed."""

    trials: FilePath | None = None
    """A table with a row for each trial, or a folder of such tables."""
    time_courses: FilePath | None = None
    """The same trials' ROI mean over time: a table or folder whose columns are named by their time."""
    channel_means: FilePath | None = None
    """The same trials' mean over the window: a table or folder whose columns are named by their channel."""
    columns: dict[str, str] = {}
    """Your names for the columns of these tables, such as {amplitude: N400, item: word_no}."""
    items: FilePath | None = None
    """A table that gives each item's category and covariates."""
    item_columns: dict[str, str] = {}
    """Your names for its columns, such as {item: ID, category: Kategorie}."""
    unit: Literal["uV", "mV", "V"] = "uV"
    """The unit of the EEG in these tables."""
