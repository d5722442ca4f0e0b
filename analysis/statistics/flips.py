"""The test of an effect: the largest t of a family, against random flips of the signs of independent units."""

import math

import numpy as np

from analysis.statistics import SEED
from study.arrays import Floats

MIN_SUBJECTS = 10  # fewer have too few patterns of signs, and are cut into stretches of trials
STRETCHES = 64
VALUES_AT_ONCE = 1_000_000


def units_per_subject(subjects: int) -> int:
    """Return into how many stretches of consecutive trials each subject is cut."""
    return 1 if subjects >= MIN_SUBJECTS else math.ceil(STRETCHES / subjects)


def random_signs(permutations: int, units: int) -> Floats:
    """Return permutations x units of 1 and -1."""
    return np.random.default_rng(SEED).choice([-1.0, 1.0], (permutations, units))


def family_p(scores: Floats, permutations: int, total: Floats | None = None) -> Floats:
    """Return the two-sided p of each member of a family, corrected for all. `scores` is [studies x] units x members.

    A unit's score is the sum over its trials of regressor times amplitude, both freed of the nuisance terms. With no
    effect it is as likely to have the other sign. The statistic is the `total`, by default the scores' sum, over the
    root of their sum of squares; it rises with their one-sample t.
    """
    size = np.linalg.norm(scores, axis=-2)
    size = np.where(size > 0, size, np.inf)
    observed = abs(scores.sum(axis=-2) if total is None else total) / size
    signs, p = random_signs(permutations, scores.shape[-2]).astype(np.float32), np.empty(size.shape)
    batches = np.array_split(signs, math.ceil(permutations * scores.shape[-1] / VALUES_AT_ONCE))
    for study in np.ndindex(size.shape[:-1]):
        normalised = (scores[study] / size[study]).astype(np.float32).T
        largest = np.sort(np.concatenate([abs(normalised @ batch.T).max(axis=0) for batch in batches]))
        p[study] = (1 + permutations - np.searchsorted(largest, observed[study] - 1e-5)) / (1 + permutations)
    return p
