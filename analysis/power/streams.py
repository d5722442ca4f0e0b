"""The words that simulated subjects see, with every regressor that `analyze` would try and the planted effect."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.measures import regressors_of
from analysis.power.assumptions import Assumptions
from analysis.regressors import RunLength
from analysis.sources.covariates import with_covariates
from analysis.statistics.adjustment import ABSORBED, Adjustment
from analysis.statistics.candidates import SEARCH_TAUS, candidates_at
from analysis.statistics.sample import sample_of, select
from model.confounds import planted_confounds
from model.learners.learner import Learner
from model.nuisance import is_sentences, nuisance_terms
from model.planted import level_names, planted_effect, planted_measure
from study.arrays import Floats, Indices
from study.errors import InputError
from study.plans import categories_of
from study.settings import Settings
from study.trials import Trials


class Plans:
    """A few plans as the sessions of a dataset. `shared` says that there is one, which every subject sees."""

    def __init__(
        self,
        study: Path,
        plans: Sequence[pd.DataFrame],
        learners: Sequence[Learner],
        settings: Settings,
        assumed: Assumptions,
        *,
        shared: bool,
    ) -> None:
        self.plans, self.settings, self.assumed, self.shared = plans, settings, assumed, shared
        if not (assumed.is_learned or settings.analysis.measure):
            settings = settings.replaced("analysis", measure=assumed.measure)
        categories, analysis = sorted({name for plan in plans for name in categories_of(plan)}), settings.analysis
        self.measures = [
            planted_measure(study, settings, plan, categories, lambda: [*learners, RunLength()]) for plan in plans
        ]
        self.measures[0](assumed.tau)  # refuses an unknown measure before the long work
        dataset = _dataset(study, settings, plans, categories)
        regressors, self.trials = regressors_of(dataset, settings, learners), dataset.trials
        preset, self.learned = regressors.at(assumed.tau), not regressors.columns
        self.column = regressors.column
        selection = select(self.trials, preset, analysis, learned=self.learned)
        self.fitted = selection.reasons == ""
        self.words = int(self.fitted.groupby(self.trials.subject).sum().min())
        """How many words of each plan the analysis would fit."""
        self.candidates = candidates_at(
            regressors,
            replace(sample_of(self.trials, self.fitted), column=assumed.measure),
            [name for name in preset if name not in selection.left_out],
            sorted({*analysis.taus, *SEARCH_TAUS, assumed.tau}),
        )


class Streams:
    """The first `words` of some plans, freed of the nuisance terms. Each array starts with plans x words."""

    def __init__(self, plans: Plans, words: int) -> None:
        self.words, self.assumed, self.shared, self._plans = words, plans.assumed, plans.shared, plans
        trials, analysis = plans.trials, plans.settings.analysis
        fitted = plans.fitted.astype(int)
        before = (fitted.groupby(trials.subject).cumsum() - fitted).to_numpy()
        chosen, self._trials = (before < words)[plans.fitted], trials[before < words].reset_index(drop=True)
        self._sample = sample_of(self._trials, plans.fitted[before < words], analysis.covariates, column=plans.column)
        self._nuisance = nuisance_terms(self._trials, analysis.adjust_for)
        adjustment, rows = Adjustment(self._sample, self._nuisance), self._sample.rows
        values = plans.candidates.values[chosen]
        if plans.learned:
            values = np.apply_along_axis(replace(rows, index=np.arange(len(values))).scaled, 0, values)
        freed, labels = adjustment.freed(values), plans.candidates.labels
        left = pd.Series(freed.var(axis=0) > ABSORBED * np.maximum(values.var(axis=0), ABSORBED))
        tested = plans.candidates.scanned(analysis.taus) & left
        kept = tested.groupby(labels.measure).transform("any").to_numpy()
        if not kept.any() or (self.assumed.measure in set(labels.measure[~kept])):
            raise InputError(
                f"In {words:,} words of this plan, nothing is left of {self.assumed.measure} once the nuisance terms "
                "are allowed for, so its effect cannot be found. Give more words, or another simulation.measure."
            )
        self.candidates = labels.assign(tested=tested)[kept].reset_index(drop=True)
        """Each regressor's `measure` and `tau` (NaN where it has none), and whether it is `tested` for an effect."""
        self._values, self._planted = values[:, kept], self._effects()[rows.index]
        self.regressors = self._by_plan((freed * left.to_numpy())[:, kept])
        self.planted = self._by_plan(adjustment.freed(self._planted)).reshape(len(rows.subjects), words, -1, 3)
        """By group: the µV of the mean effect, of one standard deviation between subjects, and of the confounds."""
        self.terms = len(adjustment.spreads)
        self.intercepts = (len(values) - adjustment.df - self.terms) / len(rows.subjects)
        # Each roving plan is drawn anew and balanced, so its items favour no learner's measure.
        fixed, texts = plans.shared or not plans.learned or is_sentences(trials), self._trials.text.iloc[rows.index]
        self.items: Indices | None = self._by_plan(pd.factorize(texts)[0]) if fixed else None
        """A number for each word. As in `simulate`, a word has the same effect wherever it stands."""

    @cached_property
    def followed(self) -> pd.Series:
        """The taus of the measure that `analyze --by` follows, indexed by their places among the candidates."""
        names = self.candidates.measure
        return self.candidates.tau[names == (self.assumed.measure if self.assumed.measure in set(names) else names[0])]

    @cached_property
    def by_level(self) -> tuple[Floats, Floats, Indices, Indices]:
        """The followed regressors and planted µV, freed within each condition; each word's condition; its block."""
        fitted, assumed = self._trials.iloc[self._sample.rows.index], self.assumed
        blocks = self._by_plan(fitted.block.to_numpy())
        if assumed.between:
            return self.regressors[..., self.followed.index], self.planted, 0 * blocks, blocks
        levels = pd.Index(list(assumed.levels)).get_indexer(pd.Index(level_names(fitted[str(assumed.by)])))
        columns = np.column_stack([self._values[:, self.followed.index], self._planted])
        for level in np.unique(levels[levels >= 0]):
            own = levels == level
            columns[own] = Adjustment(self._sample.part(self._trials, own), self._nuisance).freed(columns[own])
        freed = self._by_plan(columns)
        return freed[..., :-3], freed[..., None, -3:], self._by_plan(levels), blocks

    def _by_plan(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, self.words, *values.shape[1:])

    def _effects(self) -> Floats:
        """Return all trials x (three columns for each group), as `simulate` would plant them."""
        plans, assumed, parts = self._plans, self.assumed, []
        shown = self._trials.groupby("subject", sort=False).size()
        for plan, measure, end in zip(plans.plans, plans.measures, shown, strict=True):
            start = plan[:end]
            if assumed.between:
                groups = [[name] * end for name in assumed.levels]
            else:
                groups = [level_names(start[assumed.by]).tolist() if assumed.by else [""] * end]
            confounds = planted_confounds(start, plans.settings.simulation)
            effects = (planted_effect(start, plans.settings, levels, measure) for levels in groups)
            parts.append(np.column_stack([column for effect in effects for column in (*effect, confounds)]))
        return np.vstack(parts)


def _dataset(study: Path, settings: Settings, plans: Sequence[pd.DataFrame], categories: Sequence[str]) -> Dataset:
    """Return the plans as `analyze` would see their sessions. The amplitudes only stand in, and are never fitted."""
    timed = (Trials(plan).with_planned_onsets(settings.timing.word) for plan in plans)
    trials = pd.concat([plan.assign(subject=str(n), session="1") for n, plan in enumerate(timed)], ignore_index=True)
    item = level_names(trials["item"]) if "item" in trials else trials.text
    trials = trials.assign(item=item, amplitude=np.sin(trials.index), rejected=False, reason="")
    dataset = Dataset(trials, {(subject, "1"): tuple(categories) for subject in trials.subject.unique()})
    return with_covariates(dataset, settings.analysis.covariates, None, {}, stimuli=settings.stimuli, folder=study)
