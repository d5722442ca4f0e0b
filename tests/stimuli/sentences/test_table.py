from collections import Counter
from itertools import groupby

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stimuli.planning import make_plan
from stimuli.planning.design import design_study
from stimuli.sentences.words import split_words
from study.errors import InputError
from study.formats.tables import write_table
from study.plans import read_plan
from study.settings import Settings
from study.trials import Trials
from study.triggers import code_table

HEADER = "item,condition,sentence\n"
PAIRS = HEADER + "1,a,One *a* here.\n1,b,One *b* here.\n2,a,Two *a* here.\n2,b,Two *b* here.\n"


def plan_of(folder, table, turn=0, seed=1, encoding="utf-8", language="en", **section):
    (folder / "s.csv").write_text(table, encoding=encoding)
    own = Settings(sentences={"table": "s.csv", **section}, stimuli={"language": language})
    return make_plan(folder, own, seed, turn)


def square(items, conditions, fillers=0):
    rows = [f"{item},{name},Item {item} is *{name}* now." for item in range(1, items + 1) for name in conditions]
    return HEADER + "\n".join(rows + [f"{number},Filler,Filler {number}." for number in range(1, fillers + 1)])


@pytest.mark.parametrize(
    ("typed", "words", "targets"),
    [
        ("She ate  *socks*.", ["She", "ate", "socks."], [3]),
        ("„*Nein,*“ sagten Lehrer*innen", ["„Nein,“", "sagten", "Lehrer*innen"], [1]),
        ("Il dit : « *oui* » !", ["Il", "dit :", "« oui » !"], [3]),
        ("Tom & Jerry – again", ["Tom", "&", "Jerry –", "again"], []),
        ("我|喜欢|*猫*。", ["我", "喜欢", "猫。"], [3]),
        ("He ate | *ice cream* | daily.", ["He ate", "ice cream", "daily."], [2]),
    ],
)
def test_sentence_is_split_into_what_each_screen_shows(typed, words, targets):
    assert split_words(typed) == (words, targets)


@settings(max_examples=8)
@given(st.integers(2, 4), st.integers(2, 6), st.integers(0, 9), st.integers(0, 99))
def test_latin_square_shows_each_item_once_and_each_version_once_over_the_lists(tmp_path_factory, k, n, fillers, seed):
    folder, names, seen = tmp_path_factory.mktemp("square"), "wxyz"[:k], Counter()
    for turn in range(k):
        plan = plan_of(folder, square(n * k, names, fillers), turn, seed, per_block=10, max_in_a_row=2)
        targets, first = plan[Trials(plan).targets], plan[plan.position == 1]
        assert sorted(targets["item"].astype(int)) == list(range(1, n * k + 1))
        assert Counter(targets.text) == Counter(targets.condition) == dict.fromkeys(names, n)
        assert (first.text == "Filler").sum() == fillers and first.groupby("block").size().max() <= 10
        streaks = groupby(zip(first.block, first.condition, strict=True))
        assert all(len([*run]) <= 2 for (_, name), run in streaks if name != "Filler")
        seen.update(zip(targets["item"], targets.condition, strict=True))
    assert len(seen) == n * k * k and set(seen.values()) == {1}


def test_order_of_the_rows_plays_no_part_and_the_seed_does(tmp_path):
    header, *rows = square(12, "ab").splitlines()
    shown = [
        plan_of(tmp_path, "\n".join([header, *order]), seed=seed).to_csv()
        for order, seed in [(rows, 1), (rows[::-1], 1), (rows, 2)]
    ]
    assert shown[0] == shown[1] != shown[2]


def test_timing_question_and_own_columns_reach_the_plan_and_survive_its_file(tmp_path):
    table = "Sentence;Target;Question;Answer;cloze;duration\nDer Bär schläft.;bär;Wach?;Nein;0,25;\nGuten Tag;2;;;;0,5"
    plan = plan_of(tmp_path, table, encoding="cp1252", language="de", per_letter=0.02, pause=[2, 2])
    write_table(tmp_path / "plan.tsv", plan)
    for rows in (plan, read_plan(tmp_path / "plan.tsv")):
        rows = rows.sort_values(["sentence", "position"])
        assert rows.planned_duration.tolist() == [0.36, 0.36, 0.44, 0.5, 0.5]
        assert (rows.blank.tolist(), rows.isi.tolist()) == ([0.2, 0.2, 1, 0.2, 1], [0.2, 0.2, 3, 0.2, 3])
        assert rows.text[rows.target == 1].tolist() == ["Bär", "Tag"]
        assert rows.answer.fillna("").tolist() == ["", "", "no", "", ""]
        assert rows.cloze.tolist()[:3] == [0.25] * 3


