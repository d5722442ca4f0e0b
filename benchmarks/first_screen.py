"""From the start of `run` to the instructions on the screen, in a new study with its full plan. It needs Xvfb."""

import os
import statistics
import tempfile
import uuid
from pathlib import Path

import yaml
from pylsl import local_clock

from experiment.equipment.displays import require_display
from stimuli.new_study import init_study
from tests.experiment import live
from tests.experiment.mock_amplifier import amplifier, settings_for

RUNS = 3


def seconds_to_instructions(study: Path, subject: str, *options: str) -> float:
    began = local_clock()
    with live.running(study, *options, subject=subject, display=os.environ["DISPLAY"]) as run:
        seconds = run.wait_for_record("screen", name="instructions")["time"] - began
        run.kill_presenter()
    return seconds


def main(study: Path) -> None:
    require_display(virtual_will_do=True)
    init_study(study)

    def measure(name: str, *options: str) -> None:
        times = [seconds_to_instructions(study, f"{name}{number}", *options) for number in range(RUNS)]
        print(f"{name}: median {statistics.median(times):.1f} s, at most {max(times):.1f} s", flush=True)

    measure("simulated", "--simulate")
    with amplifier(name=uuid.uuid4().hex) as stream:
        (study / "config.yaml").write_text(yaml.safe_dump(settings_for(stream)), encoding="utf-8")
        measure("amplifier")
    print("Target: at most 4 s. With an amplifier, the preflight also listens to its EEG for 2 s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
