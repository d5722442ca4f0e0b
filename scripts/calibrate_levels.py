"""Measure how often the tests of `analyze --by` fire, in seeded simulated studies. Takes about a minute.

Run it from the project's root: python -m scripts.calibrate_levels [WORD ...]
Each session has 1,000 words, realistic noise, slopes that differ between subjects, and all the usual confounds.
"""

import argparse
from functools import cache

import numpy as np
import pandas as pd

from analysis.results import BAYESIAN_SURPRISE
from analysis.statistics import LEVEL
from analysis.statistics.flips import MIN_SUBJECTS
from analysis.statistics.levels import Split
from model.nuisance import nuisance_terms
from scripts.calibrate_statistics import BATCH, SLOPE, Design, dataset_of, everything, plan

WORDS, BLOCK, PERMUTATIONS = 1000, 125, 250
DESIGNS = {
    "Groups of 20 and 20": (40, lambda trials: trials.subject.astype(int) % 2),
    "Groups of 8 and 16": (24, lambda trials: trials.subject.astype(int) < 8),
    "Conditions in 20 subjects": (20, lambda trials: (trials.subject.astype(int) + trials.block) % 2),
    "Conditions in 4 subjects": (4, lambda trials: (trials.subject.astype(int) + trials.block) % 2),
}
TRUTHS = {  # each level's slope and tau
    "no effect": [(0, 3), (0, 3)],
    "the paper's effect in both": [(SLOPE, 3), (SLOPE, 3)],
    "a strong effect in both": [(-4, 3), (-4, 3)],
    "slopes of -2 and -4": [(-2, 3), (-4, 3)],
    "taus of 1.5 and 8": [(-4, 1.5), (-4, 8)],
}


@cache
def design_of(subjects: int) -> Design:
    dataset = dataset_of([plan(number) for number in range(subjects)], WORDS)
    trials = dataset.trials
    scored = (trials.block > 0).groupby(trials.subject).cumsum()
    trials["block"] = np.where(scored > 0, 1 + (scored - 1).clip(upper=WORDS - 1) // BLOCK, 0)
    return Design(dataset)


def rates(title: str, studies: int) -> pd.DataFrame:
    subjects, assign = DESIGNS[title]
    design = design_of(subjects)
    trials, sample = design.trials.assign(level=assign(design.trials)), design.sample
    candidates = design.candidates.where(design.candidates.labels.measure == BAYESIAN_SURPRISE)
    split = Split(trials, "level", design.adjustment, nuisance_terms(trials), candidates)
    added = {}
    for truth, levels in TRUTHS.items():
        effects = [slope * sample.regressor(design.regressors.at(tau)[BAYESIAN_SURPRISE]) for slope, tau in levels]
        added[truth] = (everything(trials)[sample.rows.index] + np.choose(split.labels.codes, effects))[:, None]
    found = []
    for batch in range(studies // BATCH):
        rng = np.random.default_rng([batch, *title.encode()])
        noise = design.realistic(rng, BATCH, slope_sd=0.44 * (subjects >= MIN_SUBJECTS))
        for truth, values in added.items():
            slope_p, tau_p = split.differences(noise + values, design.ratio, PERMUTATIONS)
            found.append(pd.DataFrame({"truth": truth, "slopes differ": slope_p < LEVEL, "taus differ": tau_p < LEVEL}))
    return pd.concat(found).groupby("truth", sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the designs whose titles hold one of these")
    parser.add_argument("--studies", type=int, default=1000, help="for each row")
    options = parser.parse_args()
    for title in (title for title in DESIGNS if any(word in title for word in options.words or [""])):
        table = rates(title, options.studies).to_string(float_format="{:.1%}".format)
        print(f"{title} ({options.studies:,} simulated studies)\n{table}", flush=True)


if __name__ == "__main__":
    main()
