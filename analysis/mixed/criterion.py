"""The profiled -2 log-likelihood of a batch of models, with its exact first and second derivatives.

The response has the covariance sigma² V, with V = I + Z Psi Z' and a block T T' of Psi for each level of a factor.
With P = V⁻¹ - V⁻¹X (X'V⁻¹X)⁻¹ X'V⁻¹, rss = y'Py, and nu = n (ML) or n - p (REML), the criterion is

    ln|V| + nu (1 + ln(2 pi rss / nu)), plus ln|X'V⁻¹X| for REML.

Every array has the models along its first axis.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from analysis.mixed.effects import Factor, RandomEffects
from analysis.mixed.moments import Moments
from study.arrays import Floats


@dataclass
class Point:
    """A batch of models, each at one theta."""

    theta: Floats
    criterion: Floats
    gradient: Floats
    hessian: Floats
    estimate: Floats
    variance: Floats
    """sigma²."""
    covariance: Floats
    """Of the fixed effects."""
    covariance_gradient: Floats
    """Its derivative by each entry of theta, as sigma² follows."""


def evaluate(random: RandomEffects, moments: Moments, theta: Floats, nu: int, *, reml: bool) -> Point:
    """Return the models at theta. The criterion is NaN where rounding leaves it undefined."""
    triangles = random.triangles(theta)
    solved = _Solved(random, moments, triangles, reml)
    variance = solved.rss / nu
    criterion = solved.log_determinant + nu * (1 + np.log(2 * np.pi * variance))
    changes = [_psi_derivatives(factor, triangle) for factor, triangle in zip(random.factors, triangles, strict=True)]

    # With E = dPsi/dtheta and the scores a = Z'Py: d rss = -a'Ea, and d(X'V⁻¹X)⁻¹ = K'EK.
    moved = np.zeros((*theta.shape, random.size))
    gradient, hessian = np.empty(theta.shape), -_traces(random, solved, changes)
    d_covariance = np.empty((*theta.shape, *solved.covariance.shape[1:]))
    for i, (factor, own, part) in enumerate(zip(random.factors, random.parameters, random.effects, strict=True)):
        scores, weights = _by_level(solved.scores[:, part], factor), _by_level(solved.weights[:, part], factor)
        moved[:, own, part] = (scores[:, None] @ changes[i]).reshape(len(theta), -1, factor.size)
        by_psi = solved.diagonal_sum(i) - scores.mT @ scores / variance[:, None, None]
        gradient[:, own] = 2 * (by_psi @ triangles[i])[:, factor.rows, factor.columns]
        same_column = factor.columns[:, None] == factor.columns
        hessian[:, own, own] += 2 * by_psi[:, factor.rows[:, None], factor.rows] * same_column
        d_covariance[:, own] = np.einsum("bkac,bapcq->bkpq", changes[i], _summed_outer(weights))
    d_log_rss = -np.matvec(moved, solved.scores) / solved.rss[:, None]
    hessian += 2 * solved.projected_products(moved) / variance[:, None, None]
    hessian -= nu * d_log_rss[:, :, None] * d_log_rss[:, None]
    d_covariance += d_log_rss[:, :, None, None] * solved.covariance[:, None]
    scale = variance[:, None, None]
    covariance, d_covariance = scale * solved.covariance, scale[:, None] * d_covariance
    return Point(theta, criterion, gradient, hessian, solved.estimate, variance, covariance, d_covariance)


class _Solved:
    """The mixed-model equations, solved by eliminating the first factor and then one small Cholesky.

    With V1 for the first factor alone, Z'PZ = Z'V1⁻¹Z - U U'. Of Z'V1⁻¹Z, `blocks` holds the first factor's
    diagonal blocks and `crossed` the columns of the other factors. For ML, traces take V⁻¹ in place of P, which
    leaves out U's last columns: `low_rank` is the U for traces, and `traced` the other factors' columns for them.
    """

    def __init__(self, random: RandomEffects, moments: Moments, triangles: list[Floats], reml: bool) -> None:
        self.random, self.others = random, random.crossed.shape[1]
        others, first = self.others, random.size - self.others
        by_z, products, log_determinant = self._eliminate_first(moments, triangles[0])
        scale = _scale_of_others(random, triangles, products.shape[1] - 1)
        system = scale.mT @ products[:, :-1, :-1] @ scale
        system[:, range(others), range(others)] += 1
        inverse_root = _inverse_cholesky(system)
        whitening = scale @ inverse_root.mT
        response = np.vecmat(products[:, -1, :-1], whitening)
        counted = slice(None if reml else others)
        self.log_determinant = log_determinant - 2 * np.log(inverse_root.diagonal(0, 1, 2)[:, counted]).sum(axis=1)
        self.rss = products[:, -1, -1] - np.vecdot(response, response)
        fixed = whitening[:, others:, others:]
        self.estimate, self.covariance = np.matvec(fixed, response[:, others:]), fixed @ fixed.mT
        self.u = by_z[:, :, :-1] @ whitening
        self.scores = by_z[:, :, -1] - np.matvec(self.u, response)
        self.weights = self.u[:, :, others:] @ fixed.mT  # K = Z'V⁻¹X (X'V⁻¹X)⁻¹
        self.crossed, self.low_rank = by_z[:, :, :others], self.u[:, :, counted]
        self.traced = self.crossed - self.low_rank @ self.low_rank[:, first:].mT
        self.first_low_rank = _by_level(self.low_rank[:, :first], random.factors[0])
        self.first_removed = np.einsum("blas,blcs->blac", self.first_low_rank, self.first_low_rank)

    def _eliminate_first(self, moments: Moments, triangle: Floats) -> tuple[Floats, Floats, Floats]:
        """Return Z'V1⁻¹N, N'V1⁻¹N and ln|V1|, for N = [the other factors' Z, X, y]."""
        random, factor, others = self.random, self.random.factors[0], self.others
        by_z = np.empty((len(moments), random.size, others + moments.data_by_data.shape[1]))
        by_z[:, :, :others], by_z[:, :, others:] = random.crossed, moments.random_by_data
        top, bottom = by_z[:, : factor.size], by_z[:, factor.size :]
        products = np.concatenate([bottom, np.concatenate([bottom[:, :, others:].mT, moments.data_by_data], 2)], 1)
        root = triangle[:, None]
        inverse, log_determinant = _invert(np.eye(factor.width) + _times(_times(root.mT, random.blocks), root))
        shrinkage = _times(_times(root, inverse), root.mT)
        shrunk = _times(shrinkage, _by_level(top, factor))
        products -= top.mT @ shrunk.reshape(top.shape)
        top -= _times(random.blocks, shrunk).reshape(top.shape)
        bottom[:] = products[:, :others]
        self.blocks = random.blocks - _times(_times(random.blocks, shrinkage), random.blocks)
        return by_z, products, log_determinant.sum(axis=1)

    def traced_block(self, i: int, j: int) -> Floats:
        """Return the block of Z'PZ between factors i and j > 0, by level, covariate, level and covariate."""
        random = self.random
        first, left, right = random.factors[0].size, random.factors[i], random.factors[j]
        block = self.traced[:, random.effects[i], random.effects[j].start - first : random.effects[j].stop - first]
        return block.reshape(-1, left.levels, left.width, right.levels, right.width)

    def diagonal_sum(self, i: int) -> Floats:
        """Return the sum over factor i's levels of the diagonal blocks of Z'PZ."""
        if i == 0:
            return (self.blocks - self.first_removed).sum(axis=1)
        return np.einsum("blalc->bac", self.traced_block(i, i))

    def projected_products(self, vectors: Floats) -> Floats:
        """Return v Z'PZ v' for rows v."""
        factor = self.random.factors[0]
        top, bottom = vectors[:, :, : factor.size], vectors[:, :, factor.size :]
        blocked = _times(self.blocks, _by_level(top.mT, factor)).reshape(top.mT.shape)
        top_rows = blocked + self.crossed[:, : factor.size] @ bottom.mT
        removed = vectors @ self.u
        return top @ top_rows + bottom @ (vectors @ self.crossed).mT - removed @ removed.mT


def _traces(random: RandomEffects, solved: _Solved, changes: list[Floats]) -> Floats:
    """Return tr(R E R F) for each pair of derivatives E and F of Psi, where R = Z'PZ."""
    traces = np.empty((len(solved.rss), random.n_parameters, random.n_parameters))
    for i, j in combinations_with_replacement(range(len(changes)), 2):
        # pairs[a, b, c, d] sums R[l a, m c] R[l b, m d] over the levels l of factor i and m of factor j.
        if j > 0:
            block = solved.traced_block(i, j).transpose(0, 1, 3, 2, 4)
            pairs = _summed_outer(block.reshape(len(block), -1, *block.shape[3:])).transpose(0, 1, 3, 2, 4)
        else:  # R is block-diagonal less a matrix of low rank, and is never formed
            diagonal = _summed_outer(solved.blocks - solved.first_removed) - _summed_outer(solved.first_removed)
            grams = _summed_outer(solved.first_low_rank)
            pairs = diagonal.transpose(0, 1, 3, 2, 4) + np.einsum("naxby,ncxdy->nabcd", grams, grams)
        left, right = (change.reshape(*change.shape[:2], -1) for change in (changes[i], changes[j]))
        both = left @ pairs.reshape(len(pairs), left.shape[2], right.shape[2]) @ right.mT
        traces[:, random.parameters[i], random.parameters[j]] = both
        traces[:, random.parameters[j], random.parameters[i]] = both.mT
    return traces


def _psi_derivatives(factor: Factor, triangle: Floats) -> Floats:
    """Return the derivative of T T' by each free entry of T."""
    half = np.zeros((len(triangle), len(factor.rows), factor.width, factor.width))
    half[:, np.arange(len(factor.rows)), factor.rows] = triangle.mT[:, factor.columns]
    return half + half.mT


def _scale_of_others(random: RandomEffects, triangles: list[Floats], size: int) -> Floats:
    """Return the block-diagonal matrix with T for each level of each factor but the first, then 1 for each of X."""
    scale = np.tile(np.eye(size), (len(triangles[0]), 1, 1))
    for factor, part, triangle in zip(random.factors[1:], random.effects[1:], triangles[1:], strict=True):
        places = np.arange(part.start, part.stop).reshape(-1, factor.width) - random.factors[0].size
        scale[:, places[:, :, None], places[:, None]] = triangle[:, None]
    return scale


def _inverse_cholesky(systems: Floats) -> Floats:
    """Return L⁻¹ for each system L L', or NaN; NumPy would fail the whole batch for one."""
    for system in systems:
        root, failed = dpotrf(system.T, lower=True, overwrite_a=True)
        system[:] = np.nan if failed else dtrtri(root, lower=True, overwrite_c=True)[0]
    return systems


def _by_level(values: Floats, factor: Factor) -> Floats:
    return values.reshape(len(values), factor.levels, factor.width, *values.shape[2:])


def _summed_outer(values: Floats) -> Floats:
    """Return the sum over the second axis of each matrix's outer product with itself."""
    flat = values.reshape(*values.shape[:2], -1)
    # The copy keeps NumPy from its routine for symmetric products, which is slower at this size.
    return (flat.mT @ flat.copy()).reshape(len(values), *values.shape[2:], *values.shape[2:])


# Most factors have one effect a level, and NumPy's matrix routines are slow on many 1 x 1 matrices.
def _times(left: Floats, right: Floats) -> Floats:
    return left * right if left.shape[-1] == 1 else left @ right


def _invert(blocks: Floats) -> tuple[Floats, Floats]:
    if blocks.shape[-1] == 1:
        return 1 / blocks, np.log(blocks[..., 0, 0])
    return np.asarray(np.linalg.inv(blocks), np.float64), np.linalg.slogdet(blocks)[1]
