"""The adjusted model at many time points or channels, with family-wise control by flipping signs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.fits import two_sided_p
from analysis.statistics.flips import family_p
from analysis.statistics.regression import Loader, Regression
from study.arrays import Floats
from study.reporting import progress

CELLS_AT_ONCE = 256


@dataclass(frozen=True)
class Map:
    """A row for each cell: `slope` and `se` in µV, `t`, `df`, `p`, `p_corrected`, and whether it `converged`."""

    cells: pd.DataFrame
    flipped: str
    """What the permutation test flipped as a whole: "subjects", or "stretches" of one subject's trials."""


def mixed_map(regression: Regression, load: Loader, permutations: int) -> Map:
    """Fit one regressor's model to each cell. `load` gives one subject's rows of the sample, as trials x cells.

    The largest statistic over the cells under random flips gives the family-wise threshold, whatever the
    correlations over trials, times and channels.
    """
    sums, tables, shares, totals = regression.loaded_sums(load), [], [], []
    for start in progress(range(0, len(sums.squares), CELLS_AT_ONCE), "Fitting the cells"):
        some = sums[start : start + CELLS_AT_ONCE]
        scores = regression.scores(some)
        tables.append(regression.slopes(some, np.ones(1)))
        shares.append(scores.shares[:, :, 0])
        totals.append(scores.total[:, 0])
    fits = pd.concat(tables, ignore_index=True)
    converged = fits.F.notna().to_numpy()
    cells = fits[["slope", "se", "t", "df", "p"]].assign(p_corrected=np.nan).where(fits.F.notna(), axis=0)
    if converged.any():
        p = family_p(np.vstack(shares)[converged].T, permutations, np.concatenate(totals)[converged])
        # A few subjects' scores can agree by chance on a slope that their trials cannot tell from zero.
        floor = two_sided_p(np.sqrt(fits.F.to_numpy()[converged]), regression.adjustment.df)
        own_p: Floats = cells.p.to_numpy()[converged]
        floor = np.fmax(floor, own_p)
        p = np.maximum(p, floor)
        cells.loc[converged, "p_corrected"] = p
    return Map(cells.assign(converged=converged), regression.adjustment.unit)
