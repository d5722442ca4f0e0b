from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from analysis.statistics.paper.profile import estimate_tau
from tests.analysis.roving import plain_surprise, results_of, roving


@pytest.mark.parametrize("noise", [1.5, 0.01])
def test_the_interval_is_that_of_a_plain_search_of_the_likelihood(noise):
    table = roving(1, 200, slope=-20, tau=4.4, noise=noise).assign(item="")

    def deviance(tau):
        surprise = plain_surprise(table.category, sorted(set(table.category)), tau)
        return 200 * np.log(1 - stats.pearsonr(surprise, table.amplitude).statistic ** 2)

    best = optimize.minimize_scalar(deviance, bounds=(2, 9))
    low, high = (optimize.brentq(lambda tau: deviance(tau) - best.fun - 3.8415, best.x, end) for end in (1, 20))
    ours = asdict(results_of(table).paper.search.taus["bayesian_surprise"])
    assert ours == pytest.approx({"estimate": best.x, "low": low, "high": high}, abs=0.02 * (high - low))


def test_a_bound_is_open_where_the_likelihood_stays_high_and_a_failed_fit_never_picks_tau():
    models = pd.DataFrame({"tau": [0.1, 1, 3, 10, 30, 300], "aic": [2, 1, 0, 5, -50, 30]})
    tau = estimate_tau(models.assign(converged=models.tau != 30), 1000)
    assert (tau.estimate, tau.low) == (3, None)
    assert 3 < tau.high < 10
