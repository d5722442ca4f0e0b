"""The simple recurrent network (Elman 1990) that turns words into a situation vector."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

INITIAL_CONTEXT = 0.5


def logistic(values: np.ndarray) -> np.ndarray:
    """Apply the logistic function in place. Written with tanh, it is fast and cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values *= 0.5
    values += 0.5
    return values


def weight_count(words: int, hidden: int, outputs: int) -> int:
    return (words + hidden + 1) * hidden + (hidden + 1) * outputs


class Network:
    """All weights in one vector, of which the matrices and biases are views."""

    def __init__(self, weights: np.ndarray, words: int, hidden: int, outputs: int) -> None:
        self.weights, self.shape = weights, (words, hidden, outputs)
        into_hidden, into_output = np.split(weights, [(words + hidden + 1) * hidden])
        into_hidden, into_output = into_hidden.reshape(-1, hidden), into_output.reshape(hidden + 1, outputs)
        self.input, self.recurrent, self.hidden_bias = into_hidden[:words], into_hidden[words:-1], into_hidden[-1]
        self.output, self.output_bias = into_output[:-1], into_output[-1]

    def with_weights(self, weights: np.ndarray) -> "Network":
        return Network(weights, *self.shape)

    def initial_state(self) -> np.ndarray:
        """Return the context at a sentence's start."""
        return np.full(len(self.hidden_bias), INITIAL_CONTEXT, dtype=self.weights.dtype)

    def next_state(self, context: np.ndarray, word: np.ndarray | int) -> np.ndarray:
        """Return the hidden layer after a word; for many at once, give a row of `context` for each."""
        net = context @ self.recurrent
        net += self.input[word]
        net += self.hidden_bias
        return logistic(net)

    def meaning(self, state: np.ndarray) -> np.ndarray:
        """Return the output layer for one hidden state, or for a row of them each."""
        net = state @ self.output
        net += self.output_bias
        return logistic(net)


class PrefixTree:
    """Every distinct beginning of some sentences, shortest first. Sentences that begin alike share their states."""

    def __init__(self, sentences: Sequence[Sequence[int]]) -> None:
        paths = [[tuple(words[:length]) for length in range(1, len(words) + 1)] for words in sentences]
        prefixes = sorted({prefix for path in paths for prefix in path}, key=lambda prefix: (len(prefix), prefix))
        nodes = {prefix: node for node, prefix in enumerate(prefixes)}
        self.word = _indices(prefix[-1] for prefix in prefixes)
        self.parent = _indices(nodes.get(prefix[:-1], -1) for prefix in prefixes)
        self.last_node = _indices(nodes[path[-1]] for path in paths)
        self.token_node = _indices(nodes[prefix] for path in paths for prefix in path)
        self.token_sentence = _indices(number for number, path in enumerate(paths) for _ in path)
        edges = np.cumsum(np.bincount([len(prefix) for prefix in prefixes]))
        self.depths = [slice(start, stop) for start, stop in pairwise(edges)]

    def states(self, network: Network) -> np.ndarray:
        """Return the hidden layer at each node. One more row, the last, holds the context before the first word."""
        states = np.empty((len(self.word) + 1, len(network.hidden_bias)), dtype=network.weights.dtype)
        states[-1] = INITIAL_CONTEXT
        for depth in self.depths:
            states[depth] = network.next_state(states[self.parent[depth]], self.word[depth])
        return states


def _indices(values: Iterable[int]) -> np.ndarray:
    return np.fromiter(values, dtype=np.intp)
