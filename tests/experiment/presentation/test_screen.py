import json
import os
import subprocess
import sys

import numpy as np
import pytest

from experiment.equipment.displays import Refresh, require_display
from study.errors import InputError
from tests.stimuli.text.scripts import WORDS, likeness, typesetter_for
from tests.support import ROOT

# PsychoPy takes its display when it is imported, so it gets a process of its own.
PROBE = """
import json, os
import numpy as np, psutil
from experiment.presentation.keys import WindowKeys
from experiment.equipment.preflight import Preflight
from experiment.presentation.screen import Screen
from experiment.presentation.stimuli.text import Text
from study.plans import Cue
from study.errors import InputError
from study.settings import Settings
from tests.experiment.keyboard import press

def refusal(check, *arguments):
    try:
        check(*arguments)
    except InputError as error:
        return str(error)

def picture(scene):
    screen.draw(scene)
    pixels = np.array(screen.window.getMovieFrame("back").convert("L"))
    screen.window.clearBuffer()
    return pixels

settings = Settings(display={"photodiode": True, "width_cm": 40, "distance_cm": 57.3, "text_height_deg": 2})
screen, keys, preflight, found = Screen(settings.display), WindowKeys(), Preflight(settings), {}
for name, word in {"plain": "Straße", "wide": "Donaudampfschiff" * 4}.items():
    found[name] = refusal(Text(screen, settings.display).check, [Cue(1, word, 1, 1)])
found["font"] = refusal(Screen, Settings(display={"font": "Noto Sanz"}).display)
found["key"] = refusal(Preflight(Settings(response={"keys": ["f", "spce"]})).check_keyboard, keys)
screen.flip("fixation")
press(os.environ.get("DISPLAY", ""), "f", "f", "Return")
found["presses"] = [press.key for press in keys.poll()]

screen.set_word("H")
word, cross = picture("stimulus"), picture("fixation")
found["patch"] = [int(word[5, 5]), int(cross[5, 5])]
found["capital_pixels"] = int((word[100:] < 64).any(axis=1).sum())
found["cross_centre"] = (np.argwhere(cross[100:] < 64).mean(axis=0) + (100, 0)).tolist()
screen.set_word("*H*")
found["stars_kept"] = bool((picture("stimulus") < 64).sum() > (word < 64).sum() + 20)

sizes = []
for number in range(3400):
    screen.set_word(f"Wort{number}")
    if number % 20 == 0:
        screen.draw("stimulus")
        screen.window.flip()
        sizes.append(psutil.Process().memory_info().rss)
found["growth"] = sizes[-1] - sizes[10]

screen.virtual = screen.paced = False
screen.flip = lambda scene: screen.__dict__.update(last_flip=screen.last_flip + 0.001) or screen.last_flip
found["unsynced"] = refusal(preflight.check_refresh, screen)
print(json.dumps(found))
"""


SCRIPTS = """
import sys
import numpy as np
from experiment.presentation.screen import Screen
from stimuli.text.typesetting import Typesetter
from study.settings import Settings
from tests.stimuli.text.scripts import WORDS

screen, shots = Screen(Settings(display={"text_height_deg": 4}).display, rehearsal=True), []
for family, text in WORDS:
    screen.typesetter = Typesetter(family)
    screen.set_word(text)
    screen.draw("stimulus")
    shots.append(np.array(screen.window.getMovieFrame("back").convert("L")))
    screen.window.clearBuffer()
np.savez(sys.argv[1], shots=shots, pixels=screen.text_pixels)
"""


def test_the_window_shows_each_script_as_it_was_set(display, tmp_path):
    typesetters = [typesetter_for(family) for family, _ in WORDS]
    environment = os.environ | {"DISPLAY": display}
    subprocess.run([sys.executable, "-c", SCRIPTS, tmp_path / "shots.npz"], env=environment, cwd=ROOT, check=True)
    with np.load(tmp_path / "shots.npz") as saved:
        for typesetter, (_, text), shot in zip(typesetters, WORDS, saved["shots"], strict=True):
            assert likeness(shot[0, 0] - shot.astype(float), typesetter.ink(text, int(saved["pixels"]))) > 0.999


def test_window_shows_and_refuses_what_it_should_and_its_memory_stays_flat(display):
    done = subprocess.run(
        [sys.executable, "-c", PROBE], env=os.environ | {"DISPLAY": display}, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["plain"] is None
    assert "wider than the screen" in found["wide"]
    assert 'Did you mean "Noto Sans"' in found["font"]
    assert 'Did you mean "space"' in found["key"]
    assert found["presses"] == ["f", "f", "return"]
    assert "vertical sync" in found["unsynced"]
    assert found["patch"] == [255, 0]
    # At 57.3 cm, 2° is 2 cm, or 40 of these pixels; Noto Sans's capitals are 0.714 of its size.
    assert found["capital_pixels"] == pytest.approx(0.714 * 40, abs=2)
    assert found["cross_centre"] == pytest.approx([300, 400], abs=1.5)
    assert found["stars_kept"]
    assert found["growth"] < 5e6


def flips(intervals):
    return np.cumsum(np.resize(intervals, 120))


@pytest.mark.parametrize("rate", [59.94, 60, 144, 240])
def test_steady_screen_passes_at_its_own_rate_despite_one_late_frame(rate):
    refresh = Refresh.measure(flips([0.97 / rate, 1.03 / rate] * 59 + [2 / rate, 1 / rate]))
    assert refresh.fault() is None
    assert refresh.rate == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize(
    ("intervals", "message"),
    [([1 / 30], "only 30.0 Hz"), ([1 / 60] * 7 + [1 / 30], "unstable"), ([0.001], "does not wait")],
)
def test_halved_unsteady_or_unsynchronised_screen_is_refused(intervals, message):
    assert message in Refresh.measure(flips(intervals)).fault()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(("simulate", "advice"), [(False, "run --simulate"), (True, "install xvfb")])
def test_missing_display_gives_advice(monkeypatch, simulate, advice):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=advice):
        require_display(virtual_will_do=simulate)
