"""Simulated sessions, read back with plain MNE and pyxdf."""

from pathlib import Path

import mne
import numpy as np
import pytest
import pyxdf
from scipy.stats import linregress

from experiment.simulation.simulate import simulate
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from stimuli.new_study import init_study
from study.errors import InputError
from study.sessions import list_sessions
from study.settings import load_settings
from tests.support import n400lab

DESIGN = "design: {repetitions: 3, blocks: 1, catch_trials: 20, practice_trials: 0}\n"
QUIET = "noise: 0.01, item_sd: 0, blinks_per_minute: 0, slope_sd: 0, repetition: 0"


def study_with(folder, simulation):
    init_study(folder)
    (folder / "config.yaml").write_text(f"{DESIGN}simulation: {{channels: 15, {simulation}}}")
    return folder


def read(session, suffix):
    """Return the EEG in µV by channel, and a row of sample and code for each trigger."""
    path = session.folder / f"recording-1.{suffix}"
    if suffix == "xdf":
        (_, codes, eeg), _ = pyxdf.load_xdf(path)
        names = [channel["label"][0] for channel in eeg["info"]["desc"][0]["channels"][0]["channel"]]
        triggers = np.column_stack([(256 * codes["time_stamps"]).round(), codes["time_series"]]).astype(int)
        return dict(zip(names, eeg["time_series"].T, strict=True)), triggers
    raw = mne.io.read_raw(path, verbose="error")
    with mne.use_log_level("error"):
        events = mne.events_from_annotations(raw)[0] if suffix == "vhdr" else mne.find_events(raw)
    return dict(zip(raw.ch_names, 1e6 * raw.get_data(), strict=True)), events[:, [0, 2]]


def regress(study, session, suffix, tau):
    channels, triggers = read(session, suffix)
    roi = np.mean([channels[name] for name in load_settings(study).analysis.roi], axis=0)
    return slope_of(roi - (channels["M1"] + channels["M2"]) / 2, triggers, study, session, tau)


def slope_of(roi, triggers, study, session, tau):
    events, settings = session.events(), load_settings(study)
    assert triggers[:, 1].tolist() == events.code.tolist()
    amplitude = np.array([roi[at + 77 : at + 129].mean() - roi[at - 25 : at + 1].mean() for at in triggers[:, 0]])
    learners = load_learners(study, settings.model)
    surprise = session_regressors(events, session.info.categories, learners, tau).bayesian_surprise.dropna()
    line = linregress((surprise - surprise.min()) / np.ptp(surprise), amplitude[surprise.index])
    return line, amplitude.std()


@pytest.mark.parametrize("suffix", ["fif", "bdf", "xdf", "vhdr"])
def test_each_format_holds_the_planted_slope(tmp_path, suffix):
    study = study_with(tmp_path, QUIET)
    [session] = simulate(study, slope=-5, tau=7, format=suffix)
    line, _ = regress(study, session, suffix, tau=7)
    assert line.slope == pytest.approx(-5, rel=0.02)
    assert line.rvalue < -0.999


def test_default_noise_is_the_spread_of_trial_amplitudes(tmp_path):
    study = study_with(tmp_path, "blinks_per_minute: 0")
    _, spread = regress(study, simulate(study)[0], "fif", tau=3)
    assert spread == pytest.approx(10.89, rel=0.12)


def test_same_seed_gives_the_same_eeg_and_a_second_call_adds_other_subjects(tmp_path):
    first, second = (study_with(tmp_path / name, "") for name in "ab")
    n400lab("simulate", first, "--subjects", 2, "--seed", 5)
    simulate(second, seed=5), simulate(second, seed=5)
    one, two = ([read(session, "fif")[0]["Cz"] for session in list_sessions(study)] for study in (first, second))
    assert np.array_equal(one[0], two[0]) and np.array_equal(one[1], two[1])
    assert not np.array_equal(one[0][:100], one[1][:100])


def test_failure_leaves_no_session_behind(tmp_path):
    with pytest.raises(InputError, match='Did you mean "prediction_error"'):
        simulate(study_with(tmp_path, "measure: prediction_eror"))
    assert not list_sessions(tmp_path)


def test_average_reference_keeps_the_planted_slope(tmp_path):
    study = study_with(tmp_path, QUIET)
    with (study / "config.yaml").open("a", encoding="utf-8") as config:
        config.write("\npreprocessing: {reference: [average], eog: []}\nanalysis: {roi: [FCz]}")
    [session] = simulate(study, slope=-5)
    channels, triggers = read(session, "fif")
    del channels["STI 014"]
    line = slope_of(channels["FCz"] - np.mean([*channels.values()], axis=0), triggers, study, session, tau=3)[0]
    assert "average" not in channels
    assert line.slope == pytest.approx(-5, rel=0.02)


def test_recording_too_large_for_memory_is_refused_before_it_is_made(tmp_path):
    init_study(tmp_path)
    (tmp_path / "config.yaml").write_text("simulation: {channels: 64, sampling_rate: 2048}")
    with pytest.raises(InputError, match="add `format='xdf'`"):
        simulate(tmp_path)
    assert not list_sessions(tmp_path)


def test_groups_are_entered_in_participants_tsv_and_get_their_own_effect(tmp_path):
    study = study_with(tmp_path, QUIET + ", by: group, levels: {young: {slope: -6, tau: 1.5}, old: {slope: 3, tau: 8}}")
    young, old = simulate(study, subjects=2)
    assert (study / "participants.tsv").read_text(encoding="utf-8-sig").split()[1:] == [
        *("group", "sub-sim01", "young", "sub-sim02", "old")
    ]
    for session, tau, slope in [(young, 1.5, -6), (old, 8, 3)]:
        assert regress(study, session, "fif", tau)[0].slope == pytest.approx(slope, abs=0.1)


def test_several_cores_make_the_same_sessions_as_one(tmp_path, monkeypatch):
    alone = simulate(study_with(tmp_path / "one", "sampling_rate: 64"), subjects=3, format="xdf")
    monkeypatch.setattr("experiment.simulation.simulate.TRIALS_PER_WORKER", 1)
    monkeypatch.chdir(tmp_path)
    shared = simulate(study_with(Path("several"), "sampling_rate: 64"), subjects=3, format="xdf")
    assert [session.folder for session in shared] == [Path("several", *one.folder.parts[-3:]) for one in alone]
    assert np.allclose(read(alone[2], "xdf")[0]["Cz"], read(shared[2], "xdf")[0]["Cz"], atol=1e-3)
