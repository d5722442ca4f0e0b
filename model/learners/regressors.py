"""From rows of trials to the learners' regressors."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from model.learners.learner import Learner, Words
from study.arrays import Floats
from study.errors import InputError, did_you_mean
from study.settings import CONFIG_NAME
from study.trials import Trials, refuse_clashes


def require_measure(study: Path, learners: Iterable[Learner], name: str, columns: Iterable[str] = ()) -> None:
    """Refuse a `simulation.measure` that no learner gives, and that is none of the plan's numeric `columns`."""
    known = [*(measure for learner in learners for measure in learner.measures), *columns]
    if name not in known:
        hint = did_you_mean(name, known) or f" Use one of: {', '.join(known)}."
        raise InputError(f'{study / CONFIG_NAME}: no learner or column gives the simulation.measure "{name}".{hint}')


def words_of(trials: pd.DataFrame, categories: Sequence[str]) -> Words:
    """Return one session's learned trials (`text`, `category`, `position`) in the form that learners take."""
    names = [name for name in ("onset", *Trials(trials).own_columns) if name in trials]
    return Words(
        text=trials["text"].to_numpy(dtype=object),
        category=pd.Index(categories).get_indexer(pd.Index(trials["category"])),
        position=trials["position"].fillna(0).to_numpy(dtype=np.intp),
        n_categories=len(categories),
        columns={name: trials[name].to_numpy(copy=True) for name in names},
    )


def observe_session(learners: Iterable[Learner], words: Words, tau: float) -> dict[str, Floats]:
    """Return every measure for a whole session's words, from a fresh start."""
    measures: dict[str, Floats] = {}
    for learner in learners:
        learner.reset(tau)
        measures |= learner.observe(words)
    return measures


def session_regressors(
    trials: pd.DataFrame, categories: Sequence[str], learners: Iterable[Learner], tau: float
) -> pd.DataFrame:
    """Return the unscaled regressors for a plan or a session's events; NaN on rows that learners skip."""
    learners, learned = list(learners), trials[Trials(trials).learned]
    refuse_clashes("The trials", trials.columns, (name for learner in learners for name in learner.measures))
    measures = observe_session(learners, words_of(learned, categories), tau)
    return pd.DataFrame(measures, index=learned.index).reindex(trials.index)
