from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.plain_network import plain_training
from model.semantics.networks.training import Trainer, Training, random_network

# They share beginnings, one is the beginning of another, and one repeats a word.
SENTENCES = [[0, 1], [0, 1, 2], [0, 1, 3, 3], [2], [3, 1, 0], [0, 2]]
SMALL = Training(hidden=5, epochs=60)


def untrained(precision=np.float64):
    network = random_network(5, 7, SMALL, np.random.default_rng(0))
    return network.with_weights(network.weights.astype(precision))


@pytest.fixture(params=["binary", "real-valued"])
def targets(request):
    degrees = np.random.default_rng(1).random((len(SENTENCES), 7))
    return degrees.round() if request.param == "binary" else degrees


def error(network, context_from, targets):
    """Half the summed squared error, with each context an input that the weights under study do not change."""

    def hidden(weights, context, word):
        return expit(weights.input[word] + context @ weights.recurrent + weights.hidden_bias)

    total = 0
    for sentence, target in zip(SENTENCES, targets, strict=True):
        context = np.full(SMALL.hidden, 0.5)
        for word in sentence:
            total += (
                (expit(hidden(network, context, word) @ network.output + network.output_bias) - target) ** 2
            ).sum()
            context = hidden(context_from, context, word)
    return total / 2


def test_the_gradient_agrees_with_finite_differences(targets):
    network = untrained()
    gradient = Trainer(network, SENTENCES, targets, replace(SMALL, flat_spot=0, zero_error_radius=0)).gradient()
    for slope, nudge in zip(gradient, 1e-5 * np.eye(len(gradient)), strict=True):
        up, down = (error(network.with_weights(network.weights + step), network, targets) for step in (nudge, -nudge))
        assert slope == pytest.approx((up - down) / 2e-5, abs=1e-8)


@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
def test_fast_training_equals_a_plain_word_by_word_loop(targets, precision, tolerance):
    fast, plain = untrained(precision), untrained()
    Trainer(fast, SENTENCES, targets, SMALL).run(range(SMALL.epochs))
    plain_training(plain, SENTENCES, targets, SMALL)
    assert np.abs(plain.weights - untrained().weights).max() > 1
    assert fast.weights == pytest.approx(plain.weights, abs=tolerance)


def test_the_zero_error_radius_is_reached_in_that_comparison(targets):
    with_radius, without = untrained(), untrained()
    plain_training(with_radius, SENTENCES, targets, SMALL)
    plain_training(without, SENTENCES, targets, replace(SMALL, zero_error_radius=0))
    assert np.abs(with_radius.weights - without.weights).max() > 1e-3


def test_a_frequency_trains_as_repeating_the_sentence_does(targets):
    weighted, repeated, rows = untrained(), untrained(), [0, 0, 0, 1, 2, 3, 4, 4, 5]
    Trainer(weighted, SENTENCES, targets, SMALL, [1.5, 0.5, 0.5, 0.5, 1, 0.5]).run(range(SMALL.epochs))
    plain_training(repeated, [SENTENCES[row] for row in rows], targets[rows], SMALL)
    assert weighted.weights == pytest.approx(repeated.weights, abs=1e-10)
