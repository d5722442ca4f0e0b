"""Simulated studies of one size, drawn as their cross-products, so that the work does not grow with the trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.mixed import Fits, Moments, RandomEffects, RandomTerm, fit_models
from study.arrays import Floats


@dataclass(frozen=True)
class Spread:
    """Standard deviations of the amplitude, in µV."""

    subject: float
    item: float
    residual: float


@dataclass(frozen=True)
class Stream:
    """One subject's words: each one's item number, and its value of each candidate regressor."""

    items: NDArray[np.intp]
    regressors: Floats


@dataclass(frozen=True)
class Draws:
    """W'y and y'y of each simulated study, where W = [Z, 1, the candidates]."""

    by_response: Floats
    squares: Floats


class Studies:
    """Studies in which the subjects take the `streams` in turn."""

    def __init__(self, streams: Sequence[Stream], subjects: int, spread: Spread) -> None:
        own = [streams[subject % len(streams)] for subject in range(subjects)]
        lengths = [len(stream.items) for stream in own]
        groups = {"subject": np.repeat(range(subjects), lengths), "item": np.concatenate([s.items for s in own])}
        terms = [RandomTerm(name, labels) for name, labels in groups.items() if 0 < labels.max() < len(labels) - 1]
        self.random, self.n, self._residual = RandomEffects(terms), sum(lengths), spread.residual
        self._sd = np.array([getattr(spread, f.name) for f in self.random.factors for _ in range(f.levels)])
        self._gram = self._cross_multiply(own)
        self._first = self.random.size + 1  # the first candidate's place in W

        # P, at the planted variances, takes out the random effects and the intercept.
        scale = np.append(self._sd / spread.residual, 1)
        nuisance = scale[:, None] * self._gram[: self._first, : self._first] * scale
        nuisance[range(self.random.size), range(self.random.size)] += 1
        self._absorb = scale[:, None] * np.linalg.inv(nuisance) * scale
        shared = self._gram[: self._first, self._first :]
        self.products = self._gram[self._first :, self._first :] - shared.T @ self._absorb @ shared
        """R'PR, for the candidates R."""
        self.information = self.products.diagonal()

        variances, axes = np.linalg.eigh(self._gram)
        self._root = (axes * np.sqrt(variances.clip(0))).T[-(self.n - 1) :]

    def draw(self, candidate: int, slope: float, count: int, rng: np.random.Generator) -> Draws:
        """Return studies with y = Wc + e. W'e is normal with covariance W'W; the rest of e'e is chi-squared."""
        planted = np.zeros((count, len(self._gram)))
        planted[:, : self.random.size] = rng.normal(0, self._sd, (count, self.random.size))
        planted[:, self._first + candidate] = slope
        within = rng.normal(0, self._residual, (count, len(self._root)))
        signal, noise = planted @ self._gram, within @ self._root
        beyond = self._residual**2 * rng.chisquare(self.n - len(self._root), count)
        return Draws(signal + noise, np.vecdot(planted, signal + 2 * noise) + np.vecdot(within, within) + beyond)

    def deviances(self, draws: Draws) -> Floats:
        """Return -2 log-likelihood, less a constant, of each study and candidate, at the planted variance ratios."""
        nuisance, direct = np.split(draws.by_response, [self._first], axis=1)
        absorbed = nuisance @ self._absorb
        scores = direct - absorbed @ self._gram[: self._first, self._first :]
        total = draws.squares - np.vecdot(absorbed, nuisance)
        return self.n * np.log1p(-(scores**2) / np.maximum(self.information, 1e-9) / total[:, None])

    def fit(self, draws: Draws, candidates: NDArray[np.intp]) -> Fits:
        """Fit to each study, by REML, the mixed model of one candidate each."""
        size, count = self.random.size, len(candidates)
        fixed = np.column_stack([np.full(count, size), self._first + candidates])
        by_z = np.concatenate([self._gram[fixed, :size].mT, draws.by_response[:, :size, None]], axis=2)
        by_data = np.empty((count, 3, 3))
        by_data[:, :2, :2] = self._gram[fixed[:, :, None], fixed[:, None]]
        by_data[:, 2, :2] = by_data[:, :2, 2] = np.take_along_axis(draws.by_response, fixed, axis=1)
        by_data[:, 2, 2] = draws.squares
        return fit_models(self.random, Moments(by_z, by_data, self.n))

    def _cross_multiply(self, own: Sequence[Stream]) -> Floats:
        size = self.random.size
        gram, start = np.zeros((size + 1 + own[0].regressors.shape[1],) * 2), 0
        for stream in own:
            fixed = np.column_stack([np.ones(len(stream.items)), stream.regressors])
            gram[size:, size:] += fixed.T @ fixed
            if size:
                gram[:size, size:] += self.random.transposed(slice(start, start := start + len(fixed))) @ fixed
        if size:
            transposed = self.random.transposed()
            gram[:size, :size] = (transposed @ transposed.T).toarray()
        gram[size:, :size] = gram[:size, size:].T
        return gram
