"""The trials that enter the mixed models, and what those models share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.mixed import RandomEffects, RandomTerm
from study.arrays import Floats
from study.errors import InputError
from study.settings.analysis import AnalysisSettings
from study.trials import PRACTICE_BLOCK, Trials

MIN_TRIALS = 10
MIN_ITEMS = 10
MAX_LEVELS = 100
ROUNDING = 1e-10  # differences this small, beside the values' size or 1, are not variation


@dataclass(frozen=True)
class Rows:
    """Some rows of the dataset, with each subject's together."""

    index: NDArray[np.intp]
    subjects: Mapping[str, slice]

    @classmethod
    def where(cls, trials: pd.DataFrame, chosen: pd.Series | NDArray[np.bool_]) -> "Rows":
        index = np.flatnonzero(chosen)
        codes, names = pd.factorize(trials.subject.iloc[index])
        edges = pairwise([0, *np.bincount(codes).cumsum()])
        return cls(index[codes.argsort(kind="stable")], dict(zip(names, (slice(*e) for e in edges), strict=True)))

    def scaled(self, measure: Floats) -> Floats:
        """Return these rows of a measure, min-max scaled within each subject."""
        values = measure[self.index]
        for own in self.subjects.values():
            values[own] = min_max(values[own])
        return values


@dataclass(frozen=True)
class Versions:
    """The forms in which items were shown, such as a sentence with a high and with a low cloze. Each has an effect."""

    term: RandomTerm
    starts: NDArray[np.intp] | None
    """Where each item's versions begin among the term's groups. None where the items are too few to flip."""


@dataclass(frozen=True)
class Sample:
    """The response, the fixed columns other than the regressor, and the random terms."""

    rows: Rows
    amplitude: Floats
    fixed: Floats
    """The intercept, then the covariates, centred and scaled."""
    covariates: Mapping[str, float]
    """Each covariate column's name, and what it was divided by."""
    terms: Mapping[str, RandomTerm]
    column: str | None = None
    """The user's column that is tested, if the measures are not the learners'."""
    versions: Versions | None = None

    @property
    def scaled(self) -> bool:
        """A learner's measures are min-max scaled within each subject; a column of the user's keeps its units."""
        return self.column is None

    @cached_property
    def random(self) -> RandomEffects:
        return RandomEffects(list(self.terms.values()))

    def part(self, trials: pd.DataFrame, chosen: NDArray[np.bool_]) -> "Sample":
        """Return the sample of some of its own rows, in their order. `trials` are the dataset's."""
        index = self.rows.index[chosen]
        kept = trials.iloc[index]
        rows = Rows(index, Rows.where(kept, np.ones(len(kept), dtype=bool)).subjects)
        own = replace(self, rows=rows, amplitude=self.amplitude[chosen], fixed=self.fixed[chosen])
        return replace(own, terms=_terms(kept), versions=_versions(kept, self.column))

    def regressor(self, measure: Floats) -> Floats:
        """Return the sample's rows of a measure, as they enter the models."""
        return self.rows.scaled(measure) if self.scaled else measure[self.rows.index]


@dataclass(frozen=True)
class Selection:
    """Which trials and which measures the models take."""

    reasons: pd.Series
    """Why each row of the dataset is left out; "" for one that enters."""
    clean: pd.Series
    """Words with sound EEG, whatever their amplitude: those of the ERP and ridge analyses."""
    left_out: Mapping[str, str]
    """Why each measure that cannot be fitted is left out."""


def min_max(values: Floats) -> Floats:
    """Return the values stretched onto 0 to 1; all 0 where they do not vary."""
    low, high = values.min(), values.max()
    return (values - low) / (high - low) if _differ(low, high) else np.zeros_like(values)


def select(
    trials: pd.DataFrame, measures: Mapping[str, Floats], settings: AnalysisSettings, *, learned: bool = True
) -> Selection:
    """Choose the trials, so that every measure is fitted to the same ones. Only `learned` ones need a category."""
    reasons = pd.Series("", index=trials.index)

    def leave_out(rows: pd.Series | NDArray[np.bool_], reason: str | pd.Series) -> None:
        if rows.any():
            reasons.mask(rows & (reasons == ""), reason, inplace=True)

    leave_out(trials.block == PRACTICE_BLOCK, "practice")
    leave_out(trials.kind == "nonword", "non-word")
    leave_out(~Trials(trials).targets, "not a target word")
    leave_out((trials.category == "") & bool(learned and (trials.category != "").any()), "unknown word")
    leave_out(trials.rejected, trials.reason.replace("", "rejected"))
    leave_out(trials.amplitude.isna(), "no EEG")
    clean = reasons == ""
    beyond = trials.amplitude.abs() > settings.max_amplitude
    if (beyond & clean).sum() > clean.sum() / 2:
        raise InputError(
            f"Most amplitudes are beyond ±{settings.max_amplitude:g} µV; a typical one is "
            f"{trials.amplitude[clean].abs().median():.3g}. Check that they are in µV and baseline-corrected, or "
            "raise analysis.max_amplitude."
        )
    leave_out(beyond, f"amplitude beyond ±{settings.max_amplitude:g} µV")
    for name in settings.covariates:
        leave_out(trials[name].isna(), f"no value for {name}")
    _require_trials(reasons)
    usable = (reasons == "").to_numpy()
    later = _after_first(trials)
    left_out = {
        name: why for name, values in measures.items() if learned and (why := _flaw(trials, values, usable, later))
    }
    if len(left_out) == len(measures):
        causes = "; ".join(f"{name} {why}" for name, why in left_out.items())
        raise InputError(
            f"No regressor can be fitted: {causes}. Check that the words have at least two categories, and that the "
            "column holds each word's category."
        )
    for name, values in measures.items():
        if name not in left_out:
            leave_out(~np.isfinite(values), f"no value for {name}")
    _require_trials(reasons)
    return Selection(reasons, clean, left_out)


