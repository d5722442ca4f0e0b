import pandas as pd
import pytest

from study.errors import InputError
from study.formats.tables import write_table
from study.plans import read_plan
from study.sessions import create_session, list_sessions, sessions_of_one_mode
from study.settings import Settings
from study.trials import PLAN_TYPES
from study.triggers import code_table


def plan_of(n_words):
    rows = [(i + 1, 1, "word", f"w{i}", "ab"[i % 2], i + 1, 1, 0.8) for i in range(n_words)]
    rows.append((n_words + 1, 1, "nonword", "null", "", None, None, 0.7))
    return pd.DataFrame(rows, columns=list(PLAN_TYPES)).astype(PLAN_TYPES)


def create(study, subject, mode):
    return create_session(study, subject, 1, mode, settings=Settings(), plan=plan_of(4), seed=1, categories=["c"])


def test_session_keeps_its_plan_settings_and_categories_after_a_move(tmp_path):
    create(tmp_path / "old", "sub-01", "real")
    [session] = list_sessions((tmp_path / "old").rename(tmp_path / "new"))
    assert session.folder == tmp_path / "new" / "sessions" / "sub-01" / "ses-1"
    pd.testing.assert_frame_equal(session.plan(), plan_of(4))
    assert (session.settings(), session.info.categories) == (Settings(), ["a", "b", "c"])


def test_same_id_in_any_case_is_refused(tmp_path):
    first = create(tmp_path, "ab", "real")
    with pytest.raises(InputError, match="already holds"):
        create(tmp_path, "AB", "real")
    assert list_sessions(tmp_path) == [first]


@pytest.mark.parametrize("order", [("simulated", "pilot", "real"), ("real", "pilot", "simulated")])
def test_rehearsal_never_blocks_replaces_or_joins_a_real_session(tmp_path, order):
    ids = {mode: create(tmp_path, "01", mode).info.id for mode in order}
    assert {session.info.mode: session.info.id for session in list_sessions(tmp_path)} == ids
    [chosen] = sessions_of_one_mode(tmp_path)
    assert (chosen.info.mode, chosen.folder) == ("real", tmp_path / "sessions" / "sub-01" / "ses-1")


@pytest.mark.parametrize("subject", ["../x", "a b", "", "a/b", "-x"])
def test_id_that_is_no_plain_folder_name_is_refused(tmp_path, subject):
    with pytest.raises(InputError, match="cannot be a subject"):
        create(tmp_path, subject, "real")
    assert not list(tmp_path.iterdir())


def test_codes_stand_for_items_until_a_byte_is_too_small():
    column, codes = code_table(plan_of(249))
    assert (column, sorted(codes.values())) == ("text", list(range(1, 250)))
    assert code_table(plan_of(250)) == ("category", {"a": 1, "b": 2})


@pytest.mark.parametrize(("column", "value"), [("trial", 7), ("block", 0), ("kind", "wrd"), ("isi", 800.0)])
def test_edited_plan_is_refused_at_its_row(tmp_path, column, value):
    plan = plan_of(4)
    plan.loc[2, column] = value
    write_table(tmp_path / "plan.tsv", plan)
    with pytest.raises(InputError, match=f'row 4: .*"{column}"'):
        read_plan(tmp_path / "plan.tsv")


@pytest.mark.parametrize(
    ("old", "new"), [("S1", "s1"), ("1", "01"), ("P007", "p7"), ("P_1", "P1"), ("1-2", "1_02"), ("01", "SUB-01")]
)
def test_an_id_that_differs_only_in_its_typing_is_refused(tmp_path, old, new):
    create_session(tmp_path, old, 1, "real", settings=Settings(), plan=plan_of(4), seed=1)
    with pytest.raises(InputError, match=f'has a subject "{old}"'):
        create_session(tmp_path, new, 2, "real", settings=Settings(), plan=plan_of(4), seed=1)


def test_ids_that_are_truly_different_are_different_people(tmp_path):
    names = ["1", "10", "100", "11", "1-1", "101", "A1", "1A", "0"]
    for name in names:
        create_session(tmp_path, name, 1, "real", settings=Settings(), plan=plan_of(4), seed=1)
    assert len(list_sessions(tmp_path)) == len(names)
