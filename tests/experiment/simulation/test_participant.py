"""The confounds in a simulated participant's amplitudes, against plain recounts of the plan."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiment.simulation.participant import SimulatedParticipant
from stimuli.planning import plan_from_lists
from study.errors import InputError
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


def test_each_condition_gets_its_own_tau_slope_and_shift(plan):
    plan = plan.assign(condition=np.where(plan.block % 2, "a", "b"))
    planted = amplitudes(
        plan, slope=-2, slope_sd=0, levels={"a": {"tau": 1.5}, "b": {"tau": 8, "slope": 4, "shift": 1}}
    )
    a, b = amplitudes(plan, slope=-2, slope_sd=0, tau=1.5), amplitudes(plan, slope=4, slope_sd=0, tau=8)
    assert np.allclose(planted, a.where(plan.condition == "a", b + (plan.kind == "word")))
    with pytest.raises(InputError, match='names "c", which is no condition'):
        amplitudes(plan, levels={"c": {"tau": 2}})


def test_sentences_get_an_effect_of_a_column_in_its_own_units_and_mostly_right_answers(plan):
    words = plan[plan.kind == "word"].reset_index(drop=True)
    cloze = np.where(words.index % 2, words.index / 500, np.nan)
    sentences = words.assign(category="", sentence=words.index // 2, cloze=cloze)
    assert np.allclose(amplitudes(sentences, measure="cloze", slope=4, slope_sd=0), 4 * np.nan_to_num(cloze))
    asked = sentences.assign(
        question=pd.Series("Was it?", words.index[1::2]), answer=pd.Series("no", words.index[1::2])
    )
    answers = SimulatedParticipant(Path(), Settings(simulation={"measure": "cloze"}), asked, [], 1).answers
    assert set(answers[::2]) == {""}
    assert 0.8 < answers[1::2].count("no") / 120 < 1
