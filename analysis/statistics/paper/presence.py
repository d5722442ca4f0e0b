"""One test for the presence of an effect, corrected for the search over measures and taus."""

from dataclasses import dataclass

import numpy as np

from analysis.mixed import Moments, fit_models
from analysis.mixed.fits import two_sided_p
from analysis.statistics import SEED
from analysis.statistics.sample import Sample
from study.arrays import Floats

SIMULATIONS = 20_000
VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class NullSearch:
    """What the search finds in simulated studies with the same trials and variances, but no effect."""

    largest_f: Floats
    """For each simulated study, in falling order."""
    df: int
    n_models: int

    def corrected(self, p: Floats) -> Floats:
        """Return how often the search finds a p this small. Past the simulations' reach, Bonferroni's bound holds."""
        smallest_p = two_sided_p(np.sqrt(self.largest_f), self.df)
        simulated = (1 + np.searchsorted(smallest_p, p, side="right")) / (1 + len(smallest_p))
        return np.clip(simulated, p, self.n_models * p)


def simulate_search(sample: Sample, regressors: Floats) -> NullSearch:
    """Simulate the search over these regressors, at the sample's own variances."""
    ranges = np.ptp(regressors, axis=0)  # a user's column may have any unit
    ranges[ranges == 0] = np.inf
    products = _projected_products(sample, regressors) / ranges / ranges[:, None]
    return simulate_null(products, len(sample.fixed) - sample.fixed.shape[1])


def simulate_null(products: Floats, dimensions: int) -> NullSearch:
    """Simulate the search from the regressors' R'PR, and the number of trials less that of other fixed columns.

    Once the random effects are whitened away and the other fixed columns projected out, the residuals are spherical
    and each F depends only on their angle to its regressor. So the regressors' correlations are all that is needed.
    """
    usable = products.diagonal() > 1e-9
    products = products[usable][:, usable]
    size = np.sqrt(products.diagonal())
    variances, axes = np.linalg.eigh(products / size / size[:, None])
    rank = min(int((variances > 1e-8).sum()), dimensions - 1)
    rng = np.random.default_rng(SEED)
    within = rng.standard_normal((SIMULATIONS, rank))
    explained = ((within @ (axes[:, -rank:] * np.sqrt(variances[-rank:])).T) ** 2).max(axis=1)
    total = (within**2).sum(axis=1) + rng.chisquare(dimensions - rank, SIMULATIONS)
    largest_f = (dimensions - 1) * explained / (total - explained)
    return NullSearch(np.sort(largest_f)[::-1], dimensions - 1, len(size))


def _projected_products(sample: Sample, regressors: Floats) -> Floats:
    """Return R'PR, where P = V⁻¹ - V⁻¹X (X'V⁻¹X)⁻¹ X'V⁻¹ for the model with no regressor."""
    theta = fit_models(sample.random, Moments.of(sample.random, sample.fixed, sample.amplitude)).theta[0]
    step = 1 + VALUES_AT_ONCE // len(regressors)
    parts = [regressors[:, start : start + step] for start in range(0, regressors.shape[1], step)]
    products = np.hstack([regressors.T @ sample.random.solve(theta, part) for part in parts])
    weighted = sample.random.solve(theta, sample.fixed)
    shared = weighted.T @ regressors
    return products - shared.T @ np.linalg.solve(weighted.T @ sample.fixed, shared)
