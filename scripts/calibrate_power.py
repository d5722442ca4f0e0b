"""Compare the rates that `power` predicts with those that the analysis achieves. Takes about 3 minutes.

Run it from the project's root: python -m scripts.calibrate_power [WORD ...]
Here every subject has a plan of their own and the amplitudes that `simulate` would plant, trial by trial.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from analysis.power.outcomes import PINNED
from analysis.power.planning import power
from analysis.statistics import LEVEL
from analysis.statistics.levels import Split
from experiment.simulation.participant import SimulatedParticipant
from model.nuisance import nuisance_terms
from scripts.calibrate_statistics import BATCH, FLIPS, Design, dataset_of
from stimuli.new_study import init_study
from stimuli.planning import plan_maker
from study.plans import categories_of
from study.settings import Settings, load_settings
from study.trials import Trials

SHORT: dict[str, Any] = {"design": {"repetitions": 6, "blocks": 4, "catch_trials": 40}}
OPTIMISED = SHORT["design"] | {"optimize": "measures"}
TWO = SHORT | {"conditions": {"a": {"design": {"run_lengths": [2, 3, 4]}}, "b": {}}}
TAUS = {"levels": {"a": {"tau": 1.5}, "b": {"tau": 8}}}
GROUPS = {"by": "group", "levels": {"a": {"slope": -1.5}, "b": {"slope": -3}}}
CASES: dict[str, tuple[int, str | None, dict[str, Any]]] = {  # the subjects, the example to start from, the settings
    "The paper's design, 5 subjects": (5, None, {}),
    "The paper's design, 10 subjects": (10, None, {}),
    "600 words, 30 subjects": (30, None, SHORT),
    "600 words, a strong effect": (20, None, SHORT | {"simulation": {"slope": -4, "lost_trials": 0.2}}),
    "Optimised for the measures": (10, None, {"design": OPTIMISED, "simulation": {"slope": -1.5}}),
    "Groups that differ in slope": (30, None, SHORT | {"simulation": GROUPS}),
    "Conditions that differ in tau": (20, None, TWO | {"simulation": TAUS | {"slope": -3}}),
    "Conditions in 4 subjects": (4, None, TWO | {"simulation": TAUS | {"slope": -8}}),
    "Sentences": (24, "sentences", {"simulation": {"measure": "anomaly", "slope": -2, "item_sd": 1.5}}),
}


def achieved(study: Path, settings: Settings, subjects: int, studies: int, seed: int) -> pd.Series:
    """Return how often each thing happens when the analysis is run on simulated trials."""
    simulation, make, rng = settings.simulation, plan_maker(study, settings), np.random.default_rng(seed)
    plans, groups = [make(100 * seed + turn, turn) for turn in range(subjects)], list(simulation.levels)
    for turn, plan in enumerate(plans):
        own = settings.replaced("simulation", item_sd=0, slope_sd=0)  # these two are drawn anew for each study
        if simulation.by == "group":
            plan["group"] = group = groups[turn % len(groups)]
            own = own.replaced("simulation", levels={group: simulation.levels[group]})
        plan["planted"] = SimulatedParticipant(study, own, plan, categories_of(plan), turn).amplitudes
    dataset, lost = dataset_of(plans), rng.random(sum(map(len, plans))) < simulation.lost_trials
    items = pd.concat(plans, ignore_index=True).get("item", dataset.trials.text)
    design = Design(replace(dataset, trials=dataset.trials.assign(rejected=lost, item=items)), simulation.measure)
    planted, search = design.trials.planted.to_numpy()[design.sample.rows.index, None], design.search
    followed = design.candidates.where(design.candidates.labels.measure == simulation.measure)
    split = groups and Split(design.trials, simulation.by, design.adjustment, nuisance_terms(design.trials), followed)
    found = []
    for _ in range(studies // BATCH):
        amplitudes = planted + simulation.noise * rng.standard_normal((len(planted), BATCH), np.float32)
        amplitudes += design.effects(rng, BATCH, simulation.slope_spread, "subject") * design.planted
        amplitudes += design.effects(rng, BATCH, simulation.item_sd, "text")
        if split:
            p = split.differences(amplitudes, design.ratio, FLIPS // 4)
            found.append(pd.DataFrame({"slope_difference": p[0] < LEVEL, "tau_difference": p[1] < LEVEL}))
            continue
        scores = search.regression.scores(sums := search.regression.sums(amplitudes))
        rates = {"power": search.corrected_p(scores, FLIPS).min() < LEVEL}
        fits = {name: search.fit(name, sums, scores) for name in search.labels.measure.unique()}
        own_fit, tau = fits[simulation.measure]
        if tau:
            rates["tau_pinned"] = pd.Series(tau.high / tau.low <= PINNED)
            rates["measure_wins"] = own_fit.aic <= np.min([table.aic for table, _ in fits.values()], axis=0)
        found.append(pd.DataFrame(rates))
    return pd.concat(found).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose titles hold one of these")
    parser.add_argument("--studies", type=int, default=2000, help="for each case")
    options = parser.parse_args()
    for title, (subjects, example, config) in CASES.items():
        if not any(word in title for word in options.words or [""]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            init_study(study := Path(folder), example=example)
            config = (yaml.safe_load((study / "config.yaml").read_text("utf-8")) if example else {}) | config
            (study / "config.yaml").write_text(yaml.safe_dump(config), "utf-8")
            settings = load_settings(study)
            words = Trials(plan_maker(study, settings)(1, 0)).targets.sum()
            predicted = power(study, subjects=[subjects], trials=[words], studies=options.studies).sizes.iloc[0]
            sets = range(1, 2 + 7 * (subjects < 5))  # with few subjects, the rate depends on which plans they get
            rates_of = (achieved(study, settings, subjects, options.studies // len(sets), seed) for seed in sets)
            found = pd.DataFrame(rates_of).mean()
        rates = ", ".join(f"{name} {predicted[name]:.1%} and {rate:.1%}" for name, rate in found.items())
        print(f"{title}, predicted and achieved in {options.studies:,} simulated studies: {rates}", flush=True)


if __name__ == "__main__":
    main()
