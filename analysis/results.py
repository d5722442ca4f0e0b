"""Every analysis of one dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.dataset import Dataset
from analysis.measures import CONDITION, regressors_of
from analysis.regression.overlap import without_overlap
from analysis.regressors import RUN_LENGTH, Regressors
from analysis.statistics import LEVEL, notes
from analysis.statistics.adjustment import Adjustment
from analysis.statistics.candidates import SEARCH_TAUS, Candidates, candidates_at
from analysis.statistics.conditions import Conditions, compare_conditions
from analysis.statistics.confounds import Confounds, confounds
from analysis.statistics.eeg.details import Detail, Details, Sharpened
from analysis.statistics.eeg.erp import Contrast, contrast
from analysis.statistics.eeg.maps import Map
from analysis.statistics.levels import Levels, by_level
from analysis.statistics.paper.roi import HeldOutRoi
from analysis.statistics.paper.search import PaperSearch, paper_search
from analysis.statistics.paper.slopes import Model, intercept_model, slope_model
from analysis.statistics.regression import Regression
from analysis.statistics.sample import Sample, Selection, sample_of, select
from analysis.statistics.verdict import Search, Verdict
from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from model.nuisance import is_sentences, nuisance_terms, word_lags
from study.arrays import Floats
from study.settings import Settings
from study.trials import Trials

BAYESIAN_SURPRISE = "bayesian_surprise"


@dataclass(frozen=True)
class Lead:
    """The measure that is followed over subjects, time and channels."""

    measure: str
    has_effect: bool
    uses_tau: bool
    tau: float
    """The estimate where the measure has an effect and a tau; otherwise `model.tau`, which no data chose."""


@dataclass(frozen=True)
class Paper:
    """What the paper's own model finds."""

    search: PaperSearch
    lead: Lead
    """The same measure as the adjusted model's, at the tau with the largest F."""
    measures: Mapping[str, Floats]
    """Every learner's measure at that tau, unscaled, for each row of the dataset."""
    regressor: Floats
    """The lead measure among them, or the user's column."""
    intercepts: Model
    slopes: Model | None


@dataclass(frozen=True)
class Results:
    """What was found, by the adjusted model unless it says otherwise. An analysis that the data cannot give is None."""

    dataset: Dataset
    settings: Settings
    selection: Selection
    sample: Sample
    adjustment: Adjustment
    adjusted_for: tuple[str, ...]
    factor: str | None
    """The column of conditions, where the measures are its conditions and not numbers."""
    verdict: Verdict
    lead: Lead
    regressor: Floats
    """The lead measure for the sample's rows, as it was fitted."""
    effect: pd.Series
    """Its model, as a row of `Regression.slopes`."""
    confounds: Confounds
    by: Levels | None
    conditions: Conditions | None
    paper: Paper
    roles: pd.Series
    """Whether each row enters the ERP contrast as a "deviant" or a "standard"."""
    erp: Contrast | None
    sharpened: Sharpened | None
    over_time: Detail | None
    over_channels: Detail | None
    full_map: Map | None
    own_roi: tuple[HeldOutRoi, Model] | None
    notes: tuple[str, ...]


