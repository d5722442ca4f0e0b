"""The search over measures and taus with the paper's model, and what it would conclude."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis.regressors import Regressors
from analysis.statistics import LEVEL
from analysis.statistics.candidates import Candidates, candidates_at
from analysis.statistics.paper.presence import NullSearch, simulate_search
from analysis.statistics.paper.profile import estimate_tau, refine
from analysis.statistics.paper.scan import best_of_each, fit_candidates
from analysis.statistics.sample import Sample
from analysis.statistics.tau import TauEstimate
from study.errors import InputError


@dataclass(frozen=True)
class PaperSearch:
    """Every one of the paper's models that was fitted, and the inferences that allow for their number."""

    models: pd.DataFrame
    """All of them, by measure and tau."""
    scan: pd.DataFrame
    """Those at the scan's taus, and those that have no tau."""
    best: pd.DataFrame
    """The scan's best model for each measure."""
    null: NullSearch
    corrected_p: pd.Series
    """For each measure's best model in the scan."""
    taus: dict[str, TauEstimate]
    """For those of the followed measures that have an effect and a tau."""
    failed: pd.Series
    """How many of the scan's models could not be fitted, for each measure that has any."""

    @property
    def found(self) -> bool:
        """Whether the corrected test finds an effect."""
        return bool(self.corrected_p.min() < LEVEL)

    @property
    def is_bonferroni(self) -> bool:
        """Whether the smallest corrected p is Bonferroni's bound, and not a share of the simulations."""
        return bool(self.corrected_p.min() >= self.null.n_models * self.scan.p[self.scan.converged].min())


def paper_search(
    sample: Sample, regressors: Regressors, scanned: Candidates, further: Candidates, followed: Sequence[str]
) -> PaperSearch:
    """Fit the `scanned` candidates, which decide whether there is an effect, and estimate the `followed` taus."""
    scan = fit_candidates(sample, scanned)
    if not scan.converged.any():
        raise InputError(
            "No model could be fitted: each regressor is constant or follows from the covariates, or the amplitudes "
            "have no noise of their own. Check the amplitude column and the covariates."
        )
    null = simulate_search(sample, scanned.values)
    corrected_p, n = corrected_by_measure(scan, null), len(sample.amplitude)
    models, taus = dict(list(scan.groupby("measure", sort=False))), {}
    for name in followed:
        if regressors.measures[name] and corrected_p.get(name, 1) < LEVEL:
            wider = further.where(further.labels.measure == name)
            own = pd.concat([models[name], *([fit_candidates(sample, wider)] if len(wider.labels) else [])])
            models[name] = refine(own.reset_index(drop=True), n, partial(_fit_at, sample, regressors, name))
            taus[name] = estimate_tau(models[name], n)
    failed = scan.measure[~scan.converged].value_counts(sort=False)
    return PaperSearch(
        pd.concat(models.values(), ignore_index=True), scan, best_of_each(scan), null, corrected_p, taus, failed
    )


def corrected_by_measure(models: pd.DataFrame, null: NullSearch) -> pd.Series:
    """Return each measure's smallest p, corrected for the search over all the models."""
    smallest = models[models.converged].groupby("measure", sort=False).p.min()
    return pd.Series(null.corrected(smallest.to_numpy()), index=smallest.index)


def _fit_at(sample: Sample, regressors: Regressors, measure: str, taus: list[float]) -> pd.DataFrame:
    return fit_candidates(sample, candidates_at(regressors, sample, [measure], taus))
