"""The random effects of a model: the matrix Z, and what every fit that uses it can share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, sparse

from study.arrays import Floats
from study.errors import InputError

MAX_CROSSED_EFFECTS = 4000
MAX_CROSS_PRODUCTS = 40_000_000
Rows = slice | NDArray[Any]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary between groups. Terms with one `name` share their groups but are uncorrelated."""

    name: str
    groups: Any
    """A label for each row."""
    covariates: Floats | None = None
    """Rows x correlated effects; None for an intercept alone."""


class Factor:
    """The terms of one grouping factor. Each level's effects have the covariance sigma² T T'.

    T is lower triangular, and theta lists its free entries. The covariates of each term are made orthonormal,
    which leaves the model as it is and theta free of their units.
    """

    def __init__(self, terms: Sequence[RandomTerm], n: int) -> None:
        self.name = terms[0].name
        self.codes, labels = pd.factorize(np.asarray(terms[0].groups), use_na_sentinel=False)
        self.levels = len(labels)
        bases, scales = zip(*(_orthonormal(term, n) for term in terms), strict=True)
        self.covariates = np.hstack(bases)
        term = np.repeat(range(len(terms)), [len(scale) for scale in scales])
        self.width = len(term)
        together = term[:, None] == term
        self.correlated = len(terms) == 1
        self.rows, self.columns = np.tril(together).nonzero()
        self.scale = np.zeros(together.shape)
        self.scale[together] = np.concatenate(scales, axis=None)
        self.size = self.levels * self.width

    def triangle(self, theta: Floats) -> Floats:
        """Return T for each row of this factor's part of theta."""
        triangle = np.zeros((len(theta), self.width, self.width))
        triangle[:, self.rows, self.columns] = theta
        return triangle


class RandomEffects:
    """Z, with its columns by factor, level and covariate. The largest factor, whose block of Z'Z is block-diagonal,
    comes first; `blocks` holds that block and `crossed` the other columns of Z'Z.
    """

    def __init__(self, terms: Sequence[RandomTerm]) -> None:
        self.n = len(terms[0].groups) if terms else 0
        names = dict.fromkeys(term.name for term in terms)
        factors = [Factor([term for term in terms if term.name == name], self.n) for name in names]
        self.factors = sorted(factors, key=lambda factor: -factor.size)
        self.effects = _consecutive([factor.size for factor in self.factors])
        self.parameters = _consecutive([len(factor.rows) for factor in self.factors])
        self.size = sum(factor.size for factor in self.factors)
        self.n_parameters = sum(len(factor.rows) for factor in self.factors)
        if terms:
            self._cross_multiply()

    def transposed(self, rows: Rows = slice(None)) -> sparse.csc_array:
        """Return Z' for some rows."""
        columns, values = self._columns[rows], self._values[rows]
        starts = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return sparse.csc_array((values.ravel(), columns.ravel(), starts), shape=(self.size, len(values)))

    def triangles(self, theta: Floats) -> list[Floats]:
        """Return each factor's T, for each row of theta."""
        return [factor.triangle(theta[:, part]) for factor, part in zip(self.factors, self.parameters, strict=True)]

    def covariances(self, theta: Floats) -> dict[str, Floats]:
        """Return each factor's covariance matrix for one theta, in units of the residual variance."""
        pairs = zip(self.factors, self.triangles(theta[None]), strict=True)
        roots = {f.name: np.linalg.solve(f.scale, t[0]) for f, t in pairs}
        return {name: root @ root.T for name, root in roots.items()}

    def solve(self, theta: Floats, columns: Floats) -> Floats:
        """Return V⁻¹ columns for one theta, where sigma² V is the covariance of the response."""
        from scipy.sparse.linalg import splu

        if not self.factors:
            return np.array(columns, dtype=float)
        pairs = zip(self.factors, self.triangles(np.ravel(theta)[None]), strict=True)
        scaled = sparse.block_diag([sparse.kron(sparse.eye_array(f.levels), t[0].T) for f, t in pairs], "csc")
        scaled = scaled @ self.transposed()
        system = splu((scaled @ scaled.T + sparse.eye_array(self.size)).tocsc(), permc_spec="NATURAL")
        return columns - scaled.T @ system.solve(scaled @ columns)

    def _cross_multiply(self) -> None:
        first = self.factors[0]
        others = self.size - first.size
        if others > MAX_CROSSED_EFFECTS or others * self.size > MAX_CROSS_PRODUCTS:
            raise InputError(
                f'The model has {first.size:,} random effects for "{first.name}" and {others:,} for the other '
                f"groupings. The limit is {MAX_CROSSED_EFFECTS:,} others, and {MAX_CROSS_PRODUCTS:,} for the product "
                "of all and the others. Drop a random term, or check that each grouping column holds groups."
            )
        pairs = zip(self.factors, self.effects, strict=True)
        columns = [part.start + f.codes * f.width + slot for f, part in pairs for slot in range(f.width)]
        values = [covariate for factor in self.factors for covariate in factor.covariates.T]
        self._columns, self._values = np.stack(columns, axis=1, dtype=np.int32), np.stack(values, axis=1)
        self.blocks = np.zeros((first.levels, first.width, first.width))
        self.crossed = np.zeros((self.size, others))
        for i, j in np.ndindex(len(columns), len(columns)):
            if j >= first.width:
                cells = columns[i] * others + (columns[j] - first.size)
                self.crossed += np.bincount(cells, values[i] * values[j], self.crossed.size).reshape(self.size, -1)
            elif i < first.width:
                self.blocks[:, i, j] = np.bincount(first.codes, values[i] * values[j])


def _orthonormal(term: RandomTerm, n: int) -> tuple[Floats, Floats]:
    """Return columns with a mean square of 1, and the matrix that turns them back into the term's covariates."""
    if term.covariates is None:
        return np.ones((n, 1)), np.ones((1, 1))
    covariates = np.asarray(term.covariates, dtype=float).reshape(n, -1)
    basis, scale = linalg.qr(covariates, mode="economic", check_finite=False)
    if (abs(scale.diagonal()) <= 1e-9 * np.linalg.norm(scale, axis=0)).any():
        raise InputError(f'A random slope by "{term.name}" is constant, or repeats another. Leave it out.')
    return basis * np.sqrt(n), scale / np.sqrt(n)


def _consecutive(sizes: list[int]) -> list[slice]:
    return [slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]
