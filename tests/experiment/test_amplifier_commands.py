"""Each amplifier's program through `check`, `run` and `analyze`, typed as a user would, with a PsychoPy window."""

import uuid
from dataclasses import replace

import pytest

from study.sessions import find_session
from tests.experiment import live
from tests.experiment.keyboard import press
from tests.experiment.mock_amplifier import PEAK_MICROVOLTS, PEAK_SECONDS, PROGRAMS, UNIX_CLOCK, sending
from tests.experiment.recorded_sessions import make_study, measured_wave, take_advice
from tests.support import n400lab

TRIALS = 18
QUICK_TO_CHECK = "actiCHamp"
"""It needs both advice and a correction of its stamps, so it stands for the others when slow tests are left out."""


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == QUICK_TO_CHECK else pytest.mark.slow) for name in PROGRAMS]
)
def test_program_passes_the_commands_with_the_planted_wave_at_once_or_by_the_advice(name, tmp_path, display):
    program, stream, onsets = PROGRAMS[name], uuid.uuid4().hex, []
    study = make_study(tmp_path, stream, TRIALS)
    if name == "muse-lsl":
        with sending(replace(program, stamp_error=lambda _: UNIX_CLOCK), name=stream):
            assert "--lsltime" in live.check(study, display, expect=2).stderr

    with sending(program, name=stream, onsets=onsets):
        if name != "Neuroelectrics":
            take_advice(study, live.check(study, display, expect=2).stderr.strip())
        assert "Ready for a session" in live.check(study, display).stdout
        with live.running(study, "--plan", study / "plan.tsv", display=display) as run:
            run.wait_for_record("screen", name="instructions")
            press(display, "f")
            for trial in range(1, TRIALS + 1):
                onsets.append(run.wait_for_record("stimulus", trial=trial)["time"])
            assert "0 markers lost, 0 trials without EEG" in run.finish()

    n400lab("analyze", study)
    live.assert_each_trial_is_accounted_for(find_session(study, "01", 1, "real"))
    kept, seconds, microvolts = measured_wave(study)
    assert kept == TRIALS
    assert seconds == pytest.approx(PEAK_SECONDS, abs=0.01)
    assert microvolts == pytest.approx(PEAK_MICROVOLTS, rel=0.05)
