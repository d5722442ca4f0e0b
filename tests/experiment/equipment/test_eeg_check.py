import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pylsl
import pytest

from experiment.equipment import photodiode
from experiment.equipment.photodiode import display_lag
from experiment.equipment.preflight import Preflight
from study.errors import InputError
from study.settings import Settings
from tests.experiment.mock_amplifier import CAP, PROGRAMS, UNIX_CLOCK, Program, amplifier, sending, settings_for

SOUND = Program()


def holding(**values):
    def spoil(samples, times):
        for name, value in values.items():
            samples[:, CAP.index(name)] = value(len(times)) if callable(value) else value
        return samples, times

    return spoil


def stamped(seconds):
    return lambda samples, times: (samples, times + seconds)


def verdict(expected, program=SOUND, spoil=lambda *chunk: chunk, listed_bad=(), **recording):
    with sending(program, noise=10, spoil=spoil) as name:
        preflight = Preflight(Settings(recording={"stream": name} | recording), listed_bad)
        try:
            preflight.check_eeg()
        except InputError as error:
            return expected, f"refused: {error}"
    return expected, f"passed: {preflight.findings[0]}"


def assert_verdicts(*cases):
    with ThreadPoolExecutor(len(cases)) as threads:
        for (outcome, *phrases), found in threads.map(lambda case: verdict(case[0], **case[1]), cases):
            assert found.startswith(outcome), found
            assert all(phrase in found for phrase in phrases), found


def test_stream_is_judged_by_its_clock_and_rate():
    assert_verdicts(
        (("passed", "23 channels at 250 Hz, about 10 µV in size, arriving"), {}),
        (("refused", "ms in the future"), {"spoil": stamped(0.25)}),
        (("refused", "ms old when they arrive"), {"spoil": stamped(-0.5)}),
        (("passed",), {"spoil": stamped(-0.5), "max_jitter": 0.6}),
        (("refused", "--lsltime"), {"program": PROGRAMS["muse-lsl"], "spoil": stamped(UNIX_CLOCK)}),
        (("refused", "claims 256 Hz but sends 275"), {"program": Program(rate=275, claimed=256)}),
        (("refused", "100 Hz or more"), {"program": Program(claimed=0)}),
        (("refused", "dropped out"), {"spoil": lambda x, t: (x[t % 1.5 > 0.02], t[t % 1.5 > 0.02])}),
    )


def test_stream_is_judged_by_its_unit():
    counts = Program(fields={"unit": "counts"}, microvolts_a_unit=0.1, channel_format="int32")
    unstated = Program(fields={})
    assert_verdicts(
        (("refused", "recording.gain"), {"program": counts}),
        (("passed", "about 10 µV in size at 0.1 µV a unit"), {"program": counts, "gain": 0.1}),
        (("refused", "recording.gain"), {"program": unstated, "spoil": lambda x, t: (x.round(), t)}),
        (("passed", "which it does not say"), {"program": unstated}),
        (("refused", "{unit: nV}"), {"program": replace(unstated, microvolts_a_unit=1e-3)}),
        (("passed", "about 10 µV"), {"program": Program(fields={"unit": "volts"}), "unit": "uV"}),
    )


def test_stream_is_judged_by_the_channels_that_the_analysis_needs():
    loose = holding(M2=lambda count: np.random.default_rng().normal(0, 600, count))
    assert_verdicts(
        (("refused", "M1 is flat, M2 is flat"), {"spoil": holding(M1=0, M2=187_500)}),
        (("refused", "M2 is noisy"), {"spoil": loose}),
        (("refused", "Cz is flat"), {"spoil": holding(Cz=np.nan)}),
        (("refused", "every channel"), {"spoil": lambda x, t: (0 * x, t)}),
        (("refused", "the same signal"), {"spoil": lambda x, t: (x / 20 + 50 * np.sin(31 * t)[:, None], t)}),
        (("passed",), {"spoil": holding(M1=0), "listed_bad": ["m1"]}),
        (("passed",), {"spoil": holding(M1=0), "online_reference": "M1"}),
        (("passed", "Oz is flat; IO1 is flat"), {"spoil": holding(Oz=0, IO1=0)}),
        (("refused", 'two channels named "M1"'), {"channel_names": {"Oz": "M1"}}),
    )


def test_light_that_precedes_its_marker_is_measured_from_the_stream_and_leaves_the_displays_lag(monkeypatch):
    monkeypatch.setattr(photodiode, "FLASHES", 4)
    flips = [(0, False)]

    def flip(scene):
        flips.append((pylsl.local_clock(), scene == "stimulus"))
        time.sleep(0.15)
        return flips[-1][0]

    def light(times):
        when, lit = np.array(flips).T
        return -900 * lit[np.searchsorted(when, times - 0.014) - 1]

    with amplifier(light=light, clock=-0.102) as name:
        preflight = Preflight(Settings(**settings_for(name), display={"photodiode_channel": "erg1", "lag": 0.01}))
        preflight.check_eeg()
        preflight.check_photodiode(SimpleNamespace(flip=flip, set_word=str, period=0.15))
    assert preflight.facts["measured_lag"] == pytest.approx(-0.088, abs=0.002)
    assert preflight.settings.display.lag == 0.01
    assert "before the marker" in preflight.findings[-1]


@pytest.mark.parametrize("lag", [-0.19, -0.088, -0.008, 0, 0.014, 0.19])
@pytest.mark.parametrize("step", [900, -900])
@pytest.mark.parametrize("lit", [0.15, 0.25])
def test_lag_is_that_of_the_edge_at_which_light_comes_on(lag, step, lit):
    times, flips = np.arange(0, 7, 0.002), np.arange(0.6, 6, 0.5)
    light = sum(np.interp(times - flip - lag, [-0.002, 0.002, lit, lit + 0.004], [0, step, step, 0]) for flip in flips)
    hum = 30 * np.sin(100 * np.pi * times) + np.random.default_rng(0).normal(5000 + 40 * times, 5)
    assert display_lag(light + hum, times, flips) == pytest.approx(lag, abs=0.001)


@pytest.mark.parametrize("size", [0, 1, np.nan])
def test_photodiode_that_sees_no_flash_is_refused(size):
    times = np.arange(0, 5, 0.001)
    with pytest.raises(InputError, match="saw 0 of 3 flashes"):
        display_lag(size * np.random.default_rng(0).normal(size=len(times)), times, [1, 2, 3])
