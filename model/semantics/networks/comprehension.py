"""A trained network with its language and space, and what it makes of each word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType

import numpy as np

from model.learners.learner import Words
from model.semantics.networks.language import Sentence
from model.semantics.networks.network import Network, PrefixTree
from model.semantics.worlds.space import Space
from model.semantics.worlds.syntax import fold
from study.arrays import Floats
from study.errors import InputError, did_you_mean
from study.formats.punctuation import bare

# Each measure, with the hypothesis that links it to an ERP.
HYPOTHESES = MappingProxyType(
    {
        "network_surprisal": "how unlikely the new meaning was, given the last: N400 if that reflects semantic "
        "prediction error, P600 under retrieval-integration theory",
        "network_entropy": "how many situations remain possible: uncertainty, with no established ERP; a control",
        "network_entropy_reduction": "how much uncertainty the word removed: integration effort, with no "
        "established ERP",
        "network_state_change": "change of the hidden layer: N400 if that reflects the update of sentence meaning, "
        "P600 under retrieval-integration theory",
        "network_output_change": "change of the situation vector: the same two hypotheses, on the output layer",
    }
)
MOST_STATES_KEPT = 20_000
_TINY = 1e-30  # keeps the logarithms finite where a unit is saturated


@dataclass(frozen=True)
class Comprehender:
    """A network, the space that its output lies in, and the sentences that it was trained on."""

    network: Network
    space: Space
    words: Sequence[str]
    """The words in the order of the input units."""
    sentences: tuple[Sentence, ...]
    targets: np.ndarray
    """Sentences x observations."""
    phrases: tuple[tuple[str, ...], ...] = ()
    """For each word of each sentence, its phrase in the grammar."""

    def __repr__(self) -> str:
        return f"A network with {len(self.words):,} words, trained on {len(self.sentences):,} sentences"

    @cached_property
    def _units(self) -> dict[str, int]:
        return {word: unit for unit, word in enumerate(self.words)}

    def unit(self, word: str) -> int:
        """Return a word's input unit."""
        key = fold(word) if fold(word) in self._units else fold(bare(word))
        if key not in self._units:
            hint = did_you_mean(word, self.words) or " Use only the words of its grammar."
            raise InputError(f'the network does not know the word "{word}".{hint}')
        return self._units[key]

    def encoded_sentences(self) -> list[list[int]]:
        return [[self.unit(word) for word in sentence] for sentence in self.sentences]

    def read(self, words: Sequence[str]) -> list["State"]:
        """Return the state after each word of a sentence."""
        states = [State.initial(self.network)]
        for word in words:
            states.append(states[-1].after(self.unit(word), self.network))
        return states[1:]

    def understood(self) -> np.ndarray:
        """Say of each sentence whether its output is strictly closer, by cosine, to its own meaning than to another.

        Sentences with one and the same meaning are no rivals.
        """
        tree = PrefixTree(self.encoded_sentences())
        outputs = self.network.meaning(tree.states(self.network)[tree.last_node])
        meanings, own = np.unique(self.targets.astype(np.float64), axis=0, return_inverse=True)
        meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
        closeness = (meanings @ output for output in outputs)
        return np.array([(cosines >= cosines[i]).sum() == 1 for cosines, i in zip(closeness, own, strict=True)])


@dataclass(frozen=True)
class State:
    """The network after some words."""

    hidden: Floats
    output: Floats
    entropy: float
    measures: tuple[float, ...] = ()
    """The last word's measures, in the order of HYPOTHESES."""
    following: dict[int, "State"] = field(default_factory=dict, repr=False)

    @classmethod
    def initial(cls, network: Network) -> "State":
        """Return the state before a sentence, in which every observation is possible."""
        return cls(network.initial_state(), np.ones(len(network.output_bias)), math.log(len(network.output_bias)))

    def after(self, unit: int, network: Network) -> "State":
        hidden = network.next_state(self.hidden, unit)
        output = np.maximum(network.meaning(hidden), _TINY)
        shares = output / output.sum()
        entropy = -float(shares @ np.log(shares))
        surprisal = -math.log(output @ self.output / self.output.sum())
        changes = _dissimilarity(hidden, self.hidden), _dissimilarity(output, self.output)
        return State(hidden, output, entropy, (surprisal, entropy, self.entropy - entropy, *changes))


def _dissimilarity(a: Floats, b: Floats) -> float:
    return float(1 - a @ b / max(math.sqrt((a @ a) * (b @ b)), _TINY))


class NetworkLearner:
    """Reads sentences word by word, and starts afresh at position 1. It learns nothing during a session."""

    measures = MappingProxyType(dict.fromkeys(HYPOTHESES, False))

    def __init__(self, comprehender: Comprehender, source: str) -> None:
        self.comprehender, self.source = comprehender, source
        self.start, self.kept = State.initial(comprehender.network), 0
        self.path: list[State | None] = [self.start]
        self.openers = {comprehender.unit(sentence[0]) for sentence in comprehender.sentences}

    def reset(self, tau: float) -> None:
        self.path = [self.start]

    def observe(self, words: Words) -> dict[str, Floats]:
        values = np.full((len(words), len(self.measures)), np.nan)
        rows = zip(words.text, words.position.tolist(), words.identified.tolist(), strict=True)
        for row, (word, position, identified) in enumerate(rows):
            if not 1 <= position <= len(self.path):
                raise InputError(
                    f'{self.source} (model.network) reads whole sentences, but "{word}" has position '
                    f"{position or 'none'} after {len(self.path) - 1}. Number each sentence's words 1, 2, 3."
                )
            # A word that is shown again, as on resuming, takes the place of its first showing.
            before = self.path[position - 1]
            state = self._after(before, word) if before and identified else None
            self.path[position:] = [state]
            if state:
                values[row] = state.measures
        return dict(zip(self.measures, values.T, strict=True))

    def _after(self, state: State, word: str) -> State:
        try:
            unit = self.comprehender.unit(word)
        except InputError as error:
            raise InputError(f"{self.source} (model.network): {error}") from None
        if unit in state.following:
            return state.following[unit]
        if state is self.start and unit not in self.openers:  # as when positions were guessed from the categories
            raise InputError(
                f'{self.source} (model.network): "{word}" has position 1, but begins no sentence of the grammar. '
                "Give each word's place in its sentence in the column `position`."
            )
        following = state.after(unit, self.comprehender.network)
        if self.kept < MOST_STATES_KEPT:
            state.following[unit], self.kept = following, self.kept + 1
        return following
