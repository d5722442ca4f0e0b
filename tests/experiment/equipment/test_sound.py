import json
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pylsl
import pytest
from scipy.signal import resample_poly

from experiment.equipment import microphone
from experiment.equipment.microphone import sound_lag
from experiment.equipment.preflight import Preflight
from experiment.equipment.speakers import SilentSpeaker
from experiment.equipment.stimulus_check import require_playable
from study.errors import InputError
from study.lag import trial_lags
from study.plans import Cue
from study.settings import Settings
from tests.experiment.loopback import loopback_sink, onsets_in
from tests.experiment.mock_amplifier import amplifier, settings_for
from tests.support import ROOT

PLAYER = """
import time
import numpy as np
from pylsl import local_clock
from experiment.equipment.speakers import SoundCard

card, times = SoundCard("DEFAULT"), []
# The first sound is silent, and wakes the device. The leads differ, so that playing at once would be 0.1 s off.
for pause, lead in zip([2, 0.5, 0.53, 0.57, 0.51, 0.55, 0.59, 0.52], [0.2, 0.3] * 4):
    card.fill(np.full((card.rate // 20, 2), 0.2 * bool(times), np.float32))
    card.play_at(when := local_clock() + lead)
    time.sleep(pause)
    times.append([when, card.onset()])
card.close()
print(times[1:])
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("pulseaudio"), reason="needs PulseAudio")
def test_sounds_come_out_of_the_card_when_they_were_scheduled():
    with loopback_sink() as (variables, played):
        output = subprocess.check_output([sys.executable, "-c", PLAYER], env=os.environ | variables, cwd=ROOT)
        onsets = onsets_in(played())
    wanted, reported = np.transpose(json.loads(output.splitlines()[-1]))
    # Medians, since a busy computer can starve the sink for a moment.
    assert len(onsets) == 7 and np.median(abs(reported - wanted)) < 0.001
    # The sink itself moves each onset by up to 5 ms, as benchmarks.sound_onsets shows, and an interval has two.
    assert np.median(abs(np.diff(onsets) - np.diff(wanted))) < 0.01


@pytest.mark.parametrize("rate", [250, 2000])
@pytest.mark.parametrize(("lag", "height"), [(-0.02, 900), (0.0123, -900), (0.2, 900)])
def test_lag_of_clicks_is_found_through_an_amplifiers_filter(rate, lag, height):
    fine, starts = np.arange(0, 6, 1 / 20000), np.arange(0.5, 5.5, 0.7013)
    clicks = sum(height * (abs(fine - start - lag - 0.005) < 0.005) for start in starts)
    signal, times = resample_poly(clicks, rate, 20000), fine[:: 20000 // rate]
    signal += 20 * np.sin(100 * np.pi * times) + np.random.default_rng(0).normal(5000 + 40 * times, 5)
    assert sound_lag(signal, times, starts) == pytest.approx(lag, abs=0.001)


@pytest.mark.parametrize("size", [0, 1, np.nan])
def test_channel_without_the_clicks_is_refused(size):
    times = np.arange(0, 5, 0.001)
    with pytest.raises(InputError, match=r"picked up 0 of 3 clicks.*sound\.channel"):
        sound_lag(size * np.random.default_rng(0).normal(size=len(times)), times, [1, 2, 3])


def test_preflight_measures_the_sounds_lag_in_the_stream(monkeypatch):
    monkeypatch.setattr(microphone, "CLICKS", 3)
    speaker, screen = SilentSpeaker(), SimpleNamespace(flip=lambda _: time.sleep(0.02) or pylsl.local_clock())
    starts = [0]
    speaker.play_at = lambda when: starts.append(when) or SilentSpeaker.play_at(speaker, when)
    with amplifier(light=lambda times: sum(900 * (abs(times - one - 0.04) < 0.005) for one in starts)) as name:
        preflight = Preflight(Settings(**settings_for(name), sound={"channel": "erg1"}))
        preflight.check_eeg()
        preflight.check_sound_lag(screen, speaker)
    assert preflight.facts["measured_sound_lag"] == preflight.settings.sound.lsl_lag == pytest.approx(0.035, abs=0.003)


def test_sound_is_placed_by_its_own_start_and_lag_and_a_word_by_the_screens():
    records = [
        {"type": "start", "measured_lag": 0.05, "measured_sound_lag": 0.07},
        {"type": "stimulus", "columns": {"file": "a.wav"}},
        {"type": "trial_end", "sound_onset": -0.004},
        {"type": "stimulus", "columns": {"file": "a.png"}},
    ]
    settings = Settings(display={"lag": 0.01}, sound={"lag": 0.02})
    assert trial_lags(records, settings, by_lsl=True) == pytest.approx([0.066, 0.05])
    assert trial_lags(records, settings, by_lsl=False) == pytest.approx([0.016, 0.01])


def test_sound_that_could_not_start_on_time_is_refused_before_the_session():
    files = {"a.wav": SimpleNamespace(seconds=1.0)}
    require_playable([Cue(n, "a", 1.0, 0.15, file="a.wav") for n in (1, 2)], files, Settings())
    with pytest.raises(InputError, match=r"Trial 2 .* 0\.100 seconds after"):
        require_playable([Cue(n, "a", 0.5, 0.6, file="a.wav") for n in (1, 2)], files, Settings())
