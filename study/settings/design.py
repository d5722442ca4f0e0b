"""Settings for word lists and trial plans."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from study.formats.yaml_files import Section
from study.settings.types import AnyCase, FilePath, InOrder, LanguageCode

WordColumn = Literal["word", "category", "frequency", "coltheart", "levenshtein"]
Column = Literal[WordColumn, "nonword", "lexicon_word", "lexicon_frequency", "vectors_word"]
Goal = Literal["tau", "models", "measures"]
RunLengths = Annotated[tuple[Annotated[int, Field(ge=1, le=500)], ...], Field(min_length=1, max_length=100)]
RETURN_RATES = {None: 0.25, "tau": 0.5, "models": 0.5, "measures": 0.5}


class StimuliSettings(Section):
    """The word lists: CSV, TSV or xlsx files, with paths relative to this file."""

    words: FilePath = "stimuli/words.csv"
    """The nouns, in the columns `word` and `category`."""
    nonwords: FilePath = "stimuli/nonwords.csv"
    """The non-words for catch trials, in the column `word`."""
    language: LanguageCode = "de"
    """The language of the lists and of the instructions, as a code such as de or en."""
    columns: dict[Annotated[Column, AnyCase], str] = {}
    """Your names for the lists' columns, such as {word: Wort, category: Kategorie, nonword: Pseudowort}."""
    lexicon: FilePath | None = None
    """Your own lexicon for `pilot`, with the columns `word` and, if you have it, `frequency`. Else wordfreq's."""
    lexicon_unit: Annotated[Literal["counts", "per_million", "zipf"] | None, AnyCase] = None
    """The unit of your lexicon's frequencies; counts must be those of a whole corpus. Left empty, it is worked out."""
    vectors: FilePath | None = None
    """A table of embeddings or feature norms, with a `word` column, by which `pilot` judges the categories."""


class DesignSettings(Section):
    """The roving stream: runs of nouns from one category, with non-words among them."""

    run_lengths: RunLengths = (4, 5, 6, 7, 8)
    """How many nouns a run may have. Each length is used equally often."""
    repetitions: PositiveInt = 30
    """How often each noun is shown."""
    blocks: PositiveInt = 12
    """The number of blocks, with a break after each."""
    blocks_in_a_row: PositiveInt = 1
    """With `conditions`, how many blocks of one condition come together."""
    catch_trials: NonNegativeInt = 200
    """The number of non-words, to which the participant presses a key."""
    catch_gap: Annotated[tuple[PositiveInt, PositiveInt], InOrder] = (8, 24)
    """The fewest and the most nouns before each non-word."""
    practice_trials: NonNegativeInt = 20
    """The number of trials before the first block. They are never analysed."""
    optimize: Annotated[Goal | None, AnyCase] = None
    """`tau` orders the runs to measure tau better; `models` to tell surprise from a mere switch of category.
    `measures` tells Bayesian surprise from prediction error, and chooses its own run lengths to do so."""
    max_return_rate: float | None = Field(default=None, ge=0, le=1)
    """The largest share of runs that go back to the category before last, a pattern that participants could
    learn. Left empty, it is 0.25, or 0.5 in an optimised plan."""

    @property
    def return_cap(self) -> float:
        """The cap on returns that is in force."""
        return RETURN_RATES[self.optimize] if self.max_return_rate is None else self.max_return_rate
