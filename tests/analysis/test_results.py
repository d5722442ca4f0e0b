import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.report.summary import summary
from study.errors import InputError
from tests.analysis.roving import results_of, roving


class Lookup:
    """A lab's own learner with no tau: each item's value from a mapping."""

    measures = {"own": False}

    def __init__(self, values):
        self.values = values

    def reset(self, tau):
        pass

    def observe(self, words):
        return {"own": np.array([self.values.get(text, np.nan) for text in words.text])}


def test_a_planted_slope_and_tau_are_recovered():
    results = summary(results_of(roving(8, 400, slope=-12, tau=6)))
    model = results["intercept_model"]
    assert abs(model["slope"]) > 8 * model["se"]
    assert model["slope"] == pytest.approx(-12, abs=3 * model["se"])
    assert results["tau"]["low"] < 6 < results["tau"]["high"]
    assert results["effect"]["slope"] == pytest.approx(-12, abs=3 * results["effect"]["se"])
    assert "bayesian_surprise" in results["supported"]
    assert (results["best_tau"], results["paper"]["lead"]["tau"]) == (6, 6)


def test_with_no_effect_no_tau_and_no_model_is_claimed():
    results = summary(results_of(roving(slope=0)))
    assert not results["effect"]["found"]
    assert results["tau"] == {"estimate": None, "low": None, "high": None}
    assert (results["best_model"], results["supported"]) == (None, [])
    assert results["lead"]["tau"] == 3
    assert results["findings"][0].startswith("No effect")


def test_the_charge_for_tau_lets_a_true_switch_model_win():
    table = roving(slope=0)
    switch = table.category != table.groupby("subject").category.shift()
    assert summary(results_of(table.assign(amplitude=table.amplitude - 6 * switch)))["best_model"] == "category_switch"


def test_a_tau_beyond_the_scan_is_pointed_out():
    results = summary(results_of(roving(slope=-30, tau=40, noise=0.3)))
    assert results["tau"]["estimate"] == pytest.approx(40, rel=0.1)
    assert any("Widen analysis.taus" in sentence for sentence in results["findings"])


def test_a_reversed_effect_is_called_one():
    assert "opposite of an N400 effect" in summary(results_of(roving(slope=6)))["findings"][0]


def test_the_sign_is_not_judged_outside_the_n400s_window():
    verdict = summary(results_of(roving(slope=6), window=[0.6, 0.8]))["findings"][0]
    assert "more positive for more surprising words (p" in verdict
    assert "holds for these people only" in verdict


def test_one_subject_with_no_items_is_plain_regression():
    table = roving(1, 100, categories=2).assign(item="")
    results = summary(results_of(table))
    model = next(m for m in results["models"] if (m["measure"], m["tau"]) == ("bayesian_surprise", 3))
    expected = stats.linregress(table.planted, table.amplitude)
    assert [model["slope"], model["se"], model["p"]] == pytest.approx(
        [expected.slope, expected.stderr, expected.pvalue]
    )
    assert results["random_terms"] == []
    assert sum("no random term" in note for note in results["notes"]) == 2


def test_rejected_trials_teach_the_learner_but_do_not_set_the_scale():
    table = roving(1, 200).assign(item="")
    table["rejected"] = table.planted > 0.9
    kept = table[~table.rejected]
    model = results_of(table, taus=[3]).paper.intercepts
    assert model.slope == pytest.approx(stats.linregress(kept.planted / kept.planted.max(), kept.amplitude).slope)


def test_covariates_enter_every_model_in_their_own_units():
    table = roving(1, 200).assign(item="", hand=["left", "right"] * 100)
    table["amplitude"] += 0.05 * table.trial + 2 * (table.hand == "right")
    results = results_of(table, covariates=["trial", "hand"], taus=[3])
    design = np.column_stack([np.ones(200), table.trial, table.hand == "right", table.planted])
    expected = np.linalg.lstsq(design, table.amplitude)[0]
    assert [row["estimate"] for row in results.paper.intercepts.covariates] == pytest.approx(expected[1:3])
    assert results.paper.search.best.slope["bayesian_surprise"] == pytest.approx(expected[3])


def test_another_learner_competes_on_the_same_trials_and_leads_where_it_wins():
    table = roving(slope=0)
    values = {f"w{number}": number % 7 for number in range(1, 20)}
    table["amplitude"] -= 3 * table.item.map(values).fillna(0)
    results = summary(results_of(table, learners=[Lookup(values)]))
    assert results["best_model"] == results["lead"]["measure"] == "own"
    assert results["left_out"] == {"no value for own": (table.item == "w0").sum()}
    assert results["effect"]["n_models"] == 62
    assert results["tau"]["estimate"] is None


@pytest.mark.parametrize(
    ("values", "why"), [({}, "own has no value on 800"), ({f"w{n}": 2.0 for n in range(20)}, "own is constant")]
)
def test_a_measure_that_cannot_be_fitted_is_left_out_with_a_note(values, why):
    results = summary(results_of(roving(), learners=[Lookup(values)]))
    assert results["n_trials"] == 800
    assert "own" not in results["weights"]["charged"]
    assert why in results["notes"][0]


def test_a_stream_that_switches_on_every_word_leaves_out_the_switch_and_the_erp():
    table = roving(2, 300)
    results = summary(results_of(table[table.category != table.category.shift()].reset_index(drop=True)))
    assert "category_switch is constant" in results["notes"][0]
    assert results["weights"]["paper"] is None


def test_a_subject_with_no_usable_trial_does_no_harm():
    table = roving()
    without = summary(results_of(table[table.subject != "s3"]))
    with_none = summary(results_of(table.assign(amplitude=table.amplitude.mask(table.subject == "s3"))))
    assert with_none["left_out"] == {"no EEG": 200}
    pd.testing.assert_frame_equal(pd.DataFrame(with_none["models"]), pd.DataFrame(without["models"]))


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"category": "bird"}, {}, "needs words of at least two categories"),
        ({"amplitude": 2.0}, {}, "amplitude is constant"),
        ({"amplitude": 4000.0}, {}, "Most amplitudes are beyond ±75 µV"),
        ({"rejected": True}, {}, r"Only 0 of 100 trials .*rejected: 100"),
        ({"age": 20}, {"covariates": ["age"]}, 'covariate "age" is constant'),
        ({"time": np.arange(100)}, {"covariates": ["time", "trial"]}, "follows from the others"),
        ({}, {"measure": "bayesian_suprise"}, 'Did you mean "bayesian_surprise"'),
    ],
)
def test_data_that_cannot_be_fitted_get_a_message_that_names_the_cause(changes, settings, message):
    with pytest.raises(InputError, match=message):
        results_of(roving(1, 100).assign(**changes), **settings)
