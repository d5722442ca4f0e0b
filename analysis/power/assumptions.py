"""The effect and the noise that a power analysis assumes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from model.planted import is_column, lacks_categories, level_names, require_levels
from study.errors import InputError, did_you_mean, first_few, option
from study.formats.files import read_text
from study.settings import CONFIG_NAME, Settings, with_effect, with_options
from study.settings.simulation import Level, LevelSettings
from study.trials import Trials

CONFOUNDS = ("repetition", "after_nonword", "block_start", "early_drift", "drift", "word_position")
Values = float | Sequence[float] | None
"""One value for the whole study, or one for each condition or group."""


@dataclass(frozen=True)
class Spread:
    """Standard deviations of the amplitude, in µV."""

    subject: float
    item: float
    residual: float


@dataclass(frozen=True)
class Assumptions:
    """The truth in each simulated study."""

    measure: str
    """What the effect follows. If the effect is a shift between conditions, this is their column."""
    is_learned: bool
    """Whether the measure is a learner's. If not, it is a column, and the slope is for each of its units."""
    tau: float
    slope: float
    spread: Spread
    slope_sd: float
    lost_trials: float
    confounds: dict[str, float]
    """The `simulation` settings that plant a confound, where they are not 0."""
    by: str | None
    levels: dict[str, Level]
    """The effect in each condition or group, in place of `slope` and `tau`."""
    between: bool
    """Whether the levels are groups of subjects."""

    @classmethod
    def of(cls, study: Path, settings: Settings, plans: Sequence[pd.DataFrame]) -> "Assumptions":
        given, plan = settings.simulation, plans[0]
        if given.noise == 0:
            raise InputError("simulation.noise is 0, so every effect would be found. Give the spread of the trials.")
        names = levels_of(study, settings, plans) if given.levels else []
        levels = {name: given.level(name, settings.model.tau) for name in names}
        usual, measure = given.level("", settings.model.tau), given.measure
        effectless = lacks_categories(plan, measure)
        has_slope = not effectless and any(level.slope for level in levels.values() or [usual])
        if not has_slope and given.by in plan and len({level.shift for level in levels.values()}) > 1:
            measure = given.by
        elif effectless:
            raise InputError(f"{study / CONFIG_NAME}: {effectless}")
        if len({level[:2] for level in levels.values()}) == 1:
            usual = levels[names[0]]
        return cls(
            measure=measure,
            is_learned=measure == given.measure and not is_column(plan, measure),
            tau=usual.tau,
            slope=usual.slope * has_slope,
            spread=Spread(given.subject_sd, given.item_sd, given.noise),
            slope_sd=given.slope_spread,
            lost_trials=given.lost_trials,
            confounds={name: size for name in CONFOUNDS if (size := getattr(given, name))},
            by=given.by if levels else None,
            levels=levels,
            between=bool(levels) and given.by not in plan,
        )

    @property
    def is_shift(self) -> bool:
        """Whether the effect is a difference between the conditions' mean amplitudes."""
        return self.measure == self.by

    @property
    def has_effect(self) -> bool:
        return self.is_shift or any(level.slope for level in self.levels.values() or [self])

    @property
    def differences(self) -> list[str]:
        """Those of "slope" and "tau" in which the levels differ."""
        levels = [] if self.is_shift else self.levels.values()
        distinct = {"slope": {level.slope for level in levels}, "tau": {level.tau for level in levels if level.slope}}
        return [name for name, values in distinct.items() if len(values) > 1]


def levels_of(study: Path, settings: Settings, plans: Sequence[pd.DataFrame]) -> list[str]:
    """Return the conditions in the plans' column `simulation.by`, or else the groups that `simulation.levels` names."""
    by, named = settings.simulation.by, list(settings.simulation.levels)
    if by in plans[0]:
        shown = {name for plan in plans for name in level_names(plan[by][Trials(plan).targets])} - {""}
        require_levels(study, settings, shown)
        named = [name for name in dict.fromkeys([*settings.conditions, *sorted(shown)]) if name in shown]
    elif by == "condition" or (hint := did_you_mean(by, Trials(plans[0]).own_columns)):
        raise InputError(
            f'The plan has no column "{by}".{" Add conditions to config.yaml." if by == "condition" else hint} '
            f"For groups of participants, give {option('by', 'group')}."
        )
    if len(named) < 2:
        raise InputError(
            f'A difference needs at least two values of "{by}", and there is only {first_few(named) or "none"}. '
            "Name each condition or group in simulation.levels."
        )
    return named


def with_effects(
    study: Path, settings: Settings, plans: Sequence[pd.DataFrame], by: str | None, slope: Values, tau: Values
) -> Settings:
    """Return the settings with a command's slope and tau. Several values go to the conditions or groups in turn."""
    given = {"slope": slope, "tau": tau}
    lists = {name: [*own] if isinstance(own, Sequence) else [own] for name, own in given.items() if own is not None}
    single = {name: lists[name][0] if len(lists.get(name, ())) == 1 else None for name in given}
    settings = with_effect(settings, slope=single["slope"], tau=single["tau"])
    several = {name: values for name, values in lists.items() if len(values) > 1}
    if by and by != settings.simulation.by:
        settings = settings.replaced("simulation", by=by, levels={})
    if not (by or several):
        return settings
    if not settings.simulation.levels and settings.simulation.by not in plans[0]:
        count = max(map(len, several.values()), default=2)
        settings = settings.replaced("simulation", levels={str(n + 1): LevelSettings() for n in range(count)})
    names = levels_of(study, settings, plans)
    levels = {name: settings.simulation.levels.get(name, LevelSettings()) for name in names}
    for key, values in several.items():
        if len(values) != len(names):
            raise InputError(
                f"{option(key)} has {len(values)} values, but {settings.simulation.by} has {len(names)}: "
                f"{first_few(names)}. Give one for all, or one for each in that order."
            )
        for name, value in zip(names, values, strict=True):
            checked = getattr(with_options(settings, "simulation", **{key: value}).simulation, key)
            levels[name] = levels[name].model_copy(update={key: checked})
    return settings.replaced("simulation", levels=levels)


def with_pilot(settings: Settings, results: Path) -> Settings:
    """Return the settings with the effect and variances that `analyze` found. A term it dropped keeps its setting."""
    try:
        found = json.loads(read_text(results))["variances"]
        values: dict[str, object] = {name: found[name] for name in ("measure", "tau", "slope", "subject_sd", "item_sd")}
        values["levels"] = {}
        column, _, condition = found["measure"].partition(": ")
        if condition:
            values |= {"measure": None, "slope": 0, "by": column, "levels": {condition: {"shift": found["slope"]}}}
        return with_options(
            settings, "simulation", noise=found["residual_sd"], slope_sd=found.get("slope_sd"), **values
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{results} holds no fitted model. Name the results.json of `n400lab analyze`.") from None
