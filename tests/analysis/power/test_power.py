"""`power` against closed forms. scripts/calibrate_power.py compares it with the analysis of simulated trials."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from analysis.power.planning import power
from stimuli.new_study import init_study
from study.errors import InputError
from tests.support import address_of, n400lab

SHORT = {"repetitions": 6, "blocks": 4, "catch_trials": 0, "practice_trials": 0}
PLAIN = {"item_sd": 0, "repetition": 0, "lost_trials": 0, "noise": 10}
WORDS = 400


def study_with(folder, **sections):
    init_study(folder)
    (folder / "config.yaml").write_text(yaml.safe_dump({"design": SHORT} | sections, sort_keys=False))
    return folder


def one_word_sentences(**columns):
    """A plan with a column whose SD is 1, and two conditions that are independent of it."""
    count = np.arange(WORDS)
    plan = pd.DataFrame({"trial": count + 1, "block": 1, "kind": "word", "text": count.astype(str), "isi": 1.0})
    own = {"sentence": count, "x": np.resize([1.0, -1], WORDS), "condition": np.resize([*"aabb"], WORDS)}
    return plan.assign(run=count + 1, position=1, **own | columns)


def closed_form(noncentrality, df):
    critical = stats.t.isf(0.025, df)
    return stats.nct.sf(critical, df, noncentrality) + stats.nct.cdf(-critical, df, noncentrality)


def planned(folder, simulation, **options):
    study = study_with(folder, simulation=PLAIN | simulation, analysis={"adjust_for": ["blocks"]})
    return power(study, plan=one_word_sentences(), subjects=[20], trials=[WORDS], studies=2000, **options)


@pytest.mark.parametrize(("slope_sd", "lost"), [(0, 0), (0.5, 0), (0, 0.5)])
def test_power_for_a_column_is_that_of_a_t_test_of_the_subjects_slopes(tmp_path, slope_sd, lost):
    found = planned(tmp_path, {"measure": "x"}, slope=0.3, slope_sd=slope_sd, lost_trials=lost)
    error = np.sqrt(slope_sd**2 + 100 / WORDS / (1 - lost))
    assert found.sizes.power[0] == pytest.approx(closed_form(0.3 * np.sqrt(20) / error, 19), abs=0.035)
    exact = next(n for n in range(10, 200) if closed_form(0.3 * np.sqrt(n) / error, n - 1) >= 0.8)
    assert found.needed == {"effect": pytest.approx(exact, rel=0.25)}


def test_items_that_all_subjects_share_limit_the_power_for_a_shift_between_conditions(tmp_path):
    found = planned(tmp_path, {"item_sd": 3, "slope_sd": 0, "levels": {"b": {"shift": 0.8}}})
    error = np.sqrt(4 / WORDS * (3**2 + 100 / 20))
    assert found.sizes.power[0] == pytest.approx(closed_form(0.8 / error, 60), abs=0.04)


def test_groups_differ_as_in_a_two_sample_t_test_and_conditions_as_in_a_paired_one(tmp_path):
    groups = planned(tmp_path / "g", {"measure": "x", "slope_sd": 0.5}, by="group", slope=[0, 0.7])
    assert groups.sizes.slope_difference[0] == pytest.approx(closed_form(0.7 / np.sqrt(0.5 / 5), 18), abs=0.035)
    assert "subjects in all to find that the groups differ in slope" in repr(groups)
    conditions = planned(tmp_path / "c", {"measure": "x", "slope_sd": 0.5}, by="condition", slope=[0, 0.5])
    assert conditions.sizes.slope_difference[0] == pytest.approx(closed_form(0.5 * np.sqrt(20), 19), abs=0.035)


def test_with_no_effect_every_test_fires_at_its_level(tmp_path):
    study = study_with(tmp_path, conditions={"a": {}, "b": {}})
    found = power(study, subjects=[4, 12], trials=[600], studies=1500, slope=0, by="condition")
    assert np.allclose(found.sizes[["power", "slope_difference"]], 0.05, atol=0.02)
    assert found.sizes.power_se[0] == pytest.approx(np.sqrt(0.05 * 0.95 / 1500), rel=0.2)
    assert "false alarms" in repr(found)


def test_the_page_gives_three_sample_sizes_and_what_optimising_saves(tmp_path, page):
    found = power(study_with(tmp_path), subjects=[40], trials=[600], studies=400, slope=-2.5, optimize="measures")
    assert found.needed["effect"] <= found.needed_plain["effect"]
    assert found.needed["measures"] < 0.7 * found.needed_plain["measures"]
    assert found.sizes.tau_covered[0] == pytest.approx(0.95, abs=0.035)
    assert np.allclose(found.models.groupby(["subjects", "truth"]).share.sum(), 1)
    page.set_viewport_size({"width": 640, "height": 900})
    page.goto(address_of(found.report))
    assert page.locator(".findings li").count() == 3
    assert "so optimising saves" in page.inner_text(".findings")
    assert "Simulated data" in page.inner_text("body")
    assert page.evaluate("document.images[0].naturalWidth > 0 && document.documentElement.scrollWidth <= 640")


def test_command_takes_a_pilots_variances(tmp_path):
    study = study_with(tmp_path)
    variances = {"measure": "category_switch", "tau": None, "slope": -20, "subject_sd": None, "item_sd": 1}
    (study / "pilot.json").write_text(json.dumps({"variances": variances | {"residual_sd": 5}}))
    n400lab("power", study, "--pilot", study / "pilot.json", "--subjects", 1, "--trials", 50, "--studies", 50)
    assumed = json.loads((study / "results" / "power.json").read_text())["assumptions"]
    assert (assumed["slope"], assumed["spread"]) == (-20, {"subject": 1.58, "item": 1, "residual": 5})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"trials": [WORDS + 1]}, "`trials` cannot be"),
        ({"subjects": [0]}, "`subjects` cannot be"),
        ({"studies": 10**6}, "`studies` cannot be"),
        ({"tau": 0}, "`tau` cannot be"),
        ({"by": "group", "tau": [1, -1]}, "`tau` cannot be"),
        ({"slope": [1, 2, 3]}, "3 values, but condition has 2: a, b"),
        ({"by": "conditon"}, 'no column "conditon".*"condition"'),
    ],
)
def test_bad_option_is_refused_by_name(tmp_path, options, complaint):
    with pytest.raises(InputError, match=complaint):
        power(study_with(tmp_path, simulation={"measure": "x"}), plan=one_word_sentences(), **options)


def test_sentences_need_an_effect_to_be_named(tmp_path):
    with pytest.raises(InputError, match="no categories to learn"):
        power(study_with(tmp_path), plan=one_word_sentences())
