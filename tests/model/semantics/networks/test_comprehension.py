from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cosine
from scipy.special import expit
from scipy.stats import entropy

from model.learners.learner import UNKNOWN, Words
from model.semantics.networks.comprehension import Comprehender, NetworkLearner
from model.semantics.networks.network import Network, weight_count
from model.semantics.worlds.logic import Signature
from model.semantics.worlds.space import Space
from study.errors import InputError

NETWORK = Network(np.random.default_rng(0).normal(size=weight_count(3, 6, 4)), 3, 6, 4)
READER = Comprehender(
    NETWORK, Space(Signature({}, {}), np.empty((4, 0))), dict.fromkeys("abc", "letter"), (("a",), ("b",)), np.eye(4)[:2]
)


def words(text, positions):
    category = np.array([UNKNOWN if letter == "?" else 0 for letter in text])
    return Words(np.array(list(text), dtype=object), category, np.array(positions), 1)


def observed(text, positions):
    return np.array(list(NetworkLearner(READER, "net.npz").observe(words(text, positions)).values())).T


def test_measures_follow_their_definitions():
    hidden, output, expected = np.full(6, 0.5), np.ones(4), []
    for unit in (0, 2, 1):
        new_hidden = expit(NETWORK.input[unit] + hidden @ NETWORK.recurrent + NETWORK.hidden_bias)
        new = expit(new_hidden @ NETWORK.output + NETWORK.output_bias)
        surprisal, reduction = -np.log((new * output).sum() / output.sum()), entropy(output) - entropy(new)
        expected.append([surprisal, entropy(new), reduction, cosine(hidden, new_hidden), cosine(output, new)])
        hidden, output = new_hidden, new
    assert observed("aCb", [1, 2, 3]) == pytest.approx(np.array(expected), abs=1e-12)


def test_live_and_offline_values_agree_and_each_sentence_starts_afresh():
    text, positions = "abcbaabc", [1, 2, 3, 1, 2, 1, 2, 3]
    learner = NetworkLearner(READER, "net.npz")
    live = [list(learner.observe(words(word, [place])).values()) for word, place in zip(text, positions, strict=True)]
    offline = observed(text, positions)
    assert np.array_equal(np.array(live)[..., 0], offline)
    assert np.array_equal(offline[:3], offline[5:]) and not np.allclose(offline[0], offline[4])


def test_a_word_shown_again_after_a_crash_does_not_count_twice():
    assert np.array_equal(observed("abbc", [1, 2, 2, 3])[[0, 2, 3]], observed("abc", [1, 2, 3]))


def test_an_unidentified_word_leaves_the_rest_of_its_sentence_without_values():
    assert np.isnan(observed("a?cb", [1, 2, 3, 1])[:, 0]).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("text", "positions", "message"),
    [
        ("ax", [1, 2], 'does not know the word "x"'),
        ("ac", [1, 3], "position 3 after 1"),
        ("a", [0], "position none"),
        ("ac", [1, 1], "begins no sentence"),
    ],
)
def test_a_foreign_word_or_a_broken_sentence_is_refused(text, positions, message):
    with pytest.raises(InputError, match=f"net.npz.*{message}"):
        observed(text, positions)


def test_a_sentence_is_understood_only_if_strictly_closest_to_its_own_meaning():
    a, b = (READER.read([word])[0].output for word in "ab")
    assert replace(READER, targets=np.array([a, b])).understood().tolist() == [True, True]
    assert replace(READER, targets=np.array([b, a])).understood().tolist() == [False, False]
    assert replace(READER, targets=np.array([a, 2 * a])).understood().tolist() == [False, False]
