from contextlib import closing

import numpy as np
import pylsl
import pytest

from experiment.companion.live_eeg import COURSES_NAME, LiveEeg, Word
from experiment.companion.online_n400 import surprise_slope
from experiment.equipment.preflight import Preflight
from study.settings import Settings
from tests.experiment.live import wait_until
from tests.experiment.mock_amplifier import PROGRAMS, sending


def test_slope_spans_the_range_of_surprise_and_its_interval_covers_the_truth_despite_a_drift():
    rng, drift = np.random.default_rng(0), np.linspace(0, 1, 40)
    surprise = 0.2 + 0.5 * np.linspace(0, 1, 40)[np.argsort(drift + rng.normal(0, 0.3, 40))]

    def coverage(terms):
        slopes = [surprise_slope(surprise, -6 * surprise + 4 * drift + rng.normal(size=40), terms) for _ in range(300)]
        return np.mean([slope["low"] < -3 < slope["high"] for slope in slopes])

    assert coverage(np.column_stack([drift, 2 * drift, np.ones(40)])) == pytest.approx(0.95, abs=0.03)
    assert coverage(np.empty((40, 0))) < 0.1


def test_running_erp_is_in_microvolts_and_outlasts_the_companion(tmp_path):
    onsets = []
    with sending(PROGRAMS["Neuroelectrics"], onsets=onsets) as name:
        preflight = Preflight(Settings(recording={"stream": name}))
        preflight.check_eeg()
        with closing(LiveEeg(preflight.amplifier, preflight.settings, tmp_path)) as eeg:
            wait_until(eeg.connected.is_set)
            onsets.append(pylsl.local_clock() + 0.5)
            eeg.expect(Word(1, onsets[0], "deviant"))
            erp = wait_until(lambda: eeg.view({})["erp"])
        with (tmp_path / COURSES_NAME).open("a") as file:
            file.write("2\tdeviant\t0.1234\t-0.")
        with closing(LiveEeg(preflight.amplifier, preflight.settings, tmp_path)) as eeg:
            again = eeg.view({})["erp"]
    assert min(erp["means"]["deviant"]) == pytest.approx(-10, abs=1)
    assert again["counts"] == {"deviant": 1}
    assert again["means"]["deviant"] == pytest.approx(erp["means"]["deviant"], abs=0.011)
