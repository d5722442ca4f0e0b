"""The flaws that show when the lists are held against the lexicon, the screen and each other."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from stimuli.lists.controls import NUMBERING, Anova, advice_on, anova
from stimuli.lists.fonts import Font
from stimuli.lists.lexicon import SHORT, Lexicon
from stimuli.lists.surface import Surface
from stimuli.lists.word_lists import Listed, Problem
from study.errors import did_you_mean, first_few
from study.settings.session import DisplaySettings

NAMED_NEIGHBOURS = 3


def lexical_problems(words: Listed, nonwords: Listed, lexicon: Lexicon) -> Iterator[Problem]:
    """Yield the words that are none, and the non-words that are words or nearly so."""
    for row, text in words.written().text.items():
        if text not in lexicon:
            hint = "".join(f' Did you mean "{word}"?' for word in lexicon.neighbours(text)[:1])
            complaint = f"is unknown to the lexicon, {lexicon.name}.{hint} Correct it or take a commoner word."
            yield words.problem(row, "unknown_word", complaint)
    for row, text in nonwords.written().text.items():
        if text in lexicon:
            yield nonwords.problem(row, "real_word", f"is a word in the lexicon, {lexicon.name}. Replace it.")
        elif near := lexicon.confusable(text):
            named = first_few(near, NAMED_NEIGHBOURS)
            mend = "Replace it" + ", unless you need it to match words as short" * (len(text) <= SHORT)
            yield nonwords.problem(row, "has_neighbour", f"has a neighbour one letter away ({named}). {mend}.")


def display_problems(listed: Listed, font: Font, display: DisplaySettings) -> Iterator[Problem]:
    """Yield the items that the screen cannot show."""
    for row, text in listed.written().text.items():
        for kind, complaint in display_faults(text, font, display):
            yield listed.problem(row, kind, complaint, fatal=True)


def display_faults(text: str, font: Font, display: DisplaySettings) -> Iterator[tuple[str, str]]:
    """Yield the kind and the wording of each reason why the screen cannot show a word."""
    if missing := font.missing(text):
        named = ", ".join(f'"{character}" (U+{ord(character):04X})' for character in missing)
        yield "missing_glyph", f"needs a glyph that the font {display.font} lacks: {named}. Change it or display.font."
    if (width := font.width_cm(text)) > display.width_cm:
        complaint = f"is too wide for the screen: {width:.1f} of {display.width_cm:g} cm."
        yield "too_wide", f"{complaint} Replace it or lower display.text_height_deg."


def category_problems(words: Listed, longest_run: int) -> Iterator[Problem]:
    """Yield the categories that cannot fill the longest run, which a mistyped name is the usual cause of."""
    category = words.sound().category
    sizes = category.value_counts()
    for row, name in category.drop_duplicates().items():
        if sizes[name] < longest_run:
            hint = did_you_mean(name, sizes.index[sizes > sizes[name]])
            complaint = (
                f'opens the category "{name}", which has {sizes[name]} of the {longest_run} words that a run needs.'
            )
            mend = "Add words to it or shorten design.run_lengths."
            yield words.problem(row, "small_category", f"{complaint}{hint} {mend}", fatal=True)


def unmatched_problem(values: pd.Series, test: Anova, words: Listed, rows: list[int]) -> Problem:
    """Return the problem of a variable in which categories differ. `rows` are those of the words to replace."""
    advice = f"{advice_on(values, words, rows)}; or" if rows else "If that could affect the N400,"
    message = (
        f"{words.path.name}: the categories differ in {values.name} {test.describe()}. "
        f"{advice} pick from a larger pool with `n400lab match`."
    )
    return Problem("unmatched", str(values.name), message, words.path.name)


def differences_between(measures: Mapping[Path, pd.DataFrame]) -> Iterator[Problem]:
    """Yield the variables in which the conditions' word lists differ from each other."""
    distinct = len({path.name for path in measures}) == len(measures)
    names = [path.name if distinct else str(path) for path in measures]
    table = pd.concat(measures.values(), keys=names, join="inner")
    for name in table.columns:
        test = anova(table[name], table.index.to_frame()[0])
        if test.differs and not NUMBERING.fullmatch(name):
            message = f"The conditions' lists differ in {name} {test.describe()}. Unless that is intended, match them."
            yield Problem("lists_differ", name, message)


def surface_problem(surface: Surface, nonwords: Listed) -> Problem:
    """Return the problem of non-words that can be spotted without being read."""
    message = (
        f"{nonwords.path.name}: the non-words can be told from the words by their surface (an AUC of up to "
        f"{max(surface.auc, surface.features.auc.max()):.2f}, where chance is 0.5). "
        f"They differ most in {surface.telling}. `n400lab nonwords` makes ones that blend in."
    )
    return Problem("nonword_surface", "surface", message, nonwords.path.name)
