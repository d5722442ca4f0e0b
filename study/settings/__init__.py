"""The settings in a study's config.yaml. Each default and its explanation stand once, in these modules."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, ValidationError

from study.errors import InputError, option
from study.formats.files import code_page
from study.formats.yaml_files import Section, read_yaml
from study.settings.analysis import AnalysisSettings, TableSettings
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

CONFIG_NAME = "config.yaml"


class Settings(Section):
    """Settings of an n400lab study. A key that is left out keeps the value shown here."""

    format: int = Field(default=1, ge=1, le=1)
    """The version of this file's layout. Leave it as it is."""
    stimuli: StimuliSettings = StimuliSettings()
    design: DesignSettings = DesignSettings()
    timing: TimingSettings = TimingSettings()
    display: DisplaySettings = DisplaySettings()
    response: ResponseSettings = ResponseSettings()
    lsl: LslSettings = LslSettings()
    triggers: TriggerSettings = TriggerSettings()
    model: ModelSettings = ModelSettings()
    recording: RecordingSettings = RecordingSettings()
    preprocessing: PreprocessingSettings = PreprocessingSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    tables: TableSettings = TableSettings()
    simulation: SimulationSettings = SimulationSettings()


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
