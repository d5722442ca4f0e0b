"""The flaws that show when the lists are held against the lexicon, the screen and each other."""

import re
from collections.abc import Iterator, Mapping

from stimuli.lists.controls import Anova
from stimuli.lists.fonts import Font
from stimuli.lists.lexicon import Lexicon
from stimuli.lists.word_lists import Listed, Problem
from study.errors import did_you_mean, first_few
from study.formats.pages import p_value
from study.settings.session import DisplaySettings

ALPHA = 0.05
NAMED_NEIGHBOURS = 3
NUMBERING = re.compile(r"(.*[ _.])?(id|no|nr|number|nummer|index|item|row)\.?", re.IGNORECASE)


def lexical_problems(words: Listed, nonwords: Listed, lexicon: Lexicon) -> Iterator[Problem]:
    """Yield the words that are none, and the non-words that are words or nearly so."""
    for row, text in words.sound().text.items():
        if text not in lexicon:
            hint = "".join(f' Did you mean "{word}"?' for word in lexicon.neighbours(text)[:1])
            complaint = f"is unknown to the lexicon, {lexicon.name}.{hint} Correct it or take a commoner word."
            yield words.problem(row, "unknown_word", complaint)
    for row, text in nonwords.sound().text.items():
        if text in lexicon:
            yield nonwords.problem(row, "real_word", f"is a word in the lexicon, {lexicon.name}. Replace it.")
        elif near := lexicon.neighbours(text):
            named = first_few(near, NAMED_NEIGHBOURS)
            yield nonwords.problem(row, "has_neighbour", f"has a neighbour one letter away ({named}). Replace it.")


def display_problems(listed: Listed, font: Font, display: DisplaySettings) -> Iterator[Problem]:
    """Yield the items that the screen cannot show."""
    for row, text in listed.sound().text.items():
        if missing := font.missing(text):
            named = ", ".join(f'"{character}" (U+{ord(character):04X})' for character in missing)
            complaint = f"needs a glyph that the font {display.font} lacks: {named}. Change it or display.font."
            yield listed.problem(row, "missing_glyph", complaint, fatal=True)
        if (width := font.width_cm(text)) > display.width_cm:
            complaint = f"is too wide for the screen: {width:.1f} of {display.width_cm:g} cm."
            yield listed.problem(
                row, "too_wide", f"{complaint} Replace it or lower display.text_height_deg.", fatal=True
            )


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


def control_problems(controls: Mapping[str, Anova], words: Listed) -> Iterator[Problem]:
    """Yield the variables in which categories differ, other than a numbering of the rows."""
    for name, test in controls.items():
        if test.p is not None and test.p < ALPHA and not NUMBERING.fullmatch(name):
            means = sorted((mean, category) for category, mean in test.means.items())
            size = "and not within them" if test.F is None else f"F = {test.F:.2f}, p = {p_value(test.p)}"
            message = (
                f"{words.path.name}: the categories differ in {name} ({size}), from "
                f"{means[0][0]:.3g} in {means[0][1]} to {means[-1][0]:.3g} in {means[-1][1]}. "
                "If that could affect the N400, pick from a larger pool with `n400lab match`."
            )
            yield Problem("unmatched", name, message, words.path.name)
