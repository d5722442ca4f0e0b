"""The mixed-model engine beside lme-python and lmerTest, all with Satterthwaite tests, on simulated trials.

Needs the `benchmark` dependency group; lmerTest is timed where Rscript is on the PATH.
"""

import shutil
import subprocess
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import lme_python
import numpy as np
import pandas as pd
import polars

from analysis.fit import fit
from analysis.mixed import Fits, Moments, RandomEffects, RandomTerm, fit_models
from model.learners.categorical import CategoricalLearner
from model.learners.learner import Words

INTERCEPTS = "(1 | subject) + (1 | item)"
SCAN = [*(f"tau{tau}" for tau in range(1, 16)), "switch"]
MAP_CELLS = 64 * 114
R_SCAN = f"""suppressMessages(library(lmerTest)); d <- read.csv("trials.csv")
cat(system.time(for (x in grep("tau|switch", names(d), value = TRUE))
    summary(lmer(as.formula(paste("y ~", x, "+ {INTERCEPTS}")), d)))[["elapsed"]])"""


def simulated_trials(subjects: int, each: int) -> pd.DataFrame:
    """Return trials with the paper's effect and variances."""
    rng, n = np.random.default_rng(0), subjects * each
    category = rng.integers(10, size=n).repeat(rng.integers(4, 9, n))[:n]
    words, columns = Words(category.astype(object), category, category, 10), {}
    for tau in range(1, 16):
        measures = CategoricalLearner(tau=tau, prior=1).observe(words)
        columns[f"tau{tau}"] = measures["bayesian_surprise"] / measures["bayesian_surprise"].max()
    subject, item = np.arange(n) // each, 10 * category + rng.integers(10, size=n)
    slope = rng.normal(-0.74, 0.5, subjects)[subject]
    y = slope * columns["tau3"] + rng.normal(0, 1.58, subjects)[subject] + rng.normal(0, 0.42, 100)[item]
    labels = {"subject": subject.astype(str), "item": item.astype(str), "switch": measures["category_switch"]}
    return pd.DataFrame({"y": y + rng.normal(0, 10.9, n), **columns, **labels})


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest of a few runs."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def peer_fit(formula: str, frame: polars.DataFrame) -> lme_python.PyLmeFit:
    model = lme_python.lmer(formula, frame)
    model.with_satterthwaite(frame)
    return model


def report(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    print(f"{work}: {ours:.4g} s; {peer} {theirs:.4g} s; {theirs / ours:.1f}x (target {target}x)", flush=True)


def crossed_intercepts(trials: pd.DataFrame) -> RandomEffects:
    return RandomEffects([RandomTerm(name, trials[name]) for name in ("subject", "item")])


def time_scan(trials: pd.DataFrame) -> None:
    def scan() -> Fits:
        random = crossed_intercepts(trials)
        return fit_models(random, Moments.of(random, np.ones(len(trials)), trials.y, trials[SCAN]))

    frame, ours = polars.from_pandas(trials), seconds(scan)
    theirs = seconds(lambda: [peer_fit(f"y ~ {x} + {INTERCEPTS}", frame) for x in SCAN], 2)
    report("16-model scan", ours, "lme-python", theirs, 5)
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            trials.to_csv(Path(folder, "trials.csv"), index=False)
            done = subprocess.run(["Rscript", "-e", R_SCAN], cwd=folder, capture_output=True, check=True)
        report("16-model scan", ours, "lmerTest", float(done.stdout), 100)


def time_single_fits(trials: pd.DataFrame) -> None:
    trials = trials[["y", "tau3", "subject", "item"]]
    frame = polars.from_pandas(trials)
    for random in ["(1 | subject)", INTERCEPTS, "(1 + tau3 | subject) + (1 | item)"]:
        formula, repeats = f"y ~ tau3 + {random}", 3 + 50_000 // len(trials)
        gap = fit(trials, formula).criterion - peer_fit(formula, frame).reml_criterion
        ours = seconds(lambda formula=formula: fit(trials, formula), repeats)
        theirs = seconds(lambda formula=formula: peer_fit(formula, frame), repeats)
        report(f"fit, {len(trials):,} rows, {random} (criterion {gap:+.3f})", ours, "lme-python", theirs, 2)


def time_map(trials: pd.DataFrame) -> None:
    eeg = np.random.default_rng(1).standard_normal((len(trials), MAP_CELLS), np.float32)
    eeg *= 8
    eeg += trials.y.to_numpy(np.float32)[:, None]

    def whole_map() -> Fits:
        random, x = crossed_intercepts(trials), trials.tau3.to_numpy()
        shares = (
            Moments.of(random, np.ones(len(rows)), eeg[rows[0] : rows[-1] + 1], x[rows], rows=rows)
            for rows in trials.groupby("subject").indices.values()
        )
        return fit_models(random, sum(shares, next(shares)))

    ours = seconds(whole_map, 1)
    tracemalloc.start()
    converged = whole_map().converged.sum()
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    frame = polars.from_pandas(trials[["tau3", "subject", "item"]])
    cells = [frame.with_columns(y=eeg[:, cell].astype(float)) for cell in range(0, MAP_CELLS, 400)]
    sample = seconds(lambda: [peer_fit(f"y ~ tau3 + {INTERCEPTS}", cell) for cell in cells], 1)
    report("64 x 114 map", ours, f"lme-python (from {len(cells)} cells)", sample / len(cells) * MAP_CELLS, 30)
    print(f"64 x 114 map: {converged} fits converged; {extra / 1e9:.2f} GB beyond the data (target 2 GB)")


if __name__ == "__main__":
    study = simulated_trials(40, 2936)
    time_single_fits(simulated_trials(37, 80))
    time_single_fits(study)
    time_scan(study)
    time_map(study)
