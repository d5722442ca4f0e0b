"""`power`: how many subjects and trials a study needs."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, lru_cache, partial
from itertools import count, product
from pathlib import Path

import pandas as pd

from analysis.power.assumptions import Assumptions, Values, with_effects, with_pilot
from analysis.power.outcomes import Outcomes
from analysis.power.page import power_page
from analysis.power.streams import Plans, Streams
from analysis.power.studies import Studies
from analysis.power.wording import ENOUGH, LADDER, Needed, headline, rate_tables
from analysis.statistics.sample import MIN_TRIALS
from model.learners.registry import load_learners
from model.nuisance import is_sentences
from stimuli.planning import plan_maker
from study.errors import InputError, option
from study.formats.files import write_json, write_text
from study.formats.tables import TableSource, write_table
from study.plans import categories_of, read_plan
from study.reporting import progress
from study.settings import Settings, load_settings, with_options
from study.trials import Trials
from study.turns import turn_details

# Plans differ little, and long ones least, so subjects share a few. An optimised one takes seconds to make.
PLANS, OPTIMISED_PLANS, WORDS_IN_PLANS, WORDS_BY_CATEGORIES = 8, 2, 12_000, 600_000
SENTENCE_PLANS, TARGETS_IN_PLANS = 24, 3000
STRIDE = 7
DEFAULT_SUBJECTS, SHORTEST_DEFAULT = (5, 10, 20, 40, 60), 100
MAX_SUBJECTS, MAX_STUDIES, MAX_WORDS = 1000, 20_000, 20_000_000
Simulator = Callable[[int, int], Outcomes]
RATES: dict[str, Callable[[Outcomes], float | None]] = {
    "effect": lambda found: found.detection["power"],
    "slope_difference": lambda found: found.differences.get("slope_difference"),
    "tau_difference": lambda found: found.differences.get("tau_difference"),
    "tau": lambda found: found.tau.get("tau_pinned"),
    "measures": lambda found: found.comparison.get("measure_wins"),
    "alone": lambda found: found.comparison.get("measure_alone"),
}


@dataclass(frozen=True)
class Power:
    """What `power` found. A column that ends in `_se` is the Monte Carlo standard error of the one before it."""

    assumptions: Assumptions
    sizes: pd.DataFrame
    """A row for each number of `subjects` and `trials`: the `power`, the recovery of tau and of the measure, and how
    often conditions or groups show a `slope_difference` or a `tau_difference`."""
    models: pd.DataFrame
    """For the most trials: the `share` of studies in which the `winner` wins, when `truth` made the data."""
    report: Path
    needed: Needed
    """For the most trials: the subjects needed for the `effect`, for `tau`, for the true one of the `measures` to win,
    for it to be supported `alone`, and for each difference. None is more than 1,000. It is empty with no effect."""
    needed_plain: Needed
    """The same for plain plans, where the study's are optimised."""

    def __repr__(self) -> str:
        lines = headline(self.assumptions, self.needed, self.needed_plain, self.sizes.trials.max())
        return "\n".join([*lines, *rate_tables(self.sizes)])


