import math

import numpy as np
import pandas as pd
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from stimuli.lists.lexicon import Lexicon, load_lexicon
from study.errors import InputError
from study.settings.design import StimuliSettings

MANY_LETTERS = ["".join(map(chr, range(0x400, 0x428))) * 9]  # pushes some of a, b and ü out of the common letters


@given(st.lists(st.text("abü", min_size=1, max_size=4)), st.text("abü", min_size=1, max_size=4), st.booleans())
def test_neighbours_are_the_words_at_edit_distance_one(words, text, rare):
    lexicon = Lexicon("test", dict.fromkeys(["b", *words, *MANY_LETTERS * rare], 0.1), str.lower)
    assert set(lexicon.neighbours(text)) == {word for word in lexicon.shares if Levenshtein.distance(word, text) == 1}


def test_own_lexicon_gives_zipf_values_and_both_kinds_of_neighbours(tmp_path):
    (tmp_path / "lex.csv").write_text("Wort;N\nHaus;600\nhaus;300\nMaus;90\nHause;9\naus;1\n", encoding="utf-8")
    columns = {"lexicon_word": "Wort", "lexicon_frequency": "N"}
    settings = StimuliSettings(lexicon="lex.csv", lexicon_unit="counts", columns=columns)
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


@pytest.mark.parametrize("words", [slice(0, 5000), slice(3000, 9000, 60), slice(6000, 30_000, 200)], ids=str)
@pytest.mark.parametrize("unit", ["per_million", "zipf"])
def test_unit_of_a_lexicon_is_worked_out_from_its_values(tmp_path, unit, words):
    listed = [word for word in wordfreq.top_n_list("en", 30_000)[words] if word.isalpha()]
    shares = np.array([wordfreq.get_frequency_dict("en")[word] for word in listed])
    zipf = np.log10(shares) + 9 + np.random.default_rng(0).normal(0.1, 0.35, len(listed))
    table = pd.DataFrame({"word": listed, "frequency": zipf if unit == "zipf" else 10 ** (zipf - 3)})
    lexicon = load_lexicon(tmp_path, StimuliSettings(language="en"), table)
    assert list(map(lexicon.zipf, listed)) == pytest.approx(zipf)


@pytest.mark.parametrize(("heading", "zipf"), [("Zipf-value", 3.5), ("freq_per_million", 3.544), ("SUBTLWF", 3.544)])
def test_heading_that_names_the_unit_decides(tmp_path, heading, zipf):
    settings = StimuliSettings(language="xx", columns={"lexicon_frequency": heading})
    lexicon = load_lexicon(tmp_path, settings, pd.DataFrame({"word": ["aka", "oko"], heading: [3.5, 5.1]}))
    assert lexicon.zipf("aka") == pytest.approx(zipf, abs=1e-3)


def test_unit_that_cannot_be_told_is_asked_for(tmp_path):
    table = pd.DataFrame({"word": ["aka", "oko"], "frequency": [3.5, 5.1]})
    with pytest.raises(InputError, match="lexicon_unit"):
        load_lexicon(tmp_path, StimuliSettings(language="xx"), table)
    lexicon = load_lexicon(tmp_path, StimuliSettings(language="xx", lexicon_unit="zipf"), table)
    assert lexicon.zipf("aka") == pytest.approx(3.5)
