"""`n400lab nonwords`: pronounceable non-words, each of which looks like one of the study's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stimuli.lists.lexicon import SHORT, Lexicon, load_lexicon
from stimuli.lists.lookalikes import LETTERS, Lookalikes
from stimuli.lists.spelling import Shape, shape_of
from stimuli.lists.surface import HIGHEST_AUC, Surface, compare_surfaces
from stimuli.lists.word_lists import read_words
from study.errors import InputError, option, spelled
from study.formats.tables import TableSource, write_table
from study.options import require_unused, seeded
from study.settings import load_settings, with_options

MAX_COUNT = 10_000
GOOD_AUC, DOUBTFUL_P = 0.58, 0.1  # with room below the limit, since another classifier may do a little better
MOST_RESHAPED = 0.2  # the share of non-words that may differ from their word in length or syllables


@dataclass(frozen=True)
class Nonwords:
    """New non-words, those of them that have a well-known neighbour, and how well they blend in with the words."""

    texts: list[str]
    word_length: float
    with_neighbour: list[str]
    surface: Surface | None

    def __repr__(self) -> str:
        lines = [
            f"Made {len(self.texts)} non-words of {np.mean([len(text) for text in self.texts]):.1f} letters on "
            f"average; the words have {self.word_length:.1f}."
        ]
        if self.surface:
            lines.append(
                f"A classifier tells them from the words by their surface with an AUC of {self.surface.auc:.2f}. "
                f"Chance is 0.5, and up to {HIGHEST_AUC} is good."
            )
            if self.surface.gives_away:
                lines.append(f"They can still be spotted, above all by: {self.surface.telling}.")
        if self.with_neighbour:
            lines.append(
                f"Some are one letter from a real word ({len(self.with_neighbour)} of them), because few strings as "
                f"short as your shortest words are not. {spelled(option('no_neighbours'))} makes longer ones instead."
            )
        return "\n".join([*lines, "Read them before use: no lexicon knows every name, dialect word or insult."])


def make_nonwords(
    study: str | Path,
    *,
    count: int | None = None,
    seed: int = 1,
    out: str | Path | None = None,
    no_neighbours: bool = False,
    columns: Mapping[str, str] | None = None,
    lexicon: TableSource | None = None,
) -> Nonwords:
    """Make non-words for a study's words, and write them to `out`; by default one for each catch and practice trial.

    Each has the letters, syllables, diacritics and capitals of one word, and about its trigram probability. None
    is one letter from a word, unless the words are so short that this would give the non-words away.
    `no_neighbours` insists even then.
    """
    study, rng = Path(study), seeded(seed)
    settings = with_options(load_settings(study), "stimuli", columns=columns)
    count = settings.design.catch_trials + settings.design.practice_trials if count is None else count
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"{count} non-words cannot be made. Ask for 1 to {MAX_COUNT:,} with {option('count')}.")
    if out:
        require_unused(Path(out))
    words = read_words(study / settings.stimuli.words, settings.stimuli).written().text.tolist()
    words = sorted((word for word in words if LETTERS.search(word)), key=lambda word: (_shape(word), word))
    if not words:
        raise InputError(f"{settings.stimuli.words} has no written word with a category. Fill it in first.")
    known = load_lexicon(study, settings.stimuli, lexicon)
    models = [words[int((number + 0.5) * len(words) / count)] for number in range(count)]
    maker = Lookalikes(known, settings.stimuli.language, words, rng.permutation(models).tolist(), rng)
    if no_neighbours or min(map(len, LETTERS.findall(" ".join(words)))) > SHORT:
        texts = sorted(maker.make(0))
        surface = compare_surfaces(words, texts, known)
    else:
        texts, surface = _least_telling(maker, words, known)
    if out:
        write_table(Path(out), pd.DataFrame({"word": texts}))
    near = [text for text in texts if known.confusable(text)]
    return Nonwords(texts, float(np.mean(list(map(len, words)))), near, surface)


def _least_telling(maker: Lookalikes, words: list[str], lexicon: Lexicon) -> tuple[list[str], Surface | None]:
    """Return non-words with no neighbour if they blend in, and else let the short ones have neighbours."""
    texts, reshaped = list[str](), 0
    for model, text in zip(maker.models, maker.make(0), strict=True):
        texts.append(text)
        reshaped += _shape(text)[:2] != _shape(model)[:2]
        if reshaped > MOST_RESHAPED * len(maker.models):
            break
    else:
        surface = compare_surfaces(words, texts, lexicon)
        if not surface or surface.auc <= GOOD_AUC or surface.p > DOUBTFUL_P:
            return sorted(texts), surface
    texts = sorted(maker.make(SHORT))
    return texts, compare_surfaces(words, texts, lexicon)


def _shape(text: str) -> Shape:
    return shape_of(text.lower())
