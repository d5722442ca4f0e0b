"""A microlanguage: every sentence that a grammar allows, with its meaning."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import product

from model.semantics.worlds.logic import Ground, Grounder, Signature
from model.semantics.worlds.syntax import MAX_CHARACTERS, fold, is_name
from study.errors import InputError, did_you_mean

START = "sentence"
MAX_SENTENCES = 10_000
MAX_SENTENCE_WORDS = 40
MAX_WORDS = 2_000
MAX_PHRASES = 200_000
MAX_TERMS = 1_000_000
_SLOT = re.compile(r"<\s*(\w[^<>]*)>")
_CHUNK = re.compile(r"(?:<[^<>]*>|\S)+")
Sentence = tuple[str, ...]
# Each phrase's wordings, such as "entered the <place>", with their meanings, such as "enter(?p, <place>)".
Grammar = Mapping[str, Mapping[str, str]]


class GrammarError(InputError):
    """A fault in a grammar, with the keys under which it lies: by default a phrase and its wording."""

    def __init__(self, message: str, *place: str, section: str = "phrases") -> None:
        super().__init__(message)
        self.place = (section, *place)


@dataclass(frozen=True)
class Language:
    """A grammar's sentences. `meanings`, `phrases` and `frequencies` have an entry for each."""

    sentences: tuple[Sentence, ...]
    meanings: tuple[Ground, ...]
    phrases: tuple[tuple[str, ...], ...]
    """For each word, the phrase in whose wording it stands."""
    frequencies: tuple[float, ...]
    derived_twice: tuple[Sentence, ...]
    """The sentences that the grammar makes in several ways, and that were given no frequency."""

    @property
    def words(self) -> list[str]:
        """Each word, as it is looked up."""
        return sorted({fold(word) for sentence in self.sentences for word in sentence})


@dataclass(frozen=True)
class _Reading:
    words: Sentence
    phrases: tuple[str, ...]
    meaning: str
    wording: str

    @property
    def key(self) -> Sentence:
        return tuple(map(fold, self.words))


def generate(grammar: Grammar, signature: Signature, frequencies: Mapping[str, float]) -> Language:
    """Return a grammar's sentences. A kind of entity serves as a phrase, with its entities as words.

    `frequencies` has wordings of whole sentences. A sentence takes the first that fits, or else 1.
    """
    phrases = {kind: {name: name for name in names} for kind, names in signature.entities.items()} | {
        name: dict(wordings) for name, wordings in grammar.items()
    }
    if START not in phrases:
        raise GrammarError(f'no phrase is named "{START}". Add it: every sentence is made from it.')
    readings: dict[str, list[_Reading]] = {}
    found = _ground(_expand(START, phrases, readings), Grounder(signature, MAX_TERMS))
    given: dict[Sentence, float] = {}
    for wording, frequency in frequencies.items():
        try:
            fitting = [r.key for r in _expand(f"<{wording}>", phrases | {f"<{wording}>": {wording: ""}}, readings)]
        except GrammarError as error:
            raise GrammarError(str(error), wording, section="frequencies") from None
        if not (sentences := [key for key in fitting if key in found]):
            hint = did_you_mean(" ".join(fitting[0]), map(" ".join, found))
            message = f'"{wording}" fits no whole sentence of the grammar.{hint or " Correct or delete it."}'
            raise GrammarError(message, wording, section="frequencies")
        if all(key in given for key in sentences):
            message = f'earlier lines already give a frequency to all of "{wording}". Move it up: the first one counts.'
            raise GrammarError(message, wording, section="frequencies")
        given |= {key: frequency for key in sentences if key not in given}
    ways = Counter(reading.key for reading in readings[START])
    language = Language(
        sentences=tuple(reading.words for reading, _ in found.values()),
        meanings=tuple(meaning for _, meaning in found.values()),
        phrases=tuple(reading.phrases for reading, _ in found.values()),
        frequencies=tuple(given.get(key, 1.0) for key in found),
        derived_twice=tuple(key for key in found if ways[key] > 1 and key not in given),
    )
    if len(language.words) > MAX_WORDS:
        raise GrammarError(f"the grammar has over {MAX_WORDS:,} words. Use fewer.")
    return language


def _expand(top: str, phrases: Grammar, readings: dict[str, list[_Reading]]) -> list[_Reading]:
    """Return every form of a phrase. `readings` keeps those of its parts for the next call."""
    for name in _bottom_up(top, phrases):
        if name not in readings:
            readings[name] = [
                _fill(name, wording, meaning, choice)
                for wording, meaning in phrases[name].items()
                for choice in product(*(readings[_phrase(slot, phrases)] for slot in _slots(wording)))
            ]
    return readings[top]


def _slots(text: str) -> list[str]:
    return [fold(slot) for slot in _SLOT.findall(text)]


