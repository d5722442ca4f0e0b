"""Regression ERPs: overlap correction beside MNE's, and a four-term map beside a loop over lme-python."""

import tracemalloc

import mne
import numpy as np
import pandas as pd
import polars

from analysis.mixed import RandomEffects
from analysis.mixed.design import read_design
from analysis.regression.cells import fit_cells
from analysis.regression.correction import corrected_p
from analysis.regression.deconvolution import Events, NormalEquations
from benchmarks.mixed_models import INTERCEPTS, MAP_CELLS, peer_fit, report, seconds, simulated_trials

RATE = 128


def time_overlap(count: int = 3200) -> None:
    rng = np.random.default_rng(0)
    samples = 100 + np.cumsum(rng.integers(38, 58, count))
    eeg, covariates = (
        rng.standard_normal((64, samples[-1] + 300)),
        pd.DataFrame(rng.random((count, 5)), columns=[*"abcde"]),
    )
    raw = mne.io.RawArray(eeg, mne.create_info(64, RATE, "eeg"))
    events, lags = np.column_stack([samples, 0 * samples, np.ones_like(samples)]), np.arange(-26, RATE + 1)

    def ours() -> np.ndarray:
        predictors = np.column_stack([np.ones(count), covariates])
        return NormalEquations.of(eeg, np.ones(eeg.shape[1], bool), Events(samples, predictors), lags).solve()

    def theirs() -> np.ndarray:
        found = mne.stats.linear_regression_raw(raw, events, {"word": 1}, lags[0] / RATE, 1, covariates)
        return np.array([found[name].data for name in ("word", *covariates)])

    gap = abs(ours() - theirs()).max()
    report(f"Overlap, {count:,} events (estimates within {gap:.0e})", seconds(ours), "MNE", seconds(theirs, 2), 15)


def time_map(trials: pd.DataFrame) -> None:
    rng, formula = np.random.default_rng(1), f"y ~ tau3 * cue + {INTERCEPTS}"
    trials = trials[["y", "tau3", "subject", "item"]].assign(cue=rng.choice([-0.5, 0.5], len(trials)))
    eeg = rng.standard_normal((len(trials), MAP_CELLS), np.float32)
    eeg *= 8
    eeg += trials.y.to_numpy(np.float32)[:, None]

    def whole_map() -> None:
        design, subjects = read_design(trials, formula), trials.groupby("subject").indices.values()
        each = ((rows, eeg[rows[0] : rows[-1] + 1]) for rows in subjects)
        found = fit_cells(design.fixed, RandomEffects(design.terms), design.response, each, len(subjects))
        assert np.isfinite(corrected_p(found, [], "max-t", 2000)).all()

    ours = seconds(whole_map, 1)
    tracemalloc.start()
    whole_map()
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    frame = polars.from_pandas(trials)
    cells = [frame.with_columns(y=eeg[:, cell].astype(float)) for cell in range(0, MAP_CELLS, 400)]
    sample = seconds(lambda: [peer_fit(formula, cell) for cell in cells], 1)
    peer = f"lme-python (from {len(cells)} cells)"
    report("Four-term 64 x 114 map, with our 2,000 permutations", ours, peer, sample / len(cells) * MAP_CELLS, 60)
    print(f"Four-term map: {extra / 1e9:.2f} GB beyond the data (target 2 GB)")


if __name__ == "__main__":
    mne.set_log_level("error")
    time_overlap()
    time_map(simulated_trials(40, 2936))
