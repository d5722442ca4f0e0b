"""The properties of words on which categories should not differ, and the test of whether they do."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from stimuli.lists.lexicon import Lexicon
from stimuli.lists.word_lists import Listed, Problem
from study.errors import InputError, counted, first_few
from study.formats.pages import p_value
from study.formats.tables import MISSING_NUMBERS

LEXICAL = ("length", "frequency", "coltheart", "levenshtein")
ALPHA = 0.05
MOST_REPLACED, NAMED_WORDS = 200, 8
NUMBERING = re.compile(r"(.*[ _.])?(id|no|nr|number|nummer|index|item|row)\.?", re.IGNORECASE)


@dataclass(frozen=True)
class Anova:
    """A one-way ANOVA over categories. F is None where no category varies within itself, and p too if none differ."""

    F: float | None
    p: float | None
    df: tuple[int, int]
    eta_squared: float | None
    omega_squared: float | None
    means: dict[str, float]

    @property
    def differs(self) -> bool:
        return self.p is not None and self.p < ALPHA

    def describe(self) -> str:
        """Return the size and the range of a difference, for a message."""
        (low, lowest), *_, (high, highest) = sorted((mean, name) for name, mean in self.means.items())
        size = "and not within them" if self.F is None or self.p is None else f"F = {self.F:.2f}, p = {p_value(self.p)}"
        return f"({size}), from {low:.3g} in {lowest} to {high:.3g} in {highest}"


def measure_words(words: Listed, lexicon: Lexicon | None) -> tuple[pd.DataFrame, list[Problem]]:
    """Return each sound word's length, lexical measures and own numbers, and any columns that could not be read.

    A picture or a sound has only its own numbers. A column of the user's that has the name of one of ours keeps
    it, and ours gets the prefix "computed_".
    """
    texts = words.written().text
    ours = texts.str.len().astype(float).to_frame("length")
    ours = ours.join(lexicon.measure(texts)) if lexicon else ours
    own, problems = _own_numbers(words)
    ours = ours.rename(columns={name: f"computed_{name}" for name in own})
    return ours.reindex(words.sound().index).join(own).dropna(axis=1, how="all"), problems


def anova(values: pd.Series, category: pd.Series) -> Anova:
    """Test whether categories differ in a variable. Words without a value are left out."""
    values = values.dropna()
    groups = values.groupby(category)
    within = float(((values - groups.transform("mean")) ** 2).sum())
    between = float(((groups.transform("mean") - values.mean()) ** 2).sum())
    df = groups.ngroups - 1, len(values) - groups.ngroups
    means = {str(name): float(mean) for name, mean in groups.mean().items()}
    if min(df) < 1 or values.nunique() == 1 or not 0 < within + between < np.inf:
        return Anova(None, None, df, None, None, means)
    if within < 1e-20 * between:
        return Anova(None, 0.0, df, 1.0, 1.0, means)
    noise = within / df[1]
    ratio = between / df[0] / noise
    omega_squared = max((between - df[0] * noise) / (between + within + noise), 0)
    return Anova(ratio, float(fdtrc(*df, ratio)), df, between / (between + within), omega_squared, means)


def words_to_replace(values: pd.Series, category: pd.Series) -> list[int]:
    """Return the rows of a few words whose replacement by average ones would remove a difference, worst first."""
    values = values.dropna()
    group, offsets = pd.factorize(category[values.index])[0], (values - values.mean()).to_numpy(copy=True)
    sizes, rows = np.bincount(group), list[int]()
    df = len(sizes) - 1, len(values) - len(sizes)
    while len(rows) < MOST_REPLACED:
        # The sums of squares that would be left, for each word that might go next.
        sums = np.bincount(group, offsets)
        explained = (sums**2 / sizes).sum() + (offsets**2 - 2 * offsets * sums[group]) / sizes[group]
        between = explained - (offsets.sum() - offsets) ** 2 / len(offsets)
        ratios = between / (offsets @ offsets - offsets**2 - explained).clip(min=1e-300) * df[1] / df[0]
        worst = int(np.where(offsets != 0, ratios, np.inf).argmin())
        rows.append(values.index[worst])
        offsets[worst] = 0
        if fdtrc(*df, max(ratios[worst], 0)) >= 2 * ALPHA:  # with room, since no real word is exactly average
            break
    return rows


def advice_on(values: pd.Series, words: Listed, rows: list[int]) -> str:
    """Return a sentence that names the words to replace."""
    named = (f'"{words.items.text[row]}" (row {row}, {values[row]:.3g})' for row in rows)
    count = f"{'at least ' * (len(rows) == MOST_REPLACED)}{counted(len(rows), 'word')}"
    return f"To even this out, replace {count}, aiming at {values.mean():.3g}: {first_few(named, NAMED_WORDS)}"


def _own_numbers(words: Listed) -> tuple[pd.DataFrame, list[Problem]]:
    """Read the further columns in which most cells are numbers."""
    table, numbers, problems = words.table, {}, []
    for name in table.cells.columns.difference(["word", "category"], sort=False):
        cells = table.text(name)
        filled = cells[~cells.str.lower().isin(MISSING_NUMBERS)]
        if 2 * filled.str.fullmatch(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?").sum() <= len(filled):
            continue
        try:
            numbers[name] = pd.Series(table.numbers(name), index=cells.index)
        except InputError as error:
            row = int(re.findall(r", row (\d+): ", str(error))[0])
            message = f"{words.path.name}{str(error).removeprefix(str(words.path))} The column was not tested."
            problems.append(Problem("not_a_number", table.text("word")[row], message, words.path.name, row))
    return pd.DataFrame(numbers, index=words.items.index), problems
