"""The effect that a power analysis assumes, and the streams of words that carry it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.power.studies import Spread, Stream
from analysis.statistics.candidates import SEARCH_TAUS
from analysis.statistics.sample import min_max
from model.learners.learner import Learner
from model.learners.regressors import observe_session, words_of
from study.errors import InputError
from study.formats.files import read_text
from study.settings import Settings, with_options
from study.settings.simulation import SimulationSettings
from study.trials import Trials


@dataclass(frozen=True)
class Assumptions:
    """The truth in each simulated study."""

    measure: str
    tau: float
    slope: float
    spread: Spread

    @classmethod
    def of(cls, settings: Settings) -> "Assumptions":
        given: SimulationSettings = settings.simulation
        if given.noise == 0:
            raise InputError("simulation.noise is 0, so every effect would be found. Give the spread of the trials.")
        spread = Spread(given.subject_sd, given.item_sd, given.noise)
        return cls(given.measure, given.tau or settings.model.tau, given.slope, spread)


def with_pilot(settings: Settings, results: Path) -> Settings:
    """Return the settings with the effect and variances that `analyze` found. A term it dropped keeps its setting."""
    try:
        found = json.loads(read_text(results))["variances"]
        values = {name: found[name] for name in ("measure", "tau", "slope", "subject_sd", "item_sd")}
        return with_options(settings, "simulation", noise=found["residual_sd"], **values)
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{results} holds no fitted model. Name the results.json of `n400lab analyze`.") from None


def candidates_of(learners: Sequence[Learner], settings: Settings, planted_tau: float) -> pd.DataFrame:
    """Return the `measure` and `tau` of each regressor that `analyze` tries, and whether it is `scanned` for an effect.

    Tau is NaN where it plays no part.
    """
    taus = sorted({*settings.analysis.taus, *SEARCH_TAUS, planted_tau})
    measures = [measure for learner in learners for measure in learner.measures.items()]
    rows = [(name, tau) for name, uses_tau in measures for tau in (taus if uses_tau else [np.nan])]
    candidates = pd.DataFrame(rows, columns=["measure", "tau"])
    return candidates.assign(scanned=candidates.tau.isna() | candidates.tau.isin(settings.analysis.taus))


def streams_of(plans: Sequence[pd.DataFrame], learners: Sequence[Learner], candidates: pd.DataFrame) -> list[Stream]:
    """Return each plan's words with their unscaled regressors."""
    categories = sorted({name for plan in plans for name in plan.category} - {""})
    shown = [plan[Trials(plan).learned] for plan in plans]
    items = pd.Index(pd.concat(shown).text.unique())
    taus, streams = candidates.tau.fillna(candidates.tau.min()), []
    for trials in shown:
        words, regressors = words_of(trials, categories), np.empty((len(trials), len(candidates)))
        for tau, measures in candidates.measure.groupby(taus):
            observed = observe_session(learners, words, tau)
            regressors[:, measures.index] = np.column_stack([observed[name] for name in measures])
        streams.append(Stream(items.get_indexer(trials.text), np.nan_to_num(regressors)))
    return streams


def first_words(stream: Stream, count: int) -> Stream:
    """Return the start of a stream, scaled as `analyze` scales a subject's trials."""
    return Stream(stream.items[:count], np.apply_along_axis(min_max, 0, stream.regressors[:count]))
