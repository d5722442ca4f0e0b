"""The effect that `simulate` plants: a measure or a column of the plan, which may differ by condition or group."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from model.learners.regressors import require_measure, session_regressors
from study.arrays import Floats
from study.errors import InputError, did_you_mean, first_few
from study.plans import categories_of
from study.settings import CONFIG_NAME, Settings
from study.trials import Trials

Measure = Callable[[float], pd.Series]
"""Gives each trial's value at some tau, and NaN where it has none."""


class Effect(NamedTuple):
    """The µV of each trial: in the average person, and what one standard deviation between people adds."""

    mean: Floats
    spread: Floats


def is_column(plan: pd.DataFrame, measure: str) -> bool:
    """Say whether a measure is a numeric column of the plan, and not a learner's."""
    return measure in plan and pd.api.types.is_numeric_dtype(plan[measure])


def level_names(values: pd.Series) -> pd.Series:
    """Return a column's values as `simulation.levels` names them: as text, with 1 for 1.0."""
    names = values.astype("str").fillna("")
    return names.str.removesuffix(".0") if pd.api.types.is_numeric_dtype(values) else names


def require_levels(study: Path, settings: Settings, known: Collection[str]) -> None:
    """Refuse a level that no trial would have, since its effect would be missing without a word."""
    by = settings.simulation.by
    known = sorted({*known, *(settings.conditions if by == "condition" else ())} - {""})
    for name in settings.simulation.levels:
        if name not in known:
            hint = did_you_mean(name, known) or f" Use one of: {first_few(known)}."
            raise InputError(f'{study / CONFIG_NAME}: simulation.levels names "{name}", which is no {by}.{hint}')


def lacks_categories(plan: pd.DataFrame, measure: str) -> str:
    """Return why a measure of the paper's learner plants nothing in this plan, or "" if it does."""
    if measure not in CategoricalLearner.measures or len(categories_of(plan)) > 1:
        return ""
    return (
        f"These trials have no categories to learn, so simulation.measure {measure} gives them no effect. Name a "
        "column of numbers or lm_surprisal there, or give a condition a shift in simulation.levels."
    )


def planted_measure(
    study: Path,
    settings: Settings,
    plan: pd.DataFrame,
    categories: Sequence[str],
    learners: Callable[[], list[Learner]],
) -> Measure:
    """Return what the effect follows. The `learners` are loaded only if the measure is one of theirs."""
    name = settings.simulation.measure

    @cache
    def at(tau: float) -> pd.Series:
        if is_column(plan, name):
            return plan[name].astype(float).where(Trials(plan).learned)
        if lacks_categories(plan, name):
            return pd.Series(np.nan, plan.index)
        require_measure(study, loaded := learners(), name, filter(partial(is_column, plan), Trials(plan).own_columns))
        timed = Trials(plan).with_planned_onsets(settings.timing.word)
        return session_regressors(timed, categories, [one for one in loaded if name in one.measures], tau)[name]

    return at


def planted_effect(plan: pd.DataFrame, settings: Settings, levels: Iterable[str], measure: Measure) -> Effect:
    """Return the effect in a plan, or in the start of one, given each trial's condition or group.

    As in the analysis, a learner's measure is scaled from 0 to 1 over the targets, and a column keeps its units.
    """
    simulation, names, targets = settings.simulation, np.array(list(levels)), Trials(plan).targets
    sloped, shifted, spread = np.zeros((3, len(plan)))
    for name in np.unique(names):
        level, own = simulation.level(name, settings.model.tau), names == name
        values = measure(level.tau).reindex(plan.index)
        low, high = values[targets].min(), values[targets].max()
        scaled = ((values - low) / (high - low if high > low else np.nan)).fillna(0).to_numpy()
        unit = values.fillna(0).to_numpy() if is_column(plan, simulation.measure) else scaled
        sloped[own], shifted[own] = level.slope * unit[own], level.shift * targets[own]
        spread[own] = (scaled if simulation.slope_sd is None else unit)[own]
    if shifted.any() and not sloped.any():  # the shifts are the effect, so it is in them that people differ
        spread = shifted / (np.ptp(shifted[targets]) or np.inf)
    return Effect(sloped + shifted, simulation.slope_spread * spread)
