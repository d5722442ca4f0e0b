import re

import pandas as pd
import pytest

from model.learners.registry import load_learners
from model.learners.vectors import read_vectors
from stimuli.lists.word_lists import load_lists
from stimuli.new_study import init_study
from study.errors import InputError
from study.settings import load_settings
from study.settings.design import StimuliSettings
from tests.stimuli.studies import ANIMALS, FRUIT, NONWORDS, WORDS, write_study
from tests.support import n400lab


def load(folder, *lists, **stimuli):
    return load_lists(write_study(folder, *lists), StimuliSettings(**stimuli))


def test_list_as_excel_saves_it_equals_the_clean_one(tmp_path):
    write_study(tmp_path)
    text = (
        "Meine Liste;\r\n;\r\nWort;Kategorie\r\n Möwe ;Vogel\r\nNull;Zahl\r\nAm\u00adsel;vogel\r\nFink;Vogel\r\n;\r\n"
    )
    (tmp_path / "list.csv").write_bytes(text.encode("cp1252"))
    lists = load_lists(tmp_path, StimuliSettings(words="list.csv", columns={"word": "Wort", "category": "Kategorie"}))
    assert lists.words == {"Vogel": ["Amsel", "Fink", "Möwe"], "Zahl": ["Null"]}


def test_workbook_is_read_like_csv(tmp_path):
    write_study(tmp_path)
    pd.read_csv(tmp_path / "stimuli/words.csv")[::-1].to_excel(tmp_path / "words.xlsx", index=False)
    lists = load_lists(tmp_path, StimuliSettings(words="words.xlsx"))
    assert lists.words == {"animal": sorted(ANIMALS), "fruit": sorted(FRUIT)}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Dog,fruit", 'words.csv, row 12: "Dog" is listed under both animal (row 2) and fruit'),
        ("pear,fruit", 'words.csv, row 12: "pear" is also in row 8'),
        ("plum,", 'words.csv, row 12: "plum" has no category'),
        (",fruit", "words.csv, row 12: the word is missing"),
        ("MÃ¶we,animal", 'words.csv, row 12: "MÃ¶we" has garbled letters'),
        ("---,fruit", 'words.csv, row 12: "---" has no letters'),
        ("x" * 101 + ",fruit", "has over 100 letters"),
        ("trumkel,fruit", 'nonwords.csv, row 3: "trumkel" is also a word in words.csv, row 12'),
    ],
)
def test_list_that_would_give_a_wrong_experiment_is_refused_with_its_row(tmp_path, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(tmp_path, WORDS + row)


def test_lists_and_vectors_are_read_in_the_code_page_of_the_studys_language(tmp_path):
    write_study(tmp_path, stimuli={"language": "tr"}, model={"embeddings": "stimuli/words.csv"})
    (tmp_path / "stimuli/words.csv").write_bytes("word;category;x\nbaykuş;kuş;1\nbıçak;alet;2\n".encode("cp1254"))
    (tmp_path / "stimuli/nonwords.csv").write_bytes("word\nşığnak\n".encode("cp1254"))
    settings = load_settings(tmp_path)
    lists = load_lists(tmp_path, settings.stimuli)
    assert (lists.words, lists.nonwords) == ({"alet": ["bıçak"], "kuş": ["baykuş"]}, ["şığnak"])
    assert list(load_learners(tmp_path, settings.model)[1].vocabulary.rows) == ["baykuş", "bıçak"]


def test_repeated_nonword_counts_once(tmp_path):
    assert load(tmp_path, WORDS, NONWORDS + "Trumkel").nonwords == ["blorvish", "trumkel"]


def test_missing_column_points_to_the_setting_that_maps_it(tmp_path):
    with pytest.raises(InputError, match=r'Did you mean "Kategorie".*stimuli\.columns'):
        load(tmp_path, "word,Kategorie\na,b\n")


def test_vectors_are_indexed_by_word_and_a_repeated_word_is_refused(tmp_path):
    path = tmp_path / "vectors.csv"
    path.write_text("Word;category;a;b;note\nnull;1;0,5;1;\n007;2;2;-1;ok\n", encoding="utf-8")
    assert read_vectors(path).to_dict("index") == {"null": {"a": 0.5, "b": 1}, "007": {"a": 2, "b": -1}}
    path.write_text("word,a\ndog,1\ndog,2\n", encoding="utf-8")
    with pytest.raises(InputError, match=r'row 3: "dog".*twice'):
        read_vectors(path)


def test_ids_and_norms_beside_the_dimensions_are_left_out_of_vectors(capsys):
    dimensions = pd.DataFrame({f"d{number}": [0.1, number] for number in range(20)}, index=["dog", "cat"])
    table = dimensions.assign(word=dimensions.index, ID=[1, 2], valence=[3.5, 4.2])
    assert list(read_vectors(table)) == list(dimensions) and "ID, valence" in capsys.readouterr().out
    assert list(read_vectors(table[["word", "ID", "valence", "d1"]])) == ["valence", "d1"]


@pytest.mark.parametrize("language", ["de", "en"])
def test_new_study_has_ten_categories_of_ten_and_a_nonword_for_each_trial(tmp_path, language):
    n400lab("init", tmp_path / "my study", "--language", language)
    settings = load_settings(tmp_path / "my study")
    lists = load_lists(tmp_path / "my study", settings.stimuli)
    assert settings.stimuli.language == language
    assert [len(words) for words in lists.words.values()] == [10] * 10
    assert len(lists.nonwords) == 220


def test_init_overwrites_nothing(tmp_path):
    write_study(tmp_path)
    with pytest.raises(InputError, match="already holds a study"):
        init_study(tmp_path)
    (tmp_path / "config.yaml").unlink()
    (tmp_path / ".gitignore").write_bytes(b"notes.txt")
    init_study(tmp_path)
    assert (tmp_path / "stimuli/words.csv").read_text(encoding="utf-8") == WORDS
    assert (tmp_path / ".gitignore").read_bytes().startswith(b"notes.txt\n/sessions/\n/results/\n")
