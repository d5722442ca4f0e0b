from dataclasses import replace

import numpy as np
import pytest

from analysis.mixed import Moments, fit_models
from analysis.statistics.paper.presence import simulate_search
from analysis.statistics.sample import sample_of
from tests.analysis.roving import dataset_of, roving


def sample_from(table):
    return sample_of(dataset_of(table).trials, table.trial > 0)


def test_copies_of_one_regressor_need_no_correction():
    table = roving(1, 12).assign(item="")
    null = simulate_search(sample_from(table), np.column_stack([table.planted, 1 - 2 * table.planted]))
    assert null.corrected(np.array([0.05, 0.3])) == pytest.approx([0.05, 0.3], rel=0.08)


def test_independent_regressors_get_sidaks_correction_and_bonferronis_beyond_the_simulations():
    null = simulate_search(sample_from(roving(2, 1000)), np.random.default_rng(0).normal(size=(2000, 10)))
    assert null.corrected(np.array([0.02, 1e-9])) == pytest.approx([1 - 0.98**10, 1e-8], rel=0.05)


def test_the_threshold_is_that_of_refitting_studies_with_no_effect():
    rng, table = np.random.default_rng(0), roving(4, 100, slope=0)
    sample = sample_from(table)
    by_subject = 5 * rng.normal(size=(4, 8))[sample.terms["subject"].groups]
    regressors = table.planted.to_numpy()[:, None] + 0.3 * rng.normal(size=(400, 8)) + 0.05 * by_subject
    studies = rng.normal(0, 3, (400, 1000)) + rng.normal(0, 3, (4, 1000))[sample.terms["subject"].groups]
    fits = [fit_models(sample.random, Moments.of(sample.random, sample.fixed, studies, x)) for x in regressors.T]
    smallest = np.min([fit.p[:, -1] for fit in fits], axis=0)
    corrected = simulate_search(replace(sample, amplitude=studies[:, 0]), regressors).corrected(smallest)
    assert (smallest < 0.05).mean() > 0.15
    assert 0.03 < (corrected < 0.05).mean() < 0.07
