"""A language's words: how frequent they are, and which differ by one letter."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from study.errors import InputError
from study.formats.files import read_text
from study.formats.tables import read_table
from study.settings.design import StimuliSettings

MAX_BYTES = 2**28
COMMON_LETTERS = 36
WORD_BREAK = re.compile("[ -]+")


@dataclass(frozen=True)
class Lexicon:
    """Words in the form that `fold` gives them, commonest first, with each one's share of all words in use."""

    name: str
    shares: dict[str, float]
    fold: Callable[[str], str]
    has_frequencies: bool = True

    def __contains__(self, text: str) -> bool:
        return self._share(text) > 0

    def zipf(self, text: str) -> float:
        """Return log10 of the uses in a billion words; NaN where that is not known."""
        share = self._share(text)
        return math.log10(share) + 9 if share and self.has_frequencies else math.nan

    def neighbours(self, text: str) -> list[str]:
        """Return the words that one changed, added or dropped letter gives, commonest first."""
        return sorted(set(self._neighbours(self.fold(text))), key=lambda word: (-self.shares[word], word))

    def is_isolated(self, folded: str) -> bool:
        """Say whether a folded text is neither a word nor a word's neighbour."""
        return folded not in self.shares and not any(self._neighbours(folded))

    def measure(self, texts: pd.Series) -> pd.DataFrame:
        """Return each text's Zipf frequency and its numbers of Coltheart and Levenshtein neighbours."""
        rows = []
        for text in texts:
            lengths = [len(word) for word in self.neighbours(text)]
            rows.append((self.zipf(text), lengths.count(len(self.fold(text))), len(lengths)))
        return pd.DataFrame(rows, index=texts.index, columns=["frequency", "coltheart", "levenshtein"], dtype=float)

    @cached_property
    def _alphabet(self) -> tuple[list[str], list[str]]:
        """The commonest letters, and the few words that have any other."""
        counts = np.bincount(np.frombuffer("".join(self.shares).encode("utf-32-le"), dtype=np.uint32))
        letters = [chr(code) for code in np.argsort(-counts)[:COMMON_LETTERS] if counts[code]]
        other = re.compile(f"[^{re.escape(''.join(letters))}]")
        return letters, list(filter(other.search, self.shares))

    def _neighbours(self, word: str) -> Iterator[str]:
        """Look up each edit with a common letter, which is far quicker than a search, and search only the rest."""
        letters, rest = self._alphabet
        for index in range(len(word), -1, -1):
            head, tail, shorter = word[:index], word[index:], word[index + 1 :]
            edits = [head + letter + end for end in (shorter, tail) for letter in letters]
            yield from (self.shares.keys() & [head + shorter, *edits]) - {word}
        found = process.extract(word, rest, scorer=Levenshtein.distance, score_cutoff=1, limit=None)
        yield from (other for other, distance, _ in found if distance)

    def _share(self, text: str) -> float:
        """Return a text's share. That of a phrase which is not listed whole is estimated from its words."""
        word = self.fold(text)
        parts = [self.shares.get(part, 0) for part in ([word] if word in self.shares else WORD_BREAK.split(word))]
        return 1 / sum(1 / part for part in parts) if all(parts) else 0


def load_lexicon(study: Path, settings: StimuliSettings) -> Lexicon:
    """Return the study's own lexicon if it has one, or else wordfreq's for its language."""
    if settings.lexicon:
        return _own_lexicon(study / settings.lexicon, settings)
    import wordfreq
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    language = re.split("[-_]", settings.language)[0]
    if language not in wordfreq.available_languages():
        raise InputError(
            f'wordfreq has no words for stimuli.language "{settings.language}". Name a lexicon of your own in '
            f"stimuli.lexicon, or use one of: {', '.join(sorted(wordfreq.available_languages()))}."
        )
    shares = wordfreq.get_frequency_dict(language)
    return Lexicon(f"wordfreq ({language})", shares, partial(preprocess_text, language=Language.get(language)))


def _own_lexicon(path: Path, settings: StimuliSettings) -> Lexicon:
    """Read a table with `word` and perhaps `frequency`, or a .txt file with nothing but one word a line."""
    if path.suffix.lower() in ("", ".txt") and not re.search("[\t;,]", text := read_text(path, max_bytes=MAX_BYTES)):
        words, counts = pd.Series(text.split("\n")).str.strip(), None
    else:
        names = {ours.removeprefix("lexicon_"): theirs for ours, theirs in settings.columns.items() if "_" in ours}
        table = read_table(path, required=["word"], optional=["frequency"], columns=names)
        words, counts = table.text("word"), None
        if "frequency" in table:
            counts = table.numbers("frequency", missing_ok=False)
            cells = table.text("frequency")
            grouped = cells.str.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+").to_numpy()
            if not (cells[~grouped].empty or cells[~grouped].str.contains(".", regex=False).any()):
                table.refuse("frequency", grouped, "seems to have a thousands separator. Save the counts without.")
            table.refuse("frequency", counts < 0, "is negative. Give counts or uses per million, not logarithms.")
    totals = pd.Series(1.0 if counts is None else counts, index=words.str.lower()).groupby(level=0).sum()
    totals = totals.drop("", errors="ignore").sort_values(ascending=False, kind="stable")
    if not totals.any():
        raise InputError(f"{path} holds no word with a frequency above 0. Check the lexicon.")
    # A word that the corpus lists but never met counts as half as frequent as its rarest.
    shares = totals.clip(lower=totals[totals > 0].min() / 2) / totals.sum()
    return Lexicon(path.name, shares.to_dict(), str.lower, has_frequencies=counts is not None)
