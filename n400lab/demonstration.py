"""The whole loop with no hardware: a live session, more simulated subjects, and their analysis."""

import itertools
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from analysis.analyze import analyze
from experiment.run import run_session
from experiment.simulation.simulate import simulate
from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.errors import InputError
from study.formats.files import write_text
from study.formats.tables import write_table
from study.reporting import note
from study.settings import CONFIG_NAME, Settings
from study.settings.template import config_text

LIVE_WORDS_A_CATEGORY = 3
MORE_SUBJECTS = 9
# Shorter and faster than the paper's study, with an effect large enough to show in ten short sessions.
SETTINGS = {
    "stimuli": {"language": "en"},
    "design": {"repetitions": 6, "blocks": 2, "catch_trials": 40, "practice_trials": 0},
    "timing": {"word": 0.4, "isi": [0.3, 0.45]},
    "simulation": {"slope": -8},
}


def demo(folder: str | Path | None = None, *, say: Callable[[str], object] = note) -> Path:
    """Run the demo in a new folder, by default n400lab-demo, and return the report's path."""
    names = (Path("n400lab-demo" + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))
    study = Path(folder) if folder else next(name for name in names if not name.exists())
    if study.exists() and any(study.iterdir()):
        raise InputError(f"{study} is not empty. Give the demo a new folder.")
    settings = Settings.model_validate(SETTINGS)
    init_study(study, language=settings.stimuli.language)
    write_text(study / CONFIG_NAME, config_text(settings))
    write_table(study / "short-plan.tsv", short := _shortened(make_plan(study, settings, seed=1)))
    say(f"1/3 A live session of {len(short)} trials, with a simulated participant and amplifier")
    run_session(study, "live", plan=study / "short-plan.tsv", simulate=True)
    say(f"2/3 {MORE_SUBJECTS} more simulated subjects, with a planted effect of {settings.simulation.slope:g} µV")
    simulate(study, subjects=MORE_SUBJECTS)
    say("3/3 The analysis, from the logs and recordings")
    return analyze(study).report


def _shortened(plan: pd.DataFrame) -> pd.DataFrame:
    """Return the first few words of every category. A session with fewer categories would be another experiment."""
    short = plan[plan.kind == "word"].groupby("category").head(LIVE_WORDS_A_CATEGORY)
    return short.assign(trial=range(1, len(short) + 1), block=1)
