from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.learners.categorical import CategoricalLearner
from model.learners.learner import Words
from stimuli.planning import plan_from_lists
from stimuli.planning.audit import audit_plan
from stimuli.planning.optimising.information import KINDS, PAPER, Information
from stimuli.planning.optimising.measures import Measures
from study.errors import InputError
from study.settings import Settings
from tests.stimuli.studies import numbered_lists

PAPER_LISTS = numbered_lists([10] * 10)
SHORT_RUNS = {"run_lengths": range(1, 9), "repetitions": 36, "catch_trials": 240}


def make(sizes=(10,) * 10, seed=1, **design):
    lists, settings = numbered_lists(sizes), Settings(design=design)
    plan = plan_from_lists(lists, settings, seed)
    return plan, audit_plan(plan, lists, settings)


def words_of(plan):
    return plan[(plan.block > 0) & (plan.kind == "word")]


def pairs_of(plan):
    return Counter(pairwise(words_of(plan).groupby("run").category.first()))


def near(audit):
    return {check.rule for check in audit.checks if check.verdict not in ("exact", "holds")}


@pytest.fixture(scope="module")
def plan():
    return make()[0]


def test_each_word_fills_each_position_as_in_a_latin_rectangle(plan):
    words = words_of(plan)
    assert (pd.crosstab(words.text, words.position).to_numpy() == [5, 5, 5, 5, 4, 3, 2, 1]).all()
    assert words.groupby("run").text.last().value_counts().tolist() == [5] * 100
    assert not words.duplicated(["run", "text"]).any()


def test_words_of_a_category_keep_no_fixed_order(plan):
    words = words_of(plan)
    followers = words.groupby("run").text.shift(-1).groupby(words.text).nunique()
    assert followers.mean() > 8  # of 9; chance gives 8.5, and one cyclic shift 1


def test_blocks_have_250_words_and_cut_no_run(plan):
    words = words_of(plan)
    assert words.groupby("block").size().tolist() == [250] * 12
    assert words.groupby("run").block.nunique().max() == 1


def test_each_pair_of_categories_follows_five_or_six_times(plan):
    pairs = pairs_of(plan)
    assert (len(pairs), set(pairs.values())) == (90, {5, 6})


def test_nonword_never_stands_beside_a_standard(plan):
    catches = plan.index[plan.kind == "nonword"]
    standards = plan.dropna().groupby("run").tail(1).index
    assert not {*(catches - 1), *(catches + 1)} & {*standards}


def test_nonwords_are_new_and_come_after_8_to_24_words_to_the_end(plan):
    main = plan[plan.block > 0]
    *gaps, tail = map(len, "".join(main.kind.str[0]).split("n"))
    assert (len(gaps), min(gaps)) == (200, 8) and max(*gaps, tail) <= 24
    assert plan.text[plan.kind == "nonword"].is_unique


def test_practice_comes_first_and_shows_nonwords(plan):
    assert plan.kind[plan.block == 0].value_counts().to_dict() == {"word": 18, "nonword": 2}
    assert plan.trial.tolist() == list(range(1, 3221))


def test_seed_decides_the_plan(plan):
    assert plan.equals(make(seed=1)[0])
    assert not plan.text.equals(make(seed=2)[0].text)


def test_40_seeds_pass_the_audit_with_the_papers_information_on_tau():
    audits = [make(seed=seed)[1] for seed in range(40)]
    for audit in audits:
        assert near(audit) == {"Times that one category follows another"}
        assert "follows another: 5 to 6" in str(audit)
        assert audit.return_rate <= 0.25
    assert np.mean([audit.against_paper["tau"] for audit in audits]) >= 1


def test_information_of_the_papers_own_lists_is_the_published_yardstick(shared_data):
    folder = shared_data / "lindborg2023"
    category = pd.read_csv(folder / "materials/Stimuli.csv").set_index("ID").Kategorie
    trials = pd.read_csv(folder / "data/roi_300-500ms.csv").sort_values(["Subject", "seg"])
    trials = trials.dropna().assign(block=1, kind="word", position=np.nan, text=trials.word_no)
    trials["category"] = trials.word_no.map(category)
    found = [Information(rows, list(category.unique()), Settings().model) for _, rows in trials.groupby("Subject")]
    for goal, value in PAPER.items():
        some = found[::4] if goal in KINDS["measures"] else found
        assert np.mean([one[goal] for one in some]) == pytest.approx(value, rel=0.005 if some is found else 0.03)


