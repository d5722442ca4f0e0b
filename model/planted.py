"""The effect that `simulate` plants: a measure or a column of the plan, which may differ by condition or group."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from study.arrays import Floats
from study.errors import InputError, did_you_mean, first_few
from study.settings import CONFIG_NAME, Settings
from study.trials import Trials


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


def planted_effect(
    plan: pd.DataFrame,
    settings: Settings,
    levels: Iterable[str],
    learned: Callable[[float], pd.Series],
    deviation: float,
) -> Floats:
    """Return each trial's effect in µV, given its level and a function that gives a learner's measure at some tau.

    As in the analysis, a learner's measure is scaled from 0 to 1 over the session, and a column keeps its units.
    `deviation` is how far this person's effect is from the mean over the measure's range, in standard deviations.
    """
    simulation, names, effect = settings.simulation, np.array(list(levels)), np.zeros(len(plan))
    column, targets = is_column(plan, simulation.measure), Trials(plan).targets.to_numpy()
    scaled: dict[float, pd.Series] = {}
    for name in np.unique(names):
        level = simulation.level(name, settings.model.tau)
        if level.tau not in scaled:
            values = plan[simulation.measure].astype(float) if column else learned(level.tau)
            scaled[level.tau] = ((values - values.min()) / (values.max() - values.min())).fillna(0)
        measure = plan[simulation.measure].astype(float).fillna(0) if column else scaled[level.tau]
        own = level.slope * measure + simulation.slope_spread * deviation * scaled[level.tau] + level.shift * targets
        effect[names == name] = own[names == name]
    return effect
