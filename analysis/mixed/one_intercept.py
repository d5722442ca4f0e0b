"""A single model whose only random effect is an intercept, fitted from the sums of its groups.

It is the criterion of criterion.py, as a function of g = theta². With d = 1 / (1 + g size) for each group,
[X y]'V⁻¹[X y] = M'M - S' diag(g d) S, where S holds the groups' sums of M = [X y]. That takes so few steps that
the general search would spend ten times as long on its bookkeeping.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri

from analysis.mixed.criterion import Point
from analysis.mixed.newton import TOLERANCE
from study.arrays import Floats

MAX_STEPS = 12
MAX_RATIO = 1e4


def fit_one_intercept(groups: NDArray[np.intp], data: Floats, nu: int, *, reml: bool) -> Point | None:
    """Return the minimum, or None where plain Newton steps do not reach it.

    `data` has a row for each fixed effect, and last the least-squares residuals.
    """
    sizes = np.bincount(groups).astype(float)
    sums = np.array([np.bincount(groups, row) for row in data])
    products = np.vecdot(data[:, None], data)
    excess = float(sums[-1] @ sums[-1] * nu / products[-1, -1]) - len(groups)
    ratio = max(excess / float(sizes @ sizes), 0.0)
    for _ in range(MAX_STEPS):
        damping = 1 / (1 + ratio * sizes)
        damped, weights = sums * damping, sizes * damping
        root, failed = dpotrf(products - ratio * (damped @ sums.T), lower=True)
        if failed or ratio > MAX_RATIO:
            return None
        whitening = dtrtri(root, lower=True)[0]
        scores = whitening @ damped
        first = scores @ scores.T
        # The derivatives of ln|X'V⁻¹X| add up over the rows of X, and those of ln(rss) come from the last row.
        *slopes, slope = first.diagonal().tolist()
        *bends, bend = (2 * (scores * scores) @ weights).tolist()
        *squares, square = np.vecdot(first, first).tolist()
        gradient = float(weights.sum()) - reml * sum(slopes) - nu * slope
        curvature = reml * (sum(bends) - sum(squares) + square - slope**2) + nu * (bend - 2 * square + slope**2)
        curvature -= float(weights @ weights)
        if (ratio == 0 and gradient > 0) or gradient**2 < TOLERANCE * curvature:
            break
        if curvature <= 0:
            return None
        ratio = max(ratio - gradient / curvature, 0.0)
    else:
        return None
    *diagonal, residual = root.diagonal().tolist()
    variance, fixed, theta = residual**2 / nu, whitening[:-1, :-1], math.sqrt(ratio)
    criterion = nu * (1 + math.log(2 * math.pi * variance)) - np.log(damping).sum()
    covariance = variance * (fixed.T @ fixed)
    change = variance * (fixed.T @ first[:-1, :-1] @ fixed) - slope * covariance
    return Point(
        theta=np.array([[theta]]),
        criterion=np.array([criterion + 2 * reml * sum(map(math.log, diagonal))]),
        gradient=np.array([[2 * theta * gradient]]),
        hessian=np.array([[[4 * ratio * curvature + 2 * gradient]]]),
        estimate=root[-1:, :-1] @ fixed,
        variance=np.array([variance]),
        covariance=covariance[None],
        covariance_gradient=2 * theta * change[None, None],
    )
