"""Newton's method on theta, for all models of a batch at once.

Theta needs no bounds, since T T' is a covariance matrix whatever the signs in T. A variance of zero is then an
ordinary minimum, and the false stops of a bounded search are saddles, which the Hessian shows and the step leaves.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analysis.mixed.criterion import Point
from study.arrays import Floats

MAX_STEPS = 300
TOLERANCE = 1e-8  # on the fall of the criterion that a further step promises
MAX_THETA = 1e5  # beyond this, rounding swamps the residual variance
SMALLEST_REACH = 1e-7
Evaluate = Callable[[NDArray[np.intp], Floats], Point]


def minimise(evaluate: Evaluate, start: Floats, units: Floats, rounding: float) -> tuple[Point, NDArray[np.bool_]]:
    """Return each model at its minimum, and whether it got there.

    `evaluate` takes some models' numbers and their thetas. `units` is a small but noticeable size for each entry
    of theta, and `rounding` the rise of the criterion that counts as none.
    """
    best = evaluate(np.arange(len(start)), start)
    reach = np.full(len(start), 0.7)
    converged = np.zeros(len(start), dtype=bool)
    active = np.flatnonzero(np.isfinite(best.criterion))
    for _ in range(MAX_STEPS):
        scale = np.hypot(best.theta[active], units)
        gradient, hessian = best.gradient[active] * scale, best.hessian[active] * scale[:, None] * scale[:, :, None]
        step, converged[active] = _step(gradient, hessian, reach[active])
        going = ~converged[active] & (reach[active] > SMALLEST_REACH)
        active, step, scale = active[going], step[going], scale[going]
        if not len(active):
            break
        trial = evaluate(active, np.clip(best.theta[active] + step * scale, -MAX_THETA, MAX_THETA))
        better = (trial.criterion < best.criterion[active] + rounding) & np.isfinite(trial.hessian).all(axis=(1, 2))
        reach[active] = np.where(better, np.minimum(2 * reach[active], 1), abs(step).max(axis=1) / 3)
        for name, values in vars(best).items():
            values[active[better]] = getattr(trial, name)[better]
    return best, converged


def _step(gradient: Floats, hessian: Floats, reach: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Return a step downhill that goes at most `reach` along each principal axis, and whether none is needed."""
    curvature, axes = np.linalg.eigh(hessian)
    slope, limit = np.vecmat(gradient, axes), reach[:, None]
    newton = abs(slope) / np.maximum(abs(curvature), TOLERANCE)
    concave = curvature < -1e-5
    length = np.where(concave, limit, np.minimum(newton, limit))
    finished = ~concave.any(axis=1) & (np.vecdot(abs(slope), np.minimum(newton, 1)) < TOLERANCE)
    return np.matvec(axes, -np.copysign(length, slope)), finished
