"""A microlanguage: every sentence that a grammar allows, with its meaning."""

import math
import re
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
Sentence = tuple[str, ...]
# Each phrase's wordings, such as "entered the <place>", with their meanings, such as "enter(?p, <place>)".
Grammar = Mapping[str, Mapping[str, str]]


class GrammarError(InputError):
    """A fault in a grammar, with the phrase and the wording where it lies."""

    def __init__(self, message: str, *place: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Language:
    sentences: tuple[Sentence, ...]
    meanings: tuple[Ground, ...]
    words: Mapping[str, str]
    """Each word, as it is looked up, with the phrase that first brings it in."""


@dataclass(frozen=True)
class _Reading:
    words: Sentence
    meaning: str
    wording: str


def generate(grammar: Grammar, signature: Signature) -> Language:
    """Return a grammar's sentences. A kind of entity serves as a phrase, with its entities as words."""
    phrases = {kind: {name: name for name in names} for kind, names in signature.entities.items()} | {
        name: dict(wordings) for name, wordings in grammar.items()
    }
    readings: dict[str, list[_Reading]] = {}
    classes: dict[str, str] = {}
    for name in _bottom_up(phrases):
        readings[name] = []
        for wording, meaning in phrases[name].items():
            options = [readings[_phrase(slot, phrases)] for slot in _slots(wording)]
            readings[name] += [_fill(name, wording, meaning, choice) for choice in product(*options)]
            for word in _SLOT.sub(" ", wording).split():
                classes.setdefault(fold(word), name)
    meanings = _ground(readings[START], Grounder(signature, MAX_TERMS))
    if len(classes) > MAX_WORDS:
        raise GrammarError(f"the grammar has over {MAX_WORDS:,} words. Use fewer.")
    return Language(tuple(meanings), tuple(meanings.values()), dict(sorted(classes.items())))


def _slots(text: str) -> list[str]:
    return [fold(slot) for slot in _SLOT.findall(text)]


def _phrase(slot: str, phrases: Grammar) -> str:
    """Return a slot's phrase. <food1> and <food2> are two choices from `food`."""
    return slot if slot in phrases else slot.rstrip("0123456789 ")


def _bottom_up(phrases: Grammar) -> list[str]:
    """Return the phrases that sentences use, each after its parts, once sure that they are not too many."""
    if START not in phrases:
        raise GrammarError(f'no phrase is named "{START}". Add it: every sentence is made from it.')
    parts: dict[str, list[list[str]]] = {}
    waiting = [START]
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

    words = tuple(_SLOT.sub(lambda slot: f" {' '.join(chosen[fold(slot[1])].words)} ", wording).split())
    filled = _SLOT.sub(meaning_of, meaning)
    if len(words) > MAX_SENTENCE_WORDS or len(filled) > MAX_CHARACTERS:
        limits = f"{MAX_SENTENCE_WORDS} words, or a meaning of over {MAX_CHARACTERS:,} characters"
        raise GrammarError(f'"{wording}" gives over {limits}. Shorten it.', name, wording)
    return _Reading(words, filled, wording)


def _ground(readings: list[_Reading], grounder: Grounder) -> dict[Sentence, Ground]:
    found: dict[Sentence, tuple[Sentence, Ground]] = {}
    for reading in readings:
        text = " ".join(reading.words)
        try:
            meaning = grounder.closed(reading.meaning)
        except InputError as error:
            raise GrammarError(f'in the meaning of "{text}", {error}', START, reading.wording) from None
        if not reading.words:
            raise GrammarError("one sentence has no words. Give it some.", START, reading.wording)
        if found.setdefault(tuple(map(fold, reading.words)), (reading.words, meaning))[1] != meaning:
            raise GrammarError(f'"{text}" has two meanings. Reword one of them.', START, reading.wording)
    return dict(found.values())
