"""A short cut for one model with only random intercepts, and few of them.

The general search would spend most of its time on the bookkeeping of batches and blocks. This one minimises the same
criterion (see criterion.py) over the variance ratios g = theta², and simply forms Z'PZ.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri

from analysis.mixed.criterion import Point
from analysis.mixed.effects import RandomTerm
from analysis.mixed.newton import TOLERANCE
from study.arrays import Floats

MAX_LEVELS = 300
MAX_STEPS = 15
MAX_RATIO = 1e4


def fit_small(terms: Sequence[RandomTerm], data: Floats, nu: int, *, reml: bool) -> Point | None:
    """Return the minimum, or None if the general search is needed.

    The term with the most groups comes first, and groups are numbered from 0. `data` has a row for each fixed
    effect, and last the least-squares residuals.
    """
    if not terms or len({term.name for term in terms if term.covariates is None}) < len(terms):
        return None
    counts = [np.bincount(term.groups) for term in terms]
    if sum(map(len, counts)) > MAX_LEVELS:
        return None
    model = _Intercepts(terms, counts, data, nu, reml)
    ratios = model.start()
    for _ in range(MAX_STEPS):
        if not model.move_to(ratios):
            break
        gradient, hessian = model.gradient, model.hessian
        if not ratios.all():  # a ratio of zero stays there while the criterion rises from it
            held = (ratios == 0) & (gradient > 0)
            gradient, hessian = gradient * ~held, np.where(held | held[:, None], np.eye(len(held)), hessian)
        _, step, failed = dposv(hessian, gradient)
        if failed:
            break
        if step @ gradient < TOLERANCE:
            return model.point(ratios)
        ratios = np.maximum(ratios - step, 0)
    return None


class _Intercepts:
    """The cross-products of [Z X y], with the largest factor first, and the model at one value of the ratios."""

    def __init__(
        self, terms: Sequence[RandomTerm], counts: list[np.ndarray], data: Floats, nu: int, reml: bool
    ) -> None:
        self.nu, self.reml, self.n = nu, reml, data.shape[1]
        self.owner = np.arange(len(terms)).repeat([len(sizes) for sizes in counts])
        self.members = (self.owner == np.arange(len(terms))[:, None]).astype(float)
        self.first, self.size = len(counts[0]), len(self.owner)
        self.products = products = np.zeros((self.size + len(data),) * 2)
        products[self.size :, self.size :] = np.vecdot(data[:, None], data)
        parts: list[slice] = []
        for i, term in enumerate(terms):
            groups, levels = term.groups, len(counts[i])
            own = slice(parts[-1].stop, parts[-1].stop + levels) if parts else slice(0, levels)
            products[self.size :, own] = [np.bincount(groups, row) for row in data]
            products[own, self.size :] = products[self.size :, own].T
            np.fill_diagonal(products[own, own], counts[i])
            for j, part in enumerate(parts):
                cells = np.bincount(terms[j].groups * levels + groups, minlength=len(counts[j]) * levels)
                products[part, own] = cells.reshape(-1, levels)
                products[own, part] = products[part, own].T
            parts.append(own)

    def start(self) -> Floats:
        """Return the ratios at which the groups' sums of residuals would be as large as they are."""
        products, members = self.products, self.members
        excess = members @ products[-1, : self.size] ** 2 * (self.nu / products[-1, -1]) - self.n
        shares = np.maximum(dposv(members @ products[: self.size, : self.size] ** 2 @ members.T, excess)[1], 0)
        return shares / max(1 - shares.sum(), 0.2)

    def move_to(self, ratios: Floats) -> bool:
        """Find the gradient and the Hessian, and say whether rounding allows that."""
        first, size, nu, members = self.first, self.size, self.nu, self.members
        others, ratio = size - first, ratios[0]
        sizes, top = self.products.diagonal()[:first], self.products[first:, :first]
        self.damping = 1 / (1 + ratio * sizes)
        # N'V1⁻¹[Z X y], where V1 is for the first factor alone, and N is [the other factors' Z, X, y].
        damped = top * self.damping
        rest = self.products[first:, first:] - ratio * (damped @ top.T)
        by_z = np.concatenate([damped, rest[:, :others]], axis=1)
        scale = np.ones(len(rest))
        scale[:others] = np.sqrt(ratios)[self.owner[first:]]
        system = rest * scale * scale[:, None]
        system.flat[: others * (len(rest) + 1) : len(rest) + 1] += 1
        self.root, failed = dpotrf(system, lower=True)
        if failed or not max(ratios.tolist()) < MAX_RATIO:
            return False
        self.whitening = dtrtri(self.root, lower=True)[0]
        whitened = (self.whitening * scale) @ by_z
        self.weights, traced = whitened[others:-1], whitened[: -1 if self.reml else others]
        removed = traced.T @ traced.copy()  # the copy avoids a slower routine for symmetric products
        removed.flat[: first * (size + 1) : size + 1] -= sizes * self.damping
        removed[first:] -= by_z[:others]
        removed[:first, first:] = removed[first:, :first].T  # now -Z'PZ, or -Z'V⁻¹Z for ML
        scores = members * whitened[-1]
        self.falls = scores @ whitened[-1]  # of ln(rss)
        projected = scores @ removed @ scores.T
        if not self.reml:
            projected += (scores @ self.weights.T) @ (self.weights @ scores.T)
        self.gradient = -(members @ removed.diagonal() + nu * self.falls)
        self.hessian = -(members @ removed**2 @ members.T + nu * (2 * projected + self.falls * self.falls[:, None]))
        return True

    def point(self, ratios: Floats) -> Point:
        """Return the model where it was last moved to, with derivatives by theta."""
        others, theta = self.size - self.first, np.sqrt(ratios)
        diagonal, fixed = self.root.diagonal(), self.whitening[others:-1, others:-1]
        variance = float(diagonal[-1]) ** 2 / self.nu
        log_determinant = 2 * np.log(diagonal[: -1 if self.reml else others]).sum() - np.log(self.damping).sum()
        covariance, weights = variance * (fixed.T @ fixed), fixed.T @ self.weights
        change = variance * (weights * self.members[:, None]) @ weights.T - self.falls[:, None, None] * covariance
        return Point(
            theta=theta[None],
            criterion=np.array([log_determinant + self.nu * (1 + math.log(2 * math.pi * variance))]),
            gradient=2 * theta * self.gradient[None],
            hessian=4 * theta * theta[:, None] * self.hessian[None] + 2 * np.diag(self.gradient),
            estimate=self.root[-1:, others:-1] @ fixed,
            variance=np.array([variance]),
            covariance=covariance[None],
            covariance_gradient=2 * theta[:, None, None] * change[None],
        )
