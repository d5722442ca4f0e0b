import numpy as np
import pandas as pd
import pytest

from model.nuisance import is_sentences, nuisance_terms, repetitions, word_lags


def trials_of(text, **columns):
    """Words are named by their category and a digit, and "x" is a non-word."""
    frame = pd.DataFrame({"text": text.split() if isinstance(text, str) else text, "block": 1})
    frame["kind"] = np.where(frame.text == "x", "nonword", "word")
    frame["category"] = frame.text.str[0].replace("x", "")
    frame["position"] = frame.groupby((frame.category != frame.category.shift()).cumsum()).cumcount() + 1
    return frame.assign(**columns)


@pytest.mark.parametrize("seed", range(3))
def test_repetitions_and_lags_are_those_of_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    trials = trials_of(rng.choice(["a1", "a2", "b1", "b2", "x", ""], 120), subject=np.repeat(["1", "2"], 60))
    trials.loc[:4, "block"] = 0
    counts, lags = np.zeros(120), np.full(120, np.nan)
    for _, words in trials[(trials.kind == "word") & (trials.block > 0)].groupby("subject"):
        for now, (row, word) in enumerate(words.text.items()):
            ago = [now - then for then in range(now) if word and words.text.iloc[then] == word]
            counts[row], lags[row] = sum(np.exp(-lag / 15) for lag in ago), min(ago, default=np.nan)
    np.testing.assert_allclose(repetitions(trials, 15), counts, atol=1e-12)
    np.testing.assert_array_equal(word_lags(trials), lags)


def test_the_words_after_a_nonword_and_after_a_break_are_marked():
    terms = nuisance_terms(trials_of("a1 a2 x a3 b1 b2 x b3", block=[0, 1, 1, 1, 2, 2, 3, 3]))
    assert terms.columns.after_nonword.tolist() == [0, 0, 0, 1, 0, 0, 0, 1]
    assert terms.columns["after_nonword: 3"].tolist() == [0, 0, 0, 0, 0, 1, 0, 0]
    assert terms.columns.block_start.tolist() == [0, 1, 0, 0, 1, 0, 0, 1]
    assert terms.blocks.tolist() == [0, 1, 1, 1, 2, 2, 3, 3]


def test_unknown_blocks_are_stretches_of_250_words():
    terms = nuisance_terms(trials_of("a1 a2 b1 b2 " * 150))
    assert np.bincount(terms.blocks).tolist() == [250, 250, 100]
    assert terms.terms == ["time", "repetition"]


def test_an_oddball_has_no_repetition_terms():
    terms = nuisance_terms(trials_of("a1 a1 a1 b1 " * 10))
    assert "repetition" not in terms.terms
    assert "one word" in terms.left_out["repetition"]


def test_position_is_a_term_in_sentences_and_never_in_runs():
    runs = trials_of("a1 a2 a3 b1 b2 b3 " * 10)
    assert not is_sentences(runs)
    assert "word_position" in nuisance_terms(runs.assign(position=[1, 2, 3, 4] * 15)).terms
    assert is_sentences(runs.assign(category=""))
    assert not is_sentences(runs.assign(category="", position=np.nan))


def test_removing_the_terms_is_least_squares_with_an_intercept_for_each_block():
    rng = np.random.default_rng(0)
    trials = trials_of(rng.choice(["a1", "a2", "b1", "b2", "x"], 200), block=np.repeat([1, 2], 100))
    terms, rows = nuisance_terms(trials), (trials.kind == "word").to_numpy()
    values = rng.normal(size=rows.sum())
    design = np.column_stack([terms.columns, trials.block == 1, trials.block == 2])[rows]
    expected = values - design @ np.linalg.lstsq(design, values)[0]
    np.testing.assert_allclose(terms.removed_from(values, rows), expected, atol=1e-9)
