"""Measure the family-wise error of regression ERPs in seeded simulated studies with no effect. Takes a few minutes."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import ndimage, signal

from analysis.mixed import RandomEffects
from analysis.mixed.design import read_design
from analysis.regression.cells import Estimates, fit_cells, over_subjects
from analysis.regression.correction import corrected_p
from analysis.regression.deconvolution import Events, NormalEquations
from analysis.statistics import LEVEL

STUDIES = int(sys.argv[1]) if sys.argv[1:] else 500
CHANNELS, TIMES, ITEMS, PERMUTATIONS = ["F3", "F4", "Cz", "P3", "P4"], 8, 30, 250


def fields(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return noise that is smooth over channels and times."""
    smooth = ndimage.gaussian_filter(rng.standard_normal((count, len(CHANNELS), TIMES)), 1, axes=(1, 2))
    return smooth.reshape(count, -1) / smooth.std()


def mixed(rng: np.random.Generator, subjects: int) -> tuple[list[str], Estimates]:
    """Subjects and items differ, slopes differ although the formula says that they do not, and the noise drifts."""
    count = subjects * ITEMS * (2 if subjects >= 10 else 8)
    subject, item = np.arange(count) * subjects // count, rng.permutation(count) % ITEMS
    slow = signal.lfilter([1], [1, -0.5], rng.standard_normal(count))
    trials = pd.DataFrame({"subject": subject, "item": item, "trial_level": slow, "group": subject % 2})
    trials["item_level"] = rng.standard_normal(ITEMS)[item]
    eeg = signal.lfilter([1], [1, -0.2], 10 * fields(rng, count), axis=0)
    eeg += 3 * fields(rng, subjects)[subject] + 2 * fields(rng, ITEMS)[item]
    formula = "eeg ~ trial_level + item_level + (1 | subject) + (1 | item)"
    if subjects >= 10:
        eeg += 1.5 * fields(rng, subjects)[subject] * slow[:, None]
        formula += " + group"
    design = read_design(trials, formula, response=False)
    each = ((rows, eeg[rows]) for rows in trials.groupby("subject").indices.values())
    return design.fixed_names, fit_cells(design.fixed, RandomEffects(design.terms), eeg.mean(axis=1), each, subjects)


def overlapping(rng: np.random.Generator, subjects: int) -> tuple[list[str], Estimates]:
    def estimates() -> Iterator[np.ndarray]:
        for _ in range(subjects):
            samples = np.cumsum(rng.integers(3, 6, 150))
            eeg = signal.lfilter([1], [1, -0.9], rng.standard_normal((len(CHANNELS), samples[-1] + TIMES)))
            events = Events(samples, np.column_stack([np.ones(150), rng.standard_normal(150)]))
            yield NormalEquations.of(eeg, np.ones(eeg.shape[1], bool), events, np.arange(TIMES)).solve().reshape(2, -1)

    loadings = np.array([np.kron([1, subject % 2], np.eye(2)) for subject in range(subjects)])
    return ["(Intercept)", "trial_level", "group", "trial_level:group"], over_subjects(
        np.array([*estimates()]), loadings
    )


if __name__ == "__main__":
    for study, subjects in [(overlapping, 16), (mixed, 3), (mixed, 16)]:
        alarms: dict[str, list[np.ndarray]] = {"max-t": [], "cluster": []}
        for seed in range(STUDIES):
            terms, found = study(np.random.default_rng(seed), subjects)
            for correction, fired in alarms.items():
                fired.append((corrected_p(found, CHANNELS, correction, PERMUTATIONS) < LEVEL).any(axis=1))
        for correction, fired in alarms.items():
            rates = ", ".join(f"{term} {rate:.1%}" for term, rate in zip(terms, np.mean(fired, axis=0), strict=True))
            print(f"{study.__name__}, {subjects} subjects, {correction}: {rates}", flush=True)