@pytest.mark.parametrize(("goal", "design"), [("tau", {}), ("models", SHORT_RUNS)])
def test_optimised_plan_doubles_the_information_and_keeps_every_balance(goal, design):
    _, audit = make(optimize=goal, **design)
    assert audit.information[goal] >= 2 * PAPER[goal]
    assert audit.return_rate <= 0.5
    assert near(audit) <= {"Times that one category follows another", "Showings of each non-word"}


def measures_of(category, count, tau):
    learner = CategoricalLearner(tau=tau, prior=1)
    return learner.observe(Words(category.astype(object), category, 0 * category, count, {}))


@pytest.mark.parametrize(("count", "exact", "tolerance"), [(10, True, 1e-9), (10, False, 2e-3), (40, True, 0.02)])
def test_measures_of_the_search_are_the_learners(count, exact, tolerance):
    rng = np.random.default_rng(0)
    category = np.repeat(rng.integers(count, size=100), rng.integers(1, 9, 100))
    fast = Measures(category, count, Settings().model, exact=exact)
    for tau in (3, 0.5):
        expected = measures_of(category, count, tau)
        assert np.allclose(fast.surprise(tau), expected["bayesian_surprise"], rtol=0, atol=tolerance)
        assert np.allclose(fast.error(tau), expected["prediction_error"], rtol=0, atol=tolerance)


def test_plan_for_measures_doubles_both_separations_and_keeps_what_it_promises(plan):
    optimised, audit = make(optimize="measures")
    words = words_of(optimised)
    category, text = pd.factorize(words.category)[0], words.text.to_numpy()
    lags = np.subtract.outer(range(3000), range(3000))
    earlier = (np.equal.outer(*[pd.factorize(text)[0]] * 2) & (lags > 0)) / 1.0
    terms = [np.ones(3000), *((earlier * np.exp(-abs(lags) / span)).sum(axis=1) for span in (15, 100))]
    own, rivals = measures_of(category, 10, 3), [measures_of(category, 10, tau) for tau in np.geomspace(0.5, 50, 40)]
    names = {"bayesian_surprise": "prediction_error", "prediction_error": "bayesian_surprise"}
    for (name, other), least in zip(names.items(), (2.5 * 1.62e-3, 2.1 * 8.97e-3), strict=True):
        left = min(np.linalg.lstsq(np.c_[*terms, rival[other]][50:], own[name][50:])[1][0] for rival in rivals) / 2950
        assert left > least
        assert audit.information[name] == pytest.approx(left, rel=0.06)
    plain = measures_of(pd.factorize(words_of(plan).category)[0], 10, 3)["bayesian_surprise"]
    surprise = own["bayesian_surprise"]
    assert surprise.std() / np.ptp(surprise) > plain.std() / np.ptp(plain)

    assert words.text.value_counts().tolist() == [30] * 100 and not words.duplicated(["run", "text"]).any()
    assert words.groupby("block").size().tolist() == [250] * 12
    *gaps, tail = map(len, "".join(optimised.kind[optimised.block > 0].str[0]).split("n"))
    assert (len(gaps), min(gaps)) == (200, 8) and max(*gaps, tail) <= 24
    assert audit.passed and "waived Runs of each length" in str(audit) and "Predictability" in str(audit)


