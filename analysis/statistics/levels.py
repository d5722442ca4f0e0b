"""The slope and tau of the lead measure in each group or condition."""

from collections.abc import Iterator
from contextlib import contextmanager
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
from study.errors import InputError, counted, option
from study.settings.analysis import AnalysisSettings
from study.trials import SESSION

MAX_LEVELS = 12
TYPICAL_TAU = 3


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


class Split:
    """One measure's `candidates` in each level of a column, for any number of studies that share their trials."""

    def __init__(
        self, trials: pd.DataFrame, column: str, whole: Adjustment, nuisance: Nuisance, candidates: Candidates
    ) -> None:
        fitted = trials.iloc[whole.sample.rows.index]
        self.column, self.labels, self._whole = column, labels_of(fitted[column]), whole
        _require_levels(column, self.labels, fitted.subject)
        self.permuted, strata, within = _assignment(fitted, self.labels.codes.astype(np.intp), whole)
        self.parts: dict[str, tuple[Flags, Adjustment]] = {}
        self._freed: list[tuple[Floats, list[Indices]]] = []
        self._taus, cells = candidates.labels.tau.to_numpy(), []
        for level, name in enumerate(self.labels.categories):
            chosen = np.asarray(self.labels == name)
            with self.naming(name):
                adjustment = Adjustment(whole.sample.part(trials, chosen), nuisance)
            freed, own_strata = adjustment.freed(candidates.values[chosen]), strata[chosen]
            groups = pd.Series(own_strata).groupby(within[chosen]).indices
            members = [np.asarray(own, np.intp) for own in groups.values()]
            self.parts[name] = chosen, adjustment
            self._freed.append((freed, members))
            for own in members:
                values: Floats = freed[own]
                cells.append((level, own_strata[own[0]], values.T @ values))
        self.cells = Cells(*map(np.array, zip(*cells, strict=True)))

    def differences(self, amplitudes: Floats, ratio: float, permutations: int) -> tuple[Floats, Floats]:
        """Return the p of a difference in slope, and in tau, for trials x studies. `ratio` is the items' variance."""
        scores, weights = [], np.zeros((len(amplitudes), len(self.parts)))
        for level, (chosen, adjustment) in enumerate(self.parts.values()):
            (freed, members), rest = self._freed[level], adjustment.freed(amplitudes[chosen])
            for own in members:
                responses: Floats = rest[own]
                values: Floats = freed[own]
                scores.append(responses.T @ values)
            typical = freed[:, abs(np.nan_to_num(self._taus) - TYPICAL_TAU).argmin()]
            weights[chosen, level] = typical / max(typical @ typical, ABSORBED)
        contrasts = weights - weights.mean(axis=1, keepdims=True)
        inflation = 1 + ratio * ((self._whole.items @ contrasts) ** 2).sum() / max((contrasts**2).sum(), 1e-300)
        return differences(self.cells, self._taus, np.stack(scores, axis=1), permutations, inflation)

    @contextmanager
    def naming(self, level: str) -> Iterator[None]:
        """Say which level an error is about."""
        try:
            yield
        except InputError as error:
            raise InputError(
                f'The trials whose {self.column} is "{level}" cannot be fitted by themselves. {error}'
            ) from None


def by_level(
    trials: pd.DataFrame,
    whole: Adjustment,
    nuisance: Nuisance,
    candidates: Candidates,
    regressor: Floats,
    settings: AnalysisSettings,
) -> Levels:
    """Fit one measure's `candidates` in each level of `settings.by`. `regressor` is that of the whole study."""
    split, amplitude = Split(trials, str(settings.by), whole, nuisance, candidates), whole.sample.amplitude[:, None]
    levels, ratio = {}, whole.item_ratio(amplitude)
    for name, (chosen, adjustment) in split.parts.items():
        with split.naming(name):
            own = replace(candidates, values=candidates.values[chosen])
            levels[name] = _level(adjustment, own, regressor[chosen], ratio, settings)
        if levels[name].subjects == 1 < len(whole.sample.rows.subjects):
            levels[name] = replace(levels[name], tau=None, profile=None)  # one subject's is too unreliable
    (slope_p,), (tau_p,) = split.differences(amplitude, ratio, settings.permutations)
    unassigned = int(split.labels.isna().sum())
    return Levels(split.column, levels, slope_p, tau_p, split.permuted, split.cells.smallest_p, unassigned)


def _require_levels(column: str, labels: pd.Categorical, subjects: pd.Series) -> None:
    counts, mend = labels.value_counts(), f"Give {option('by')} a column of groups or conditions."
    pairs = pd.DataFrame({"subject": subjects.to_numpy(), "level": labels}).dropna().drop_duplicates()
    if 1 < len(counts) == subjects.nunique() == len(pairs):
        raise InputError(
            f'Each value of "{column}" belongs to one subject, and one subject\'s tau is too unreliable to give. '
            f"{mend} The report lists each subject's slope."
        )
    if not 2 <= len(counts) <= MAX_LEVELS:
        raise InputError(
            f'The fitted trials have {counted(len(counts), "different value")} of "{column}", '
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
    subjects = pd.factorize(fitted.subject)[0]
    blocks = np.asarray(fitted.groupby([*SESSION, "block"]).ngroup(), np.intp)
    known = pd.Series(levels).where(levels >= 0)
    with_several = (known.groupby(subjects).nunique() > 1).sum()
    if not with_several:
        return "subjects", np.zeros_like(subjects), subjects
    if with_several >= MIN_SUBJECTS:
        return "levels", subjects, subjects
    if known.groupby(blocks).nunique().max() == 1:
        return "blocks", subjects, blocks
    return "stretches", whole.unit_numbers, whole.unit_numbers
