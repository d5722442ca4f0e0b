"""What a language model reads before each word."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from model.learners.learner import Words
from study.errors import InputError, option

COLUMNS = ("context", "sentence")
STRAY_STARTS = 0.2
UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
SPLIT_OFF = re.compile(r"[.,]|n['’]t|['’](s|re|ve|ll|d|m)")


class Passage(NamedTuple):
    """Words to score, each after the `context` and the words before it."""

    context: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """A session's words as passages."""

    rows: dict[Passage, list[tuple[int, int]]]
    """For each passage, the rows that it serves, each with its word's place in the passage."""
    rule: str
    """How contexts were found, as a sentence for the user."""


def lay_out(words: Words) -> Layout:
    """Return the passages that score these words. An unknown word, and the rest of its sentence, are in none."""
    columns = {name.casefold(): values for name, values in words.columns.items()}
    texts: list[str] = words.text.tolist()
    _require_whole_words(texts)
    if "context" in columns:
        return _by_context(texts, _as_text(columns["context"]), "sentence" in columns)
    numbered = words.position.any() and not _counts_runs(words)
    rows: dict[Passage, list[tuple[int, int]]] = defaultdict(list)
    if "sentence" not in columns and not numbered:
        if words.n_categories < 2:
            raise InputError(
                'a language model needs each word\'s context. Add a column "context" with the words before it, or '
                f'"sentence" with an id, or name yours as in {option("columns", {"sentence": "sent_id"})}.'
            )
        known = [row for row, text in enumerate(texts) if text]
        if known:
            rows[Passage("", tuple(texts[row] for row in known))] = [(row, place) for place, row in enumerate(known)]
        return Layout(rows, 'No column is named "sentence" or "context", so each session was read as one long text.')
    ids = _as_text(columns["sentence"]) if "sentence" in columns else ["1"] * len(texts)
    for showing in _numbered(texts, ids, words.position) if numbered else _in_turn(texts, ids):
        by_place = {place: texts[row] for row, place in showing}
        length = next(place for place in range(len(by_place) + 1) if not by_place.get(place))
        passage = Passage("", tuple(by_place[place] for place in range(length)))
        _require_beginning(passage, ids[showing[0][0]], texts[showing[0][0]])
        if length:
            rows[passage] += [(row, place) for row, place in showing if 0 <= place < length and texts[row]]
    if len(rows) > 2 and all(len(passage.words) == 1 for passage in rows):
        raise InputError(
            "every sentence has only one word here, so nothing comes before it. Give a row for each word, or give the "
            'words before each word in a column "context".'
        )
    order = 'their "position"' if numbered else "the rows"
    return Layout(rows, f"Each word was read after the earlier words of its sentence, in the order of {order}.")


def _as_text(values: np.ndarray) -> list[str]:
    return ["" if pd.isna(value) else " ".join(str(value).removesuffix(".0").split()) for value in values.tolist()]


def _require_whole_words(texts: list[str]) -> None:
    distinct = [text for text in dict.fromkeys(texts) if text]
    if not any(character.isalpha() for text in distinct for character in text) and len(distinct) > 2:
        raise InputError(f'a language model needs words, not "{distinct[0]}". Give them in a column "text".')
    for text in distinct:
        if SPLIT_OFF.fullmatch(text):
            raise InputError(f'"{text}" stands as a word of its own. Join it to the word before, as it is written.')
        if UNSPACED_SCRIPTS.search(text):
            raise InputError(f'"{text}" is in a script without spaces, and words are scored by the spaces around them.')


def _by_context(texts: list[str], contexts: list[str], has_sentences: bool) -> Layout:
    if has_sentences and len(texts) > 2 * len(set(contexts)) and not any(" " in context for context in contexts):
        raise InputError(
            f'the column "context" holds labels such as "{max(contexts)}", but a language model would read them as '
            'the words before each word. Rename it, so that "sentence" is used.'
        )
    rows: dict[Passage, list[tuple[int, int]]] = defaultdict(list)
    for row, (context, text) in enumerate(zip(contexts, texts, strict=True)):
        if text:
            rows[Passage(context, (text,))].append((row, 0))
    example = next((f', as in "{context[-60:]} [{words[0]}]"' for context, words in rows if context), "")
    return Layout(rows, f'Each word was read after its "context"{example}.')


def _counts_runs(words: Words) -> bool:
    """Say whether `position` counts the words in runs of one category, and so says nothing of sentences."""
    first, switches = words.position == 1, np.diff(words.category, prepend=-2) != 0
    return bool((first != switches).sum() <= STRAY_STARTS * first.sum())


def _numbered(texts: list[str], ids: list[str], position: np.ndarray) -> list[list[tuple[int, int]]]:
    """Return the rows of each sentence, with their places from 0. Rows may be shuffled, repeated or missing."""
    known = [row for row, text in enumerate(texts) if text and ids[row]]
    first = 0 if 2 * (position[known] == 0).sum() > (position[known] == 1).sum() else 1
    by_id: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for row in known:
        by_id[ids[row]].append((row, int(position[row]) - first))
    showings = []
    for members in by_id.values():
        if len({(place, texts[row]) for row, place in members}) == len({place for _, place in members}):
            showings.append(members)
            continue
        # One id stands for several sentences, such as an item's conditions. Each begins where the count restarts.
        last = np.inf, ""
        for row, place in members:
            if place <= last[0] and (place, texts[row]) != last:
                showings.append([])
            showings[-1].append((row, place))
            last = place, texts[row]
    return showings


def _in_turn(texts: list[str], ids: list[str]) -> list[list[tuple[int, int]]]:
    """Return each stretch of rows with one id, with their places from 0."""
    showings: list[list[tuple[int, int]]] = []
    openers: dict[str, str] = {}
    for name, rows in groupby(range(len(ids)), key=ids.__getitem__):
        if not name:
            continue
        showings.append([(row, place) for place, row in enumerate(rows)])
        if (opener := texts[showings[-1][0][0]]) and openers.setdefault(name, opener) != opener:
            raise InputError(
                f'the rows of sentence "{name}" do not stand together: one stretch begins with "{openers[name]}" and '
                f'another with "{opener}". Sort the rows, number each sentence\'s words in a column "position", or '
                f"name the column of earlier words as in {option('columns', {'context': 'Before'})}."
            )
    return showings


def _require_beginning(passage: Passage, sentence: str, word: str) -> None:
    """Where `sentence` holds the sentence itself, refuse rows that do not spell its beginning."""
    spelled, whole = (re.findall(r"\w+", text.casefold()) for text in (" ".join(passage.words), sentence))
    is_written_out = len(whole) > 2 and set(re.findall(r"\w+", word.casefold())) <= set(whole)
    if is_written_out and spelled != whole[: len(spelled)]:
        raise InputError(
            f'the rows of "{sentence}" read "{" ".join(passage.words)}". Give a row for each of its words, in order, '
            'or give the words before each word in a column "context".'
        )
