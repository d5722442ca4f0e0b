"""What the adjusted model concludes: whether there is an effect, at which tau, and of which measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics import LEVEL
from analysis.statistics.adjustment import ABSORBED, Adjustment
from analysis.statistics.candidates import Candidates
from analysis.statistics.comparison import CHARGE_FOR_TAU, SUPPORT, akaike_weights
from analysis.statistics.flips import family_p
from analysis.statistics.regression import Regression, Scores, Sums
from analysis.statistics.tau import TauEstimate, TauProfile, profile_tau
from study.arrays import Floats
from study.errors import InputError


@dataclass(frozen=True)
class Verdict:
    """The conclusions for one study."""

    comparison: pd.DataFrame
    """Each measure at its most likely tau, best first: `tau`, `slope`, `se`, `F`, `aic`, `weight`, `p_corrected`."""
    profiles: dict[str, TauProfile]
    n_models: int
    """How many measures at how many taus the test tried."""
    left: pd.Series
    """The share of each measure's variance that the nuisance terms leave, at a middling tau of the scan."""

    @property
    def p(self) -> float:
        return float(self.comparison.p_corrected.min())

    @property
    def found(self) -> bool:
        return self.p < LEVEL

    @property
    def taus(self) -> dict[str, TauEstimate]:
        """The taus of the measures that have an effect."""
        effects = self.comparison.p_corrected < LEVEL
        return {name: profile.of_study(0) for name, profile in self.profiles.items() if effects[name]}

    @property
    def supported(self) -> list[str]:
        """The measures that the data cannot tell from the best; none where there is no effect."""
        aic = self.comparison.aic
        return list(aic.index[aic <= aic.min() + SUPPORT]) if self.found else []


class Search:
    """The adjusted models of all candidates, for any number of studies that share their trials."""

    def __init__(self, adjustment: Adjustment, candidates: Candidates, scan: Sequence[float], ratio: float) -> None:
        self.regression, self.labels = Regression(adjustment, candidates.values, ratio), candidates.labels
        self.tested = candidates.scanned(scan).to_numpy() & (self.regression.left > ABSORBED)
        """At far longer taus than the scan's, some measures mainly follow the time on task."""
        if not self.tested.any():
            raise InputError(
                f"Nothing is left of {', '.join(self.labels.measure.unique())} once the covariates and nuisance terms "
                "are allowed for. A measure must vary within each subject's blocks, and not follow from a covariate. "
                "To test one of the nuisance terms itself, take it out of analysis.adjust_for; to test a difference "
                "between subjects, use `n400lab fit`."
            )

    def corrected_p(self, scores: Scores, permutations: int) -> pd.DataFrame:
        """Return measures x studies: each measure's smallest p, corrected for all the measures and taus."""
        p = family_p(scores.shares[:, :, self.tested], permutations, scores.total[:, self.tested])
        return pd.DataFrame(p.T).groupby(self.labels.measure[self.tested].to_numpy(), sort=False).min()

    def fit(self, measure: str, sums: Sums, scores: Scores) -> tuple[pd.DataFrame, TauProfile | None]:
        """Return a row for each study with the measure at its most likely tau, and the profile of that tau."""
        regression, own = self.regression, np.flatnonzero(self.labels.measure == measure)
        mix, profile = np.zeros(scores.total.shape), None
        if len(own) > 1:
            products = regression.products[:, own[:, None], own]
            profile = profile_tau(
                self.labels.tau.to_numpy()[own],
                scores.shares[:, : len(products), own],
                products,
                scores.squares,
                regression.adjustment.df - 1,
                whole=(scores.total[:, own], products.sum(axis=0)),
            )
        mix[:, own] = profile.mix if profile else 1
        fits = regression.slopes(sums, mix)
        aic = fits.criterion + (CHARGE_FOR_TAU if profile else 0)
        return fits.assign(tau=profile.estimate if profile else np.nan, aic=aic), profile

    def verdict(self, amplitude: Floats, permutations: int) -> Verdict:
        """Return the conclusions for one study."""
        sums = self.regression.sums(amplitude[:, None])
        scores = self.regression.scores(sums)
        p = self.corrected_p(scores, permutations)[0]
        fitted = {str(name): self.fit(str(name), sums, scores) for name in p.index}
        table = pd.concat(fits for fits, _ in fitted.values()).set_axis(p.index.rename("measure"))
        if table.aic.isna().any():
            raise InputError(
                "The amplitudes have no noise of their own, so no model can be fitted. Check their column."
            )
        table = table[["tau", "slope", "se", "F", "aic"]].assign(weight=akaike_weights(table.aic), p_corrected=p)
        left = pd.Series(self.regression.left).groupby(self.labels.measure, sort=False).median()
        profiles = {name: profile for name, (_, profile) in fitted.items() if profile}
        return Verdict(table.sort_values("aic", kind="stable"), profiles, int(self.tested.sum()), left)
