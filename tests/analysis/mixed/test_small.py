import numpy as np
import pytest

from analysis.mixed import Moments, RandomEffects, RandomTerm
from analysis.mixed.criterion import evaluate
from analysis.mixed.fits import find_minima
from analysis.mixed.small import fit_small


@pytest.mark.parametrize("reml", [True, False])
def test_short_cut_ends_where_the_general_search_does(reml):
    taken = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        terms = [RandomTerm(str(size), rng.permutation(200) % size) for size in (30, 11, 6)[: 1 + seed % 3]]
        fixed = np.column_stack([np.ones(200), rng.normal(size=(200, 2))])
        y = rng.normal(size=200) + sum(rng.normal(0, rng.choice([0, 0.3, 2]), 30)[term.groups] for term in terms)
        y -= fixed @ np.linalg.lstsq(fixed, y)[0]
        random, nu = RandomEffects(terms), 200 - 3 * reml
        if point := fit_small(terms, np.vstack([fixed.T, y]), nu, reml=reml):
            taken, moments = taken + 1, Moments.of(random, fixed, y)
            assert point.criterion == pytest.approx(find_minima(random, moments, reml=reml)[0].criterion, abs=1e-6)
            for name, values in vars(evaluate(random, moments, point.theta, nu, reml=reml)).items():
                assert getattr(point, name) == pytest.approx(values, abs=1e-8), name
    assert taken >= 24
