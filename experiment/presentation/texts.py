"""What the participant reads between trials."""

from pathlib import Path
from string import Template

from study.formats.yaml_files import Section, read_yaml
from study.settings import Settings

SHIPPED = Path(__file__).with_name("languages")


class Texts(Section):
    """The screens of a session. `$name` stands for a value: see languages/en.yaml."""

    left: str
    right: str
    instructions: str
    reading_instructions: str
    feedback: str
    practice_over: str
    block_over: str
    resumed: str
    paused: str
    waiting: str
    finished: str


def has_texts(settings: Settings) -> bool:
    """Say whether there are instructions in the study's language."""
    return bool(settings.display.texts) or _shipped(settings).is_file()


def load_texts(study: Path, settings: Settings) -> Texts:
    """Return the study's own texts, or else ours in its language, or else in English."""
    if settings.display.texts:
        return read_yaml(study / settings.display.texts, Texts)
    return read_yaml(_shipped(settings) if has_texts(settings) else SHIPPED / "en.yaml", Texts)


def fill(text: str, **values: object) -> str:
    return Template(text).safe_substitute(values).strip()


def _shipped(settings: Settings) -> Path:
    return SHIPPED / f"{settings.stimuli.language[:2]}.yaml"
