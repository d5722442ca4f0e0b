"""How often `analyze --by` would find that conditions or groups differ in their slope or their tau."""

import numpy as np

from analysis.power.studies import Share, Studies, Unit, draw_scores, in_two_steps, seats
from analysis.statistics.differences import Cells, differences
from analysis.statistics.flips import MIN_SUBJECTS, units_per_subject
from study.arrays import Floats, Indices

MOST_SUBJECTS = 96  # a larger study has the power of this many subjects who are that much less noisy
STUDIES_AT_ONCE = 100
# Each permutation seeks tau anew, so they are slow. More would change the power by less than its Monte Carlo error.
PERMUTATIONS = (60, 300)


def difference_p(studies: Studies, count: int, rng: np.random.Generator) -> Floats:
    """Return studies x (slope, tau) of p values, which are NaN where `analyze` could give none."""
    streams, subjects = studies.streams, min(studies.subjects, MOST_SUBJECTS)
    regressors, planted, levels, blocks = streams.by_level
    quieter = subjects / studies.subjects
    planted = planted * [1, np.sqrt(quieter), 1]
    parts, in_stretches = _parts(levels, blocks, subjects, streams.assumed.between)
    variance = quieter * studies.variance * _inflation(studies, regressors[..., regressors.shape[2] // 2], levels)

    def cells_of(plan: int) -> list[tuple[int, int, Share]]:
        found = []
        for level, part in np.unique([levels[plan], parts[plan]], axis=1).T:
            rows = (levels[plan] == level) & (parts[plan] == part)
            own = regressors[plan, rows]
            found += [(level, part, Share.of(own, own, planted[plan, rows], studies.kept, variance))] * int(level >= 0)
        return found

    by_plan, units, assigned, strata = [cells_of(plan) for plan in range(len(levels))], [], [], []
    within = any(len({level for level, _, _ in cells}) > 1 for cells in by_plan)
    for subject, (plan, group) in enumerate(seats(streams, subjects)):
        for level, part, share in by_plan[plan]:
            units.append(Unit(subject, group, share))
            assigned.append(level + group)
            strata.append(subject + subjects * part * in_stretches if within else 0)
    if len(set(assigned)) < len(streams.assumed.levels):
        return np.full((count, 2), np.nan)
    cells = Cells(np.array(assigned), np.array(strata), np.array([unit.share.products for unit in units]))
    taus = streams.followed.to_numpy()

    def test(scores: Floats, permutations: int) -> Floats:
        return np.column_stack(differences(cells, taus, scores, permutations))

    batches = draw_scores(units, np.arange(len(taus)), count, rng, at_once=STUDIES_AT_ONCE)
    return np.vstack([in_two_steps(test, scores, *PERMUTATIONS) for scores in batches])


def _parts(levels: Indices, blocks: Indices, subjects: int, between: bool) -> tuple[Indices, bool]:
    """Return into which cells the analysis cuts a subject's condition: one, its blocks, or else stretches of trials."""
    if between or subjects >= MIN_SUBJECTS or not np.ptp(levels, axis=1).any():
        return 0 * blocks, False
    if not np.diff(levels)[np.diff(blocks) == 0].any():
        return blocks, False
    words = blocks.shape[1]
    return np.broadcast_to(np.arange(words) * units_per_subject(subjects) // words, blocks.shape), True


def _inflation(studies: Studies, regressor: Floats, levels: Indices) -> float:
    """Return how much the items, which all subjects share, raise the variance of a difference between conditions."""
    items, assumed = studies.streams.items, studies.streams.assumed
    if items is None or assumed.between:
        return 1
    shown = studies.kept * studies.takers[:, None]
    weights = np.array([regressor * (levels == level) for level in range(len(assumed.levels))])
    weights /= (shown * weights**2).sum(axis=(1, 2), keepdims=True).clip(1e-300)
    contrasts = weights - weights.mean(axis=0)
    by_item = np.array([np.bincount(items.ravel(), (shown * one).ravel()) for one in contrasts])
    ratio = (assumed.spread.item / assumed.spread.residual) ** 2
    return float(1 + ratio * (by_item**2).sum() / max((shown * contrasts**2).sum(), 1e-300))
