"""`pilot` from 100 to 5,000 words, and the time and the information of plans."""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import wordfreq

from benchmarks.timing import command
from stimuli.new_study import init_study
from stimuli.planning.design import design_study
from stimuli.planning.optimising.information import KINDS, NAMES

SHORT_RUNS = "design: {run_lengths: [1, 2, 3, 4, 5, 6, 7, 8], repetitions: 36, catch_trials: 240}"


def write_words(study: Path, count: int, categories: int, design: str) -> None:
    words = random.Random(1).sample([word for word in wordfreq.top_n_list("de", 30_000) if word.isalpha()], count)
    table = pd.DataFrame({"word": words, "category": [f"c{index % categories}" for index in range(count)]})
    table.to_csv(study / "stimuli/words.csv", index=False)
    (study / "config.yaml").write_text(design, encoding="utf-8")


def plans(study: Path) -> None:
    start = time.perf_counter()
    audits = [design_study(study, seed=seed).audit for seed in range(50)]
    seconds, ratios = (time.perf_counter() - start) / 50, [audit.against_paper["tau"] for audit in audits]
    print(f"50 audited plans: {seconds:.3f} s each (target 1 s)")
    print(f"  information on tau: {np.mean(ratios):.2f} times the paper's (target 1), at least {min(ratios):.2f}")
    print(f"  returns: at most {max(audit.return_rate for audit in audits):.1%} (cap 25%)")
    for goal, config in [("tau", ""), ("models", SHORT_RUNS), ("measures", "")]:
        (study / "config.yaml").write_text(config, encoding="utf-8")
        seconds = command("design", study, "--optimize", goal).seconds
        audits = [design_study(study, seed=seed, optimize=goal).audit for seed in range(4)]
        returns = max(audit.return_rate for audit in audits)
        print(f"design --optimize {goal}: {seconds:.1f} s (target 10 s), returns at most {returns:.1%}")
        for kind in KINDS[goal]:
            ratios = [audit.against_paper[kind] for audit in audits]
            print(f"  {NAMES[kind]}, 4 seeds: {min(ratios):.2f} to {max(ratios):.2f} times the paper's (target 2)")


def main(study: Path) -> None:
    init_study(study)
    command("pilot", study)  # matplotlib lists the fonts once
    base = command("pilot", study).seconds
    print(f"pilot, 100 words and 220 non-words: {base:.1f} s (target 5 s)")
    plans(study)
    for count in (1250, 2500, 5000):
        write_words(study, count, 10, "design: {repetitions: 6}")
        seconds = command("pilot", study).seconds
        print(
            f"pilot, {count:,} words: {seconds:.1f} s, {1000 * (seconds - base) / (count - 100):.2f} ms a further word"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
