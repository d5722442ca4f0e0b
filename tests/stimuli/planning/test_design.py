import pytest

from stimuli.planning import make_plan
from stimuli.planning.design import design_study
from study.errors import InputError
from study.plans import read_plan
from study.settings import load_settings
from tests.stimuli.studies import SMALL, WORDS, write_study
from tests.support import ROOT, n400lab


def test_design_writes_the_plan_that_run_would_make_and_prints_its_audit(tmp_path):
    printed = n400lab("design", ROOT, "--seed", 7, "--out", tmp_path / "plan.tsv").stdout
    assert read_plan(tmp_path / "plan.tsv").equals(make_plan(ROOT, load_settings(ROOT), 7))
    assert "Words in each block: 250 (12 blocks)" in printed and "cap 25%" in printed


def test_optimize_as_an_option_equals_the_setting_and_reports_its_price(tmp_path):
    by_option = design_study(write_study(tmp_path / "a"), optimize="models")
    study = write_study(tmp_path / "b", design=SMALL | {"optimize": "models"})
    assert by_option.plan.equals(make_plan(study, load_settings(study), 1))
    assert "gains and gives up" in str(by_option) and "variance of surprise" in str(by_option)


def test_design_replaces_a_plan_but_no_list_and_no_sessions_plan(tmp_path):
    study = write_study(tmp_path)
    design_study(study, seed=1, out=study / "plan.tsv")
    second = design_study(study, seed=2, out=study / "plan.tsv").plan
    (study / "session.json").touch()
    for name in ("plan.tsv", "stimuli/words.csv"):
        with pytest.raises(InputError, match="nothing was changed"):
            design_study(study, seed=3, out=study / name)
    assert read_plan(study / "plan.tsv").equals(second)
    assert (study / "stimuli/words.csv").read_text(encoding="utf-8") == WORDS


def test_nonword_list_is_needed_only_for_catch_trials(tmp_path):
    absent = {"nonwords": "absent.csv"}
    assert len(design_study(write_study(tmp_path, stimuli=absent, design=SMALL | {"catch_trials": 0})).plan) == 70
    assert design_study(write_study(tmp_path, nonwords="word\n", design=SMALL | {"catch_trials": 0})).audit.passed
    with pytest.raises(InputError, match=r"absent\.csv is missing"):
        design_study(write_study(tmp_path, stimuli=absent))


@pytest.mark.parametrize("option", [{"seed": -1}, {"optimize": "power"}, {"columns": {"noun": "Wort"}}])
def test_bad_option_is_refused(tmp_path, option):
    with pytest.raises(InputError, match=r"-1|power|noun"):
        design_study(write_study(tmp_path), **option)
