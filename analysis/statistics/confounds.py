"""What the nuisance terms found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics.adjustment import Adjustment
from analysis.statistics.regression import Regression
from model.nuisance import Nuisance
from study.arrays import Floats

LAG_EDGES = (1, 3, 10, 20, 50, 100, 200, 500)
MIN_TRIALS = 20


@dataclass(frozen=True)
class Confounds:
    """The nuisance terms beside the lead measure."""

    terms: pd.DataFrame
    """A row for each column: its `estimate` in µV for one unit, with a clustered `se`, `t`, `df` and `p`."""
    spreads: dict[str, float]
    """For each kind of term, the standard deviation in µV of its fitted effect within blocks."""
    by_lag: pd.DataFrame | None
    """The `amplitude`, its `se`, and the `trials` at each typical `lag` since the same word; NaN is a first showing."""


def confounds(regression: Regression, regressor: Floats, nuisance: Nuisance, lags: Floats) -> Confounds:
    """Return the terms of the model that `regression` has for this one regressor. `lags` are the dataset's rows'."""
    adjustment, sample = regression.adjustment, regression.adjustment.sample
    sums = regression.sums(sample.amplitude[:, None])
    terms = regression.terms(sums)
    kinds = np.array([name.partition(":")[0] for name in terms.index])
    scaled = (terms.estimate * pd.Series(adjustment.spreads, dtype=float)).to_numpy()
    spreads = {
        str(kind): float((adjustment.columns @ (scaled * (kinds == kind))).std()) for kind in dict.fromkeys(kinds)
    }
    if "repetition" not in spreads:
        return Confounds(terms, spreads, None)
    others = Adjustment(sample, nuisance, without=list(terms.index[kinds == "repetition"]))
    slope = np.nan_to_num(regression.slopes(sums, np.ones(1)).slope[0])
    rest = others.freed((sample.amplitude - slope * regressor)[:, None])[:, 0]
    return Confounds(terms, spreads, _by_lag(adjustment, rest, lags[sample.rows.index]))


def _by_lag(adjustment: Adjustment, amplitude: Floats, lags: Floats) -> pd.DataFrame | None:
    trials = pd.DataFrame({"lag": lags, "amplitude": amplitude, "unit": adjustment.unit_numbers})
    trials["bin"] = np.where(np.isnan(lags), len(LAG_EDGES) + 1, np.digitize(lags, LAG_EDGES))
    bins = trials.groupby("bin")
    table = bins.agg(lag=("lag", "median"), trials=("unit", "size"), amplitude=("amplitude", "mean"))
    shares = (trials.amplitude - bins.amplitude.transform("mean")).groupby([trials["bin"], trials.unit]).sum()
    table["se"] = np.sqrt(shares.groupby(level=0).var() * shares.groupby(level=0).size()) / table.trials
    table = table[table.trials >= MIN_TRIALS].reset_index(drop=True)
    return table if len(table) > 1 else None