def _phrase(slot: str, phrases: Grammar) -> str:
    """Return a slot's phrase. <food1> and <food2> are two choices from `food`."""
    return slot if slot in phrases else slot.rstrip("0123456789 ")


def _bottom_up(top: str, phrases: Grammar) -> list[str]:
    """Return a phrase and those that it uses, each after its parts, once sure that they are not too many."""
    parts: dict[str, list[list[str]]] = {}
    waiting = [top]
    while waiting:
        if (name := waiting.pop()) not in parts:
            parts[name] = [_parts(name, wording, phrases) for wording in phrases[name]]
            waiting += [part for wording in parts[name] for part in wording]
    try:
        graph = {name: [part for wording in wordings for part in wording] for name, wordings in parts.items()}
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise GrammarError(f"<{name}> contains itself, so it never ends. Write out the lengths needed.", name) from None
    counts: dict[str, int] = {}
    for name in order:
        counts[name] = sum(math.prod(counts[part] for part in wording) for wording in parts[name])
        if counts[name] > MAX_SENTENCES:
            raise GrammarError(f"<{name}> gives more than the limit of {MAX_SENTENCES:,} sentences. Narrow it.", name)
    if sum(counts.values()) > MAX_PHRASES:
        raise GrammarError(f"all phrases together have over {MAX_PHRASES:,} forms. Use fewer levels of phrases.")
    return order


def _parts(name: str, wording: str, phrases: Grammar) -> list[str]:
    """Return the phrases that a wording is made of."""
    slots = _slots(wording)
    if re.search("[<>]", _SLOT.sub("", wording)):
        raise GrammarError(f'"{wording}" has a stray < or >. Write a phrase as in <place>.', name, wording)
    for slot in slots:
        if _phrase(slot, phrases) not in phrases:
            hint = did_you_mean(slot, phrases) or " Add it."
            raise GrammarError(f"<{slot}> is neither a phrase nor a kind of entity.{hint}", name, wording)
        if slots.count(slot) > 1:
            raise GrammarError(f"<{slot}> stands twice. Write <{slot}1> and <{slot}2>.", name, wording)
    for slot in _slots(phrases[name][wording]):
        if slot not in slots:
            raise GrammarError(f'the meaning uses <{slot}>, which "{wording}" lacks. Use it in both.', name, wording)
    return [_phrase(slot, phrases) for slot in slots]


def _fill(name: str, wording: str, meaning: str, choice: tuple[_Reading, ...]) -> _Reading:
    chosen = dict(zip(_slots(wording), choice, strict=True))

    def meaning_of(slot: re.Match[str]) -> str:
        inner = chosen[fold(slot[1])].meaning
        return inner if is_name(fold(inner).removeprefix("?")) or slot[0] == meaning else f"({inner})"

    words, phrases = _spell(name, wording, chosen)
    filled = _SLOT.sub(meaning_of, meaning)
    if len(words) > MAX_SENTENCE_WORDS or len(filled) > MAX_CHARACTERS:
        limits = f"{MAX_SENTENCE_WORDS} words, or a meaning of over {MAX_CHARACTERS:,} characters"
        raise GrammarError(f'"{wording}" gives over {limits}. Shorten it.', name, wording)
    return _Reading(words, phrases, filled, wording)


def _spell(name: str, wording: str, chosen: Mapping[str, _Reading]) -> tuple[Sentence, tuple[str, ...]]:
    """Return the words, and the phrase of each. What touches a slot, as in "<place>.", joins its nearest word."""
    words: list[str] = []
    phrases: list[str] = []
    for chunk in _CHUNK.findall(wording.replace("><", "> <")):
        start = len(words)
        for number, piece in enumerate(_SLOT.split(chunk)):
            inner = chosen[fold(piece)] if number % 2 else _Reading((piece,) if piece else (), (name,), "", "")
            for place, (word, phrase) in enumerate(zip(inner.words, inner.phrases, strict=False)):
                if place == 0 and words and (len(words) > start or (number and not any(map(str.isalnum, word)))):
                    words[-1] += word
                    phrases[-1] = phrase if number % 2 else phrases[-1]
                else:
                    words.append(word)
                    phrases.append(phrase)
    return tuple(words), tuple(phrases)


def _ground(readings: list[_Reading], grounder: Grounder) -> dict[Sentence, tuple[_Reading, Ground]]:
    found: dict[Sentence, tuple[_Reading, Ground]] = {}
    for reading in readings:
        text = " ".join(reading.words)
        try:
            meaning = grounder.closed(reading.meaning)
        except InputError as error:
            raise GrammarError(f'in the meaning of "{text}", {error}', START, reading.wording) from None
        if not reading.words:
            raise GrammarError("one sentence has no words. Give it some.", START, reading.wording)
        if found.setdefault(reading.key, (reading, meaning))[1] != meaning:
            raise GrammarError(f'"{text}" has two meanings. Reword one of them.', START, reading.wording)
    return found
