"""Planted effects of the graded learners and the network, from simulated EEG through the whole analysis."""

import json

import numpy as np
import pandas as pd
import pytest

from analysis.analyze import analyze
from experiment.simulation.simulate import simulate
from model.semantics.building import copy_example, train_network
from model.semantics.networks.training import Training
from stimuli.new_study import init_study
from tests.support import n400lab

SLOPE = -20
QUIET = {"slope": SLOPE, "noise": 2, "blinks_per_minute": 0, "sampling_rate": 128, "channels": 15}


def configure(study, **settings):
    (study / "config.yaml").write_text(json.dumps(settings), encoding="utf-8")


def best_model(study):
    return min(analyze(study).results["models"], key=lambda model: model["aic"])


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["bayesian_surprise", "category_switch", "feature_surprise", "embedding_surprise"])
def test_analyze_picks_the_learner_that_made_the_eeg(tmp_path, measure):
    init_study(study := tmp_path / "study")
    words, rng = pd.read_csv(study / "stimuli" / "words.csv"), np.random.default_rng(0)
    # Each category has a prototype, from which its words stray, some more than others.
    prototypes = np.repeat(pd.get_dummies(words.category).to_numpy(dtype=float), 3, axis=1)
    strays = rng.random(prototypes.shape) < rng.uniform(0, 0.2, (len(words), 1))
    pd.DataFrame(np.abs(prototypes - strays), index=words.word).to_csv(study / "features.csv")
    pd.DataFrame(prototypes + rng.normal(0, 0.2, prototypes.shape), index=words.word).to_csv(study / "embeddings.csv")
    configure(
        study,
        design={"repetitions": 3, "blocks": 1, "catch_trials": 0, "practice_trials": 0},
        model={"features": "features.csv", "embeddings": "embeddings.csv"},
        simulation=QUIET | {"measure": measure},
    )
    simulate(study, subjects=2, seed=1)
    best = best_model(study)
    assert best["measure"] == measure and best["slope"] < -8 * best["se"]


def test_the_networks_surprisal_is_streamed_live_and_recovered_from_the_eeg(tmp_path, display):
    init_study(study := tmp_path / "study")
    train_network(*copy_example(study), out=study / "net.npz", keep=60, training=Training(hidden=30, epochs=300))
    configure(
        study,
        design={"blocks": 1, "catch_trials": 0, "practice_trials": 0},
        timing={"word": 0.4, "isi": [0.3, 0.35]},  # any faster, and one N400 falls into the next baseline
        lsl={"page_port": 0},
        model={"network": "net.npz"},
        simulation=QUIET | {"measure": "network_surprisal", "noise": 0.5, "item_sd": 0.3},
    )
    n400lab("semantics", "plan", study, "--seed", 1, "--sentences", 5, "--out", tmp_path / "plan.tsv")
    n400lab("run", study, "--subject", 1, "--plan", tmp_path / "plan.tsv", "--simulate", env={"DISPLAY": display})
    best = best_model(study)
    assert best["measure"] == "network_surprisal" and best["slope"] < -8 * best["se"]
    assert best["slope"] == pytest.approx(SLOPE, rel=0.15)  # frame times, and so the noise, differ from run to run
    live = pd.read_csv(study / "sessions" / "sub-1" / "ses-1" / "surprise.tsv", sep="\t").filter(like="network_")
    offline = pd.read_csv(study / "results" / "trials.tsv", sep="\t")[live.columns]
    assert live.shape[1] == 5
    np.testing.assert_allclose(live, offline, rtol=0, atol=1e-12)