def test_own_lists_are_followed_and_practice_comes_first(tmp_path):
    table = "item,condition,sentence,list\n1,a,One a,B\n1,b,One b,A\n,filler,Both lists,\n,practice,Try it,\n"
    for turn, words in [(0, "One b"), (1, "One a"), (2, "One b")]:
        plan = plan_of(tmp_path, table, turn)
        shown = plan.groupby("run").text.agg(" ".join).tolist()
        assert (shown[0], set(shown[1:])) == ("Try it", {words, "Both lists"})
        assert plan.block.tolist() == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PAIRS + "3,a,Three *a* here.", 'row 6: item "3" lacks "b"'),
        (PAIRS + "3,a,Three *a*.\n3,bb,Three *b*.", 'row 7: item "3" has the condition "bb"'),
        (PAIRS + "2,b,Again *b*.", 'row 6: item "2" has the condition "b" in row 5 too'),
        (PAIRS + "3,a,Three *a*.\n3,b,Three b.", "row 7: this sentence has no target"),
        (PAIRS + "3,c,Three c.", "row 6: this sentence has no target"),
        (PAIRS + ",a,Three *a*.", 'row 6: "" in column "item" is empty'),
        (PAIRS + "3,a,Three *a.", r"row 6: .* has a stray \*"),
        (PAIRS + "3,a,", 'row 6: "" in column "sentence" is empty'),
        (PAIRS + "3,a,我喜欢猫", "row 6: .* has only one word"),
        (PAIRS.replace("item", "set"), 'no column "item"'),
        (PAIRS.replace("condition", "conditon"), 'If it means "condition"'),
        (PAIRS.replace("sentence", "Satz"), "under sentences.columns"),
        ("sentence,target\nthe cat saw the dog,the", "row 2: .* could be word 1 or word 4"),
        ("sentence,target\nThe *cat* slept,slept", "row 2: .* is not the word that the sentence marks"),
        ("sentence,target\nThe cat slept,4", "row 2: .* none of the sentence's 3 words"),
        ("sentence,question,answer\nThe cat slept,Did it?,maybe", "row 2: .* neither yes nor no"),
        ("sentence,question\nThe cat slept,Did it?", 'a column "answer"'),
        ("sentence,duration\nThe cat slept,300", "row 2: .* Give it in seconds"),
        ("sentence,context\nThe cat slept,home", 'a column "context"'),
        (HEADER + "1,practice,Only this", "only practice"),
    ],
)
def test_faulty_table_is_refused_with_its_place(tmp_path, table, message):
    with pytest.raises(InputError, match=rf"s\.csv.*{message}"):
        plan_of(tmp_path, table)


def test_design_gives_each_participant_their_list_and_says_what_is_uneven(tmp_path):
    (tmp_path / "s.csv").write_text(square(7, "ab"), encoding="utf-8")
    (tmp_path / "config.yaml").write_text("sentences: {table: s.csv}", encoding="utf-8")
    design = design_study(tmp_path, participant=2, out=tmp_path / "plan.tsv")
    assert "List 2 of 2: 7 sentences" in str(design) and "near   Sentences of each condition: 3 a, 4 b" in str(design)
    assert pd.read_csv(tmp_path / "plan.tsv", sep="\t").text.tolist() == design.plan.text.tolist()


def test_many_different_words_still_get_many_trigger_codes(tmp_path):
    plan = plan_of(tmp_path, square(300, "ab"))
    column, codes = code_table(plan)
    assert set(plan[column].map(codes)) == set(range(1, 250))


@pytest.mark.parametrize("condition", ["filler", "only"])
def test_every_word_is_analysed_if_only_the_practice_has_a_target(tmp_path, condition):
    plan = plan_of(tmp_path, f"condition,sentence\npractice,Try *it*\n{condition},Both words")
    assert plan.text[Trials(plan).targets].tolist() == ["Both", "words"]
