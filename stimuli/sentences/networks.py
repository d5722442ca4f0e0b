"""A plan of a microlanguage's sentences, shown word by word."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from model.semantics.networks.comprehension import Comprehender
from model.semantics.networks.stored import load_network
from stimuli.lists.word_lists import load_lists
from stimuli.sentences.planning import MAX_TRIALS, as_plan, timed
from study.errors import InputError, option
from study.formats.tables import write_table
from study.options import require_unused, seeded
from study.reporting import note
from study.settings import CONFIG_NAME, Settings, load_settings
from study.trials import PRACTICE_BLOCK

Row = dict[str, object]


def plan_sentences(
    study: str | Path, *, seed: int, sentences: int | None = None, out: str | Path | None = None
) -> pd.DataFrame:
    """Return a plan of the sentences of the study's `model.network`, and write it if `out` is given.

    A run is a sentence, and a word's category is its phrase in the grammar. All sentences come once, in a random
    order, before any comes again; `sentences` says how many to show in all.
    """
    settings = load_settings(study := Path(study))
    if not settings.model.network:
        raise InputError(
            f"{study / CONFIG_NAME} names no network. Train one with `n400lab semantics train` or "
            "`n400lab semantics demo`, and give its .npz file as model.network."
        )
    if out:
        require_unused(Path(out))
    network = load_network(study / settings.model.network)
    count = len(network.sentences) if sentences is None else sentences
    most = int(MAX_TRIALS / np.mean([len(sentence) for sentence in network.sentences]))
    if not 1 <= count <= most:
        raise InputError(f"{option('sentences')} cannot be {count:,}. Give 1 to {most:,}.")
    nonwords = load_lists(study, settings.stimuli).nonwords if settings.design.catch_trials else []
    if settings.design.catch_trials and not nonwords:
        raise InputError(f"{study / settings.stimuli.nonwords} has no non-words. Add some, or set catch_trials to 0.")
    if marks := [word for word in network.words if not any(map(str.isalnum, word))]:
        note(
            f'The network reads "{marks[0]}" as a word, so it gets a screen of its own. To join it to its word, '
            f'write it with no space in the grammar, as in "<place>{marks[0]}", and train again.'
        )
    rng = seeded(seed)
    words = pd.DataFrame(_rows(network, count, nonwords, settings, rng))
    if "sentences" in settings.model_fields_set:
        plan = timed(words, settings.sentences, rng)
    else:  # a study that began before those settings existed keeps its pace
        plan = as_plan(words.assign(isi=rng.uniform(*settings.timing.isi, len(words)).round(3)))
    if out:
        write_table(Path(out), plan)
    return plan


def _rows(
    network: Comprehender, count: int, nonwords: list[str], settings: Settings, rng: np.random.Generator
) -> Iterator[Row]:
    design = settings.design
    blocks, order, catches = (
        min(design.blocks, count),
        _shuffled(len(network.sentences), rng),
        _shuffled(len(nonwords), rng),
    )
    shown: list[tuple[int, int]] = []
    while sum(len(network.sentences[number]) for _, number in shown) < design.practice_trials:
        shown.append((PRACTICE_BLOCK, int(rng.integers(len(network.sentences)))))
    shown += [(1 + turn * blocks // count, next(order)) for turn in range(count)]
    gap = 0
    for run, (block, number) in enumerate(shown, 1):
        sentence = network.sentences[number]
        for position, (word, category) in enumerate(zip(sentence, network.phrases[number], strict=True), 1):
            place = {"block": block, "run": run, "position": position, "sentence": 1 + number}
            yield {"kind": "word", "text": word, "category": category, **place}
        gap += len(sentence)
        # A non-word waits for the end of a sentence.
        if nonwords and gap >= rng.integers(*design.catch_gap, endpoint=True):
            yield {"block": block, "kind": "nonword", "text": nonwords[next(catches)], "category": ""}
            gap = 0


def _shuffled(count: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from rng.permutation(count).tolist()
