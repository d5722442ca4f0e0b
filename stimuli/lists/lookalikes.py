"""The search for a non-word that looks like a given word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from stimuli.lists.lexicon import Lexicon, cased_like
from stimuli.lists.spelling import Inflections, Shape, Speller, Trigrams, shape_of
from study.arrays import Floats
from study.errors import InputError, option
from study.reporting import progress

LETTERS = re.compile(r"[^\W\d_]+")
LONGEST = 24
DRAWS, DRAWS_FOR_EACH = 400, 150  # strings of one shape to choose from
# What counts against a string, beside the distance of its trigram measures from the word's in standard deviations.
OTHER_ENDING, RARE_NEIGHBOUR, KNOWN_NEIGHBOUR = 0.3, 0.5, 1.0
REPAID = 0.25


class Lookalikes:
    """Draws many strings of each model's shape, and takes the nearest in trigram measures that is fit for use."""

    def __init__(
        self, lexicon: Lexicon, language: str, words: Sequence[str], models: Sequence[str], rng: np.random.Generator
    ) -> None:
        self._lexicon, self._language, self._words, self.models, self._rng = lexicon, language, words, models, rng
        self._speller = Speller(lexicon)
        if not any(self._speller.can_spell(Shape(letters, 2, 0, 0)) for letters in range(3, 9)):
            raise InputError(
                f"{lexicon.name} gives too few non-words, as it shows no pattern of vowels and consonants. "
                "Use a lexicon of some thousand words in the Latin, Greek or Cyrillic script."
            )
        self._trigrams, self._inflections = Trigrams(lexicon), Inflections(lexicon)
        self._spread = self._trigrams.measure(lexicon.common_words[::10]).std(axis=0).clip(min=1e-3)
        self._common = {word for word in lexicon.common_words if len(word) > 2}
        self._needed = Counter(shape_of(lexicon.fold(part)) for model in models for part in LETTERS.findall(model))
        self._pool, self._flaws = cache(self._pool_of), dict[tuple[Shape, bool], Floats]()

    def make(self, short: int) -> Iterator[str]:
        """Yield a non-word for each model. One of up to `short` letters may be one letter from a word."""
        taken, self._owed = list(map(self._lexicon.fold, self._words)), np.zeros_like(self._spread)
        self._flaws.clear()
        for model in progress(self.models, "Making non-words"):
            # Small parts stay as they are, such as the T of T-shirt.
            smallest, pieces = min(3, max(map(len, LETTERS.findall(model)))), re.split(f"({LETTERS.pattern})", model)
            for place in range(1, len(pieces), 2):
                if len(pieces[place]) >= smallest:
                    taken.append(self._like(pieces[place], short, taken))
                    pieces[place] = cased_like(taken[-1], pieces[place], self._language)
            yield "".join(pieces)

    def _like(self, word: str, short: int, taken: list[str]) -> str:
        folded = self._lexicon.fold(word)
        # What earlier choices fell short by is made up here, so that the two lists' means agree too.
        own = self._trigrams.measure([folded])[0] / self._spread
        aim = own + (REPAID * self._owed).clip(-1, 1)
        for shape in filter(self._speller.can_spell, _shapes_near(shape_of(folded)._replace(letters=len(word)))):
            texts, measures, endings = self._pool(shape)
            apart = shape.letters > short
            flaws = self._flaws.setdefault((shape, apart), np.full(len(texts), np.nan))
            costs = np.sqrt(((measures - aim) ** 2).mean(axis=1)) + OTHER_ENDING * (endings != folded[-1])
            costs += np.where(np.isnan(flaws), 0, flaws)
            # Flaws are slow to look up, so that is done only for the string that leads.
            while costs[best := int(costs.argmin())] < np.inf:
                if np.isnan(flaws[best]):
                    flaws[best] = self._flaw(texts[best], apart)
                    costs[best] += flaws[best]
                    continue
                flaws[best] = costs[best] = np.inf
                if not process.extractOne(texts[best], taken, scorer=Levenshtein.distance, score_cutoff=int(apart)):
                    self._owed += own - measures[best]
                    return texts[best]
        raise InputError(
            f'{self._lexicon.name} gives too few non-words that look like "{word}". '
            f"Ask for fewer with {option('count')}, or use a larger lexicon."
        )

    def _pool_of(self, shape: Shape) -> tuple[list[str], Floats, np.ndarray]:
        texts = self._speller.spell(shape, DRAWS + DRAWS_FOR_EACH * max(self._needed[shape], 4), self._rng)
        return texts, self._trigrams.measure(texts) / self._spread, np.array([text[-1] for text in texts])

    def _flaw(self, text: str, isolated: bool) -> float:
        """Return what counts against a string, which is infinite for a word, a form of one, or two joined."""
        lexicon, common = self._lexicon, self._common
        if text in lexicon.shares or any(text[:cut] in common and text[cut:] in common for cut in range(3, len(text))):
            return np.inf
        if self._inflections.could_make(text):
            return np.inf
        if lexicon.is_isolated(text):
            return 0
        return np.inf if isolated else KNOWN_NEIGHBOUR if lexicon.has_well_known_neighbour(text) else RARE_NEIGHBOUR


def _shapes_near(shape: Shape) -> Iterator[Shape]:
    """Yield a shape, and then those that differ from it more and more."""
    if shape.letters > LONGEST:
        shape = shape._replace(letters=LONGEST, syllables=round(shape.syllables * LONGEST / shape.letters))
    yield shape
    steps = set(product(range(-4, 7), range(-2, 4), range(-shape.diacritics, 1), (0, -shape.final_e)))
    for step in sorted(steps, key=lambda step: (np.abs(step) @ (3, 2, 2, 1), [-change for change in step]))[1:]:
        if min(near := Shape(*(have + change for have, change in zip(shape, step, strict=True)))) >= 0 and near.letters:
            yield near
