"""Training by bounded gradient descent (Rohde 2002), with one update for each pass over all sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from model.semantics.networks.network import Network, PrefixTree, weight_count


@dataclass(frozen=True)
class Training:
    """How to train. The defaults are the chapter's, and those of its authors' simulator for `flat_spot`."""

    hidden: int = 100
    epochs: int = 5000
    weight_range: float = 0.5
    learning_rate: float = 0.1
    momentum: float = 0.9
    zero_error_radius: float = 0.05
    flat_spot: float = 0.1


def random_network(words: int, outputs: int, training: Training, rng: np.random.Generator) -> Network:
    """Return an untrained network, in single precision, which is enough to learn in."""
    count = weight_count(words, training.hidden, outputs)
    weights = rng.uniform(-training.weight_range, training.weight_range, count).astype(np.float32)
    return Network(weights, words, training.hidden, outputs)


class Trainer:
    """Changes a network in place. A sentence's whole meaning is the target at each of its words."""

    def __init__(
        self,
        network: Network,
        sentences: Sequence[Sequence[int]],
        targets: np.ndarray,
        training: Training,
        frequencies: Sequence[float] = (),
    ) -> None:
        """`frequencies` weigh the sentences as repeating them would. The rarest counts once."""
        self.network, self.training = network, training
        self.tree = tree = PrefixTree(sentences)
        dtype = network.weights.dtype
        self.step = np.zeros_like(network.weights)
        self.slopes = network.with_weights(np.zeros_like(network.weights))
        self.sum_by_word = _summing(tree.word, len(network.input), np.ones(len(tree.word), dtype))
        counts = np.array(frequencies or [1] * len(sentences), dtype)
        self.sum_by_node = _summing(tree.token_node, len(tree.word), counts[tree.token_sentence] / counts.min())
        self.ones = np.ones(len(tree.word), dtype)
        self.targets = targets[tree.token_sentence].astype(dtype)
        self.binary = bool(((targets == 0) | (targets == 1)).all())
        self.want_one, self.want_zero = self.sum_by_node @ self.targets, self.sum_by_node @ (1 - self.targets)

    def run(self, epochs: Iterable[object]) -> None:
        """Make an update for each of `epochs`. A gradient longer than 1 is shortened to 1."""
        for _ in epochs:
            gradient = self.gradient()
            gradient *= self.training.learning_rate / max(1.0, float(gradient @ gradient) ** 0.5)
            self.step *= self.training.momentum
            self.step -= gradient
            self.network.weights += self.step

    def gradient(self) -> np.ndarray:
        """Return the slope of half the summed squared error. The context counts as an input: time is not unrolled."""
        states = self.tree.states(self.network)
        hidden, slopes = states[:-1], self.slopes
        output = self.network.meaning(hidden)
        output_delta = self._through_logistic(self._errors(output), output)
        hidden_delta = self._through_logistic(output_delta @ self.network.output.T, hidden)
        np.matmul(hidden.T, output_delta, out=slopes.output)
        np.matmul(self.ones, output_delta, out=slopes.output_bias)
        np.matmul(states[self.tree.parent].T, hidden_delta, out=slopes.recurrent)
        np.matmul(self.ones, hidden_delta, out=slopes.hidden_bias)
        slopes.input[:] = self.sum_by_word @ hidden_delta
        return slopes.weights

    def _errors(self, output: np.ndarray) -> np.ndarray:
        """Return each node's error, summed over the sentences that pass through it."""
        if not self.binary:
            return self.sum_by_node @ self._beyond_radius(output[self.tree.token_node] - self.targets)
        too_high, too_low = self._beyond_radius(output.copy()), self._beyond_radius(1 - output)
        too_high *= self.want_zero
        too_low *= self.want_one
        too_high -= too_low
        return too_high

    def _beyond_radius(self, errors: np.ndarray) -> np.ndarray:
        errors *= (errors if self.binary else np.abs(errors)) >= self.training.zero_error_radius
        return errors

    def _through_logistic(self, errors: np.ndarray, activation: np.ndarray) -> np.ndarray:
        slope = 1 - activation
        slope *= activation
        slope += self.training.flat_spot
        errors *= slope
        return errors


def _summing(groups: np.ndarray, count: int, weights: np.ndarray) -> csr_array:
    """Return the matrix that adds up the weighted rows of each group."""
    return csr_array((weights, (groups, np.arange(len(groups)))), shape=(count, len(groups)))