def run_analyses(dataset: Dataset, settings: Settings, learners: Sequence[Learner]) -> Results:
    """Fit the learners' measures, or the column that the settings name, and run each analysis that the EEG allows."""
    analysis, regressors = settings.analysis, regressors_of(dataset, settings, learners)
    preset, targets = regressors.at(settings.model.tau), Trials(dataset.trials).targets
    marked = {"target words": targets.to_numpy(float)} if (targets != Trials(dataset.trials).learned).any() else {}
    dataset = without_overlap(dataset, preset | marked, settings)
    trials, adjusted_for = dataset.trials, _terms_to_adjust(dataset, regressors, analysis.adjust_for)
    selection = select(trials, preset, analysis, learned=not regressors.column)
    sample = sample_of(trials, selection.reasons == "", analysis.covariates, column=regressors.column)
    nuisance = nuisance_terms(trials, adjusted_for)
    adjustment = Adjustment(sample, nuisance)
    ratio = adjustment.item_ratio(sample.amplitude[:, None])
    names = [name for name in preset if name not in selection.left_out]
    candidates = candidates_at(regressors, sample, names, sorted({*analysis.taus, *SEARCH_TAUS}))
    verdict = Search(adjustment, candidates, analysis.taus, ratio).verdict(sample.amplitude, analysis.permutations)
    lead = choose_lead(verdict, settings)
    measure = regressors.at(lead.tau, [lead.measure])[lead.measure]
    regressor = sample.regressor(measure)
    regression = Regression(adjustment, regressor[:, None], ratio)
    paper = _paper(sample, regressors, candidates, lead, settings)
    roles = Trials(trials).roles().where(selection.clean, "")
    details = Details(dataset, selection, roles, nuisance, adjustment, ratio, measure, paper.regressor, analysis)
    followed = candidates.where(candidates.labels.measure == lead.measure)
    factor = regressors.factor or (CONDITION if CONDITION in trials and is_sentences(trials) else None)
    # The conditions that are tested have no slope within themselves, and their own section compares them.
    has_levels = analysis.by and analysis.by != regressors.factor
    return Results(
        dataset=dataset,
        settings=settings,
        selection=selection,
        sample=sample,
        adjustment=adjustment,
        adjusted_for=adjusted_for,
        factor=regressors.factor,
        verdict=verdict,
        lead=lead,
        regressor=regressor,
        effect=regression.model(sample.amplitude),
        confounds=confounds(regression, regressor, nuisance, word_lags(trials)),
        by=by_level(trials, adjustment, nuisance, followed, regressor, analysis) if has_levels else None,
        conditions=compare_conditions(dataset, factor, adjustment, nuisance) if factor else None,
        paper=paper,
        roles=roles,
        erp=contrast(trials, roles),
        sharpened=details.sharpened(preset[lead.measure], followed),
        over_time=details.over_time(),
        over_channels=details.over_channels(),
        full_map=details.full_map() if analysis.map else None,
        own_roi=details.own_roi(),
        notes=(
            *dataset.notes,
            *[notes.NO_ORDER] * (adjusted_for != analysis.adjust_for),
            *notes.model_notes(selection, sample, paper.search),
            *notes.adjustment_notes(nuisance, adjustment, verdict),
            *notes.eeg_notes(dataset, selection, settings),
        ),
    )


def _terms_to_adjust(dataset: Dataset, regressors: Regressors, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """A table that does not number its trials may be sorted by anything, even by the column that is tested."""
    if dataset.ordered or not regressors.column:
        return wanted
    known = {"word_position": True, "blocks": dataset.trials.block.nunique() > 1}
    return tuple(term for term in wanted if known.get(term))


def choose_lead(verdict: Verdict, settings: Settings) -> Lead:
    """Return the measure that the settings name, or else Bayesian surprise unless the effect lies elsewhere."""
    table, measure = verdict.comparison, settings.analysis.measure
    has_effect = table.p_corrected < LEVEL
    if measure not in has_effect:
        winner = str(table.index[int(has_effect.argmax())])
        alike = winner in (*CategoricalLearner.measures, RUN_LENGTH)
        elsewhere = verdict.found and not (has_effect.get(BAYESIAN_SURPRISE) and alike)
        measure = winner if elsewhere or BAYESIAN_SURPRISE not in has_effect else BAYESIAN_SURPRISE
    tau = verdict.taus.get(str(measure))
    uses_tau = measure in verdict.profiles
    return Lead(str(measure), bool(has_effect[str(measure)]), uses_tau, tau.estimate if tau else settings.model.tau)


def _paper(sample: Sample, regressors: Regressors, candidates: Candidates, lead: Lead, settings: Settings) -> Paper:
    names, scanned = candidates.labels.measure, candidates.scanned(settings.analysis.taus)
    followed = names.isin([lead.measure, BAYESIAN_SURPRISE])
    search = paper_search(
        sample,
        regressors,
        candidates.where(scanned & (followed | (names != RUN_LENGTH))),
        candidates.where(~scanned & followed),
        list(names[followed].unique()),
    )
    has_effect = bool(search.corrected_p.get(lead.measure, 1) < LEVEL)
    tau = float(search.best.tau[lead.measure]) if has_effect and lead.uses_tau else settings.model.tau
    measures = regressors.at(tau)
    regressor = sample.regressor(measures[lead.measure])
    return Paper(
        search,
        Lead(lead.measure, has_effect, lead.uses_tau, tau),
        {name: values for name, values in measures.items() if name not in (RUN_LENGTH, *regressors.columns)},
        measures[lead.measure],
        intercept_model(sample, regressor),
        slope_model(sample, regressor),
    )
