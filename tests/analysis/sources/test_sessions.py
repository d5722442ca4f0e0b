import os
import subprocess
import sys

import mne
import numpy as np
import pandas as pd
import pytest

from analysis.preprocessing import pipeline as preprocessing
from study.errors import InputError
from study.log import append_records
from study.sessions import create_session
from study.settings import load_settings
from tests.analysis.made_up import CAP, add, assert_recognised, configure, load, make_eeg
from tests.support import address_of

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # in mne.read_epochs
KILLED_AT_A_RENAME = """
import itertools, os, sys
from pathlib import Path
from analysis.sources.sessions import load_study
from analysis.preprocessing import pipeline as preprocessing
from study.settings import load_settings

study, renames = Path(sys.argv[1]), itertools.count(1)
sys.addaudithook(lambda event, _: event == "os.rename" and next(renames) == int(sys.argv[2]) and os._exit(9))
load_study(study, load_settings(study))
"""
WITH_TWO_JOBS = """
import n400lab
settings = n400lab.load_settings(".")
import analysis.workers
analysis.workers.SESSIONS_PER_JOB = 1
n400lab.load_study(".", settings, jobs=2)
"""


@pytest.fixture
def two(study, log, eeg, tmp_path):
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    add(study, log, make_eeg(log, seed=1).save(tmp_path / "b.bdf"), subject="02")
    return study


@pytest.fixture
def opened(monkeypatch):
    """The subjects whose recordings were opened."""
    subjects, place_trials = [], preprocessing.place_trials

    def noting(session, settings):
        subjects.append(session.info.subject)
        return place_trials(session, settings)

    monkeypatch.setattr(preprocessing, "place_trials", noting)
    return subjects


def test_only_what_changed_is_done_again(two, log, tmp_path, opened):
    load(two)
    late = load(configure(two, analysis={"roi": ["pz"], "window": [0.72, 0.8]}, model={"tau": 9}))
    assert abs(late.trials.amplitude).max() < 2
    add(two, log, make_eeg(log, seed=2).save(tmp_path / "c.bdf"), subject="03")
    load(configure(two, preprocessing={"bad_channels": {"02/1": ["Pz"]}}))
    assert opened == ["01", "02", "02", "03"]
    load(configure(two, preprocessing={"band": [0.1, 20]}))
    assert opened[4:] == ["01", "02", "03"]


def test_a_recording_changed_under_its_old_size_and_date_is_not_stale(two, log, eeg, tmp_path):
    load(two)
    before = (tmp_path / "a.bdf").stat()
    eeg.data *= -1
    os.utime(eeg.save(tmp_path / "a.bdf"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_recognised(load(two).trials[:60], log.assign(signature=-log.signature))


@pytest.mark.parametrize("rename", [2, 4])
def test_a_killed_run_leaves_nothing_that_passes_for_a_result(study, log, eeg, tmp_path, rename):
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    expected = load(study).trials
    configure(study, preprocessing={"reference": ["Pz"]})
    assert subprocess.run([sys.executable, "-P", "-c", KILLED_AT_A_RENAME, study, str(rename)]).returncode == 9
    pd.testing.assert_frame_equal(load(configure(study)).trials, expected)
    (saved,) = (study / "results" / "epochs").iterdir()
    assert np.ptp(mne.read_epochs(saved).get_data("Pz")) > 50e-6


def test_a_broken_subject_stops_no_other_and_is_never_left_out_silently(two, log, tmp_path, opened):
    (tmp_path / "a.bdf").write_bytes(b"nothing")
    with pytest.raises(InputError, match=r"(?s)1 of 2 sessions.*skip_broken=True.*sub-01_ses-1: .*a\.bdf"):
        load(two)
    dataset = load(two, skip_broken=True)
    assert opened.count("02") == 1
    assert "sub-01_ses-1 is left out because it is broken" in dataset.notes[0]
    assert set(dataset.trials.subject) == {"02"}
    assert_recognised(dataset.trials, log)


def test_jobs_give_the_same_beside_a_users_own_analysis_py(two, log, monkeypatch):
    for name in ("analysis.py", "model.py"):
        (two / name).write_text("raise SystemExit('the wrong module')", encoding="utf-8")
    subprocess.run([sys.executable, "-c", WITH_TWO_JOBS], cwd=two, check=True)
    assert len(list((two / "results" / "epochs").iterdir())) == 2
    monkeypatch.setattr(preprocessing, "place_trials", None)
    assert_recognised(load(two).trials, pd.concat([log, log], ignore_index=True))


def test_a_dask_cluster_does_the_work(two, log, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(preprocessing, "place_trials", None)  # so that it cannot be done here
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        trials = load(two, scheduler=cluster.scheduler_address).trials
    assert_recognised(trials, pd.concat([log, log], ignore_index=True))


def test_the_arrays_and_the_saved_epochs_agree_with_the_trials(study, log, tmp_path):
    eeg = make_eeg(log, channels=CAP)
    eeg.status[round(log.onset[4] * eeg.rate) :][:4] = 0
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    dataset = load(study)
    epochs, window = dataset.epochs("01"), (dataset.times >= 0.3) & (dataset.times < 0.5)
    assert np.isnan(epochs[4]).all()
    np.testing.assert_allclose(epochs[:, :, window].mean(axis=2), dataset.channel_means, atol=1e-4)
    np.testing.assert_allclose(epochs[:, [3, 6]].mean(axis=1), dataset.time_courses, atol=1e-4)
    saved = mne.read_epochs(study / "results" / "epochs" / "sub-01_ses-1_epo.fif")
    np.testing.assert_allclose(saved.times, dataset.times)
    np.testing.assert_allclose(saved.get_data(units="uV"), np.delete(epochs, 4, axis=0), atol=1e-4)
    assert saved.metadata.item.tolist() == log.word.drop(4).tolist()
    assert saved.drop_log[4] == ("no trigger",)


def test_a_session_without_eeg_has_behaviour_only_if_it_was_meant_to(study, log, eeg, tmp_path):
    first = add(study, log, eeg.save(tmp_path / "a.bdf")).session
    for subject, source in [("02", "none"), ("03", "external")]:
        settings = load_settings(configure(study, recording={"source": source}))
        session = create_session(study, subject, 1, "real", settings=settings, plan=first.plan(), seed=1)
        append_records(session.log_path, first.records())
    dataset = load(study, skip_broken=True)
    assert set(dataset.trials.reason[60:]) == {"no EEG"}
    assert dataset.behaviour.subject.tolist() == ["02"]
    assert "has no recording" in dataset.notes[0]


def test_the_quality_page_shows_its_figure_and_users_text_as_text(study, log, tmp_path, page):
    eeg = make_eeg(log, channels=[*CAP, "<b>&"])
    eeg.row("<b>&")[:] = 0
    eeg.status[round(log.onset[4] * eeg.rate) :][:4] = 0
    add(study, log, eeg.save(tmp_path / "a.bdf"), mode="pilot")
    page.goto(address_of(tmp_path / "out" / load(study, out=tmp_path / "out").quality_pages["sub-01_ses-1"]))
    assert "Pilot data" in page.inner_text("body")
    assert "<b>& (flat; left out)" in page.inner_text(".findings")
    assert "no trigger\t1\t" in page.inner_text("#reasons")
    assert page.evaluate("document.querySelector('img').naturalWidth") > 500
