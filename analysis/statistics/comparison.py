"""Which measure explains the amplitudes best."""

from collections.abc import Sequence

import pandas as pd
from scipy.special import softmax

CHARGE_FOR_TAU = 2  # AIC's price of one parameter
SUPPORT = 4  # the data support every measure whose AIC is within this of the best
PAPER_PAIR = ("bayesian_surprise", "category_switch")
PAPER_TRIO = ("bayesian_surprise", "prediction_error", "category_switch")


def akaike_weights(aic: pd.Series) -> pd.Series:
    """Return each model's share of the evidence; the models must be fitted by ML to the same trials."""
    return pd.Series(softmax(-aic.to_numpy() / 2), index=aic.index)


def weights_among(best: pd.DataFrame, measures: Sequence[str]) -> dict[str, float] | None:
    """Return the weights of some measures alone, from a table of one model each; None if one was not fitted."""
    if not set(measures) <= set(best.index):
        return None
    return dict(zip(measures, akaike_weights(best.aic[list(measures)]).tolist(), strict=True))
