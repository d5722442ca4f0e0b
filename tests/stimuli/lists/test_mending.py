import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from stimuli.lists.lexicon import Lexicon, load_lexicon
from stimuli.lists.matching import match_words
from stimuli.lists.nonwords import make_nonwords
from stimuli.new_study import init_study
from study.errors import InputError
from study.settings.design import StimuliSettings
from tests.stimuli.studies import WORDS, write_study
from tests.support import n400lab

MANY_LETTERS = ["".join(map(chr, range(0x400, 0x428))) * 9]  # pushes some of a, b and ü out of the common letters


@given(st.lists(st.text("abü", min_size=1, max_size=4)), st.text("abü", min_size=1, max_size=4), st.booleans())
def test_neighbours_are_the_words_at_edit_distance_one(words, text, rare):
    lexicon = Lexicon("test", dict.fromkeys(["b", *words, *MANY_LETTERS * rare], 0.1), str.lower)
    assert set(lexicon.neighbours(text)) == {word for word in lexicon.shares if Levenshtein.distance(word, text) == 1}


def test_own_lexicon_gives_zipf_values_and_both_kinds_of_neighbours(tmp_path):
    (tmp_path / "lex.csv").write_text("Wort;N\nHaus;600\nhaus;300\nMaus;90\nHause;9\naus;1\n", encoding="utf-8")
    settings = StimuliSettings(lexicon="lex.csv", columns={"lexicon_word": "Wort", "lexicon_frequency": "N"})
    measured = load_lexicon(tmp_path, settings).measure(pd.Series(["Haus"]))
    assert measured.iloc[0].tolist() == pytest.approx([math.log10(0.9e9), 1, 3])


def test_count_with_a_thousands_point_is_not_read_as_a_small_number(tmp_path):
    (tmp_path / "lex.csv").write_text("word;frequency\nMaus;90\nHaus;1.500\n", encoding="utf-8")
    with pytest.raises(InputError, match=r'row 3: "1\.500".*thousands'):
        load_lexicon(tmp_path, StimuliSettings(lexicon="lex.csv"))


def test_plain_word_list_is_a_lexicon_without_frequencies(tmp_path):
    (tmp_path / "lex.txt").write_text("Haus\nMaus\n", encoding="utf-8")
    lexicon = load_lexicon(tmp_path, StimuliSettings(lexicon="lex.txt"))
    assert "HAUS" in lexicon and lexicon.neighbours("Haus") == ["maus"] and math.isnan(lexicon.zipf("Haus"))


@pytest.mark.parametrize(("language", "text"), [("de", "Meißel"), ("en", "ice cream"), ("tr", "Işık")])
def test_frequencies_are_wordfreqs(tmp_path, language, text):
    lexicon = load_lexicon(tmp_path, StimuliSettings(language=language))
    assert lexicon.zipf(text) == pytest.approx(wordfreq.zipf_frequency(text, language), abs=0.01)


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


def test_nonwords_are_seeded_as_long_as_the_words_and_far_from_every_word(tmp_path):
    init_study(tmp_path, language="en")
    n400lab("nonwords", tmp_path, "--count", 50, "--seed", 4, "--out", tmp_path / "new.csv")
    texts = pd.read_csv(tmp_path / "new.csv").word.tolist()
    assert texts == make_nonwords(tmp_path, count=50, seed=4).texts != make_nonwords(tmp_path, count=50).texts
    lexicon = list(wordfreq.iter_wordlist("en"))
    assert process.cdist(texts, lexicon, scorer=Levenshtein.distance, score_cutoff=1, dtype=np.uint8).min() > 1
    assert min(Levenshtein.distance(*pair) for pair in combinations(texts, 2)) > 1
    words = pd.read_csv(tmp_path / "stimuli/words.csv").word
    assert np.mean([len(text) for text in texts]) == pytest.approx(words.str.len().mean(), abs=0.1)
    spellings = " ".join(f"^{word}$" for word in lexicon[:30000])
    assert all(
        set(text) & set("aeiouy") and f"^{text[:2]}" in spellings and f"{text[-2:]}$" in spellings for text in texts
    )


def test_nonwords_take_the_words_case_and_grow_where_all_short_ones_have_neighbours(tmp_path):
    texts = make_nonwords(write_study(tmp_path, "word,category\nOx,a\nCat,b\n"), count=4).texts
    assert len(texts) == 4 and all(text.istitle() and 3 < len(text) < 6 for text in texts)


def test_lexicon_that_gives_too_few_nonwords_is_refused_and_no_list_is_overwritten(tmp_path):
    study = write_study(tmp_path)
    (study / "lex.txt").write_text("dog\nfig\n", encoding="utf-8")
    with pytest.raises(InputError, match="too few non-words"):
        make_nonwords(study, lexicon=study / "lex.txt")
    with pytest.raises(InputError, match="nothing was changed"):
        make_nonwords(study, out=study / "stimuli/nonwords.csv")
