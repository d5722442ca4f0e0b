"""Questions to a world or a network: probabilities, situation vectors, and what each word brings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from model.semantics.building import OBSERVATIONS, sample_world
from model.semantics.networks.comprehension import HYPOTHESES, Comprehender
from model.semantics.networks.stored import load_network
from model.semantics.user_files import read_space, read_world
from model.semantics.worlds import space as dss
from model.semantics.worlds.syntax import fold
from study.arrays import Floats
from study.errors import InputError, did_you_mean, option
from study.formats.punctuation import bare
from study.options import require_unused

if TYPE_CHECKING:
    from study.formats.tables import TableSource

FORMULAS_SHOWN = 6


@dataclass(frozen=True)
class Answer:
    """What a space says of a formula. The last five are None where nothing is given."""

    observations: int
    prior: float
    joint: float | None = None
    conditional: float | None = None
    comprehension_score: float | None = None
    entailed: bool | None = None
    """Whether the condition entails the formula."""
    entails: bool | None = None
    """Whether the formula entails the condition."""


@dataclass(frozen=True)
class Reading:
    """A sentence as a network read it. Each array has an entry for each word."""

    words: list[str]
    scores: dict[str, Floats]
    """The comprehension score of each formula."""
    measures: dict[str, Floats]

    def __repr__(self) -> str:
        rows = [("", self.words)]
        rows += [(name, [f"{x:.3f}" for x in values]) for name, values in (self.scores | self.measures).items()]
        left, widths = max(len(name) for name, _ in rows), [max(len(word), 6) + 2 for word in self.words]
        table = [name.ljust(left) + "".join(map(str.rjust, cells, widths)) for name, cells in rows]
        return "\n".join([*table, "", *(f"{name}: {hypothesis}" for name, hypothesis in HYPOTHESES.items())])


def open_space(
    source: str | Path, *, space: "TableSource | None" = None, observations: int = OBSERVATIONS, seed: int = 0
) -> dss.Space:
    """Return the observations of a network (.npz), or of a world: from the table `space`, or else newly sampled."""
    if Path(source).suffix.lower() == ".npz":
        if space is not None:
            raise InputError(
                f"{source} has its own observations. Leave out {option('space')}, or give the world's file."
            )
        return load_network(source).space
    if space is not None:
        return read_space(space, read_world(source).signature)
    return sample_world(source, observations=observations, seed=seed)


def query(space: dss.Space, formula: str, *, given: str | None = None) -> Answer:
    """Return a formula's probability, and what the formula `given` makes of it."""
    a = space.vector(formula)
    if given is None:
        return Answer(len(a), dss.probability(a))
    b = space.vector(given)
    return Answer(
        observations=len(a),
        prior=dss.probability(a),
        joint=dss.joint_probability(a, b),
        conditional=dss.conditional_probability(a, b),
        comprehension_score=dss.comprehension_score(a, b),
        entailed=dss.entails(b, a),
        entails=dss.entails(a, b),
    )


def write_word_vectors(space: dss.Space, meanings: "TableSource", *, out: str | Path) -> None:
    """Turn a table with the columns `word` and `formula` into one of situation vectors, for `model.features`."""
    import pandas as pd

    from study.formats.tables import read_table, write_table

    require_unused(Path(out))
    table, vectors = read_table(meanings, required=["word", "formula"]), []
    for row, formula in zip(table.cells.index, table.text("formula"), strict=True):
        try:
            vectors.append(space.vector(formula))
        except InputError as error:
            raise table.error(row, str(error)) from None
    frame = pd.DataFrame(np.array(vectors), index=table.text("word")).rename(columns=lambda i: f"observation_{i + 1}")
    write_table(Path(out), frame.reset_index())


def read_sentence(
    network: Comprehender, sentence: str, *, formulas: Sequence[str] = (), novel: bool = False
) -> Reading:
    """Return a network's measures at each word, and its comprehension score for each formula.

    With no formulas, they are the propositions about which it infers most. Only with `novel` may the sentence be
    one that does not begin a sentence of the grammar.
    """
    words = [word if fold(word) in network.words else bare(word) for word in sentence.split()]
    if not (words := [word for word in words if word]):
        raise InputError(f'the sentence is empty. Give one, such as "{" ".join(network.sentences[0])}".')
    states = network.read(words)
    if not novel:
        _require_grammatical(network, words)
    vectors = {formula: network.space.vector(formula) for formula in formulas or network.space.signature.propositions}
    scores = {
        formula: np.array([dss.comprehension_score(vector, state.output) for state in states])
        for formula, vector in vectors.items()
    }
    if not formulas:
        strongest = sorted(scores, key=lambda formula: -np.abs(scores[formula]).max())[:FORMULAS_SHOWN]
        scores = {formula: scores[formula] for formula in strongest}
    return Reading(words, scores, dict(zip(HYPOTHESES, np.array([state.measures for state in states]).T, strict=True)))


def _require_grammatical(network: Comprehender, words: list[str]) -> None:
    text, beginnings = " ".join(words), [" ".join(sentence[: len(words)]) for sentence in network.sentences]
    if fold(text) not in map(fold, beginnings):
        raise InputError(
            f'"{text}" is impossible in the network\'s grammar.{did_you_mean(text, beginnings)} '
            f"To have it read all the same, add {option('novel', True)}."
        )
