"""One design at the minimum of its criterion, and the tests of any contrast of its fixed effects."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import fdtrc

from analysis.mixed.criterion import Point
from analysis.mixed.design import Design
from analysis.mixed.effects import RandomEffects
from analysis.mixed.fits import SINGULAR_THETA, find_minima, is_singular, satterthwaite, two_sided_p
from analysis.mixed.moments import Moments
from analysis.mixed.small import fit_small
from study.arrays import Floats
from study.errors import InputError


@dataclass(frozen=True)
class Coefficient:
    """A fixed effect or a contrast, with its t test on Satterthwaite's degrees of freedom."""

    estimate: float
    se: float
    df: float
    t: float
    p: float


@dataclass(frozen=True)
class FTest:
    """A joint test of several contrasts. `df2` is Satterthwaite's."""

    F: float
    df1: int
    df2: float
    p: float


class Solution:
    """Fits the least-squares residuals on an orthonormal basis, so that large or uncentred columns lose no digits."""

    def __init__(self, design: Design, *, reml: bool) -> None:
        self.design = design
        n, width = design.fixed.shape
        self._unscale = dtrtri(design.triangle)[0]
        data = np.empty((width + 1, n))
        basis = np.matmul(self._unscale.T, design.fixed.T, out=data[:-1])
        explained = basis @ design.response
        residuals = np.subtract(design.response, explained @ basis, out=data[-1])
        if residuals @ residuals <= 1e-24 * (design.response @ design.response):
            raise InputError("the response is constant, or follows exactly from the fixed effects. Check the formula.")
        restricted = reml or not design.terms  # with no random term, the exact tests are those of REML
        self._nu = n - width * restricted
        self._point = self._minimum(data, restricted)
        self.sigma = math.sqrt(self._point.variance[0])
        self.criterion = float(self._point.criterion[0])
        if reml:
            self.criterion += 2 * sum(math.log(abs(scale)) for scale in design.triangle.diagonal().tolist())
        elif restricted:
            self.criterion = n * (1 + math.log(2 * math.pi * self.sigma**2 * self._nu / n))
        self.parameters = width + self._point.theta.size + 1
        self.estimate = self._unscale @ (self._point.estimate[0] + explained)

    @cached_property
    def random(self) -> RandomEffects:
        """The design's random effects."""
        return RandomEffects(self.design.terms)

    @property
    def covariance(self) -> Floats:
        """Of the fixed effects."""
        return self._unscale @ self._point.covariance[0] @ self._unscale.T

    def t_tests(self, contrasts: Floats) -> list[Coefficient]:
        """Test each row of `contrasts` times the fixed effects against zero."""
        variance, df = satterthwaite(self._point, contrasts @ self._unscale, self._nu)
        estimate, se = contrasts @ self.estimate, np.sqrt(variance[0])
        columns = np.array([estimate, se, df[0], estimate / se, two_sided_p(estimate / se, df[0])])
        return [Coefficient(*row) for row in columns.T.tolist()]

    def f_test(self, contrasts: Floats) -> FTest:
        """Test all rows of `contrasts` at once, by pooling the t tests of their principal axes (Fai and Cornelius)."""
        rank = int(np.linalg.matrix_rank(contrasts, rtol=1e-8))
        root = contrasts @ self._unscale @ np.linalg.cholesky(self._point.covariance[0])
        tests = self.t_tests(np.linalg.svd(root, full_matrices=False)[0].T[:rank] @ contrasts)
        statistic, each = sum(test.t**2 for test in tests) / rank, np.array([test.df for test in tests])
        if np.ptp(each) < 1e-8:
            df = float(each.mean())
        else:
            df = 2.0 if each.min() <= 2 else float(2 + rank / (1 / (each - 2)).sum())
        return FTest(statistic, rank, df, float(fdtrc(rank, df, statistic)))

    def residuals(self) -> Floats:
        """Return what neither the fixed nor the predicted random effects explain."""
        return self.random.solve(self._point.theta[0], self.design.response - self.design.fixed @ self.estimate)

    def _minimum(self, data: Floats, reml: bool) -> Point:
        """Search, and set `converged`, `singular` and `term_covariances`, which are in units of sigma²."""
        terms = self.design.terms
        order = sorted(range(len(terms)), key=lambda i: -self.design.levels[i])  # that of RandomEffects
        if point := fit_small([terms[i] for i in order], data, self._nu, reml=reml):
            self.converged, self.singular = True, min(point.theta[0].tolist()) < SINGULAR_THETA
            self.term_covariances = [point.theta[:, order.index(i), None] ** 2 for i in range(len(terms))]
            return point
        point, converged = find_minima(self.random, Moments.of(self.random, data[:-1].T, data[-1]), reml=reml)
        self.converged, self.singular = bool(converged[0]), bool(is_singular(self.random, point.theta)[0])
        remaining, self.term_covariances = self.random.covariances(point.theta[0]), []
        for term, names in zip(terms, self.design.term_names, strict=True):
            whole, width = remaining[term.name], len(names)
            self.term_covariances.append(whole[:width, :width])
            remaining[term.name] = whole[width:, width:]
        return point
