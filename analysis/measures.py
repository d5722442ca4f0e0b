"""What `analyze` tests: the learners' measures, a column of numbers, or a column of conditions."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.regressors import RUN_LENGTH, Regressors, RunLength
from analysis.statistics.conditions import MAX_CONDITIONS
from analysis.statistics.sample import labels_of
from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from model.nuisance import is_sentences
from study.errors import InputError, did_you_mean, first_few, option
from study.settings import Settings
from study.trials import Trials, refuse_clashes

CONDITION = "condition"
MAX_THREADS = 4


def regressors_of(dataset: Dataset, settings: Settings, learners: Sequence[Learner]) -> Regressors:
    """Return the column that `analysis.measure` names; or else the learners' measures, with run length as a rival.

    The paper's learner needs two categories. Where no learner is left, the conditions are compared.
    """
    trials, measure = dataset.trials, settings.analysis.measure
    has_categories = len(set(trials.category[Trials(trials).learned].unique()) - {""}) > 1
    learners = [learner for learner in learners if has_categories or not isinstance(learner, CategoricalLearner)]
    names = [name for learner in learners for name in learner.measures]
    if not (learners or measure) and CONDITION in trials:
        measure = CONDITION
    if measure and measure in trials and measure not in names:
        return _column(dataset, measure, settings.analysis.covariates)
    if not learners:
        raise InputError(
            "The paper's learner needs words of at least two categories, and these trials do not have them. Check "
            f'the column "category", name a column to test with {option("measure", "cloze")}, or set '
            "model.language_model to test a language model's surprisal."
        )
    refuse_clashes("The trials", trials.columns, names)
    is_roving = has_categories and RUN_LENGTH not in names and not is_sentences(trials)
    # A lab's own learner may keep state outside its instance, and a language model is too large to copy.
    threads = 1 if settings.model.learners or settings.model.language_model else min(os.cpu_count() or 1, MAX_THREADS)
    regressors = Regressors(trials, dataset.categories, [*learners, *[RunLength()] * int(is_roving)], threads=threads)
    if measure and measure not in regressors.measures:
        hint = " Name a model in model.language_model." if measure.startswith("lm_") else ""
        raise InputError(
            f'No learner gives the measure "{measure}".{hint or did_you_mean(measure, regressors.measures)} '
            f"Give {option('measure')} a column of the trials, or one of: {', '.join(regressors.measures)}."
        )
    return regressors


def is_like_a_measure(name: str, measures: Sequence[str]) -> bool:
    """Say whether a name that is no column was probably meant for a learner's measure."""
    return name.startswith("lm_") or bool(did_you_mean(name, measures))


def _column(dataset: Dataset, name: str, covariates: Sequence[str]) -> Regressors:
    """Return numbers as they are. Of two conditions the second is marked; of more, each against the others."""
    trials = dataset.trials
    if name == "amplitude" or name in covariates:
        role = "what is predicted" if name == "amplitude" else "also a covariate"
        raise InputError(f'"{name}" cannot be the measure, since it is {role}. Choose another.')
    if pd.api.types.is_numeric_dtype(trials[name]) and name != CONDITION:
        values = trials[name].to_numpy(dtype=np.float64, na_value=np.nan)
        return Regressors(trials, dataset.categories, [], columns={name: values})
    labels = labels_of(trials[name].where(Trials(trials).targets))
    if not 2 <= len(labels.categories) <= MAX_CONDITIONS:
        raise InputError(
            f'The measure "{name}" must hold numbers, or the names of 2 to {MAX_CONDITIONS} conditions, but it holds '
            f"{first_few(labels.categories, 10) or 'nothing'}. Name another column with {option('measure')}."
        )
    marked = labels.categories[1:] if len(labels.categories) == 2 else labels.categories
    columns = {f"{name}: {label}": np.where(labels.isna(), np.nan, labels == label) for label in marked}
    return Regressors(trials, dataset.categories, [], columns=columns, factor=name)
