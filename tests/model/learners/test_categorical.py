import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from model.learners.categorical import CategoricalLearner
from model.learners.learner import UNKNOWN, Words


def words(categories, n_categories=10):
    categories = np.array(categories, dtype=np.intp)
    return Words(categories.astype(object), categories, np.zeros_like(categories), n_categories)


def observe(categories, n_categories=10, tau=3, prior=1):
    return CategoricalLearner(tau=tau, prior=prior).observe(words(categories, n_categories))


def test_first_run_gives_the_published_values():
    assert observe([4, 4, 4])["bayesian_surprise"] == pytest.approx([0.526383, 0.121222, 0.042997], abs=1e-6)


def test_surprise_is_the_integral_that_defines_it():
    decay = np.exp(-1 / 3)
    before, after = stats.beta(2 + 1 + decay, 2), stats.beta(2 + decay + decay**2, 3)
    divergence, _ = integrate.quad(lambda s: before.pdf(s) * (before.logpdf(s) - after.logpdf(s)), 0, 1)
    measures = observe([0, 0, 1], n_categories=2, prior=2)
    assert measures["bayesian_surprise"][2] == pytest.approx(divergence)
    assert measures["prediction_error"][2] == pytest.approx(-np.log(1 - before.mean()))


def test_values_match_the_published_code_of_two_groups(shared_data):
    reference = pd.read_csv(shared_data / "reference" / "lindborg_surprise_subject0_tau3.csv")
    measures = observe(pd.factorize(reference.category)[0])
    assert measures["bayesian_surprise"] == pytest.approx(reference.BS_lindborg.to_numpy(), abs=1e-9)
    assert measures["prediction_error"] == pytest.approx(reference.PE_lindborg.to_numpy(), abs=1e-9)
    assert measures["confidence_corrected_surprise"] == pytest.approx(reference.CS_gijsen.to_numpy(), abs=1e-9)


@given(st.lists(st.integers(UNKNOWN, 9), min_size=1, max_size=60), st.floats(0.1, 1e4))
def test_one_word_at_a_time_equals_the_whole_session(categories, tau):
    learner = CategoricalLearner(tau=tau, prior=1)
    live = [learner.observe(words([category])) for category in categories]
    for name, offline in observe(categories, tau=tau).items():
        assert np.concatenate([step[name] for step in live]) == pytest.approx(offline, abs=1e-12, nan_ok=True)


def test_unknown_word_only_decays_the_counts_and_makes_a_switch():
    measures = observe([0, UNKNOWN, 0])
    assert all(np.isnan(values[1]) for values in measures.values())
    assert measures["category_switch"][2] == 1
    assert measures["prediction_error"][2] == pytest.approx(-np.log((1 + np.exp(-1 / 3)) / (10 + np.exp(-1 / 3))))


def test_500_categories_and_a_long_memory_stay_finite_and_equal_live():
    categories = np.random.default_rng(0).integers(500, size=500).repeat(6)
    offline, learner = observe(categories, 500, tau=10_000), CategoricalLearner(tau=10_000, prior=1)
    live = [learner.observe(words([category], 500)) for category in categories]
    for name, values in offline.items():
        assert np.isfinite(values).all() and (values > -1e-9).all()
        assert np.concatenate([step[name] for step in live]) == pytest.approx(values, abs=1e-12, rel=0)
