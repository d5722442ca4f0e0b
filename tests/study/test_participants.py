from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from study.errors import InputError
from study.participants import read_participants, update_participants


def study_with(folder, text, encoding="utf-8"):
    (folder / "participants.tsv").write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("participant_id\tgroup\tage\texclude\nsub-01\tältere\t71.5\tn/a\nsub-02\tjung\tn/a\tslept\n", "utf-8"),
        ("Subject;group;age;Exclude\r\n1;ältere;71,5;nein\r\n2;jung;;slept\r\n;;;\r\n", "cp1252"),
        ("Our people\n\nParticipant ID\tgroup\tage\tEXCLUDE\n01 \tältere\t71.5\t-\n02\tjung\tNA\tslept", "utf-16"),
        ('subject,participant_id,group,age,exclude\n1,sub-01,ältere,71.5,FALSE\n2,sub-02,jung,,"slept"', "utf-8-sig"),
    ],
)
def test_the_table_is_read_as_people_save_it(tmp_path, text, encoding):
    people = read_participants(study_with(tmp_path, text, encoding))
    trials = pd.DataFrame({"subject": ["02", "01", "03", "01"], "trial": [1, 1, 1, 2]}, index=[7, 7, 3, 1])
    joined = people.join(trials)
    assert list(joined.columns) == ["subject", "trial", "group", "age"]
    assert joined.group.fillna("").tolist() == ["jung", "ältere", "", "ältere"]
    assert joined.age.fillna(0).tolist() == [0, 71.5, 0, 71.5]
    assert people.excluded(trials.subject) == {"02": "slept"}
    assert people.mismatches(["01", "03"])[0] == "participants.tsv has no row for 03."
    assert "excludes" in people.mismatches(["01", "03"])[1]


@pytest.mark.parametrize("text", [None, "", "participant_id\tgroup\n"])
def test_a_study_need_not_list_anyone(tmp_path, text):
    people = read_participants(tmp_path if text is None else study_with(tmp_path, text))
    trials = pd.DataFrame({"subject": ["01"]})
    assert people.join(trials).equals(trials)
    assert (people.excluded(["01"]), people.mismatches(["01"])) == ({}, [])


def test_a_tick_excludes_without_a_reason(tmp_path):
    people = read_participants(study_with(tmp_path, "subject\texclude\na\tx\nb\t1\nc\t0\nd\tTRUE\ne\tnone\n"))
    assert people.excluded("abcde") == dict.fromkeys("abd", "no reason given")


def test_two_people_whose_ids_look_alike_keep_their_own_rows(tmp_path):
    people = read_participants(study_with(tmp_path, "subject\tgroup\n1\ta\n01\tb\n"))
    assert people.of(["01", "1"]).group.tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("text", "subjects", "message"),
    [
        ("name\tgroup\n1\ta\n", ["1"], "does not say whom"),
        ("subject\tgroup\n1\ta\nsub-1\tb\n", ["1"], "row 3.*has a row above"),
        ("subject\tgroup\n1\ta\n\tb\n", ["1"], "row 3.*is not an ID"),
        ("subject\tgroup\n1\ta\n01\tb\n", ["01"], "both fit subject 01"),
        ("subject\tgroup\n1\ta\n", ["01", "001"], "fits both 01 and 001"),
        ("participant_id\tsubject\nsub-1\t2\n", ["1"], "row 2.*is not the row's"),
        ("subject\tamplitude\n1\t2\n", ["1"], 'column "amplitude" of its own'),
        ("subject\texcluded\n1\tslept\n", ["1"], "would exclude nobody"),
        ("subject\tcondition\n1\tfast\n", ["1"], 'has a column "condition", and the trials have another'),
    ],
)
def test_what_could_give_someone_the_wrong_row_is_refused(tmp_path, text, subjects, message):
    with pytest.raises(InputError, match=message):
        read_participants(study_with(tmp_path, text)).join(pd.DataFrame({"subject": subjects, "condition": "slow"}))


def test_joining_twice_changes_nothing(tmp_path):
    people = read_participants(study_with(tmp_path, "subject\tgroup\tage\n1\ta\t20\n2\t\t\n"))
    once = people.join(pd.DataFrame({"subject": ["1", "2"]}))
    assert people.join(once).equals(once)


def test_an_update_keeps_every_other_cell_as_typed(tmp_path):
    study_with(tmp_path, 'Spring term\n\nSubject;Age;note\n7;20,50;"a;b"\n\n8;031;Müller\n', "cp1252")
    update_participants(tmp_path, {"08": {"age": 32, "exclude": "=slept"}, "sub-9": {"note": None}})
    assert (tmp_path / "participants.tsv").read_text(encoding="utf-8-sig").splitlines() == [
        *["Spring term", "", "Subject;Age;note;exclude", '7;20,50;"a;b";', ";;;"],
        *["8;32;Müller;'=slept", "9;;;"],
    ]
    assert read_participants(tmp_path).excluded(["07", "08", "09"]) == {"08": "=slept"}


def test_updates_at_the_same_time_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: update_participants(tmp_path, {f"0{n}": {"age": n}}), range(8)))
    assert read_participants(tmp_path).frame.age.sort_index().to_dict() == {f"0{n}": n for n in range(8)}
    assert (tmp_path / "participants.tsv").read_text().startswith("participant_id\tage\nsub-0")