def sample_of(
    trials: pd.DataFrame, chosen: pd.Series, covariates: Sequence[str] = (), *, column: str | None = None
) -> Sample:
    """Return the chosen trials as the models need them."""
    rows = Rows.where(trials, chosen)
    kept = trials.iloc[rows.index]
    amplitude = kept.amplitude.to_numpy(dtype=np.float64)
    if not _differ(amplitude.min(), amplitude.max()):
        raise InputError(f"The amplitude is constant: {amplitude[0]:g} µV on every trial. Check the column or the ROI.")
    columns = _covariate_columns(kept, covariates)
    fixed = np.column_stack([np.ones(len(kept)), (columns - columns.mean()) / columns.std()])
    if covariates and np.linalg.matrix_rank(fixed.T @ fixed, rtol=1e-10) < fixed.shape[1]:
        raise InputError(f"One of the covariates {', '.join(covariates)} follows from the others. Leave it out.")
    spreads = {str(name): float(spread) for name, spread in columns.std().items()}
    return Sample(rows, amplitude, fixed, spreads, _terms(kept), column, _versions(kept, column))


def labels_of(column: pd.Series) -> "pd.Categorical[Any]":
    """Return a column's values as text, in the order of their numbers or of the alphabet. An empty cell is missing."""
    codes, values = pd.factorize(column.mask(column == ""), sort=pd.api.types.is_numeric_dtype(column))
    if pd.api.types.is_numeric_dtype(column):
        return pd.Categorical.from_codes(codes, pd.Index([str(value).removesuffix(".0") for value in values]))
    names = pd.Series(values.astype(str))
    return pd.Categorical(names.reindex(codes), sorted(set(names), key=lambda name: (name.casefold(), name)))


def _terms(trials: pd.DataFrame) -> dict[str, RandomTerm]:
    """Return the random intercepts. A grouping that cannot bear one gets none."""
    codes = {name: pd.factorize(trials[name])[0] for name in ("subject", "item")}
    return {name: RandomTerm(name, groups) for name, groups in codes.items() if 0 < groups.max() < len(groups) - 1}


def _versions(trials: pd.DataFrame, column: str | None) -> Versions | None:
    """Tell apart each word of an item's sentences, or each of its values of the tested column, if those recur."""
    if {"sentence", "text"} <= set(trials.columns) and (trials.item != trials.text).any():
        keys = ["sentence", "position"]
    elif column:
        keys = [column]
    else:
        return None
    groups = np.asarray(trials.groupby(list(dict.fromkeys(["item", *keys])), dropna=False).ngroup(), np.intp)
    starts = np.asarray(pd.Series(groups).groupby(trials.item.to_numpy()).min().sort_values(), np.intp)
    if not 1 < len(starts) <= groups.max() < len(groups) / 2:
        return None
    return Versions(RandomTerm("item", groups), starts if len(starts) >= MIN_ITEMS else None)


def _covariate_columns(trials: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return the covariates as numbers; a text column becomes a factor whose first level is the baseline."""
    for name in names:
        levels = trials[name].nunique()
        if name == "amplitude":
            raise InputError("The amplitude cannot be its own covariate. Leave it out.")
        if levels < 2:
            raise InputError(f'The covariate "{name}" is constant over the trials that are fitted. Leave it out.')
        if levels > MAX_LEVELS and not pd.api.types.is_numeric_dtype(trials[name]):
            raise InputError(
                f'The covariate "{name}" is text with {levels:,} different values, and the limit is {MAX_LEVELS}. '
                "Give it as numbers, or leave it out."
            )
    chosen = trials[list(dict.fromkeys(names))]
    return (pd.get_dummies(chosen, prefix_sep=": ", drop_first=True) if names else chosen).astype(np.float64)


def _after_first(trials: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the words after each session's first, which is new to every learner and so proves no variation."""
    words = trials[Trials(trials).learned]
    return words.duplicated(["subject", "session"]).reindex(trials.index, fill_value=False).to_numpy()


def _flaw(trials: pd.DataFrame, values: Floats, usable: NDArray[np.bool_], later: NDArray[np.bool_]) -> str:
    present = usable & np.isfinite(values)
    if present.sum() < usable.sum() / 2:
        return f"has no value on {(usable & ~present).sum():,} of {usable.sum():,} trials"
    return "" if Rows.where(trials, present & later).scaled(values).any() else "is constant"


def _differ(low: float, high: float) -> bool:
    return high - low > ROUNDING * max(1, abs(low), abs(high))


def _require_trials(reasons: pd.Series) -> None:
    if (reasons == "").sum() < MIN_TRIALS:
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in reasons[reasons != ""].value_counts().items())
        raise InputError(
            f"Only {(reasons == '').sum()} of {len(reasons):,} trials can be fitted, and at least {MIN_TRIALS} are "
            + (f"needed. Check those that are left out ({counts})." if counts else "needed. Add more.")
        )
