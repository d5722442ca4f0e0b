"""The paper's statistics from the authors' own files, against lmerTest and the authors' scripts."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from analysis.analyze import analyze
from analysis.sources.tables.loading import Tables, load_tables
from analysis.statistics.eeg.erp import contrast
from analysis.surprise import add_surprise
from study.formats.yaml_files import read_yaml
from study.settings import Settings
from study.settings.analysis import NAMED_ROIS
from study.trials import Trials
from tests.support import ROOT, n400lab

EXAMPLE = ROOT / "examples" / "lindborg2023.yaml"
MEASURES = {"BS": "bayesian_surprise", "PE": "prediction_error", "sw": "category_switch"}


@pytest.fixture(scope="module")
def out(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    n400lab("analyze", shared_data / "lindborg2023", "--settings", EXAMPLE, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text(encoding="utf-8"))


def test_the_papers_trials_enter_the_fit(results):
    assert results["n_trials"] == 117_432
    assert results["left_out"] == {"marked as rejected": 1091, "amplitude beyond ±75 µV": 224, "unknown word": 17}


def test_every_model_of_the_scan_matches_lmertest(results, shared_data):
    models = {(model["measure"], model["tau"]): model for model in results["models"]}
    reference = pd.read_csv(shared_data / "reference" / "lindborg_lmertest.csv")
    assert len(reference) == 17
    for row in reference.itertuples():
        model = models[MEASURES[row.predictor[:2]], int(row.predictor[2:] or 0) or None]
        ours = [model[name] for name in ("intercept", "slope", "se", "F", "df", "p", "criterion")]
        assert ours == pytest.approx([row.b0, row.b1, row.se, row.F, row.df, row.p, row.REML], rel=1e-4, abs=0)
    assert results["best_tau"] == 3
    spreads = [results["intercept_model"]["sd"][name] for name in ("item", "subject", "residual")]
    assert spreads == pytest.approx(reference.loc[0, ["sd_word", "sd_subject", "sd_resid"]].tolist(), rel=1e-4)


def test_the_akaike_weights_are_the_papers(results):
    assert results["weights"]["paper"]["bayesian_surprise"] == pytest.approx(0.9725, abs=5e-5)
    assert list(results["weights"]["paper_with_prediction_error"].values()) == pytest.approx(
        [0.593, 0.390, 0.017], abs=5e-4
    )
    errors = [model for model in results["models"] if model["measure"] == "prediction_error"]
    assert max(errors, key=lambda model: model["F"])["tau"] == 6


def test_the_papers_model_finds_the_effect_with_an_uncertain_tau(results, out):
    assert results["paper"]["effect"]["found"]
    assert results["paper"]["tau"] == pytest.approx({"estimate": 3.5, "low": 1, "high": 8}, abs=0.2)
    assert "Its corrected p is Bonferroni's bound" in (out / "report.html").read_text(encoding="utf-8")


def test_the_adjusted_model_finds_the_effect_with_a_shorter_memory_and_no_lone_winner(results):
    assert results["effect"]["found"]
    assert results["tau"] == pytest.approx({"estimate": 1.6, "low": 0.62, "high": 3.0}, abs=0.1)
    assert {"bayesian_surprise", "prediction_error", "run_length"} <= set(results["supported"])
    assert results["nuisance"]["repetition: 15"]["t"] > 2
    assert len(results["findings"]) == 4


def test_the_sharpened_amplitude_has_three_times_the_papers_f(results):
    assert results["sharpened"]["F"] > 3 * 54.427
    assert results["sharpened"]["tau"] == pytest.approx({"estimate": 2.1, "low": 1.4, "high": 3.1}, abs=0.15)


def test_the_slope_model_is_singular_as_in_lmertest(results):
    model = results["slope_model"]
    assert model["singular"]
    assert [model["slope"], model["se"]] == pytest.approx([-0.73734, 0.10102], abs=1e-5)
    assert model["criterion"] == pytest.approx(894355.861, abs=1e-3)


def test_ridge_finds_the_papers_22_negative_samples(results, out):
    assert results["over_time"]["ridge_lambda"] == 1000
    significant = pd.read_csv(out / "tables" / "time_course.tsv", sep="\t").query("ridge_p_holm < 0.05")
    assert len(significant) == 22
    assert (1000 * significant.time.iloc[[0, -1]]).round().tolist() == [328, 492]
    assert (significant.ridge_coefficient < 0).all()


def test_the_topographies_are_fronto_central_and_negative(out):
    channels = pd.read_csv(out / "tables" / "channels.tsv", sep="\t", index_col="channel")
    for column in ("ridge_coefficient", "difference", "slope"):
        assert len(set(channels[column].nsmallest(5).index) & set(NAMED_ROIS["fronto-central"])) >= 4
        assert (channels.loc[list(NAMED_ROIS["fronto-central"]), column] < 0).all()


def test_the_erp_contrast_matches_the_authors_script(results, shared_data):
    assert (round(results["erp"]["t"], 2), results["erp"]["df"]) == (-3.29, 39)
    settings, folder = read_yaml(EXAMPLE, Settings), shared_data / "lindborg2023"
    tables = Tables(**{name: folder / getattr(settings.tables, name) for name in ("trials", "time_courses", "items")})
    trials = load_tables(tables, settings.tables, settings.analysis, new_window=True).trials
    assert round(contrast(trials, Trials(trials).roles().where(~trials.rejected, "")).t, 2) == -3.42


def test_the_centro_parietal_roi_is_a_named_choice(shared_data, tmp_path):
    published = shared_data / "lindborg2023"
    (tmp_path / "means").mkdir()
    for name in ("0.csv.gz", "1.csv.gz"):
        shutil.copy(published / "data" / "channel_300-500ms" / name, tmp_path / "means")
    analyze(
        tmp_path / "means",
        out=tmp_path / "out",
        roi="centro-parietal",
        columns={"trial": "seg", "item": "word_no", "rejected": "badseg"},
        items=published / "materials" / "Stimuli.csv",
        item_columns={"item": "ID", "category": "Kategorie"},
    )
    names = "FC3 FC1 FCz FC2 FC4 C3 C1 Cz C2 C4 CP3 CP1 CPz CP2 CP4".split()  # noqa: SIM905
    expected = pd.read_csv(tmp_path / "means" / "0.csv.gz")[names].mean(axis=1)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / "trials.tsv", sep="\t").amplitude[:3000], expected)


def test_surprise_matches_the_authors_code_and_gijsens(shared_data):
    path = shared_data / "reference" / "lindborg_surprise_subject0_tau3.csv"
    ours, reference = add_surprise(path, tau=3, columns={"trial": "seg"}).table, pd.read_csv(path)
    for name, theirs in [
        ("bayesian_surprise", "BS_lindborg"),
        ("bayesian_surprise", "BS_gijsen"),
        ("prediction_error", "PE_lindborg"),
        ("confidence_corrected_surprise", "CS_gijsen"),
    ]:
        np.testing.assert_allclose(ours[name], reference[theirs], rtol=0, atol=1e-9)
