"""A language's words: how frequent they are, and which differ by one letter."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from stimuli.lists.frequencies import read_shares
from study.errors import InputError
from study.formats.tables import TableSource, source_name
from study.settings.design import StimuliSettings

COMMON_LETTERS, COMMON_WORDS = 36, 30_000
SHORT, WELL_KNOWN = 5, 3.0  # letters, and Zipf
RARE_LETTER = "\0"
WORD_BREAK = re.compile("[ -]+")


@dataclass(frozen=True)
class Lexicon:
    """Words in the form that `fold` gives them, commonest first, with each one's share of all words in use."""

    name: str
    shares: dict[str, float]
    fold: Callable[[str], str]
    has_frequencies: bool = True
    reading: str = ""
    """How the frequencies in a user's file were understood."""
    abroad: Callable[[], dict[str, float]] = dict
    """Gives the shares of another language's words."""

    def __contains__(self, text: str) -> bool:
        return self._share(text) > 0

    def zipf(self, text: str) -> float:
        """Return log10 of the uses in a billion words; NaN where that is not known."""
        share = self._share(text)
        return math.log10(share) + 9 if share and self.has_frequencies else math.nan

    def neighbours(self, text: str) -> list[str]:
        """Return the words that one changed, added or dropped letter gives, commonest first."""
        return sorted(set(self._neighbours(self.fold(text))), key=lambda word: (-self.shares[word], word))

    def confusable(self, text: str) -> list[str]:
        """Return the neighbours that count against a non-word. Nearly every short string has some rare one."""
        near = self.neighbours(text)
        return near if len(text) > SHORT else list(filter(self._is_well_known, near))

    def has_well_known_neighbour(self, folded: str) -> bool:
        return any(map(self._is_well_known, self._neighbours(folded)))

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
    def common_words(self) -> list[str]:
        """The words from which the language's spelling is learned."""
        words = list(filter(str.isalpha, islice(self.shares, 2 * COMMON_WORDS if self.has_frequencies else None)))
        return words[:COMMON_WORDS] if self.has_frequencies else words[:: len(words) // COMMON_WORDS + 1]

    @property
    def native_words(self) -> list[str]:
        """The common words, without names and loans, which are about as frequent in another language."""
        abroad = self.abroad()
        return [word for word in self.common_words if 2 * abroad.get(word, 0) < self.shares[word]]

    @cached_property
    def _alphabet(self) -> tuple[list[str], re.Pattern[str], dict[str, list[str]]]:
        """The commonest letters, a pattern for any other, and the few words that have one, with it masked."""
        counts = np.bincount(np.frombuffer("".join(self.shares).encode("utf-32-le"), dtype=np.uint32))
        letters = [chr(code) for code in np.argsort(-counts)[:COMMON_LETTERS] if counts[code]]
        other, masked = re.compile(f"[^{re.escape(''.join(letters))}]"), defaultdict(list)
        for word in filter(other.search, self.shares):
            masked[other.sub(RARE_LETTER, word)].append(word)
        return letters, other, masked

    @cached_property
    def _with_rare_letters(self) -> list[str]:
        return [word for words in self._alphabet[2].values() for word in words]

    def _neighbours(self, word: str) -> Iterator[str]:
        """Look up each edit, which is far quicker than a search. Only a word with a rare letter needs one."""
        letters, other, masked = self._alphabet
        for index in range(len(word), -1, -1):
            head, tail, shorter = word[:index], word[index:], word[index + 1 :]
            edits = [head + letter + end for end in (shorter, tail) for letter in letters]
            yield from (self.shares.keys() & [head + shorter, *edits]) - {word}
            for end in (shorter, tail):
                yield from (near for near in masked.get(head + RARE_LETTER + end, ()) if near != word)
        if other.search(word):
            rest = self._with_rare_letters
            found = process.extract(word, rest, scorer=Levenshtein.distance, score_cutoff=1, limit=None)
            yield from (near for near, distance, _ in found if distance)

    def _is_well_known(self, folded: str) -> bool:
        return not self.has_frequencies or self.shares[folded] >= 10 ** (WELL_KNOWN - 9)

    def _share(self, text: str) -> float:
        """Return a text's share. That of a phrase which is not listed whole is estimated from its words."""
        word = self.fold(text)
        parts = [self.shares.get(part, 0) for part in ([word] if word in self.shares else WORD_BREAK.split(word))]
        return 1 / sum(1 / part for part in parts) if all(parts) else 0


def load_lexicon(study: Path, settings: StimuliSettings, own: TableSource | None = None) -> Lexicon:
    """Return the lexicon `own`, or else the study's own if it has one, or else wordfreq's for its language."""
    language = re.split("[-_]", settings.language)[0]
    if own is None and settings.lexicon:
        own = study / settings.lexicon
    if own is not None:
        fold = partial(lower_case, language=language)
        shares, reading = read_shares(own, settings, fold, partial(_wordfreq_zipf, language))
        return Lexicon(source_name(own).name, shares, fold, bool(reading), reading)
    if lexicon := _wordfreq(language):
        return lexicon
    from wordfreq import available_languages

    raise InputError(
        f'wordfreq has no words for stimuli.language "{settings.language}". Name a lexicon of your own in '
        f"stimuli.lexicon, or use one of: {', '.join(sorted(available_languages()))}."
    )


def lower_case(text: str, language: str) -> str:
    """Return text in lower case. In Turkish and Azeri, I and İ are two letters."""
    return (text.replace("I", "ı").replace("İ", "i") if language[:2] in ("tr", "az") else text).lower()


def cased_like(text: str, word: str, language: str) -> str:
    """Return folded text with the capitals that a word has."""
    text = re.sub("σ$", "ς", text)
    capitals = len(text) if word.isupper() else int(word[0].isupper())
    head = text[:capitals].replace("i", "İ") if language[:2] in ("tr", "az") else text[:capitals]
    return head.upper() + text[capitals:]


def _wordfreq(language: str) -> Lexicon | None:
    import wordfreq
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    if language not in wordfreq.available_languages():
        return None
    shares = wordfreq.get_frequency_dict(language)
    fold = partial(preprocess_text, language=Language.get(language))
    abroad = partial(wordfreq.get_frequency_dict, "de" if language == "en" else "en", "small")
    return Lexicon(f"wordfreq ({language})", shares, fold, abroad=abroad)


def _wordfreq_zipf(language: str, words: pd.Index) -> np.ndarray:
    lexicon = _wordfreq(language)
    return np.array([lexicon.zipf(word) if lexicon else np.nan for word in words])
