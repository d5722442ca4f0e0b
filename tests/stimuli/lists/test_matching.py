from itertools import product

import pandas as pd
import pytest
import wordfreq

from stimuli.lists.matching import match_words
from study.errors import InputError
from tests.stimuli.studies import ANIMALS, FRUIT, WORDS, write_study
from tests.support import n400lab


def test_match_finds_the_one_choice_that_agrees_and_keeps_the_users_columns(tmp_path):
    ratings = {"a": [1, 4, 6, 20, 31], "b": [-9, 4, 6, 11, 50], "c": [-20, -3, 4, 6, 70]}
    rows = [(f"{name}{value}", name, value, "x") for name, values in ratings.items() for value in values]
    pd.DataFrame(rows, columns=["word", "category", "rating", "note"]).to_csv(tmp_path / "pool.csv", index=False)
    options = ["--per-category", 2, "--on", "rating", "--out", tmp_path / "new.csv"]
    n400lab("match", write_study(tmp_path), tmp_path / "pool.csv", *options)
    chosen = pd.read_csv(tmp_path / "new.csv")
    assert chosen.word.tolist() == [f"{name}{value}" for name, value in product("abc", (4, 6))]
    assert list(chosen.columns) == ["word", "category", "rating", "note"]


def test_match_is_seeded_and_removes_a_difference_in_every_default_variable(tmp_path):
    common = [word for word in wordfreq.top_n_list("en", 9000)[500:] if word.isalpha() and word.isascii()]
    pools = {"short": [w for w in common if len(w) < 7][:4000:60], "long": [w for w in common if len(w) > 5][1::60]}
    pool = pd.DataFrame([(w, name) for name, words in pools.items() for w in words], columns=["word", "category"])
    pool.to_csv(tmp_path / "pool.csv", index=False)
    first, again = (match_words(write_study(tmp_path), tmp_path / "pool.csv", seed=3) for _ in range(2))
    assert first.words.equals(again.words)
    assert first.before["length"].p < 0.001
    assert len(first.after) == 4 and all(test.p is None or test.p > 0.5 for test in first.after.values())


def test_match_passes_over_flawed_words_and_names_a_category_that_falls_short(tmp_path):
    study = write_study(tmp_path, WORDS + "dog,fruit\nxqzzyv,fruit\n")
    found = match_words(study, study / "stimuli/words.csv", per_category=4)
    assert not {"dog", "xqzzyv"} & set(found.words.word) and len(found.passed_over) == 2
    with pytest.raises(InputError, match='"animal" has 4 usable words'):
        match_words(study, study / "stimuli/words.csv", per_category=5)


def test_match_says_which_variables_still_differ(tmp_path):
    pool = pd.DataFrame({"word": ANIMALS + FRUIT, "category": [*"aaaaabbbbb"], "age": [1, 2, 3, 4, 5] * 2})
    pool["size"] = [1, 2, 3, 2, 1, 11, 12, 13, 12, 11]
    for on, advice in [("size", "Add words to the pool"), ("age", "To match on it too")]:
        found = match_words(write_study(tmp_path), pool, per_category=4, on=[on])
        assert found.unmatched == ["size"]
        assert all(text in str(found) for text in ["still differ in size (F =", advice, "NOT matched"])
    found = match_words(tmp_path, pool.assign(size=[1, 2, 3, 4, 5, 3, 4, 5, 6, 7]), per_category=5, on=["size"])
    assert not found.unmatched and "size is only rough (F = 4.00" in str(found)
    found = match_words(tmp_path, pool.drop(columns="size"), per_category=4, on=["age"])
    assert not found.unmatched and "category was not examined" in str(found)
