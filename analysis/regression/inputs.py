"""The EEG and the table of trials that a regression's formula speaks of."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.mixed.coding import Coding
from analysis.mixed.design import Design, read_design
from analysis.mixed.expressions import ExpressionError, parse
from analysis.mixed.formula import parse_formula
from analysis.mixed.variables import columns_in
from analysis.regressors import Regressors
from analysis.sources.origin import Origin
from model.learners.registry import load_learners
from study.errors import InputError, option
from study.formats.tables import FRAME_NAME
from study.sessions import Mode
from study.settings import Settings
from study.trials import Trials


@dataclass(frozen=True)
class Inputs:
    """A dataset whose trials have every column that a formula and a row filter name."""

    name: Path
    dataset: Dataset
    settings: Settings
    formula: str
    where: str | None
    measures: list[str]
    """The learners' measures among those columns."""

    def design(
        self, coding: Mapping[str, Coding] | None, reference: Mapping[str, Any] | None, *, keep_rejected: bool
    ) -> Design:
        """Return the model's rows and matrices. `keep_rejected` is for fits that leave out artefacts by the sample."""
        trials = self.dataset.trials
        wanted = Trials(trials).scored if "kind" in _named(self.formula, self.where) else Trials(trials).learned
        wanted &= np.isfinite(np.asarray(self.dataset.time_courses)).all(axis=1) & trials.amplitude.notna()
        table = trials.assign(rejected=~wanted | (trials.rejected & (not keep_rejected)))
        try:
            return read_design(
                table, self.formula, coding=coding, reference=reference, where=self.where, response=False
            )
        except InputError as error:
            raise InputError(error.args[0].replace(str(FRAME_NAME), str(self.name))) from None

    def notes(self, design: Design) -> Iterator[str]:
        if self.measures:
            yield f"The learners' measures are unscaled, at tau = {self.settings.model.tau:g} (model.tau)."
        if design.rows_incomplete:
            yield f"Trials that lack a value of the formula, and are left out: {design.rows_incomplete:,}."
        if self.where:
            yield f"Trials that fail the filter {self.where}, and are left out: {design.rows_filtered:,}."
        if design.dropped:
            yield f"Terms that follow from the others are left out: {', '.join(design.dropped)}."


def read_inputs(origin: Origin, formula: str, where: str | None, mode: Mode | None) -> Inputs:
    """Load a study, epochs or a table of time courses, and add the columns that are named and can be computed."""
    name, named = origin.place or FRAME_NAME, _named(formula, where)
    learners = load_learners(origin.home, origin.settings.model)
    measures = [name for learner in learners for name in learner.measures]
    if not {*named} & {*measures, "role"}:  # a measure that is no learner's makes the categories optional
        origin = origin.with_options("analysis", measure="eeg")
    dataset = origin.load(measures, new_window=True, mode=mode)
    if dataset.time_courses is None:
        raise InputError(f"{name} has no EEG over time. Check {option('mode')}, or import its recordings.")
    computed: dict[str, Any] = {"role": Trials(dataset.trials).roles()} if "role" in named else {}
    if used := [name for name in measures if name in named]:
        computed |= Regressors(dataset.trials, dataset.categories, learners).at(origin.settings.model.tau, used)
    dataset = replace(dataset, trials=Trials(dataset.trials).with_columns(computed))
    lacking = [name for name in named if name not in dataset.trials or _is_patchy(dataset.trials, name)]
    return Inputs(name, origin.with_columns(dataset, lacking), origin.settings, formula, where, used)


def _is_patchy(trials: pd.DataFrame, name: str) -> bool:
    """Say whether a column of the user's is empty for a whole subject, who may have been run before it was listed."""
    return name in Trials(trials).own_columns and not trials[name].notna().groupby(trials.subject).any().all()


def _named(formula: str, where: str | None) -> list[str]:
    parsed = parse_formula(formula)
    nodes = parsed.predictors + parsed.groupings
    with suppress(ExpressionError):  # the design reports a faulty filter
        nodes += [parse(where)] if where else []
    return list(dict.fromkeys(column for node in nodes for column in columns_in(node)))
