"""Forgetting and belief change: the mathematics that the Bayesian learners share."""

import math

import numpy as np
from scipy.linalg.lapack import dtbtrs
from scipy.special import digamma, gammaln

from study.arrays import Floats


def decayed_sums(start: Floats | float, evidence: np.ndarray, tau: float) -> Floats:
    """Return c(0) = start, then each c(t) = exp(-1/tau) c(t-1) + evidence(t), along the first axis."""
    rows = np.empty((len(evidence) + 1, *evidence.shape[1:]))
    rows[0], rows[1:] = start, evidence
    # The recurrence is a bidiagonal system. scipy.signal.lfilter does the same but is slow to import.
    bands = np.full((2, len(rows)), -math.exp(-1 / tau), order="F")
    sums, _ = dtbtrs(bands, rows.reshape(len(rows), -1), uplo="L", diag="U")
    return sums.reshape(rows.shape)


class Dirichlet:
    """Dirichlet distributions, with their outcomes along the last axis of `alpha`."""

    def __init__(self, alpha: Floats) -> None:
        self.alpha = alpha
        self.total = alpha.sum(axis=-1)
        self.log_beta = gammaln(alpha).sum(axis=-1) - gammaln(self.total)
        self.mean_log = digamma(alpha) - digamma(self.total)[..., None]

    def divergence_to(self, alpha: Floats, log_beta: Floats | float) -> Floats:
        """Return the KL divergence from each distribution but the last to one with these parameters."""
        cross = np.einsum("...k,...k->...", self.alpha[:-1] - alpha, self.mean_log[:-1])
        return log_beta - self.log_beta[:-1] + cross

    def successive_divergences(self) -> Floats:
        """Return the KL divergence from each distribution to the next along the first axis."""
        return self.divergence_to(self.alpha[1:], self.log_beta[1:])
