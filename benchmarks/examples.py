"""Take examples as `init` makes them through pilot, a live simulated session with a kill, analyze and export.

Name the examples as arguments. Each takes five to ten minutes.
"""

import json
import sys
import tempfile
from pathlib import Path

from study.settings import load_settings
from tests.experiment import live
from tests.support import n400lab

EXAMPLES = ("conditions", "sentences", "pictures", "tones")
KILLED_AT = 60
live.PATIENCE = 7200


def take_through(folder: Path, example: str) -> bool:
    """Return whether the planted slope was recovered: clearly, and to within three standard errors."""
    study = folder / example
    n400lab("init", study, "--example", example, "--language", "en")
    n400lab("pilot", study)
    with live.running(study, "--simulate", "--seed", 1) as run:
        run.wait_for_record("stimulus", trial=KILLED_AT)
        run.kill_presenter()
    with live.running(study, "--simulate", "--resume") as run:
        print(*run.finish().splitlines()[-6:], sep="\n")
    n400lab("analyze", study)
    n400lab("export", study, folder / f"{example}-bids")
    results, simulation = json.loads((study / "results" / "results.json").read_bytes()), load_settings(study).simulation
    effects = results["by"]["levels"] if simulation.levels else {example: results["effect"]}
    for name, effect in effects.items():
        tau = f"; tau {simulation.levels[name].tau}, found {effect['tau']}" if simulation.levels else ""
        print(f"{name}: planted {simulation.slope:g} µV, found {effect['slope']:.2f} (SE {effect['se']:.2f}){tau}")
    return all(abs(one["slope"] - simulation.slope) < 3 * one["se"] < abs(one["slope"]) for one in effects.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        recovered = [take_through(Path(temporary), name) for name in sys.argv[1:] or EXAMPLES]
    sys.exit(not all(recovered))
