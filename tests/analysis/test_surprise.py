import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.surprise import add_surprise
from study.errors import InputError
from study.log import append_records, plan_rows
from study.sessions import create_session
from study.settings import Settings
from study.trials import PLAN_TYPES
from tests.analysis.roving import plain_surprise, roving, saved
from tests.support import n400lab

FIRST_RUN_OF_TEN = [0.526383, 0.121222, 0.042997]


def surprise_of(tmp_path, **columns):
    return add_surprise(saved(pd.DataFrame(columns), tmp_path / "trials.csv"), tau=3).table


def test_the_command_keeps_the_users_rows_and_columns_and_adds_full_precision(tmp_path):
    table = tmp_path / "trials.csv"
    table.write_text("VP;Nr;Gruppe;µV\n007;2;Vogel;1,5\n007;1;Baum;-2\n007;4;Vogel;\n", encoding="cp1252")
    names = ["--column", "subject=VP", "--column", "trial=Nr", "--column", "category=Gruppe"]
    done = n400lab("surprise", table, "--tau", 2, "--out", tmp_path / "out.tsv", *names)
    out = pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype={"VP": str})
    assert out.iloc[0, :5].tolist() == ["007", 2, "Vogel", 1.5, 2]
    assert list(out.columns[:5]) == ["VP", "Nr", "Gruppe", "µV", "trial"]
    expected = plain_surprise(["Baum", "Vogel", "Vogel"], ["Baum", "Vogel"], 2)[[1, 0, 2]]
    np.testing.assert_allclose(out.bayesian_surprise, expected, rtol=0, atol=1e-14)
    assert "gaps: 1" in done.stderr


@given(
    st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("12"), st.sampled_from(["a", "b", "c", ""])), min_size=1)
)
def test_each_session_starts_afresh_with_the_whole_tables_categories(tmp_path_factory, rows):
    table = pd.DataFrame([*rows, ("z", "1", "d")], columns=["subject", "session", "category"])
    added = add_surprise(saved(table, tmp_path_factory.mktemp("table") / "trials.csv"), tau=1.5).table
    known = sorted(set(table.category) - {""})
    for _, session in table.groupby(["subject", "session"]):
        expected = plain_surprise(session.category, known, 1.5)
        np.testing.assert_allclose(added.bayesian_surprise[session.index], expected, atol=1e-12)


def test_nonwords_and_practice_are_skipped_as_if_absent(tmp_path):
    added = surprise_of(
        tmp_path, category=["z", "a", "", "a", "b"], kind=["word", "word", "nonword", "", "word"], block=[0, 1, 1, 2, 2]
    )
    np.testing.assert_allclose(added.bayesian_surprise[[1, 3, 4]], plain_surprise("aab", "ab", 3))
    np.testing.assert_array_equal(added.category_switch, [np.nan, 1, np.nan, 0, 1])


def test_an_unknown_word_counts_as_a_switch_for_the_next(tmp_path):
    added = surprise_of(tmp_path, trial=[1, 2, 3, 4], category=["a", "", "a", "b"])
    np.testing.assert_array_equal(added.category_switch, [1, np.nan, 1, 1])


def test_categories_that_the_table_does_not_show_can_be_stated(tmp_path):
    table = saved(pd.DataFrame({"category": ["a"] * 3}), tmp_path / "trials.csv")
    assert add_surprise(table, categories=10).table.bayesian_surprise.tolist() == pytest.approx(
        FIRST_RUN_OF_TEN, abs=1e-6
    )


def test_a_session_cut_short_keeps_its_frozen_categories(tmp_path):
    plan = pd.DataFrame({"trial": [1, 2, 3], "block": 1, "kind": "word", "text": list("xyz"), "category": "a"})
    plan = plan.assign(run=1, position=[1, 2, 3], isi=0.8).astype(PLAN_TYPES)
    session = create_session(tmp_path, "1", 1, "real", settings=Settings(), plan=plan, seed=0, categories="abcdefghij")
    shown = [row | {"type": "stimulus", "time": row["trial"], "code": 1} for row in plan_rows(plan)]
    append_records(session.log_path, [{"type": "start", "format": 1, "time": 0, "wall_time": 0}, *shown])
    session.write_events()
    added = add_surprise(session.folder / "events.tsv").table
    assert added.bayesian_surprise.tolist() == pytest.approx(FIRST_RUN_OF_TEN, abs=1e-6)


def test_values_stay_finite_at_500_categories_and_a_tau_of_10000(tmp_path):
    table = saved(pd.DataFrame({"category": np.arange(3000) // 3 % 500}), tmp_path / "trials.csv")
    added = add_surprise(table, tau=10_000).table
    assert np.isfinite(added.iloc[:, -4:]).all(axis=None)
    assert (added.bayesian_surprise > 0).all()


def test_old_regressors_are_replaced(tmp_path):
    first = tmp_path / "first.tsv"
    add_surprise(saved(roving(1, 30), tmp_path / "trials.csv"), tau=1, out=first)
    pd.testing.assert_frame_equal(add_surprise(first, tau=5).table, add_surprise(tmp_path / "trials.csv", tau=5).table)


@pytest.mark.parametrize("name", ["trials.csv", "log.jsonl"])
def test_neither_the_input_nor_a_log_is_overwritten(tmp_path, name):
    table = saved(roving(1, 30), tmp_path / "trials.csv")
    (tmp_path / "log.jsonl").write_text("{}", encoding="utf-8")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match="Give `out`"):
        add_surprise(table, out=tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("tau", [0, -1, np.nan, np.inf])
def test_an_impossible_tau_is_refused(tmp_path, tau):
    with pytest.raises(InputError, match="tau cannot be"):
        add_surprise(saved(roving(1, 30), tmp_path / "trials.csv"), tau=tau)
