import numpy as np
import pytest

from analysis.fit import fit
from analysis.statistics import regression
from analysis.statistics.adjustment import Adjustment
from analysis.statistics.eeg.maps import mixed_map
from analysis.statistics.regression import Regression
from analysis.statistics.sample import sample_of
from model.nuisance import nuisance_terms
from tests.analysis.roving import dataset_of, roving


def mapper(table):
    trials = dataset_of(table).trials
    sample = sample_of(trials, table.trial > 0)
    adjustment = Adjustment(sample, nuisance_terms(trials, ()))

    def fitted(regressor, eeg):
        model = Regression(adjustment, np.array(regressor)[:, None], adjustment.item_ratio(eeg))
        return mixed_map(model, lambda subject: eeg[sample.rows.subjects[subject]], 200)

    return fitted


@pytest.mark.parametrize(("subjects", "flipped"), [(12, "subjects"), (3, "stretches"), (1, "stretches")])
def test_only_the_planted_cell_is_found_and_a_flat_one_does_no_harm(subjects, flipped):
    table = roving(subjects, 200, slope=-12)
    eeg = np.random.default_rng(1).normal(0, 3, (len(table), 20))
    eeg[:, 4], eeg[:, 9] = table.amplitude, 0
    fitted = mapper(table)(table.planted, eeg)
    assert fitted.flipped == flipped
    assert fitted.cells.index[fitted.cells.p_corrected < 0.01].tolist() == [4]
    assert fitted.cells.index[~fitted.cells.converged].tolist() == [9]


def test_a_cell_that_is_summed_piece_by_piece_equals_a_single_fit(monkeypatch):
    monkeypatch.setattr(regression, "VALUES_AT_ONCE", 70)
    table = roving()
    cells = mapper(table)(table.planted, table[["amplitude", "amplitude"]].to_numpy()).cells
    expected = fit(table, "amplitude ~ planted + subject + (1 | item)").fixed["planted"]
    assert cells.slope.tolist() == pytest.approx([expected.estimate] * 2, rel=1e-3)
    assert cells.se.tolist() == pytest.approx([expected.se] * 2, rel=0.2)


@pytest.mark.parametrize("shared_by", ["subject", "item"])
def test_differences_between_subjects_or_items_do_not_pass_for_an_effect(shared_by):
    rng, table = np.random.default_rng(0), roving(12, 100)
    codes, fitted = table[shared_by].factorize()[0], mapper(table)
    regressor = table.planted.to_numpy() if shared_by == "subject" else rng.random(20)[codes]
    carrier = regressor[:, None] if shared_by == "subject" else 1
    studies = (rng.normal(size=(1200, 10)) + 2 * rng.normal(size=(20, 10))[codes] * carrier for _ in range(60))
    assert sum(fitted(regressor, eeg).cells.p_corrected.min() < 0.05 for eeg in studies) <= 7


def test_slope_that_all_subjects_share_but_the_model_cannot_tell_from_zero_is_not_significant():
    table = roving(12, 100)
    noise = np.tile(np.random.default_rng(0).normal(0, 10, 100), 12)
    regressor = np.tile(np.random.default_rng(1).random(100), 12)
    noise -= np.polyval(np.polyfit(regressor, noise, 1), regressor)
    cell = mapper(table.assign(item=""))(regressor, (noise + 0.1 * regressor)[:, None]).cells.iloc[0]
    assert cell.p_corrected > 0.5
