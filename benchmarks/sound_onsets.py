"""When tones really begin, against their markers: the tones example, played into a loopback sink and recorded.

The recording has a clock of its own, so this gives the spread of the onsets and not their constant lag.
It needs PulseAudio and ALSA's plug-ins (Debian: pulseaudio, libasound2-plugins).
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.formats.tables import write_table
from study.sessions import list_sessions
from study.settings import load_settings
from tests.experiment.live import running
from tests.experiment.loopback import loopback_sink, onsets_in

TRIALS = 50


def main(study: Path) -> None:
    init_study(study, example="tones")
    write_table(study / "plan.tsv", make_plan(study, load_settings(study), 1)[:TRIALS])
    with loopback_sink() as (variables, played):
        os.environ.update(variables)
        with running(study, "--simulate", "--plan", study / "plan.tsv") as run:
            run.process.wait()
            run.finish()
        onsets = onsets_in(played())
    events = list_sessions(study)[0].events()
    print(f"{len(onsets)} sounds were recorded in {len(events)} trials.")
    for name, times in [("marker", events.time), ("marker plus sound_onset", events.time + events.sound_onset)]:
        errors = 1000 * (onsets - times.to_numpy())
        worst = abs(errors - np.median(errors)).max()
        print(f"Onset against {name}: SD {errors.std():.2f} ms, at most {worst:.2f} ms from the median")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
