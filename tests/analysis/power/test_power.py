import json

import numpy as np
import pytest
from scipy import stats

from analysis.mixed import Moments, fit_models
from analysis.power.planning import power
from analysis.power.studies import Draws, Spread, Stream, Studies
from stimuli.new_study import init_study
from study.errors import InputError
from tests.support import n400lab


@pytest.fixture
def study(tmp_path):
    init_study(tmp_path)
    return tmp_path


def test_drawn_cross_products_behave_like_drawn_trials():
    rng, count = np.random.default_rng(0), 1500
    stream = Stream(np.arange(60) % 12, rng.random((60, 2)))
    studies = Studies([stream], 5, Spread(subject=2, item=1, residual=3))
    x, subject, item = np.tile(stream.regressors, (5, 1)), np.repeat(range(5), 60), np.tile(stream.items, 5)
    y = x[:, 1:] + rng.normal(0, 2, (5, count))[subject] + rng.normal(0, 1, (12, count))[item]
    y += rng.normal(0, 3, y.shape)
    from_trials = fit_models(studies.random, Moments.of(studies.random, np.ones(300), y, x[:, 1]))
    drawn = studies.fit(studies.draw(1, 1, count, rng), np.ones(count, int))
    for pick in (lambda f: f.t[:, 1], lambda f: f.sigma, lambda f: abs(f.theta[:, 0]), lambda f: abs(f.theta[:, 1])):
        assert stats.ks_2samp(pick(from_trials), pick(drawn)).pvalue > 0.005

    by_response = np.vstack([studies.random.transposed() @ y, y.sum(axis=0), x.T @ y]).T
    shortcut = np.diff(studies.deviances(Draws(by_response, (y**2).sum(axis=0)))).ravel()
    full = [fit_models(studies.random, Moments.of(studies.random, np.ones(300), y, c), reml=False).aic for c in x.T]
    assert np.corrcoef(shortcut, full[1] - full[0])[0, 1] > 0.995


def test_with_no_effect_power_is_the_level_of_the_test(study):
    [row] = power(study, subjects=[8], trials=[600], studies=4000, slope=0).sizes.itertuples()
    assert row.power == pytest.approx(0.05, abs=0.011)
    assert row.power_se == pytest.approx(np.sqrt(0.05 * 0.95 / 4000), rel=0.1)


def test_power_lies_between_the_closed_forms_for_one_test_and_for_bonferroni(study):
    found = power(study, subjects=[5, 40], trials=[3000])
    expected_t = 7.38 * np.sqrt(5 / 39.1)  # the paper's t, from 39.1 subjects' worth of trials
    assert stats.norm.sf(3.3 - expected_t) + 0.1 < found.sizes.power[0] < stats.norm.sf(1.96 - expected_t)
    assert found.sizes.power[1] == 1
    assert found.sizes.tau_covered[1] == pytest.approx(0.945, abs=0.025)
    assert np.allclose(found.models.groupby(["subjects", "truth"]).share.sum(), 1)


def test_optimised_plans_tell_tau_more_precisely(study):
    usual, optimised = (
        power(study, subjects=[40], trials=[3000], studies=600, slope=-3, optimize=goal).sizes.log_tau_error[0]
        for goal in (None, "tau")
    )
    assert optimised < 0.8 * usual


def test_command_takes_a_pilots_variances_and_labels_its_page(study, page):
    variances = {"measure": "category_switch", "tau": None, "slope": -2, "subject_sd": None, "item_sd": 1}
    (study / "pilot.json").write_text(json.dumps({"variances": variances | {"residual_sd": 5}}))
    n400lab("power", study, "--pilot", study / "pilot.json", "--subjects", 1, "--trials", 50, "--studies", 50)
    assumed = json.loads((study / "results" / "power.json").read_text())["assumptions"]
    assert (assumed["slope"], assumed["spread"]) == (-2, {"subject": 1.58, "item": 1, "residual": 5})
    page.goto((study / "results" / "power.html").as_uri())
    assert "Simulated data" in page.inner_text("body")
    assert page.evaluate("document.images[0].naturalWidth") > 0


@pytest.mark.parametrize("options", [{"trials": [3001]}, {"subjects": [0]}, {"studies": 10**6}, {"tau": 0}])
def test_size_out_of_range_is_refused_by_its_option(study, options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}` cannot be"):
        power(study, **options)
