"""What pictures, noise and questions look like in a real window."""

import os
import subprocess
import sys

import numpy as np
from PIL import Image

from tests.support import ROOT

PROBE = """
import sys
from pathlib import Path
from experiment.presentation.screen import Screen
from experiment.presentation.stimuli import open_stimulus
from stimuli.media.files import check_files
from study.plans import Cue
from study.settings import Settings

folder, settings = Path(sys.argv[1]), Settings(display={"text_height_deg": 3})
screen, files = Screen(settings.display, rehearsal=True), check_files(folder, ["large.png", "small.png"])
cues = [Cue(1, "a", 1, 1, file="large.png"), Cue(2, "b", 1, 1, file="small.png"), Cue(3, "Hund", 1, 1)]
cues += [Cue(4, "Hund", 1, 1, noise=0.4)]
stimuli = {medium: open_stimulus(medium, screen, files, settings) for medium in ("picture", "text")}
for medium, stimulus in stimuli.items():
    stimulus.check([cue for cue in cues if cue.medium == medium])
for cue in cues:
    while not stimuli[cue.medium].prepare(cue):
        screen.flip("fixation")
    screen.set_message("A break between loading and showing")
    for scene in ("message", "fixation")[:: 1 if cue.trial % 2 else -1]:  # each leaves OpenGL in its own state
        screen.flip(scene)
    screen.draw_stimulus = stimuli[cue.medium].draw
    screen.draw("stimulus")
    screen.window.getMovieFrame("back").convert("RGB").save(folder / f"shot-{cue.trial}.png")
    screen.window.clearBuffer()
"""


def test_window_shows_each_picture_pixel_for_pixel_and_noise_over_a_word(display, tmp_path):
    rng = np.random.default_rng(0)
    large, small = (rng.integers(0, 256, (*size, 3), np.uint8) for size in [(300, 502), (70, 40)])
    for name, pixels in [("large", large), ("small", small)]:
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    subprocess.run([sys.executable, "-c", PROBE, tmp_path], env=os.environ | {"DISPLAY": display}, cwd=ROOT, check=True)
    shots = [np.array(Image.open(tmp_path / f"shot-{trial}.png")).astype(int) for trial in (1, 2, 3, 4)]
    for shot, pixels in zip(shots, (large, small), strict=False):
        height, width, _ = pixels.shape
        expected = np.full_like(shot, shot[0, 0])
        expected[300 - height // 2 :, 400 - width // 2 :][:height, :width] = pixels
        np.testing.assert_array_equal(shot, expected)
    plain, noisy = (shot[..., 0] for shot in shots[2:])
    ink = plain < 10
    # Of the ink, 60% stays and half of the rest turns black again.
    assert ink.sum() > 300 and 0.7 < (noisy[ink] < 10).mean() < 0.9
