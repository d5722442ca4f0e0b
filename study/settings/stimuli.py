"""Settings for sentences and sounds."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from study.formats.yaml_files import Section
from study.settings.types import AnyCase, FilePath, InOrder

Seconds = Annotated[float, Field(ge=0.001, le=20)]
SentenceColumn = Literal["item", "condition", "sentence", "target", "question", "answer", "list"]


class SentenceSettings(Section):
    """Sentences from a table, shown word by word. Durations are in seconds."""

    table: FilePath | None = None
    """A table with the columns `item`, `condition` and `sentence`. If you name one, the study shows its sentences
    in place of the word lists, and this section takes the place of `design` and `timing`."""
    columns: dict[Annotated[SentenceColumn, AnyCase], str] = {}
    """Your names for the table's columns, such as {sentence: Satz, condition: Bedingung}."""
    word: Seconds = 0.3
    """How long each word stays on the screen."""
    per_letter: float = Field(default=0.0, ge=0, le=0.2)
    """What each letter adds to `word`, so that long words stay longer."""
    blank: Seconds = 0.2
    """How long the screen is empty between two words."""
    end_blank: Seconds = 1.0
    """How long the screen is empty after a sentence's last word. Any question comes after that."""
    pause: Annotated[tuple[Seconds, Seconds], InOrder] = (1.0, 1.5)
    """The shortest and the longest fixation cross before the next sentence."""
    per_block: PositiveInt = 40
    """The most sentences between two breaks."""
    max_in_a_row: PositiveInt = 3
    """The most sentences of one condition that follow each other."""


class SoundSettings(Section):
    """The sound card, for lists that name sound files."""

    device: str | None = None
    """The sound card's name, or a part of it. Left empty, it is the system's default."""
    channel: str | None = None
    """The EEG stream's channel that picks up the sound. If it is named, each session measures its own `lsl_lag`."""
    lag: float = Field(default=0.0, ge=0, le=0.3)
    """The seconds from the start that the sound card reports to sound in the ear. A session keeps its own, and the
    analysis applies it."""
    lsl_lag: float | None = Field(default=None, ge=-0.3, le=0.3)
    """The seconds from that start to sound in the EEG stream, as `check` measures it. There it replaces `lag`."""