def power(
    study: str | Path,
    *,
    subjects: Sequence[int] = (),
    trials: Sequence[int] = (),
    studies: int = 1000,
    seed: int = 1,
    slope: Values = None,
    tau: Values = None,
    by: str | None = None,
    slope_sd: float | None = None,
    lost_trials: float | None = None,
    pilot: str | Path | None = None,
    optimize: str | None = None,
    plan: TableSource | None = None,
) -> Power:
    """Simulate `studies` studies of each size, and write power.html, power.json and power.tsv in `results`.

    The effect is that of the `simulation` settings, or of `pilot`, a results.json. `slope`, `tau`, `slope_sd` and
    `lost_trials` override both. `trials` are words a subject, by default a quarter, half and all of a plan.
    `by` names a column of conditions, or any other word for groups; `slope` and `tau` can then give a value for each.
    """
    study = Path(study)
    settings = with_options(load_settings(study), "design", optimize=optimize)
    settings = with_pilot(settings, Path(pilot)) if pilot else settings
    settings = with_options(settings, "simulation", slope_sd=slope_sd, lost_trials=lost_trials)
    subjects = _in_range("subjects", subjects or DEFAULT_SUBJECTS, 1, MAX_SUBJECTS)
    _in_range("studies", [studies], 10, MAX_STUDIES)
    if optimize and plan is not None:
        raise InputError(f"{option('optimize')} makes new plans, so it cannot go with {option('plan')}. Leave one out.")
    made = _made(study, settings, seed) if plan is None else [read_plan(plan, settings.stimuli.language)]
    settings = with_effects(study, settings, made, by, slope, tau)
    assumed, learners = Assumptions.of(study, settings, made), load_learners(study, settings.model)
    plans = Plans(study, made, learners, settings, assumed, shared=plan is not None)
    longest = min(plans.words, MAX_WORDS // subjects[-1])
    parts = [longest // n for n in (4, 2) if longest // n >= SHORTEST_DEFAULT]
    trials = _in_range("trials", trials or [*parts, longest], MIN_TRIALS, longest)

    simulated, sizes, models = _simulator(plans, studies, seed), [], []
    for words, people in progress(list(product(trials, subjects)), "Simulating studies"):
        one = simulated(people, words)
        sizes.append({"subjects": people, "trials": words} | one.detection | one.differences | one.tau | one.comparison)
        models += [{"subjects": people} | row for row in one.contests()] if words == trials[-1] else []
    needed, needed_plain = _needed(simulated, trials[-1]), {}
    if needed and settings.design.optimize and plan is None:
        plain = settings.replaced("design", optimize=None)
        others = Plans(study, _made(study, plain, seed), learners, plain, assumed, shared=False)
        needed_plain = _needed(_simulator(others, studies, seed), min(trials[-1], others.words))
    contests = pd.DataFrame(models, columns=["subjects", "truth", "winner", "share", "share_se"])
    found = Power(assumed, pd.DataFrame(sizes), contests, study / "results" / "power.html", needed, needed_plain)
    _write(found, {"studies": studies, "seed": seed, "plans": len(made), "from_pilot": bool(pilot)})
    return found


def _made(study: Path, settings: Settings, seed: int) -> list[pd.DataFrame]:
    """Return the plans of the first few participants, with every list of sentences equally often."""
    make = plan_maker(study, settings)
    plans = [make(seed, 0)]
    words, lists = int(Trials(plans[0]).learned.sum()), [turn_details(0, plans[0], settings).get("list")]
    affordable = min(WORDS_IN_PLANS, WORDS_BY_CATEGORIES // max(len(categories_of(plans[0])), 1)) // words
    most = OPTIMISED_PLANS if settings.design.optimize else PLANS
    if is_sentences(plans[0]):  # with few targets, the nuisance terms must be fitted to many orders
        most = affordable = min(max(TARGETS_IN_PLANS // int(Trials(plans[0]).targets.sum()), 1), SENTENCE_PLANS)
    wanted = max(min(most, affordable), 1 + bool(settings.conditions))
    for turn in count(1):
        if turn >= wanted and not (lists[0] and is_sentences(plans[0])):
            break
        plan = make(seed + turn, turn)
        if turn >= wanted and turn_details(turn, plan, settings).get("list") == lists[0]:
            break
        plans.append(plan)
    return plans


def _simulator(plans: Plans, studies: int, seed: int) -> Simulator:
    """Return a function of the subjects and the words, which simulates each size once."""
    streams, flips = lru_cache(1)(partial(Streams, plans)), plans.settings.analysis.permutations
    return cache(lambda subjects, words: Outcomes(Studies(streams(words), subjects), studies, seed, flips))


def _needed(simulated: Simulator, words: int) -> Needed:
    """Return, for each aim, the fewest subjects on the ladder with whom enough studies reach it."""

    def fewest(aim: str) -> int | None:
        def enough(subjects: int) -> bool:
            return (RATES[aim](simulated(subjects, words)) or 0) >= ENOUGH

        # Large studies are slow to simulate, so the search climbs in strides and then halves the last one.
        tops = [*range(0, len(LADDER) - 1, STRIDE), len(LADDER) - 1]
        top = next((place for place in tops if enough(LADDER[place])), None)
        return None if top is None else LADDER[bisect_left(LADDER, True, max(top - STRIDE + 1, 0), top, key=enough)]

    smallest = simulated(LADDER[0], words)
    absent = {f"{name}_difference" for name in ("slope", "tau") if name not in smallest.assumed.differences}
    aims = [
        aim for aim in RATES if smallest.assumed.has_effect and aim not in absent and RATES[aim](smallest) is not None
    ]
    return {aim: fewest(aim) for aim in progress(aims, "Finding the sample sizes")}


def _in_range(name: str, values: Sequence[int], low: int, high: int) -> list[int]:
    for value in values:
        if not low <= value <= high:
            raise InputError(f"{option(name)} cannot be {value:,}. For this study, give {low:,} to {high:,}.")
    return sorted(set(values))


def _write(found: Power, run: dict[str, int]) -> None:
    assumed = found.assumptions
    page = power_page(assumed, found.sizes, found.models, found.needed, found.needed_plain, run)
    assumptions = asdict(assumed) | {"levels": {name: level._asdict() for name, level in assumed.levels.items()}}
    tables = {"sizes": found.sizes.to_dict("records"), "models": found.models.to_dict("records")}
    needed = {"needed": found.needed, "needed_plain": found.needed_plain}
    content = {"format": 1, "mode": "simulated", **run, "assumptions": assumptions, **needed, **tables}
    write_table(found.report.with_suffix(".tsv"), found.sizes.assign(mode="simulated"))
    write_json(found.report.with_suffix(".json"), content)
    write_text(found.report, page)
