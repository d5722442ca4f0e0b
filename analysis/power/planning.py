"""`power`: how many subjects and trials a study needs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.power.assumptions import Assumptions, candidates_of, first_words, streams_of, with_pilot
from analysis.power.outcomes import detection, share, tau_recovery, winners
from analysis.power.report import power_page
from analysis.power.studies import Studies
from analysis.statistics.sample import MIN_TRIALS
from model.learners.registry import load_learners
from model.learners.regressors import require_measure
from stimuli.planning import make_plan
from study.errors import InputError, option
from study.formats.files import write_json, write_text
from study.formats.tables import TableSource, write_table
from study.plans import read_plan
from study.reporting import progress
from study.settings import load_settings, with_options
from study.trials import Trials

PLANS = 4
DEFAULT_SUBJECTS = (5, 10, 20, 40, 60)
MAX_SUBJECTS, MAX_STUDIES, MAX_WORDS = 1000, 20_000, 20_000_000


@dataclass(frozen=True)
class Power:
    """What `power` found. A column that ends in `_se` is the Monte Carlo standard error of the one before it."""

    assumptions: Assumptions
    sizes: pd.DataFrame
    """A row for each number of `subjects` and `trials`: the `power`, and the recovery of tau."""
    models: pd.DataFrame
    """For the most trials: the `share` of studies in which the `winner` wins, when `truth` made the data."""
    report: Path


def power(
    study: str | Path,
    *,
    subjects: Sequence[int] = (),
    trials: Sequence[int] = (),
    studies: int = 1000,
    seed: int = 1,
    slope: float | None = None,
    tau: float | None = None,
    pilot: str | Path | None = None,
    optimize: str | None = None,
    plan: TableSource | None = None,
) -> Power:
    """Simulate `studies` studies of each size, and write power.html, power.json and power.tsv in `results`.

    The effect is that of the `simulation` settings, or of `pilot`, a results.json; `slope` and `tau` override both.
    `trials` are words a subject, by default a quarter, half and all of a plan.
    """
    study = Path(study)
    settings = with_options(load_settings(study), "design", optimize=optimize)
    settings = with_pilot(settings, Path(pilot)) if pilot else settings
    assumed = Assumptions.of(with_options(settings, "simulation", slope=slope, tau=tau))
    subjects = _in_range("subjects", subjects or DEFAULT_SUBJECTS, 1, MAX_SUBJECTS)
    _in_range("studies", [studies], 10, MAX_STUDIES)
    learners = load_learners(study, settings.model)
    require_measure(study, learners, assumed.measure)
    plans = [read_plan(plan)] if plan is not None else [make_plan(study, settings, seed + i) for i in range(PLANS)]
    plans = [Trials(one).with_planned_onsets(settings.timing.word) for one in plans]
    candidates = candidates_of(learners, settings, assumed.tau)
    streams = streams_of(plans, learners, candidates)
    longest = min(min(len(stream.items) for stream in streams), MAX_WORDS // subjects[-1])
    trials = _in_range("trials", trials or [max(longest // n, MIN_TRIALS) for n in (4, 2, 1)], MIN_TRIALS, longest)

    rng, sizes, models = np.random.default_rng(abs(seed)), [], []
    for words, people in progress(list(product(trials, subjects)), "Simulating studies"):
        sized = Studies([first_words(stream, words) for stream in streams], people, assumed.spread)
        sizes.append({"subjects": people, "trials": words} | _outcomes(sized, candidates, assumed, studies, rng))
        if words == trials[-1]:
            models += [{"subjects": people} | row for row in _contests(sized, candidates, assumed, studies, rng)]
    found = Power(assumed, pd.DataFrame(sizes), pd.DataFrame(models), study / "results" / "power.html")
    _write(found, {"studies": studies, "seed": seed, "plans": len(plans), "from_pilot": bool(pilot)})
    return found


def _in_range(name: str, values: Sequence[int], low: int, high: int) -> list[int]:
    for value in values:
        if not low <= value <= high:
            raise InputError(f"{option(name)} cannot be {value:,}. For this study, give {low:,} to {high:,}.")
    return sorted(set(values))


def _at_planted_tau(candidates: pd.DataFrame, tau: float) -> dict[str, int]:
    return {name: place for place, name in candidates.measure[candidates.tau.fillna(tau) == tau].items()}


def _outcomes(
    sized: Studies, candidates: pd.DataFrame, assumed: Assumptions, count: int, rng: np.random.Generator
) -> dict[str, float]:
    draws = sized.draw(_at_planted_tau(candidates, assumed.tau)[assumed.measure], assumed.slope, count, rng)
    taus = candidates.tau[candidates.measure == assumed.measure].dropna()
    recovery = tau_recovery(sized.deviances(draws)[:, taus.index], taus, assumed.tau) if len(taus) else {}
    return detection(sized, draws, np.flatnonzero(candidates.scanned)) | recovery


def _contests(
    sized: Studies, candidates: pd.DataFrame, assumed: Assumptions, count: int, rng: np.random.Generator
) -> Iterator[dict[str, object]]:
    """Let each measure make the data in turn, with an effect that is as easy to find as the assumed one."""
    places = _at_planted_tau(candidates, assumed.tau)
    strength = assumed.slope * np.sqrt(abs(sized.information[places[assumed.measure]]))
    for truth, place in places.items():
        if sized.information[place] > 1e-9:
            draws = sized.draw(place, strength / np.sqrt(sized.information[place]), count, rng)
            won = winners(sized.deviances(draws), candidates)
            yield from ({"truth": truth, "winner": name, **share("share", won == name)} for name in places)


def _write(found: Power, run: dict[str, int]) -> None:
    page = power_page(found.assumptions, found.sizes, found.models, run)
    tables = {"sizes": found.sizes.to_dict("records"), "models": found.models.to_dict("records")}
    content = {"format": 1, "mode": "simulated", **run, "assumptions": asdict(found.assumptions), **tables}
    write_table(found.report.with_suffix(".tsv"), found.sizes.assign(mode="simulated"))
    write_json(found.report.with_suffix(".json"), content)
    write_text(found.report, page)
