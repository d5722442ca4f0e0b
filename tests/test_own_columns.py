"""A user's columns reach every output, and are never overwritten."""

import json

import mne
import numpy as np
import pandas as pd
import pytest

import n400lab
from experiment.companion.live_surprise import LiveSurprise
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from study.formats.tables import read_table
from study.log import plan_rows
from study.plans import read_plan
from study.trials import PLAN_TYPES, Trials
from tests.analysis.made_up import add, configure, load, make_eeg, make_log
from tests.analysis.roving import roving

SMALL = {
    "simulation": {"channels": 15, "sampling_rate": 128, "blinks_per_minute": 0, "noise": 3},
    "analysis": {"taus": [3], "permutations": 100},
}
LEARNER = """
from . import model

class Learner:
    measures = {"late_cloze": False}

    def reset(self, tau):
        pass

    def observe(self, words):
        return {"late_cloze": model.WEIGHT * words.columns["cloze"] + words.onset}
"""


def plan_of(categories, positions=None):
    plan = pd.DataFrame({"block": 1, "kind": "word", "category": list(categories), "isi": 0.6})
    plan = plan.assign(trial=plan.index + 1, text=plan.category + (plan.index % 3).astype(str))
    plan = plan.join(Trials(plan).runs())
    return plan if positions is None else plan.assign(position=positions, run=np.cumsum(np.equal(positions, 1)))


def tsv(path):
    return pd.read_csv(path, sep="\t", dtype={"list": str}, keep_default_na=False)


def saved_epochs(study):
    return mne.read_epochs(next((study / "results" / "epochs").glob("*epo.fif")), verbose="error").metadata


def test_a_plans_columns_reach_every_table_and_a_labs_learner(tmp_path):
    study = configure(tmp_path / "study", **SMALL, model={"learners": ["mine.py"]})
    (study / "mine.py").write_text(LEARNER, encoding="utf-8")
    (study / "model.py").write_text("WEIGHT = 100", encoding="utf-8")
    plan = plan_of("aaabbbbccc" * 6).assign(condition=["clear", "=noisy"] * 30, cloze=np.arange(60) / 64, list="007")
    (session,) = n400lab.simulate(study, plan=plan)
    n400lab.analyze(study)
    n400lab.export_bids(study, tmp_path / "bids")

    bids = next((tmp_path / "bids").rglob("*events.tsv"))
    for path in (session.folder / "events.tsv", study / "results" / "trials.tsv", bids):
        table = read_table(path)
        assert table.text("condition").tolist() == plan.condition.tolist(), path
        assert table.numbers("cloze").tolist() == plan.cloze.tolist()
        assert set(table.text("list")) == {"007"}
        assert (np.diff(table.numbers("onset")) > 1.5).all()
    assert {"condition", "cloze", "onset"} <= {*saved_epochs(study)}
    trials = tsv(study / "results" / "trials.tsv")
    np.testing.assert_allclose(trials.late_cloze, 100 * plan.cloze + trials.onset)

    records, learners = session.records(), load_learners(study, session.settings().model)
    live = LiveSurprise(plan_rows(session.plan()), session.info.categories, learners, 3, records[:20])
    for record in records[20:]:
        if live.take(record):
            live.look_ahead()
    offline = session_regressors(session.events(), session.info.categories, learners, 3)
    np.testing.assert_allclose(np.array(live.rows)[:, 1:], offline, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("plan", "expected"),
    [(plan_of("aaabccd" * 6), "d-s-ds-" * 6), (plan_of("aabbcc" * 7, [1, 2, 3, 4, 5, 6] * 7), "-" * 42)],
    ids=["runs", "sentences"],
)
def test_the_report_the_epochs_and_the_live_page_have_the_same_roles(tmp_path, plan, expected):
    study = configure(tmp_path / "study", **SMALL)
    (session,) = n400lab.simulate(study, plan=plan)
    n400lab.analyze(study)
    live = Trials.from_rows(json.loads(json.dumps(plan_rows(session.plan()))), PLAN_TYPES).roles()
    for roles in (tsv(study / "results" / "trials.tsv").role, saved_epochs(study).role.fillna(""), live):
        assert "".join(role[:1] or "-" for role in roles) == expected


def test_a_word_lists_columns_go_into_the_plan(tmp_path):
    n400lab.init_study(study := tmp_path / "study")
    words = pd.read_csv(study / "stimuli" / "words.csv")
    words.assign(valence=words.word.str.len() / 2).to_csv(study / "stimuli" / "words.csv", index=False)
    plan = n400lab.design_study(study).plan
    pd.testing.assert_series_equal(
        plan.valence, (plan.text.str.len() / 2).where(plan.kind == "word"), check_names=False
    )
    words.assign(amplitude=1).to_csv(study / "stimuli" / "words.csv", index=False)
    with pytest.raises(n400lab.InputError, match=r'words\.csv: n400lab writes a column "amplitude"'):
        n400lab.design_study(study)


@pytest.mark.parametrize("name", ["role", "rejected", "subject", "tau", "prediction_error", "onset"])
def test_a_plans_column_under_one_of_our_names_is_refused(name):
    with pytest.raises(n400lab.InputError, match=f'column "{name}" of its own'):
        read_plan(plan_of("aabb").assign(**{name: 1}))


def test_another_programs_log_keeps_its_columns(tmp_path):
    study, log = configure(tmp_path / "study"), make_log(20).assign(type="noun", session="001", position="left")
    recording = make_eeg(log).save(tmp_path / "a_raw.fif")
    with pytest.raises(n400lab.InputError, match='column "amplitude" of its own'):
        add(study, log.assign(amplitude=1), recording)
    add(study, log, recording)
    trials = load(study).trials
    assert trials.signature.tolist() == log.signature.tolist()
    assert trials.loc[0, ["type", "logged_session", "logged_position"]].tolist() == ["noun", "001", "left"]


def test_a_data_frames_columns_come_back_and_its_trials_can_be_analysed_again(tmp_path):
    table = roving(3, 100).assign(condition=["clear", "noisy"] * 150, run="A", list="007")
    first = n400lab.analyze(table, covariates=["condition"], out=tmp_path / "first")
    trials = tsv(tmp_path / "first" / "trials.tsv")
    pd.testing.assert_frame_equal(trials[["condition", "run", "list"]], table[["condition", "run", "list"]])
    again = n400lab.analyze(tmp_path / "first" / "trials.tsv", covariates=["condition"], out=tmp_path / "again")
    assert again.results["tau"] == pytest.approx(first.results["tau"])
    assert repr(first).endswith("report.html")


@pytest.mark.parametrize("name", ["role", "tau", "prediction_error"])
def test_a_tables_column_is_never_overwritten(tmp_path, name):
    with pytest.raises(n400lab.InputError, match=f'column "{name}" of its own'):
        n400lab.analyze(roving(1, 50).assign(**{name: 1}), out=tmp_path)


def test_surprise_takes_a_data_frame_and_replaces_only_what_it_added_itself():
    table = pd.DataFrame({"category": [*"aab"], "note": [1, None, 3]}, index=[7, 8, 9])
    added = n400lab.add_surprise(table, tau=1).table
    assert added.category_switch.tolist() == [1, 0, 1]
    pd.testing.assert_frame_equal(n400lab.add_surprise(added, tau=5).table, n400lab.add_surprise(table, tau=5).table)
    with pytest.raises(n400lab.InputError, match='column "prediction_error" of its own'):
        n400lab.add_surprise(table.assign(prediction_error=0))