@pytest.mark.parametrize(
    ("sizes", "design"),
    [
        ([8, 9, 14, 8], {"max_return_rate": 0.2}),
        ([8] * 20, {"repetitions": 3, "max_return_rate": 0}),
        ([8, 8], {"repetitions": 2}),
    ],
)
def test_plan_for_measures_keeps_the_rules_in_odd_designs(sizes, design, monkeypatch):
    monkeypatch.setattr("stimuli.planning.optimising.sequence.ROUNDS", 500)
    design = {"repetitions": 12, "blocks": 2, "catch_trials": sum(sizes) // 8} | design
    plain, optimised = (make(sizes, optimize=goal, **design)[1] for goal in (None, "measures"))
    assert optimised.passed
    if len(sizes) > 2:
        assert optimised.information["models"] > 1.5 * plain.information["models"]


def test_predictability_of_the_papers_run_lengths_is_the_closed_form():
    # Runs of 4 to 8 never end after 1, 2 or 3 words, and always after 8: (3 * 5 + 1) / 30 of the words.
    assert "20% of runs have the commonest length" in (said := make()[1].predictability)
    assert "After 53% of words" in said


def test_optimising_helps_with_more_categories_than_it_keeps_in_mind():
    plain, optimised = (make([8] * 30, repetitions=6, catch_trials=90, optimize=goal)[1] for goal in (None, "tau"))
    assert optimised.passed and optimised.information["tau"] > 1.3 * plain.information["tau"]


@given(
    sizes=st.lists(st.integers(8, 11), min_size=3, max_size=7),
    run_lengths=st.lists(st.integers(1, 8), min_size=1, max_size=5, unique=True).filter(lambda some: max(some) > 3),
    repetitions=st.integers(2, 13),
    blocks=st.integers(1, 5),
    practice_trials=st.integers(0, 25),
    seed=st.integers(0, 2**64),
)
def test_odd_design_keeps_every_rule_and_is_even_to_within_one(sizes, seed, **design):
    catch_trials = sum(sizes) * design["repetitions"] // 20
    plan, audit = make(sizes, seed, catch_trials=catch_trials, catch_gap=(6, 40), **design)
    assert audit.passed
    for _, words in words_of(plan).groupby("category"):
        standards = words.groupby("run").text.last().value_counts().reindex(words.text.unique(), fill_value=0)
        assert np.ptp(pd.crosstab(words.text, words.position).assign(last=standards).to_numpy(), axis=0).max() <= 1


@pytest.mark.parametrize(("categories", "repetitions"), [(3, 30), (4, 9), (6, 15), (10, 27), (7, 11), (100, 30)])
def test_equal_categories_follow_each_other_evenly_within_the_cap(categories, repetitions):
    plan, audit = make([10] * categories, repetitions=repetitions, catch_trials=0)
    counts = list(pairs_of(plan).values())
    assert np.ptp(counts + [0] * (categories * (categories - 1) - len(counts))) <= 1
    assert audit.passed and audit.return_rate <= 0.25


def test_two_unequal_categories_alternate_and_the_audit_says_that_the_cap_cannot_hold():
    plan, audit = make([8, 12], catch_trials=40)
    assert words_of(plan).text.value_counts().tolist() == [30] * 20
    assert audit.passed and audit.return_rate == 1
    assert "Returns to the category before last" in near(audit)


def test_total_that_no_runs_add_up_to_is_rounded_up_and_said():
    plan, audit = make(run_lengths=[7])
    assert words_of(plan).text.value_counts().value_counts().to_dict() == {30: 90, 31: 10}
    assert "30 to 31; the run lengths do not add up" in str(audit)


def test_too_few_nonwords_to_last_the_session_are_pointed_out():
    assert "Words after the last non-word" in near(make(catch_trials=10)[1])


def test_returns_can_be_ruled_out():
    assert make(max_return_rate=0)[1].return_rate == 0


@pytest.mark.parametrize(
    ("sizes", "design", "conflict"),
    [
        ([10], {}, "neighbouring runs must differ"),
        ([10, 5], {}, 'runs of 8 words, but category "c001".* only 5'),
        ([10, 10, 60], {}, "largest category shows 1800 words and all others 600"),
        ([10] * 10, {"catch_trials": 400}, "400 non-words, each after 8 to 24 words.*3000 words"),
        ([10] * 10, {"run_lengths": [1, 2]}, "needs a run of 3"),
        ([10] * 10, {"blocks": 501}, "only 500 runs"),
        ([10] * 10, {"repetitions": 10**12}, "limit is 100,000"),
        ([10] * 2, {"catch_trials": 0, "max_return_rate": 0.5}, "max_return_rate is 0.5.*2 categories"),
    ],
)
def test_impossible_design_names_its_conflict(sizes, design, conflict):
    with pytest.raises(InputError, match=conflict):
        make(sizes, **design)


def swap(plan, one, other, columns):
    plan.loc[[one, other], columns] = plan.loc[[other, one], columns].to_numpy()


def repeat_a_word(plan, first):
    plan.loc[first + 1, "text"] = plan.text[first]


def cut_a_run(plan, first):
    plan.loc[plan.index[plan.block == 1][-1], "block"] = 2


def move_a_nonword_to_a_standard(plan, first):
    catch = plan.index[(plan.block > 0) & (plan.kind == "nonword")][0]
    swap(plan, catch, plan.index[plan.run == plan.run[catch + 1]][-1] - 1, list(plan.columns))


def reorder_a_run(plan, first):
    swap(plan, first, first + 1, ["text"])


@pytest.mark.parametrize(
    ("damage", "rule"),
    [
        (repeat_a_word, "Words repeated within a run"),
        (repeat_a_word, "Showings of each word"),
        (cut_a_run, "Runs cut by a break"),
        (cut_a_run, "Words in each block"),
        (move_a_nonword_to_a_standard, "Non-words beside a standard"),
        (reorder_a_run, "Each word as deviant"),
    ],
)
def test_audit_notices_damage(plan, damage, rule):
    damaged = plan.copy()
    damage(damaged, plan.index[plan.block == 1][0])
    assert rule in near(audit_plan(damaged, PAPER_LISTS, Settings()))
