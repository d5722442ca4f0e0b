"""Plans with conditions, recounted without the audit."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from stimuli.piloting import pilot_study
from stimuli.planning import make_plan, plan_from_lists
from stimuli.planning.audit import audit_plan
from stimuli.planning.conditions import block_order
from stimuli.planning.design import design_study
from study.errors import InputError
from study.plans import read_plan
from study.settings import Settings, load_settings
from study.settings.template import config_text
from tests.stimuli.studies import SMALL, numbered_lists, write_study
from tests.support import n400lab

LISTS = numbered_lists([10] * 10)
RUNS = {"volatile": {"design": {"run_lengths": [2, 3, 4]}}, "stable": {"design": {"run_lengths": [6, 7, 8, 9]}}}
EXAMPLE = {"conditions": RUNS, "simulation": {"levels": {"stable": {"tau": 8}}}}
HALVES = SMALL | {"repetitions": 14, "blocks": 4, "catch_trials": 8}
OTHER_WORDS = "word,category,size\n" + "".join(
    f"{word},{category},{len(word)}\n"
    for category, words in {"tool": "saw drill file axe rake", "bird": "owl crow swan gull wren"}.items()
    for word in words.split()
)


@pytest.fixture(scope="module")
def plan():
    return plan_from_lists(LISTS, Settings(**EXAMPLE), 1)


def test_a_full_session_is_balanced_within_each_condition(plan):
    main = plan[plan.block > 0]
    words = main[main.kind == "word"]
    assert "".join(name[0] for name in main.groupby("block").condition.agg("".join)) == "vssvvssvvssv"
    assert (pd.crosstab(words.text, words.condition).to_numpy() == 15).all()
    assert main[main.kind == "nonword"].condition.value_counts().tolist() == [100, 100]
    lengths = words.groupby(["condition", "run"]).size()
    assert Counter(lengths["volatile"]).keys() == {2, 3, 4}
    assert Counter(lengths["stable"]) == dict.fromkeys([6, 7, 8, 9], 50)
    assert all(a != b for a, b in pairwise(words.groupby("run").category.first()))
    gaps = np.diff(np.flatnonzero(main.kind == "nonword"), prepend=-1) - 1
    assert gaps.min() >= 8
    assert gaps.max() <= 24
    assert plan.text[plan.kind == "nonword"].is_unique


def test_the_audit_finds_a_fault_within_one_condition(plan):
    spoilt = plan.copy()
    spoilt.loc[spoilt.index[spoilt.block == 2][0], "isi"] = 9
    broken = [c.rule for c in audit_plan(spoilt, LISTS, Settings(**EXAMPLE)).checks if c.verdict == "BROKEN"]
    assert broken == ["stable: Fixation"]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
def test_over_participants_each_condition_takes_each_place_and_follows_each_other_equally_often(count):
    orders = np.array([block_order(count, 2 * count, 1, turn) for turn in range(2 * count)])
    assert all(np.bincount(place).tolist() == [2] * count for place in orders.T)
    pairs = Counter(pair for order in orders for pair in pairwise(order[:count]))
    assert list(pairs.values()) == [2] * (count * (count - 1))
    assert (orders == orders[:, ::-1]).all()


def test_blocks_of_a_condition_can_come_together():
    assert block_order(2, 12, 6, 1).tolist() == [1] * 6 + [0] * 6


@examples(max_examples=8)
@given(st.integers(2, 4), st.integers(2, 5), st.integers(1, 2), st.integers(0, 8), st.integers(0, 99))
def test_any_design_with_conditions_passes_its_audit(count, categories, blocks, catches, seed):
    conditions = {f"c{n}": {"design": {"run_lengths": [3 + n % 2, 5]}} for n in range(count)}
    design = {"repetitions": 8 * count, "blocks": blocks * count, "catch_trials": catches * count, "catch_gap": [3, 90]}
    lists, settings = numbered_lists([5] * categories), Settings(conditions=conditions, design=design)
    try:
        plan = plan_from_lists(lists, settings, seed, seed)
    except InputError:
        assume(False)
    assert audit_plan(plan, lists, settings).passed


def test_timing_noise_and_lists_become_columns_that_survive_the_file(tmp_path):
    fast = {"timing": {"word": 0.3, "isi": [0.2, 0.25]}, "visual_noise": 0.4, "stimuli": {"words": "other.csv"}}
    study = write_study(tmp_path, design=HALVES, conditions={"usual": {}, "fast": fast})
    (study / "other.csv").write_text(OTHER_WORDS)
    made = design_study(study, participant=2, out=study / "plan.tsv")
    plan = read_plan(study / "plan.tsv")
    fast, usual = (plan[plan.condition == name] for name in ("fast", "usual"))
    assert plan.condition[0] == list(load_settings(study).conditions)[1]
    assert (set(fast.planned_duration), set(fast.visual_noise)) == ({0.3}, {0.4})
    assert (set(usual.planned_duration), set(usual.visual_noise)) == ({Settings().timing.word}, {0})
    assert fast.isi.between(0.2, 0.25).all()
    assert (set(fast.category), set(usual.category)) == ({"tool", "bird", ""}, {"animal", "fruit", ""})
    assert fast["size"].dropna().tolist() == fast.text[fast.kind == "word"].str.len().tolist()
    assert made.audit.minutes == pytest.approx((plan.isi + plan.planned_duration).sum() / 60)


@pytest.mark.parametrize("goal", ["tau", "measures"])
def test_an_optimised_plan_keeps_each_conditions_balance(goal):
    design = {"repetitions": 4, "blocks": 4, "catch_trials": 10, "run_lengths": [3, 4, 5], "optimize": goal}
    lists, settings = numbered_lists([6] * 6), Settings(conditions={"a": {}, "b": {}}, design=design)
    plan = plan_from_lists(lists, settings, 1)
    words = plan[(plan.block > 0) & (plan.kind == "word")]
    assert (pd.crosstab(words.text, words.condition).to_numpy() == 2).all()
    assert audit_plan(plan, lists, settings).passed


def test_pilot_examines_the_list_of_every_condition(tmp_path):
    study = write_study(tmp_path, design=HALVES, conditions={"a": {}, "b": {"stimuli": {"words": "other.csv"}}})
    (study / "other.csv").write_text(OTHER_WORDS + "owl,tool,3\n")
    assert any(p.file == "other.csv" and "owl" in p.message for p in pilot_study(study).findings.problems)


def test_a_sessions_frozen_settings_keep_the_conditions(tmp_path):
    settings = Settings(**EXAMPLE | {"conditions": EXAMPLE["conditions"] | {"no: #1": {}, "on": {"visual_noise": 0}}})
    (tmp_path / "config.yaml").write_text(config_text(settings))
    assert load_settings(tmp_path) == settings


@pytest.mark.parametrize(
    ("conditions", "design", "complaint"),
    [
        ({"a": {}, "b": {}}, {"blocks": 3}, "design.blocks is 3, which the 2 conditions cannot share.*2 or 4"),
        ({"a": {}, "b": {}}, {"repetitions": 7}, "design.repetitions is 7.*6 or 8"),
        ({"a": {}, "b": {"design": {"run_lengths": [9]}}}, {}, 'condition "b".*runs of 9 words'),
        ({"a": {}, "b": {"stimuli": {"words": "gone.csv"}}}, {}, "gone.csv"),
        ({"a": {}, "b": {"timing": {"wrod": 1}}}, {}, "wrod"),
        (RUNS, {"optimize": "measures"}, "would make the conditions alike"),
        ({"a": {}}, {}, "2 to 24 conditions"),
        ({"a": {}, "NA": {}}, {}, '"NA"'),
        ({"fast": {}, "Fast": {}}, {}, "only in their typing"),
    ],
)
def test_conditions_that_cannot_work_are_refused_by_name(tmp_path, conditions, design, complaint):
    study = write_study(tmp_path, design=HALVES | design, conditions=conditions)
    with pytest.raises(InputError, match=complaint):
        make_plan(study, load_settings(study), 1)


def test_a_condition_with_nothing_after_its_name_has_the_usual_settings(tmp_path):
    study = write_study(tmp_path, design=HALVES, conditions={"usual": None, "fast": {"timing": {"word": 0.3}}})
    assert "usual: Showings of each word: 7" in n400lab("design", study).stdout
