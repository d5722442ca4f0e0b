"""The confounds in a simulated participant's amplitudes, against plain recounts of the plan."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiment.simulation.participant import SimulatedParticipant
from stimuli.planning import plan_from_lists
from study.settings import Settings
from tests.stimuli.studies import numbered_lists

LISTS = numbered_lists([10] * 4)
NOTHING = {"slope": 0, "subject_sd": 0, "item_sd": 0, "block_sd": 0, "repetition": 0}


@pytest.fixture(scope="module")
def plan():
    design = {"repetitions": 6, "blocks": 4, "catch_trials": 15, "practice_trials": 0}
    return plan_from_lists(LISTS, Settings(design=design), 1)


def amplitudes(plan, seed=1, without=(), **simulation):
    settings = Settings(simulation={key: 0 for key in NOTHING if key not in without} | simulation)
    return pd.Series(SimulatedParticipant(Path(), settings, plan, LISTS.categories, seed).amplitudes)


def test_repetition_is_planted_by_default_at_the_papers_size(plan):
    words, planted = plan.text[plan.kind == "word"], amplitudes(plan, without=["repetition"])
    last = {}
    for count, (row, text) in enumerate(words.items()):
        lag = count - last[text] if text in last else 3000
        assert planted[row] == pytest.approx(-0.19 * math.log(lag / 100))
        last[text] = count


def test_an_oddball_gets_no_repetition_effect_besides_the_learners(plan):
    assert not amplitudes(plan.assign(text=plan.category), without=["repetition"]).any()


def test_other_confounds_are_planted_only_by_their_settings(plan):
    assert not amplitudes(plan).any()
    assert amplitudes(plan, after_nonword=2).tolist() == (2 * (plan.kind.shift() == "nonword")).tolist()
    assert amplitudes(plan, block_start=-3).tolist() == (-3 * (plan.block.diff() != 0)).tolist()
    expected = 5 * np.exp(-plan.trial / 100) + 3 * plan.trial / len(plan)
    assert np.allclose(amplitudes(plan, early_drift=5, drift=3), expected)


def test_word_position_is_planted_in_sentences_and_never_in_runs(plan):
    sentences = plan[plan.kind == "word"].reset_index(drop=True).assign(position=np.arange(240) % 7 + 1)
    assert amplitudes(sentences, word_position=0.5).tolist() == [0, 0.5, 1, 1.5, 2, 2.5, 3] * 34 + [0, 0.5]
    assert not amplitudes(plan, word_position=0.5).any()


def test_slopes_and_blocks_differ_by_default_as_in_the_papers_data(plan):
    slopes = [amplitudes(plan, seed, slope=-10).min() for seed in range(60)]
    assert (np.mean(slopes), np.std(slopes)) == pytest.approx((-10, 0.44), abs=0.12)
    blocks = [amplitudes(plan, seed, without=["block_sd"]).groupby(plan.block).mean() for seed in range(30)]
    assert math.sqrt(np.var(blocks, axis=1, ddof=1).mean()) == pytest.approx(1.3, rel=0.2)
