"""The presenter's own work in each frame, and how close a marker's stamp is to PsychoPy's time of the flip.

It runs a simulated session at the paper's timing. Every frame is drawn, as on a real screen, even on a virtual one.
With the argument `pictures`, the stimuli are 1,000 x 1,000 pixels of noise, each read from a file of its own.
That needs a larger screen: `xvfb-run -s "-screen 0 1280x1024x24" python -m benchmarks.frames pictures`.
With `--console`, the console shows the session in Chromium meanwhile.
"""

import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from pylsl import local_clock

from benchmarks.console import watching
from experiment.equipment.displays import require_display
from experiment.run import run_session
from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.formats.tables import write_table
from study.settings import load_settings

CONFIG = "simulation: {channels: 64, sampling_rate: 2048}\nlsl: {page_port: 0}\ndisplay: {photodiode: true}\n"
TRIALS = 40


def main(study: Path, *, pictures: bool) -> None:
    require_display(virtual_will_do=True)
    from psychopy import logging

    from experiment.presentation import screen

    work, stamp_delays, memory = [], [], []

    class TimedScreen(screen.Screen):
        def __init__(self, settings, *, language, rehearsal):
            super().__init__(settings, language=language, rehearsal=rehearsal and not pictures)

        def flip(self, scene, on_flip=None):
            self.virtual = False
            stamp = super().flip(scene, on_flip)
            if on_flip:
                flipped = self.window._frameTime + local_clock() - logging.defaultClock.getTime()
                stamp_delays.append(stamp - flipped)
                memory.append(process.memory_info().rss)
            return stamp

        def draw(self, scene):
            super().draw(scene)
            if scene != "message" and stamp_delays:
                work.append(local_clock() - self.last_flip)  # markers, keys, the next word's layout and drawing

    screen.Screen, process = TimedScreen, psutil.Process()
    init_study(study)
    (study / "config.yaml").write_text(CONFIG, encoding="utf-8")
    plan = make_plan(study, load_settings(study), 1)[:TRIALS]
    if pictures:
        plan = plan.assign(file=[f"{trial}.png" for trial in plan.trial])
        for seed, name in enumerate(plan.file):
            Image.fromarray(np.random.default_rng(seed).integers(0, 256, (1000, 1000, 3), np.uint8)).save(study / name)
    write_table(study / "plan.tsv", plan)
    with watching(study) if "--console" in sys.argv else nullcontext():
        run_session(study, "1", plan=study / "plan.tsv", simulate=True)
    for name, seconds, target in [("Own work a frame", work, 2), ("Stamp after the flip", stamp_delays, 0.5)]:
        median, worst = 1000 * np.percentile(seconds, [50, 99])
        print(f"{name}: median {median:.3f} ms, p99 {worst:.3f} ms of {len(seconds)} (target: p99 under {target} ms)")
    print(f"Memory from trial 10 to {TRIALS}: {(memory[-1] - memory[9]) / 1e6:+.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), pictures="pictures" in sys.argv[1:])
