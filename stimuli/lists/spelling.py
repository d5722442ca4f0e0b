"""How a language spells: which letters go together, and new strings that follow its habits."""

import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np

from stimuli.lists.lexicon import Lexicon
from study.arrays import Floats

VOWELS = "aeiouyæøœıəаеиоуыэюяієαεηιουω"
START, END = "^", "$"
WORDS_PER_SIGHTING = 12_000  # a step to a group of letters must be seen once in this many words
FLATTENING = 0.7  # the power to which a step's count is raised, so that rarer steps get their turn
INFLECTIONS, SHORTEST_STEM, LONGEST_ENDING = 300, 4, 4


class Shape(NamedTuple):
    """What shows at a glance. A word's shape is the sum of its parts'."""

    letters: int
    syllables: int
    """Groups of vowels, which is as near as spelling comes to syllables."""
    diacritics: int
    final_e: int
    """After a consonant it is silent in English and French, so it bears on the spoken syllables."""


@cache
def _parts(letter: str) -> tuple[bool, bool]:
    """Say whether a letter is a vowel, and whether it carries a mark."""
    parts = unicodedata.normalize("NFD", letter)
    return parts[0] in VOWELS and letter != "й", any(map(unicodedata.combining, parts[1:]))


def _groups(text: str) -> list[str]:
    return ["".join(letters) for _, letters in groupby(text, lambda letter: _parts(letter)[0])]


def shape_of(text: str, *, ends: bool = True) -> Shape:
    """Return the shape of a text in lower case, or of a piece that does not end its word."""
    groups = _groups(text)
    syllables = sum(_parts(group[0])[0] for group in groups)
    return Shape(len(text), syllables, sum(_parts(letter)[1] for letter in text), ends and groups[-1:] == ["e"])


class Trigrams:
    """How often each triple of letters stands in a language's common words, with a word's edges as letters."""

    def __init__(self, lexicon: Lexicon) -> None:
        words = lexicon.common_words
        codes, word = _triples(words)
        self._codes, place, counts = np.unique(codes, return_inverse=True, return_counts=True)
        uses = np.array([lexicon.shares[text] for text in words])
        _, pair = np.unique(self._codes >> 21, return_inverse=True)
        # A last row stands for the triples that no word has, as if each had been seen half a time.
        self._logs = np.log10(
            [
                np.append(counts / np.bincount(pair, counts)[pair], 0.5 / counts.mean()),
                np.append(counts, 0.5) / len(words),
                np.append(np.bincount(place, uses[word]), uses.min() / 2),
            ]
        ).T

    def measure(self, texts: Sequence[str]) -> Floats:
        """Return texts x 4 logarithms: the mean probability of a letter after the two before it, the mean frequency
        of the triples among words and in running text, and the frequency of the rarest triple."""
        codes, text = _triples(texts)
        place = np.searchsorted(self._codes, codes)
        logs = self._logs[np.where(self._codes.take(place, mode="clip") == codes, place, -1)]
        starts = np.searchsorted(text, np.arange(len(texts)))
        means = np.add.reduceat(logs, starts) / np.bincount(text)[:, None]
        return np.column_stack([means, np.minimum.reduceat(logs[:, 1], starts)])


