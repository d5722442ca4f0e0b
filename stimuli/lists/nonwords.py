"""`n400lab nonwords`: pronounceable non-words, as long as the words, with no neighbour in the lexicon."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from stimuli.lists.lexicon import Lexicon, load_lexicon
from stimuli.lists.word_lists import read_words
from study.errors import InputError, option
from study.formats.tables import write_table
from study.options import require_unused, seeded
from study.reporting import progress
from study.settings import load_settings, with_options

MAX_COUNT = 10_000
MODEL_WORDS = 20_000
WORDS_PER_SIGHTING = 2500  # a step between two groups of letters must be seen once in this many words
VOWELS = "aeiouyæøœıəаеиоуыэюяієαεηιουω"
PATIENCE = 30_000  # draws in a row with no find, after which the shortest length is given up
START, END = "^", "$"


@dataclass(frozen=True)
class Nonwords:
    """New non-words, and the mean length of the words that they stand among."""

    texts: list[str]
    word_length: float

    def __str__(self) -> str:
        return (
            f"Made {len(self.texts)} non-words of {np.mean([len(text) for text in self.texts]):.1f} letters on "
            f"average; the words have {self.word_length:.1f}.\n"
            "Read them before use: no lexicon knows every name, dialect word or insult."
        )


def make_nonwords(
    study: str | Path,
    *,
    count: int | None = None,
    seed: int = 1,
    out: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    lexicon: str | Path | None = None,
) -> Nonwords:
    """Make non-words for a study's words, and write them to `out`; by default one for each catch and practice trial.

    A length at which every candidate has a neighbour is replaced by the next longer one.
    """
    study, rng = Path(study), seeded(seed)
    settings = with_options(load_settings(study), "stimuli", columns=columns, lexicon=lexicon and Path(lexicon))
    count = settings.design.catch_trials + settings.design.practice_trials if count is None else count
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"{count} non-words cannot be made. Ask for 1 to {MAX_COUNT:,} with {option('count')}.")
    if out:
        require_unused(Path(out))
    words = read_words(study / settings.stimuli.words, settings.stimuli).sound().text.tolist()
    if not words:
        raise InputError(f"{settings.stimuli.words} has no word with a category. Fill it in first.")
    known = load_lexicon(study, settings.stimuli)
    lengths = np.sort([len(word) for word in words])
    wanted = lengths[((np.arange(count) + 0.5) * len(lengths) / count).astype(int)].tolist()
    steps = _learn_steps(known)
    known = replace(known, shares=dict.fromkeys(map(known.fold, words), 1.0) | known.shares)
    found = progress(_search(_babble(steps, rng), Counter(wanted), known), "Making non-words", count)
    texts = sorted(map(_usual_case(words), found))
    if out:
        write_table(Path(out), pd.DataFrame({"word": texts}))
    return Nonwords(texts, float(lengths.mean()))


def _learn_steps(lexicon: Lexicon) -> dict[str, list[str]]:
    """Return which group of vowels or consonants may follow which in the lexicon's commonest words.

    A word's first group carries START and its last END, since languages allow other groups there. A follower is
    listed more often the commoner it is.
    """
    words = list(filter(str.isalpha, lexicon.shares))
    words = words[:MODEL_WORDS] if lexicon.has_frequencies else words[:: len(words) // MODEL_WORDS + 1]
    vowels = "".join({letter for letter in "".join(words) if unicodedata.normalize("NFD", letter)[0] in VOWELS})
    pattern = re.compile(f"[{vowels}a]+|[^{vowels}a]+")
    seen: Counter[tuple[str, str]] = Counter()
    for groups in map(pattern.findall, words):
        if len(groups) > 2:
            seen.update(pairwise([START, START + groups[0], *groups[1:-1], groups[-1] + END]))
    steps: dict[str, list[str]] = defaultdict(list)
    for (group, follower), times in sorted(seen.items()):
        if times * WORDS_PER_SIGHTING >= len(words):
            steps[group] += [follower] * round(times**0.7)
    if not steps:
        raise InputError(
            f"{lexicon.name} gives no pattern of vowels and consonants to make non-words from. "
            "That needs a lexicon in the Latin, Greek or Cyrillic script."
        )
    return steps


def _babble(steps: dict[str, list[str]], rng: np.random.Generator) -> Iterator[str]:
    """Yield random walks through the steps without end; a walk that leads nowhere gives ""."""
    text, group = "", START
    while True:
        for chance in rng.random(4096).tolist():
            if followers := steps.get(group):
                group = followers[int(chance * len(followers))]
                text += group
            else:
                yield text[1:-1] if text.endswith(END) else ""
                text, group = "", START


def _search(candidates: Iterator[str], wanted: Counter[int], lexicon: Lexicon) -> Iterator[str]:
    """Yield as many isolated candidates of each length as are `wanted`, none of them a neighbour of another."""
    tried: set[str] = set()
    common = {word for word in islice(lexicon.shares, MODEL_WORDS) if len(word) > 2}
    while wanted:
        for text in islice(candidates, PATIENCE):
            if len(text) in wanted and text not in tried:
                tried.add(text)
                is_compound = any(text[:cut] in common and text[cut:] in common for cut in range(len(text)))
                if not is_compound and lexicon.is_isolated(text):
                    lexicon.shares[text] = 1.0
                    wanted -= Counter([len(text)])
                    yield text
                    break
        else:
            shortest = min(wanted)
            if shortest > max(map(len, islice(candidates, PATIENCE))):
                raise InputError(
                    f"{lexicon.name} gives too few non-words of these lengths that have no neighbour. "
                    f"Ask for fewer with {option('count')}, shorten the longest words, or use a larger lexicon."
                )
            wanted[shortest + 1] += wanted.pop(shortest)


def _usual_case(words: Sequence[str]) -> Callable[[str], str]:
    """Return the way that most words are written, so that no non-word stands out by its case."""
    cases: list[Callable[[str], str]] = [str.lower, str.capitalize, str.upper]
    return max(cases, key=lambda case: sum(case(word) == word for word in words))
