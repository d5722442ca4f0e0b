"""What the participant reads between trials."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import Template, digits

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
    quit: str = ""
    """Left out of a lab's own texts, it is ours."""

    def as_shown(self, keys: Iterable[str]) -> str:
        """Return all that the screens can show, without the names of the values."""
        texts = (re.sub(Template.pattern, "", text) for text in self.model_dump().values())
        return "\n".join([*texts, digits, *map(str.upper, keys)])


def has_texts(settings: Settings) -> bool:
    """Say whether there are instructions in the study's language."""
    return bool(settings.display.texts) or _shipped(settings).is_file()


def load_texts(study: Path, settings: Settings) -> Texts:
    """Return the study's own texts, or else ours in its language, or else in English."""
    ours = read_yaml(_shipped(settings) if _shipped(settings).is_file() else SHIPPED / "en.yaml", Texts)
    if not settings.display.texts:
        return ours
    own = read_yaml(study / settings.display.texts, Texts, language=settings.stimuli.language)
    return own.model_copy(update={"quit": own.quit or ours.quit})


def fill(text: str, **values: object) -> str:
    return Template(text).safe_substitute(values).strip()


def _shipped(settings: Settings) -> Path:
    return SHIPPED / f"{settings.stimuli.language[:2]}.yaml"
