import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.learners.language_model.passages import lay_out
from model.learners.learner import Words
from study.errors import InputError


def read(text, position=None, category=None, **columns):
    """Return all that the model reads up to each word; None for a word that gets no value."""
    texts = np.array(text.split(" "), dtype=object)
    category = np.array(category or [0] * len(texts))
    arrays = {name: np.array(values, dtype=object) for name, values in columns.items()}
    words = Words(texts, category, np.array(position or [0] * len(texts)), len(set(category)), arrays)
    found = [None] * len(texts)
    for (context, passage), rows in lay_out(words).rows.items():
        for row, place in rows:
            found[row] = " ".join([context, *passage[: place + 1]]).strip()
    return found


def test_a_context_comes_before_its_word_and_may_be_empty():
    assert read("ran She", Context=["The  dog ", np.nan]) == ["The dog ran", "She"]


def test_sentences_start_afresh_and_an_id_may_come_again():
    assert read("a b c a d", sentence=[1, 1, 2, 1, 1]) == ["a", "a b", "c", "a", "a d"]


@given(st.permutations(range(5)), st.sampled_from([0, 1]))
def test_positions_order_shuffled_rows(order, first):
    rows = [("a", 0, 1, "a"), ("b", 1, 1, "a b"), ("c", 2, 1, "a b c"), ("d", 0, 2, "d"), ("e", 1, 2, "d e")]
    text, place, sentence, expected = zip(*(rows[row] for row in order), strict=True)
    assert read(" ".join(text), [number + first for number in place], sentence=sentence) == list(expected)


def test_positions_alone_mark_sentences_and_a_word_may_be_shown_again():
    assert read("a b b c d e", [1, 2, 2, 3, 1, 2]) == ["a", "a b", "a b", "a b c", "d", "d e"]


def test_words_after_a_missing_one_get_no_value():
    assert read("a c d e", [1, 3, 1, 2]) == ["a", None, "d", "d e"]
    assert read("a  c", sentence=[1, 1, 1]) == ["a", None, None]


def test_a_deviant_keeps_the_run_before_it_as_context():
    assert read("cat dog saw axe", [1, 2, 1, 2], [0, 0, 1, 1])[2] == "cat dog saw"


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("a b", {}, "needs each word's context"),
        ("a b c", {"sentence": [1, 2, 1]}, "do not stand together"),
        ("a b c", {"sentence": [1, 2, 3]}, "only one word"),
        ("dog ran", {"sentence": ["The dog ran."] * 2}, 'read "dog ran"'),
        ("a b c", {"sentence": [1, 1, 1], "context": ["high"] * 3}, "holds labels"),
        ("ran .", {"sentence": [1, 1]}, "Join it"),
        ("1 2 3", {"sentence": [1, 1, 1]}, "needs words"),
        ("我 喝 茶", {"sentence": [1, 1, 1]}, "without spaces"),
    ],
)
def test_rows_that_would_give_a_wrong_context_are_refused(text, columns, message):
    with pytest.raises(InputError, match=message):
        read(text, **columns)
