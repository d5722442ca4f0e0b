import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.statistics.adjustment import Adjustment
from analysis.statistics.flips import family_p
from analysis.statistics.regression import Regression
from analysis.statistics.sample import sample_of
from model.nuisance import nuisance_terms, word_lags
from tests.analysis.roving import dataset_of, results_of, roving
from tests.analysis.sentences import latin_square


def adjusted(table, **options):
    trials = dataset_of(table).trials
    nuisance = nuisance_terms(trials)
    design = np.column_stack([pd.get_dummies(nuisance.blocks).astype(float), nuisance.columns])
    return Adjustment(sample_of(trials, trials.trial > 0, **options), nuisance), design


def test_without_items_the_model_is_least_squares_with_errors_clustered_by_subject():
    table = roving(12, 300).assign(item="")
    adjustment, terms = adjusted(table)
    both = table[["planted", "amplitude"]].to_numpy()
    x, y = (both - terms @ np.linalg.lstsq(terms, both)[0]).T
    slope = x @ y / (x @ x)
    shares = pd.Series(x * (y - slope * x) / (x @ x)).groupby(table.subject).sum()
    fit = Regression(adjustment, both[:, :1], 0).model(both[:, 1])
    assert (fit.slope, fit.df) == pytest.approx((slope, 11))
    assert fit.se == pytest.approx(np.sqrt(12 / 11 * (shares**2).sum()), rel=0.002)


def test_with_items_the_slope_is_that_of_generalised_least_squares():
    table, ratio = roving(3, 150), 0.3
    adjustment, terms = adjusted(table)
    items = pd.get_dummies(table.item).to_numpy(float)
    design = np.column_stack([table.planted, terms])
    weighted = np.linalg.solve(np.eye(len(table)) + ratio * items @ items.T, design)
    expected = np.linalg.lstsq(weighted.T @ design, weighted.T @ table.amplitude)[0][0]
    fit = Regression(adjustment, table[["planted"]].to_numpy(), ratio).model(table.amplitude.to_numpy())
    assert fit.slope == pytest.approx(expected, abs=0.05 * fit.se)


def test_the_flips_of_one_member_agree_with_an_exact_permutation_test():
    scores = np.random.default_rng(0).normal(0.5, 1, 12)
    exact = stats.permutation_test([scores], np.sum, permutation_type="samples", n_resamples=np.inf).pvalue
    assert family_p(scores[:, None], 20_000)[0] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("confound", ["repetition", "drift"])
def test_a_confound_that_fools_the_papers_model_does_not_fool_the_verdict(confound):
    table = roving(12, 500, slope=0, categories=8)
    lags = word_lags(dataset_of(table).trials)
    added = {"repetition": -0.6 * np.log(np.nan_to_num(lags, nan=300)), "drift": 25 * np.exp(-table.trial / 8)}
    results = results_of(table.assign(amplitude=table.amplitude + added[confound]))
    assert results.paper.search.corrected_p.min() < 0.001
    assert not results.verdict.found
    assert results.confounds.spreads["time" if confound == "drift" else confound] > 0.5


@pytest.mark.parametrize(("items_sd", "versions_sd"), [(4, 0), (0, 3)])
def test_the_error_of_a_slope_counts_what_an_items_versions_do_not_share(items_sd, versions_sd):
    table, rng = latin_square(20, 40).query("target == 1").reset_index(drop=True), np.random.default_rng(0)
    adjustment, _ = adjusted(table.drop(columns="sentence"), column="cloze")
    noise = rng.normal(0, 4, (len(table), 400))
    for sd, column in [(items_sd, "item"), (versions_sd, "sentence")]:
        noise += rng.normal(0, sd, (80, 400))[table[column].factorize()[0]]
    regression = Regression(adjustment, table[["cloze"]].to_numpy(), adjustment.item_ratio(noise))
    fits = regression.slopes(regression.sums(noise), np.ones(1))
    assert fits.se.mean() == pytest.approx(fits.slope.std(), rel=0.13)
