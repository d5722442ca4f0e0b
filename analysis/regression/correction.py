"""The correction of a term's p values for the many channels and times."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import mne
import numpy as np
from scipy import sparse, stats

from analysis.regression.cells import Estimates
from analysis.report.scalp import placed_info
from analysis.statistics import LEVEL, SEED
from analysis.statistics.flips import family_p
from study.arrays import Floats
from study.reporting import progress

Correction = Literal["max-t", "cluster"]


def corrected_p(found: Estimates, channels: Sequence[str], correction: Correction, permutations: int) -> Floats:
    """Return terms x cells of p values whose family is all cells of one term. With clusters, each is its cluster's."""
    corrected = np.full(found.p.shape, np.nan)
    for term in progress(range(len(corrected)), "Permuting"):
        scores, tested = _no_surer_than_the_model(found.scores[term], found.p[term])
        if not tested.any():
            continue
        if correction == "cluster":
            corrected[term, tested] = _cluster_p(scores, channels, permutations)[tested]
        else:
            flipped, own = family_p(scores[:, tested], permutations), found.p[term, tested]
            family = np.maximum(flipped, own)
            corrected[term, tested] = family
    return corrected


def _no_surer_than_the_model(scores: Floats, p: Floats) -> tuple[Floats, np.ndarray]:
    """Return the scores, moved towards zero wherever their t test would beat the model's p, and the cells to test.

    Flipping subjects' signs allows for slopes that differ between people, which a formula may have left out. It does
    not allow for the items that all subjects share, which the model does. So a cell has to satisfy both.
    """
    if len(scores) < 2:
        return scores, np.zeros(len(p), dtype=bool)
    mean, error = scores.mean(axis=0), stats.sem(scores)
    tested = np.isfinite(p) & (error > 0)
    limit = np.where(tested, stats.t.isf(np.maximum(p, 1e-30) / 2, len(scores) - 1) * error, 0)
    return scores - mean + mean.clip(-limit, limit), tested


def _cluster_p(scores: Floats, channels: Sequence[str], permutations: int) -> Floats:
    by_time = scores.reshape(len(scores), len(channels), -1).mT
    with np.errstate(all="ignore"):
        _, clusters, p, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            by_time,
            threshold=stats.t.isf(LEVEL / 2, len(scores) - 1),
            n_permutations=permutations,
            stat_fun=lambda values: np.nan_to_num(mne.stats.ttest_1samp_no_p(values)),
            adjacency=_neighbours(tuple(channels)),
            rng=np.random.default_rng(SEED),
            verbose="error",
        )
    cells = np.ones(by_time.shape[1:])
    for cluster, own in zip(clusters, p, strict=True):
        cells[cluster] = own
    return cells.T.ravel()


@cache
def _neighbours(channels: tuple[str, ...]) -> sparse.coo_array:
    """Return which channels are neighbours on the scalp. One whose place is unknown has none."""
    neighbours, (info, placed) = np.eye(len(channels)), placed_info(channels)
    if info:
        with mne.use_log_level("error"):
            neighbours[np.ix_(placed, placed)] = mne.channels.find_ch_adjacency(info, "eeg")[0].toarray()
    return sparse.coo_array(neighbours)
