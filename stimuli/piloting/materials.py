"""What piloting finds out about one list of words and its non-words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from stimuli.lists.controls import NUMBERING, Anova, anova, measure_words, words_to_replace
from stimuli.lists.fonts import Font
from stimuli.lists.lexicon import Lexicon
from stimuli.lists.surface import FEWEST_ITEMS, Surface, compare_surfaces
from stimuli.lists.word_lists import Listed, Problem, list_problems
from stimuli.piloting import flaws
from stimuli.piloting.coherence import Coherence, judge_coherence
from study.errors import InputError, option, spelled
from study.settings import Settings


@dataclass(kw_only=True)
class Examined:
    """The problems that were found, and for each thing that was not examined, a sentence that says so."""

    problems: list[Problem] = field(default_factory=list)
    not_examined: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def part(self, kind: str, *, fatal: bool = False) -> Iterator[None]:
        """Turn a refusal in this block into one more problem, so that the other parts are still examined."""
        try:
            yield
        except InputError as error:
            self.problems.append(Problem(kind, kind, str(error), fatal=fatal))


@dataclass(kw_only=True)
class Materials(Examined):
    """A part that could not be examined is None or empty."""

    name: str = ""
    """The conditions that use these lists, where conditions have different ones."""
    words: pd.DataFrame
    """Each usable word's `text` and `category`, indexed by its row in the file."""
    nonwords: pd.Series
    measures: pd.DataFrame = field(default_factory=pd.DataFrame)
    controls: dict[str, Anova] = field(default_factory=dict)
    to_replace: dict[str, list[int]] = field(default_factory=dict)
    """For each variable in which the categories differ, the rows of the words that cause it."""
    surface: Surface | None = None
    degrees: pd.Series | None = None
    """Each written word's width, as a visual angle."""
    coherence: Coherence | None = None

    def examine_words(self, words: Listed, nonwords: Listed, lexicon: Lexicon | None, settings: Settings) -> None:
        """Hold the lists against each other, the lexicon and the screen."""
        self.problems += list_problems(words, nonwords)
        if lexicon:
            self.problems += flaws.lexical_problems(words, nonwords, lexicon)
        self._examine_controls(words, lexicon)
        self._examine_surface(words, nonwords, lexicon)
        with self.part("font", fatal=True):
            font = Font(settings.display, settings.stimuli.language)
            self.degrees = None if words.written().empty else words.written().text.map(font.width_degrees)
            for listed in (words, nonwords):
                self.problems += flaws.display_problems(listed, font, settings.display)

    def examine_coherence(self, words: Listed, vectors: pd.DataFrame | None, source: str) -> None:
        """Judge the categories by vectors, or else say that nobody did."""
        if vectors is not None:
            with self.part("vectors"):
                self.coherence, problems = judge_coherence(words, vectors, source)
                self.problems += problems
        if not self.coherence:
            embed, given = (spelled(one).strip("`") for one in (option("embed", True), option("vectors")))
            self.not_examined["categories"] = (
                "The categories were not examined, so a word in the wrong one would go unnoticed. To examine them, "
                f"use `{embed}`, or give embeddings or feature norms with `{given}`."
            )

    def _examine_controls(self, words: Listed, lexicon: Lexicon | None) -> None:
        self.measures, unreadable = measure_words(words, lexicon)
        self.problems += unreadable
        for name in self.measures.columns:
            values = self.measures[name]
            test = self.controls[name] = anova(values, self.words.category)
            if test.differs and not NUMBERING.fullmatch(name):
                rows = self.to_replace[name] = words_to_replace(values, self.words.category) if test.F else []
                self.problems.append(flaws.unmatched_problem(values, test, words, rows))
        if "frequency" not in self.measures and not words.written().empty:
            self.not_examined["frequency"] = (
                "Word frequency was not examined. Give a lexicon that has it, or add a column `frequency` to the list."
            )

    def _examine_surface(self, words: Listed, nonwords: Listed, lexicon: Lexicon | None) -> None:
        if len(texts := nonwords.written().text):
            self.surface = compare_surfaces(words.written().text.tolist(), texts.tolist(), lexicon)
            if not self.surface:
                self.not_examined["surface"] = (
                    f"Whether the non-words look like the words was not examined, as that takes {FEWEST_ITEMS} of each."
                )
            elif self.surface.gives_away:
                self.problems.append(flaws.surface_problem(self.surface, nonwords))
