"""The map of channels by time, with its permutations.

With --published FOLDER it also times `analyze` on the study of Lindborg et al., whose own scripts take over 250 s.
"""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.statistics.adjustment import Adjustment
from analysis.statistics.eeg.maps import mixed_map
from analysis.statistics.regression import Regression
from analysis.statistics.sample import sample_of
from benchmarks.timing import command
from model.nuisance import nuisance_terms

EXAMPLE = Path(__file__).parent.parent / "examples" / "lindborg2023.yaml"
MAP_CELLS = 64 * 114


def simulated_trials(subjects: int, each: int, categories: int) -> pd.DataFrame:
    rng, n = np.random.default_rng(0), subjects * each
    category = rng.integers(categories, size=n).repeat(rng.integers(4, 9, n))[:n]
    amplitude = rng.normal(0, 10.9, n) + rng.normal(0, 1.6, subjects).repeat(each) - (np.diff(category, prepend=0) != 0)
    item = 10 * category + rng.integers(10, size=n)
    return pd.DataFrame({"subject": np.arange(n) // each, "item": item, "category": category, "amplitude": amplitude})


def published(folder: Path, out: Path) -> None:
    columns = [f"--column={pair}" for pair in ("amplitude=N400", "trial=seg", "item=word_no", "rejected=badseg")]
    items = [
        "--items",
        folder / "materials" / "Stimuli.csv",
        "--item-column=item=ID",
        "--item-column=category=Kategorie",
    ]
    table = folder / "data" / "roi_300-500ms.csv"
    seconds = command("analyze", table, *columns, *items, "--out", out).seconds
    print(f"The published amplitudes: {seconds:.1f} s (target 6 s)")
    seconds = command("analyze", folder, "--settings", EXAMPLE, "--out", out).seconds
    print(f"The published folder: {seconds:.1f} s (target 20 s)")


def full_map() -> None:
    trials, rng = simulated_trials(40, 2925, 10), np.random.default_rng(0)
    sample, epochs = sample_of(trials, trials.subject >= 0), rng.standard_normal((2925, MAP_CELLS), np.float32)
    terms = nuisance_terms(trials.assign(block=1, kind="word", position=np.nan))
    adjustment = Adjustment(sample, terms)
    tracemalloc.start()
    start = time.perf_counter()
    mixed_map(Regression(adjustment, rng.random((len(trials), 1)), 0.0015), lambda _: epochs, 2000)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1] / 2**30
    print(f"A 64 x 114 map of 117,000 trials with 2,000 permutations: {seconds:.1f} s, {peak:.2f} GB (target 2 GB)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", type=Path, metavar="FOLDER", help="a copy of the authors' repository")
    folder = parser.parse_args().published
    if folder:
        with tempfile.TemporaryDirectory() as scratch:
            published(folder, Path(scratch, "results"))
    full_map()


if __name__ == "__main__":
    main()
