"""Every analysis of one dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.regressors import Regressors
from analysis.statistics import LEVEL
from analysis.statistics.details import Detail, Details, complete
from analysis.statistics.erp import Contrast, contrast
from analysis.statistics.maps import Map
from analysis.statistics.roi import HeldOutRoi
from analysis.statistics.sample import Sample, Selection, sample_of, select
from analysis.statistics.search import Search, search
from analysis.statistics.slopes import Model, intercept_model, slope_model
from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from study.arrays import Floats
from study.errors import InputError, did_you_mean
from study.settings import Settings
from study.trials import Trials, refuse_clashes

BAYESIAN_SURPRISE = "bayesian_surprise"
MAX_THREADS = 4


@dataclass(frozen=True)
class Lead:
    """The measure that is followed over subjects, time and channels."""

    measure: str
    has_effect: bool
    uses_tau: bool
    tau: float
    """The scan's best where the measure has an effect and a tau; otherwise `model.tau`, which no data chose."""


@dataclass(frozen=True)
class Results:
    """What was found. An analysis that the data cannot give is None."""

    dataset: Dataset
    settings: Settings
    selection: Selection
    sample: Sample
    search: Search
    lead: Lead
    measures: Mapping[str, Floats]
    """Every measure at the lead's tau, unscaled, for each row of the dataset."""
    intercepts: Model
    slopes: Model | None
    roles: pd.Series
    """Whether each row enters the ERP contrast as a "deviant" or a "standard"."""
    erp: Contrast | None
    over_time: Detail | None
    over_channels: Detail | None
    full_map: Map | None
    own_roi: tuple[HeldOutRoi, Model] | None
    notes: tuple[str, ...]


def run_analyses(dataset: Dataset, settings: Settings, learners: Sequence[Learner]) -> Results:
    """Fit every learner's measures to a dataset, and run each further analysis that its EEG allows."""
    trials, analysis = dataset.trials, settings.analysis
    # A lab's own learner may keep state outside its instance, so it is never run side by side.
    threads = 1 if settings.model.learners else min(os.cpu_count() or 1, MAX_THREADS)
    regressors = Regressors(trials, dataset.categories, learners, threads=threads)
    if analysis.measure and analysis.measure not in regressors.measures:
        raise InputError(
            f'No learner gives the measure "{analysis.measure}".{did_you_mean(analysis.measure, regressors.measures)} '
            f"Set analysis.measure to one of: {', '.join(regressors.measures)}."
        )
    refuse_clashes("The trials", trials.columns, regressors.measures)
    measures = regressors.at(settings.model.tau)
    selection = select(trials, measures, analysis)
    sample = sample_of(trials, selection.reasons == "", analysis.covariates)
    searched = search(sample, regressors, [name for name in measures if name not in selection.left_out], analysis.taus)
    lead = choose_lead(searched, settings)
    if lead.tau != settings.model.tau:
        measures |= regressors.at(lead.tau, [name for name, uses_tau in regressors.measures.items() if uses_tau])
    regressor = sample.rows.scaled(measures[lead.measure])
    roles = Trials(trials).roles().where(selection.clean, "")
    details = Details(dataset, selection, roles, measures[lead.measure], analysis)
    return Results(
        dataset=dataset,
        settings=settings,
        selection=selection,
        sample=sample,
        search=searched,
        lead=lead,
        measures=measures,
        intercepts=intercept_model(sample, regressor),
        slopes=slope_model(sample, regressor),
        roles=roles,
        erp=contrast(trials, roles),
        over_time=details.over_time(),
        over_channels=details.over_channels(),
        full_map=details.full_map(sample) if analysis.map else None,
        own_roi=details.own_roi(),
        notes=(*dataset.notes, *_model_notes(selection, sample, searched), *_eeg_notes(dataset, selection, settings)),
    )


def choose_lead(searched: Search, settings: Settings) -> Lead:
    """Return the measure that the settings name, or else Bayesian surprise unless the effect lies elsewhere."""
    has_effect, winner = searched.corrected_p < LEVEL, searched.comparison.index[0]
    measure = settings.analysis.measure
    if measure not in has_effect:
        elsewhere = searched.found and not (has_effect.get(BAYESIAN_SURPRISE) and winner in CategoricalLearner.measures)
        measure = winner if elsewhere or BAYESIAN_SURPRISE not in has_effect else BAYESIAN_SURPRISE
    best_tau = float(searched.best.tau[measure])
    uses_tau = not np.isnan(best_tau)
    tau = best_tau if uses_tau and has_effect[measure] else settings.model.tau
    return Lead(str(measure), bool(has_effect[measure]), uses_tau, tau)


def _model_notes(selection: Selection, sample: Sample, searched: Search) -> Iterator[str]:
    for name, why in selection.left_out.items():
        yield f"The measure {name} {why}, and is left out."
    if "subject" not in sample.terms:
        yield "There is one subject, or one trial for each, so the models have no random term for subjects."
    if "item" not in sample.terms:
        yield "There are no repeated items to tell apart, so the models have no random term for items."
    for name, failed in searched.failed.items():
        yield (
            f"Models of {name} that could not be fitted: {failed}. They play no part. The usual cause is a regressor "
            "that is constant or follows from the covariates."
        )


def _eeg_notes(dataset: Dataset, selection: Selection, settings: Settings) -> Iterator[str]:
    for name, eeg in [("time courses", dataset.time_courses), ("channel means", dataset.channel_means)]:
        if eeg is not None and (lacking := (selection.clean & ~complete(eeg)).sum()):
            yield f"Trials with missing values in their {name}: {lacking:,}. They are left out of those analyses."
    if settings.analysis.map and dataset.epochs is None:
        yield "The map of channels by time needs epochs, which tables do not hold, so it is left out."
