"""Simulated studies as releases stored them, which every later release must open. Never make these files anew.

Subject 01 ran live, was killed after 20 trials and resumed; 02 was imported from a BDF. Both have a planted slope
of -20 µV at tau = 3. study-1 is all in format 1. study-2 has recordings.json in format 2, a detached session,
participants.tsv and a column of the user's.
"""

import shutil

import pytest

import n400lab
from tests.experiment import live
from tests.support import ROOT


@pytest.fixture(params=["study-1", "study-2"])
def study(tmp_path, request):
    return shutil.copytree(ROOT / "tests" / "fixtures" / request.param, tmp_path / "study")


def test_settings_and_logs_open_whole(study):
    live_session, imported = n400lab.list_sessions(study)
    assert n400lab.load_settings(study).simulation.slope == live_session.settings().simulation.slope == -20
    live.assert_each_trial_is_accounted_for(live_session)
    live.assert_live_equals_offline(study, live_session)
    assert (live_session.events().segment.max(), live_session.events().interrupted.sum()) == (2, 1)
    assert imported.events().text.tolist() == imported.plan().text.tolist()


def test_recordings_give_the_planted_effect(study):
    results = n400lab.analyze(study).results
    model = next(model for model in results["models"] if (model["measure"], model["tau"]) == ("bayesian_surprise", 3))
    assert (results["mode"], results["n_trials"]) == ("simulated", 2 * 45 - 1)
    assert model["slope"] == pytest.approx(-20, abs=1)


@pytest.mark.parametrize("study", ["study-2"], indirect=True)
def test_recordings_are_still_known_by_their_content_and_columns_are_kept(study):
    session = study / "sessions" / "sub-02" / "ses-1"
    with pytest.raises(n400lab.InputError, match="02"):
        n400lab.import_recordings(study, next(session.rglob("*.bdf")), subject="04", log=session / "log.jsonl")
    trials = n400lab.load_study(study, n400lab.load_settings(study)).trials.query("kind == 'word'")
    assert trials.groupby("group").familiarity.nunique().to_dict() == {"imported": 5, "live": 5}


@pytest.mark.parametrize("study", ["study-1"], indirect=True)
def test_network_still_infers_that_whoever_ate_has_paid(study):
    network = n400lab.load_network(study / "semantics" / "network.npz")
    reading = n400lab.read_sentence(network, "ann ate", formulas=["pay(ann)"])
    assert reading.scores["pay(ann)"][-1] > 0.7
