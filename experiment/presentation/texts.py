"""What the participant reads between trials."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import Template, digits

import pandas as pd

from study.errors import InputError
from study.formats.yaml_files import Section, read_yaml
from study.plans import files_of, medium_of, questions_in
from study.settings import Settings

SHIPPED = Path(__file__).with_name("languages")
ABOUT_QUESTIONS = ("question", "about_questions", "question_feedback")
OPTIONAL = ("quit", *ABOUT_QUESTIONS)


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
    """This and the texts below may be left out of a lab's own file."""
    question: str = ""
    about_questions: str = ""
    question_feedback: str = ""

    def as_shown(self, keys: Iterable[str]) -> str:
        """Return all that the screens can show, without the names of the values."""
        texts = (re.sub(Template.pattern, "", text) for text in self.model_dump().values())
        return "\n".join([*texts, digits, *map(str.upper, keys)])


class _Wording(Section):
    """The texts that differ where the stimuli are not single written words."""

    instructions: str
    reading_instructions: str
    feedback: str
    finished: str


class _Wordings(Section):
    sentence: _Wording
    picture: _Wording
    sound: _Wording


def has_texts(settings: Settings) -> bool:
    """Say whether there are instructions in the study's language."""
    return bool(settings.display.texts) or _language(settings) == settings.stimuli.language[:2]


def load_texts(study: Path, settings: Settings, plan: pd.DataFrame | None = None) -> Texts:
    """Return the study's own texts, or else ours for this plan's stimuli: in its language, or else in English."""
    ours = _shipped(_language(settings), "text" if plan is None else _kind_of(plan))
    if not settings.display.texts:
        return ours
    own = read_yaml(path := study / settings.display.texts, Texts, language=settings.stimuli.language)
    if _language(settings) != settings.stimuli.language[:2]:
        ours = ours.model_copy(update=dict.fromkeys(ABOUT_QUESTIONS, ""))
    texts = own.model_copy(update={name: getattr(own, name) or getattr(ours, name) for name in OPTIONAL})
    if plan is not None and questions_in(plan) and not re.search(r"\$\{?question\b", texts.question):
        raise InputError(
            f'{path} needs a text "question" that holds $question, since the plan asks questions. '
            'An example: question: "$question\\n\\n$yes_key: yes\\n$no_key: no"'
        )
    return texts


def _shipped(language: str, kind: str) -> Texts:
    """Return our texts for single words ("text"), or for a "sentence", "picture" or "sound"."""
    texts = read_yaml(SHIPPED / f"{language}.yaml", Texts)
    if kind == "text":
        return texts
    return texts.model_copy(update=dict(getattr(read_yaml(SHIPPED / f"{language}-stimuli.yaml", _Wordings), kind)))


def fill(text: str, **values: object) -> str:
    """Return a text with its values. One that is empty leaves no gap."""
    return re.sub(r"\n{3,}", "\n\n", Template(text).safe_substitute(values)).strip()


def _language(settings: Settings) -> str:
    code = settings.stimuli.language[:2]
    return code if (SHIPPED / f"{code}.yaml").is_file() else "en"


def _kind_of(plan: pd.DataFrame) -> str:
    medium = str(files_of(plan).map(medium_of).mode()[0])
    return "sentence" if medium == "text" and "sentence" in plan else medium
