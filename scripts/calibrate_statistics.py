"""Measure how often the statistics of `analyze` are right, in seeded simulated studies. Takes about 15 minutes.

Run it from the project's root: python scripts/calibrate_statistics.py
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from analysis.regressors import Regressors
from analysis.statistics import LEVEL
from analysis.statistics.comparison import PAPER_PAIR, charged_comparison
from analysis.statistics.maps import mixed_map
from analysis.statistics.presence import simulate_search
from analysis.statistics.profile import estimate_tau
from analysis.statistics.sample import Sample, sample_of
from analysis.statistics.scan import SEARCH_TAUS, Candidates, best_of_each, candidates_at, fit_candidates
from analysis.statistics.search import corrected_by_measure, refined_models
from model.learners.registry import load_learners
from stimuli.planning import make_plan
from study.reporting import progress
from study.settings import Settings
from study.trials import Trials

ROOT = Path(__file__).parent.parent
SETTINGS = Settings()
SURPRISE, SWITCH = PAPER_PAIR
# The paper's estimates, in µV.
TAU, SLOPES, SUBJECT_SD, ITEM_SD, RESIDUAL_SD = 3.0, {SURPRISE: -0.738, SWITCH: -0.586}, 1.578, 0.420, 10.891
SUBJECTS, DESIGNS = 40, 5
MAP_WORDS, MAP_SHAPE = 300, (8, 12)


@dataclass
class Design:
    """One study's words, which many simulated studies share."""

    sample: Sample
    regressors: Regressors

    @cached_property
    def scan(self) -> Candidates:
        return candidates_at(self.regressors, self.sample.rows, list(self.regressors.measures), SETTINGS.analysis.taus)

    @cached_property
    def whole_range(self) -> Candidates:
        taus = sorted({*SETTINGS.analysis.taus, *SEARCH_TAUS})
        return candidates_at(self.regressors, self.sample.rows, PAPER_PAIR, taus)

    @cached_property
    def planted(self) -> dict[str, np.ndarray]:
        return {name: self.sample.rows.scaled(values) for name, values in self.regressors.at(TAU, PAPER_PAIR).items()}

    def study(self, rng: np.random.Generator, measure: str | None) -> Sample:
        """Return amplitudes with the paper's variances, and its effect of `measure`."""
        noise = RESIDUAL_SD * rng.standard_normal(len(self.sample.amplitude))
        noise += self.effects(rng, "subject", SUBJECT_SD) + self.effects(rng, "item", ITEM_SD)
        return replace(self.sample, amplitude=noise + (SLOPES[measure] * self.planted[measure] if measure else 0))

    def effects(self, rng: np.random.Generator, term: str, sd: float, shape: tuple[int, ...] = ()) -> np.ndarray:
        groups = self.sample.terms[term].groups if term in self.sample.terms else np.zeros(1, dtype=int)
        return rng.normal(0, sd, (groups.max() + 1, *shape))[groups]

    def profile(self, sample: Sample) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the models of Bayesian surprise over the range of tau, and those of the scan and the switch."""
        models = fit_candidates(sample, self.whole_range)
        scan = models[models.tau.isin(SETTINGS.analysis.taus) | models.tau.isna()]
        return refined_models(sample, self.regressors, models[models.measure == SURPRISE]), scan


def design_of(plans: list[pd.DataFrame], words: int | None = None) -> Design:
    shown = [plan[Trials(plan).learned].iloc[:words] for plan in plans]
    trials = pd.concat([own.assign(subject=str(i), session="1") for i, own in enumerate(shown)], ignore_index=True)
    trials = trials.assign(item=trials.text, amplitude=trials.index)
    categories = {(subject, "1"): sorted(set(plans[0].category) - {""}) for subject in trials.subject.unique()}
    regressors = Regressors(trials, categories, load_learners(ROOT, SETTINGS.model))
    return Design(sample_of(trials, trials.kind == "word"), regressors)


def interval(design: Design, rng: np.random.Generator) -> dict[str, bool]:
    sample = design.study(rng, SURPRISE)
    tau = estimate_tau(design.profile(sample)[0], len(sample.amplitude))
    return {"the interval covers tau": (tau.low or 0) <= TAU <= (tau.high or np.inf), "it is open below": not tau.low}


def no_effect(design: Design, rng: np.random.Generator) -> dict[str, bool]:
    sample = design.study(rng, None)
    scan = fit_candidates(sample, design.scan)
    return {
        "the corrected test fires": corrected_by_measure(scan, simulate_search(sample, design.scan.values)).min()
        < LEVEL,
        "the best tau's own p is below .05": best_of_each(scan).p[SURPRISE] < LEVEL,
    }


def switch_is_true(design: Design, rng: np.random.Generator) -> dict[str, bool]:
    surprise, scan = design.profile(design.study(rng, SWITCH))
    charged = charged_comparison(pd.concat([surprise, scan[scan.measure == SWITCH]], ignore_index=True))
    return {
        "Bayesian surprise wins, charged": charged.index[0] == SURPRISE,
        "it wins in the paper's form": best_of_each(scan).aic.idxmin() == SURPRISE,
    }


def empty_map(design: Design, rng: np.random.Generator, slope_sd: float) -> dict[str, bool]:
    """Simulate heavy-tailed noise that is correlated over trials, channels and times, with no effect on average."""
    sample, regressor = design.sample, design.planted[SURPRISE]
    eeg = (
        RESIDUAL_SD * rng.standard_normal((len(regressor), *MAP_SHAPE)) * rng.lognormal(0, 0.5, (len(regressor), 1, 1))
    )
    eeg += design.effects(rng, "subject", SUBJECT_SD, MAP_SHAPE) + design.effects(rng, "item", 2, MAP_SHAPE)
    for axis, carried in enumerate([0.2, 0.6, 0.6]):
        eeg = lfilter([np.sqrt(1 - carried**2)], [1, -carried], eeg, axis=axis)
    eeg += design.effects(rng, "subject", slope_sd, MAP_SHAPE) * regressor[:, None, None]
    cells = eeg.reshape(len(eeg), -1)
    fitted = mixed_map(
        sample, regressor, lambda name: cells[sample.rows.subjects[name]], SETTINGS.analysis.permutations
    )
    return {"some cell is significant": fitted.cells.p_corrected.min() < LEVEL}


def measure(title: str, outcome: Callable[..., dict[str, bool]], designs: Iterator[Design], count: int) -> None:
    rng, each = np.random.default_rng(list(title.encode())), count // DESIGNS
    studies = (outcome(design, rng) for design in designs for _ in range(each))
    outcomes = pd.DataFrame(list(progress(studies, title, each * DESIGNS)))
    print(f"{title}, {len(outcomes):,} simulated studies")
    for name, happened in outcomes.items():
        print(f"  {name}: {happened.mean():.1%} (SE {happened.sem():.1%})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="for the error rates; the others are in proportion")
    count = parser.parse_args().studies
    seeds = np.arange(DESIGNS * SUBJECTS).reshape(DESIGNS, SUBJECTS).tolist()
    plans = [[make_plan(ROOT, SETTINGS, seed) for seed in own] for own in progress(seeds, "Making plans")]
    measure("The paper's effect", interval, map(design_of, plans), count // 2)
    measure("The paper's effect, with other seeds", interval, map(design_of, plans), 2 * count)
    measure("No effect", no_effect, map(design_of, plans), count)
    measure("The switch model is true", switch_is_true, map(design_of, plans), count // 2)
    for subjects, slope_sd in [(SUBJECTS, 2.0), (4, 0.0), (1, 0.0)]:
        designs = (design_of(own[:subjects], MAP_WORDS) for own in plans)
        measure(f"A map with no effect, subjects: {subjects}", partial(empty_map, slope_sd=slope_sd), designs, count)


if __name__ == "__main__":
    main()
