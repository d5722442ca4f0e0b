"""The settings in a study's config.yaml. Each default and its explanation stand once, in these modules."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, ValidationError, field_validator

from study.errors import InputError, option
from study.formats.files import code_page
from study.formats.yaml_files import Section, read_yaml
from study.settings.analysis import AnalysisSettings, TableSettings
from study.settings.conditions import Conditions
from study.settings.design import DesignSettings, StimuliSettings
from study.settings.model import ModelSettings
from study.settings.preprocessing import PreprocessingSettings
from study.settings.recording import RecordingSettings
from study.settings.session import (
    DisplaySettings,
    LslSettings,
    ResponseSettings,
    TimingSettings,
    TriggerSettings,
)
from study.settings.simulation import SimulationSettings
from study.settings.stimuli import SentenceSettings, SoundSettings

CONFIG_NAME = "config.yaml"


class Settings(Section):
    """Settings of an n400lab study. A key that is left out keeps the value shown here."""

    format: int = Field(default=1, ge=1, le=1)
    """The version of this file's layout. Leave it as it is."""
    stimuli: StimuliSettings = StimuliSettings()
    design: DesignSettings = DesignSettings()
    timing: TimingSettings = TimingSettings()
    conditions: Conditions = {}
    """Named conditions, which share the blocks, repetitions and catch trials equally. Each can have its own
    `stimuli` (`words`, `nonwords`), `design` (`run_lengths`, `max_return_rate`), `timing` (`word`, `isi`) and
    `visual_noise` (0 to 1). An example: {usual: {}, fast: {timing: {word: 0.4}}}."""
    sentences: SentenceSettings = SentenceSettings()
    display: DisplaySettings = DisplaySettings()
    sound: SoundSettings = SoundSettings()
    response: ResponseSettings = ResponseSettings()
    lsl: LslSettings = LslSettings()
    triggers: TriggerSettings = TriggerSettings()
    model: ModelSettings = ModelSettings()
    recording: RecordingSettings = RecordingSettings()
    preprocessing: PreprocessingSettings = PreprocessingSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    tables: TableSettings = TableSettings()
    simulation: SimulationSettings = SimulationSettings()

    @field_validator("conditions", mode="before")
    @classmethod
    def _empty_is_none(cls, conditions: object) -> object:
        return {} if conditions is None else conditions

    def replaced(self, section: str, **values: object) -> "Settings":
        """Return these settings with some values of one section replaced. The values are not checked."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def by_condition(self) -> dict[str, "Settings"]:
        """Return the settings that hold in each condition. A study without conditions has one, with an empty name."""
        each = {}
        for name, condition in self.conditions.items():
            each[name] = self
            for section in ("stimuli", "design", "timing"):
                each[name] = each[name].replaced(section, **getattr(condition, section).model_dump())
        return each or {"": self}


def load_settings(study: str | Path) -> Settings:
    """Return the settings of a study's folder, or those frozen in a session's."""
    study = Path(study)
    if not (study / CONFIG_NAME).is_file():
        raise InputError(
            f"{study} is not a study: it has no {CONFIG_NAME}. Check the path, or make one with `n400lab init`."
        )
    return _read(study / CONFIG_NAME)


def read_settings(source: str | Path | None) -> tuple[Settings, Path]:
    """Return the settings of a study or a settings file, or the defaults, and the folder that they stand in."""
    if source is None:
        return Settings(), Path()
    path = Path(source)
    return (load_settings(path), path) if path.is_dir() else (_read(path), path.parent)


def _read(path: Path) -> Settings:
    """The file names the language, and with that the code page in which Windows may have saved it."""
    settings = read_yaml(path, Settings)
    language = settings.stimuli.language
    return settings if code_page(language) == code_page(None) else read_yaml(path, Settings, language=language)


def with_options(settings: Settings, section: str, **options: object) -> Settings:
    """Return the settings with a command's options in place of one section's values.

    Mappings are merged, and None changes nothing. A Path counts from the working folder, and text from the study's.
    """
    current: Section = getattr(settings, section)
    values = current.model_dump()
    for name, value in options.items():
        if isinstance(value, Mapping):
            values[name] |= value
        elif isinstance(value, Path):
            values[name] = str(value.absolute())
        elif value is not None:
            values[name] = value
    try:
        return settings.model_copy(update={section: current.model_validate(values)})
    except ValidationError as error:
        first = error.errors()[0]
        subject = option(str(first["loc"][0])) if first["loc"] else "An option"
        reason = first["msg"].replace("Input", "it").removeprefix("Value error, ").removesuffix(".")
        raise InputError(f"{subject} cannot be {first['input']!r}: {reason}.") from None


def with_effect(settings: Settings, *, slope: float | None, tau: float | None) -> Settings:
    """Return the settings with a command's planted slope and tau, which hold in every condition and group."""
    given = {name: None for name, value in [("slope", slope), ("tau", tau)] if value is not None}
    levels = {name: level.model_copy(update=given) for name, level in settings.simulation.levels.items()}
    return with_options(settings.replaced("simulation", levels=levels), "simulation", slope=slope, tau=tau)
