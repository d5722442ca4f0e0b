"""A column of numbers or of conditions in place of the learners."""

import numpy as np
import pandas as pd
import pytest

from analysis.analyze import analyze
from analysis.report.summary import summary
from study.errors import InputError
from tests.analysis.roving import results_of, roving
from tests.analysis.sentences import latin_square


def test_a_column_is_tested_in_its_own_units_with_no_category_and_no_judgement_of_its_sign(tmp_path):
    table = latin_square().query("target == 1")[["subject", "trial", "item", "cloze", "amplitude"]]
    table.loc[table.index[:5], "cloze"] = np.nan
    results = analyze(table, measure="cloze", out=tmp_path).results
    assert results["effect"]["slope"] == pytest.approx(3 / 0.8, abs=3 * results["effect"]["se"])
    assert "more positive where cloze is higher" in results["findings"][0]
    assert results["findings"][-1] == "Every model leaves out 5 trials with no value for cloze."
    assert "N400" not in " ".join(results["findings"])
    assert (results["best_model"], results["tau"]["estimate"]) == ("cloze", None)


def test_the_unit_of_a_column_changes_only_the_slope():
    table = latin_square(6, 12)
    usual, tiny = (results_of(table.assign(cloze=table.cloze * unit), measure="cloze") for unit in (1, 1e-9))
    assert (tiny.effect.slope * 1e-9, tiny.verdict.p) == pytest.approx((usual.effect.slope, usual.verdict.p))


def test_one_subject_with_a_few_sentences_still_gets_the_difference():
    (pair,) = summary(results_of(latin_square(1, 16, effects=(0, -20))))["conditions"]["pairs"]
    assert pair["difference"] == pytest.approx(-20, abs=4)


def test_a_table_with_no_trial_numbers_gives_the_same_slope_however_it_is_sorted(tmp_path):
    table = latin_square().query("target == 1")[["subject", "item", "cloze", "amplitude"]]
    shown, by_cloze = (
        analyze(own, measure="cloze", out=tmp_path).results for own in (table, table.sort_values("cloze"))
    )
    assert by_cloze["effect"]["slope"] == pytest.approx(shown["effect"]["slope"])
    assert any("order of the trials is unknown" in note for note in shown["notes"])


def test_sentences_compare_their_conditions_at_the_target_word(tmp_path):
    results = analyze(latin_square().drop(columns="category"), by="condition", out=tmp_path).results
    (pair,) = results["conditions"]["pairs"]
    assert (pair["condition"], pair["reference"]) == ("odd", "expected")
    assert pair["difference"] == pytest.approx(-3, abs=3 * pair["se"])
    assert results["left_out"] == {"not a target word": 2 * 12 * 24}
    assert '"odd" is more negative than that for "expected"' in results["findings"][1]


def test_of_three_conditions_only_the_pairs_that_differ_are_significant():
    results = summary(results_of(latin_square(12, 36, conditions=("a", "b", "c"), effects=(0, 0, -3))))
    found = {pair["reference"] + pair["condition"]: pair["p"] < 0.05 for pair in results["conditions"]["pairs"]}
    assert found == {"ab": False, "ac": True, "bc": True}


def test_sentences_with_a_learner_get_its_measure_and_their_conditions():
    class Model:
        measures = {"lm_surprisal": False}

        def reset(self, tau):
            pass

        def observe(self, words):
            return {"lm_surprisal": np.array([text.endswith("-1") + len(text) / 50 for text in words.text])}

    results = summary(results_of(latin_square(), learners=[Model()]))
    assert results["supported"] == ["lm_surprisal"]
    assert "as expected of the N400" in results["findings"][0]
    assert results["conditions"]["pairs"][0]["p"] < 0.001


def test_word_position_does_not_pass_for_a_measure_that_follows_it():
    table, rng = latin_square(effects=(0, 0)).drop(columns="target"), np.random.default_rng(1)
    position = table.position.to_numpy(float)
    table["surprisal"] = rng.normal(size=99)[table.text.factorize()[0]] - position
    results = results_of(table.assign(amplitude=table.amplitude + 3 * position), measure="surprisal")
    assert results.paper.search.found
    assert not results.verdict.found


def test_cloze_predicts_the_n400_of_nieuwland_and_colleagues(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "nieuwland2018" / "df_eeg.csv")
    effect = analyze(table, columns={"subject": "subj", "amplitude": "n400"}, measure="cloze", out=tmp_path).results
    slopes = [np.polyfit(own.cloze, own.n400, 1)[0] for _, own in table.groupby("subj")]
    assert effect["effect"]["found"]
    assert effect["effect"]["slope"] == pytest.approx(np.mean(slopes), abs=0.15)


@pytest.mark.parametrize(
    ("measure", "message"),
    [("amplitude", "what is predicted"), ("item", "must hold numbers"), ("age", "Nothing is left of age")],
)
def test_a_column_that_cannot_be_the_measure_is_refused(measure, message):
    table = roving(3, 50)
    with pytest.raises(InputError, match=message):
        results_of(table.assign(age=20 + table.subject.factorize()[0]), measure=measure)