def _triples(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each triple of the texts as one number, and the text that it belongs to."""
    joined = "".join(f"{START}{START}{text}{END}" for text in texts)
    letters = np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.int64)
    text = np.repeat(np.arange(len(texts)), [len(text) + 3 for text in texts])
    whole = text[:-2] == text[2:]
    return (letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:])[whole], text[2:][whole]


class Inflections:
    """The pairs of endings that often take each other's place, such as -ed and -ing."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._words, endings = lexicon.shares, defaultdict[str, list[str]](list)
        for word in lexicon.common_words:
            for cut in _cuts(word):
                endings[word[:cut]].append(word[cut:])
        pairs = Counter(pair for own in endings.values() for pair in permutations(own, 2) if pair[0][:1] != pair[1][:1])
        self._others = defaultdict[str, list[str]](list)
        for (ending, other), _ in pairs.most_common(INFLECTIONS):
            self._others[ending].append(other)

    def could_make(self, text: str) -> bool:
        """Say whether a text could be a form of a known word. No lexicon lists every plural and tense."""
        forms = (text[:cut] + other for cut in _cuts(text) for other in self._others.get(text[cut:], ()))
        return not self._words.keys().isdisjoint(forms)


def _cuts(word: str) -> range:
    return range(max(len(word) - LONGEST_ENDING, SHORTEST_STEM), len(word) + 1)


class Speller:
    """Chains groups of vowels and of consonants as a language's common words do.

    A group may follow only where it follows the same group, and the same two letters, in real words. So a string
    has no triple of letters that the language lacks.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        seen: Counter[tuple[str, str, str]] = Counter()
        for word in (words := lexicon.native_words):
            *inner, last = _groups(word)
            state = START
            for group in [*inner, last + END] if inner else ():
                following = END if group[-1] == END else (state + group)[-max(2, len(group) + (state == START)) :]
                seen[state, group.removesuffix(END), following] += 1
                state = following
        steps = sorted(step for step, times in seen.items() if times * WORDS_PER_SIGHTING > len(words))
        names = {name: number for number, name in enumerate(sorted({START, END, *(s for t in steps for s in t[::2])}))}
        self._start, self._end, self._states = names[START], names[END], len(names)
        self._from = np.array([names[state] for state, _, _ in steps], dtype=int)
        self._to = np.array([names[following] for _, _, following in steps], dtype=int)
        self._letters = [group for _, group, _ in steps]
        self._shapes = [shape_of(group, ends=following == END) for _, group, following in steps]
        self._steps_of = {shape: np.flatnonzero([own == shape for own in self._shapes]) for shape in set(self._shapes)}
        weights = np.array([seen[step] for step in steps]) ** FLATTENING
        self._chances = weights / np.bincount(self._from, weights)[self._from] if steps else weights
        self._reach, self._choices = cache(self._reach_of), cache(self._choices_at)

    def can_spell(self, shape: Shape) -> bool:
        return bool(self._reach(shape)[1][self._start])

    def spell(self, shape: Shape, count: int, rng: np.random.Generator) -> list[str]:
        """Return the distinct strings among `count` random ones of exactly this shape."""
        found: dict[str, None] = {}
        for chances in rng.random((count, shape.letters)).tolist():
            text, state, rest = "", self._start, shape
            while state != self._end:
                limits, outcomes = self._choices(state, rest)
                letters, state, rest = outcomes[bisect(limits, chances.pop())]
                text += letters
            found[text] = None
        return list(found)

    def _reach_of(self, rest: Shape) -> tuple[Floats, Floats]:
        """Return the chance that a word ends after exactly `rest` more: by way of each step, and from each state."""
        by_step = np.zeros(len(self._from))
        for shape, steps in self._steps_of.items():
            if min(after := _less(rest, shape)) >= 0:
                onward, states = self._reach(after)[1], self._to[steps]
                chances: Floats = self._chances[steps]
                by_step[steps] = chances * onward.take(states)
        by_state = np.bincount(self._from, by_step, self._states).astype(float)
        by_state[self._end] = not any(rest)
        return by_step, by_state

    def _choices_at(self, state: int, rest: Shape) -> tuple[list[float], list[tuple[str, int, Shape]]]:
        first, last = np.searchsorted(self._from, [state, state + 1])
        chances = self._reach(rest)[0][first:last]
        steps = (first + np.flatnonzero(chances)).tolist()
        outcomes = [(self._letters[step], int(self._to[step]), _less(rest, self._shapes[step])) for step in steps]
        return (chances[chances > 0].cumsum()[:-1] / chances.sum()).tolist(), outcomes


def _less(shape: Shape, part: Shape) -> Shape:
    return Shape(shape[0] - part[0], shape[1] - part[1], shape[2] - part[2], shape[3] - part[3])
