"""From an amplifier's program to the analysis. All the sessions are recorded at once, since they mostly wait."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from analysis.sources.sessions import load_study
from experiment.summary import stored_summary, summarise
from study.settings import load_settings
from tests.experiment.mock_amplifier import CAP, PEAK_MICROVOLTS, PEAK_SECONDS, PROGRAMS, Program, sending
from tests.experiment.recorded_sessions import checked, make_study, measured_wave, record_session

TRIALS, GOOD_TRIALS = 9, 5
NEEDS_NO_ADVICE = ("Neuroelectrics",)
FAULTS = {
    "zeros": (lambda samples, times: (0 * samples, times), "every channel is flat"),
    "NaN": (lambda samples, times: (np.nan * samples, times), "every channel is flat"),
    "railed mastoid": (lambda samples, times: (np.where(np.equal(CAP, "M2"), 187_500, samples), times), "in M2."),
    "dropouts": (lambda samples, times: (samples[times % 0.9 > 0.1], times[times % 0.9 > 0.1]), "dropping out"),
    "step back": (lambda samples, times: (samples, times - 0.25), "stepped back by 250 ms"),
    "step forwards": (lambda samples, times: (samples, times + 0.25), "in the future"),
}


def session_with(name, study):
    onsets = []

    def spoil(samples, times):
        if name not in FAULTS or len(onsets) <= GOOD_TRIALS:
            return samples, times
        late = times > (start := onsets[GOOD_TRIALS] + 0.3)
        spoiled = FAULTS[name][0](samples[late], times[late] - start)
        return np.vstack([samples[~late], spoiled[0]]), np.concatenate([times[~late], start + spoiled[1]])

    with sending(PROGRAMS.get(name, replace(Program(), offset=20_000)), onsets=onsets, spoil=spoil) as stream:
        make_study(study, stream, TRIALS)
        preflight = checked(study, advice=int(name in PROGRAMS and name not in NEEDS_NO_ADVICE))
        return study, *record_session(study, preflight, onsets, until_problem=name in FAULTS)


def sessions_with(names, folder):
    with ThreadPoolExecutor(6) as threads:
        return list(zip(names, threads.map(lambda name: session_with(name, folder / name), names), strict=True))


def assert_wave_is_the_planted_one(name, study, trials):
    load_study(study, load_settings(study))
    kept, seconds, microvolts = measured_wave(study)
    assert kept == trials, name
    assert seconds == pytest.approx(PEAK_SECONDS, abs=0.01), name
    assert microvolts == pytest.approx(PEAK_MICROVOLTS, rel=0.05), name


def test_each_program_gives_the_planted_wave_at_once_or_by_the_advice(tmp_path):
    for name, (study, session, _) in sessions_with(PROGRAMS, tmp_path):
        assert "0 markers lost, 0 trials without EEG\nBehaviour" in str(summarise(session)), name
        assert not stored_summary(session).to_do
        assert_wave_is_the_planted_one(name, study, TRIALS)


def test_a_fault_that_starts_late_is_named_and_costs_the_same_trials_in_summary_and_analysis(tmp_path):
    for name, (study, session, problem) in sessions_with(FAULTS, tmp_path):
        assert FAULTS[name][1] in problem
        assert (summary := summarise(session)).trials_without_eeg == TRIALS - GOOD_TRIALS, name
        assert stored_summary(session) == summary
        assert "4 of 9 trials have no usable EEG" in summary.to_do[0]
        assert_wave_is_the_planted_one(name, study, GOOD_TRIALS)


def test_each_recording_keeps_the_channel_names_and_the_unit_of_its_own_amplifier(tmp_path):
    onsets, labels = [], tuple({"M1": "TP9", "M2": "TP10"}.get(label, label) for label in CAP)
    with sending(Program(), onsets=onsets) as stream:
        study = make_study(tmp_path, stream, TRIALS)
        record_session(study, checked(study), onsets, last=GOOD_TRIALS)
    with sending(replace(PROGRAMS["eego"], labels=labels), name=stream, onsets=onsets):
        preflight = checked(study, advice=2)
        session, _ = record_session(study, preflight, onsets)
    assert summarise(session, preflight.settings).trials_without_eeg == 0
    assert_wave_is_the_planted_one("spare", study, TRIALS)
