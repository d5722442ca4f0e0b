"""The slope and tau of the lead measure in each group or condition."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.statistics.adjustment import ABSORBED, Adjustment
from analysis.statistics.candidates import Candidates
from analysis.statistics.differences import Cells, differences
from analysis.statistics.flips import MIN_SUBJECTS
from analysis.statistics.regression import Regression
from analysis.statistics.sample import MIN_TRIALS, labels_of
from analysis.statistics.tau import TauEstimate, TauProfile
from analysis.statistics.verdict import Search
from model.nuisance import Nuisance
from study.arrays import Flags, Floats, Indices
from study.errors import InputError, option
from study.settings.analysis import AnalysisSettings
from study.trials import SESSION

MAX_LEVELS = 12


@dataclass(frozen=True)
class Level:
    """The adjusted model of one level's trials. Where it has no effect, its slope is at the whole study's tau."""

    subjects: int
    trials: int
    slope: float
    se: float
    p: float
    """Corrected for the search over taus."""
    tau: TauEstimate | None
    profile: TauProfile | None
    subject_slopes: pd.Series


@dataclass(frozen=True)
class Levels:
    """Each level of one column, and the tests of their differences. A p is NaN where the data cannot give it."""

    column: str
    levels: dict[str, Level]
    slope_p: float
    tau_p: float
    permuted: str
    """"subjects" for groups; for conditions "levels" within subjects, or with few subjects "blocks" or "stretches"."""
    smallest_p: float
    unassigned: int
    """How many fitted trials have no value in the column."""


def by_level(
    trials: pd.DataFrame,
    whole: Adjustment,
    nuisance: Nuisance,
    candidates: Candidates,
    regressor: Floats,
    settings: AnalysisSettings,
) -> Levels:
    """Fit one measure's `candidates` in each level of `settings.by`. `regressor` is that of the whole study."""
    column, fitted = str(settings.by), trials.iloc[whole.sample.rows.index]
    labels = labels_of(fitted[column])
    _require_levels(column, labels, fitted.subject)
    levels, weights, parts = {}, [], []
    ratio = whole.item_ratio(whole.sample.amplitude[:, None])
    for name, chosen in ((name, np.asarray(labels == name)) for name in labels.categories):
        try:
            adjustment = Adjustment(whole.sample.part(trials, chosen), nuisance)
            own = replace(candidates, values=candidates.values[chosen])
            levels[name] = _level(adjustment, own, regressor[chosen], ratio, settings)
        except InputError as error:
            raise InputError(f'The trials whose {column} is "{name}" cannot be fitted by themselves. {error}') from None
        freed = adjustment.freed(np.column_stack([own.values, regressor[chosen], adjustment.sample.amplitude]))
        parts.append((chosen, freed))
        weights.append(np.zeros(len(chosen)))
        weights[-1][chosen] = freed[:, -2] / max(freed[:, -2] @ freed[:, -2], ABSORBED)
    permuted, strata, within = _assignment(fitted, labels.codes, whole)
    cells, scores = _cells(parts, strata, within)
    contrasts = np.array(weights) - np.mean(weights, axis=0)
    inflation = 1 + ratio * ((whole.items @ contrasts.T) ** 2).sum() / max((contrasts**2).sum(), 1e-300)
    slope_p, tau_p = differences(cells, candidates.labels.tau.to_numpy(), scores, settings.permutations, inflation)
    return Levels(column, levels, slope_p[0], tau_p[0], permuted, cells.smallest_p, int(labels.isna().sum()))


def _require_levels(column: str, labels: pd.Categorical, subjects: pd.Series) -> None:
    counts, mend = labels.value_counts(), f"Give {option('by')} a column of groups or conditions."
    if len(counts) > 1 and len(counts) == subjects.nunique() == subjects.groupby(labels, observed=True).nunique().sum():
        raise InputError(
            f'Each value of "{column}" belongs to one subject, and one subject\'s tau is too unreliable to give. '
            f"{mend} The report lists each subject's slope."
        )
    if not 2 <= len(counts) <= MAX_LEVELS:
        raise InputError(
            f'The fitted trials have {len(counts):,} different value{"" if len(counts) == 1 else "s"} of "{column}", '
            f"and 2 to {MAX_LEVELS} can be compared. {mend} For a number such as age, use `n400lab fit`."
        )
    if counts.min() < MIN_TRIALS:
        raise InputError(
            f'Only {counts.min()} of the fitted trials have "{counts.idxmin()}" as their {column}, and at least '
            f"{MIN_TRIALS} are needed. Check its spelling, or leave those cells empty."
        )


def _level(
    adjustment: Adjustment, candidates: Candidates, regressor: Floats, ratio: float, settings: AnalysisSettings
) -> Level:
    sample = adjustment.sample
    verdict = Search(adjustment, candidates, settings.taus, ratio).verdict(sample.amplitude, settings.permutations)
    fit = verdict.comparison.iloc[0]
    if not verdict.found:
        fit = Regression(adjustment, regressor[:, None], ratio).model(sample.amplitude)
    tau, profile = next(iter(verdict.taus.values()), None), next(iter(verdict.profiles.values()), None)
    slopes = adjustment.subject_slopes(candidates.values @ profile.mix[0] if tau and profile else regressor)
    return Level(len(sample.rows.subjects), len(regressor), fit.slope, fit.se, verdict.p, tau, profile, slopes)


def _assignment(fitted: pd.DataFrame, levels: Indices, whole: Adjustment) -> tuple[str, Indices, Indices]:
    """Return what is permuted and, for each trial, its stratum and a number that tells a level's cells apart."""
    subjects, blocks = pd.factorize(fitted.subject)[0], fitted.groupby([*SESSION, "block"]).ngroup().to_numpy()
    known = pd.Series(levels).where(levels >= 0)
    with_several = (known.groupby(subjects).nunique() > 1).sum()
    if not with_several:
        return "subjects", np.zeros_like(subjects), subjects
    if with_several >= MIN_SUBJECTS:
        return "levels", subjects, subjects
    if known.groupby(blocks).nunique().max() == 1:
        return "blocks", subjects, blocks
    return "stretches", whole.unit_numbers, whole.unit_numbers


def _cells(parts: list[tuple[Flags, Floats]], strata: Indices, within: Indices) -> tuple[Cells, Floats]:
    """Sum each level's freed columns, of which the candidates come first and the amplitude last."""
    rows = []
    for level, (chosen, freed) in enumerate(parts):
        own_strata = strata[chosen]
        for own in pd.Series(own_strata).groupby(within[chosen]).indices.values():
            rows.append((level, own_strata[own[0]], freed[own, :-2].T @ freed[own]))
    levels, cell_strata, sums = map(np.array, zip(*rows, strict=True))
    return Cells(levels, cell_strata, sums[:, :, :-2]), sums[None, :, :, -1]
