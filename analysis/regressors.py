"""The learners' measures for every trial of many sessions, at any tau."""

import copy
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType
from typing import TypeVar

import numpy as np
import pandas as pd

from model.learners.learner import UNKNOWN, Learner, Words
from model.learners.regressors import observe_session, words_of
from study.arrays import Floats
from study.errors import InputError
from study.trials import Trials

MAX_WORDS_BY_CATEGORIES = 50_000_000
RUN_LENGTH = "run_length"
T = TypeVar("T")


class RunLength:
    """The plainest rival of the learners: a response that fades by exp(-1/tau) with each further word of a run."""

    measures = MappingProxyType({RUN_LENGTH: True})

    def reset(self, tau: float) -> None:
        self.tau, self.category, self.earlier = tau, UNKNOWN, 0

    def observe(self, words: Words) -> dict[str, Floats]:
        places = np.arange(len(words))
        starts = np.diff(words.category, prepend=self.category) != 0
        earlier = places - np.maximum.accumulate(np.where(starts, places, -self.earlier))
        self.category, self.earlier = int(words.category[-1]), int(earlier[-1]) + 1
        return {RUN_LENGTH: np.where(words.category == UNKNOWN, np.nan, np.exp(-earlier / self.tau))}


class Regressors:
    """Unscaled measures with a value for each row of `trials`: NaN where learners skip it or have none."""

    def __init__(
        self,
        trials: pd.DataFrame,
        categories: Mapping[tuple[str, str], Sequence[str]],
        learners: Sequence[Learner],
        *,
        columns: Mapping[str, Floats] | None = None,
        factor: str | None = None,
        threads: int = 1,
    ) -> None:
        """`columns` are measures as they stand. They mark the conditions of a `factor`, if that is given.

        With several `threads`, each works on a copy of the learners, which must then share no state.
        """
        self.columns, self.factor = dict(columns or {}), factor
        self.column = factor or next(iter(self.columns), None)
        """The user's column that is tested in place of the learners."""
        self.measures = {name: uses_tau for learner in learners for name, uses_tau in learner.measures.items()}
        """Each measure's name, and whether it depends on tau."""
        self.measures |= dict.fromkeys(self.columns, False)
        self._learners, self._threads, self._size = learners, threads, len(trials)
        shown = trials.assign(text=trials.get("text", trials.item)).reset_index(drop=True)
        learned = shown[Trials(shown).learned]
        self._sessions = [
            (rows.index.to_numpy(), words_of(rows, categories[str(subject), str(session)]))
            for (subject, session), rows in learned.groupby(["subject", "session"], sort=False)
            if learners
        ]
        for _, words in self._sessions:
            if len(words) * words.n_categories > MAX_WORDS_BY_CATEGORIES:
                raise InputError(
                    f"A session has {len(words):,} words and {words.n_categories:,} categories, and the limit for "
                    f"their product is {MAX_WORDS_BY_CATEGORIES:,}. Check that each subject and session is named."
                )

    def at(self, tau: float, names: Collection[str] | None = None) -> dict[str, Floats]:
        """Return the named measures, or all, at one tau."""
        wanted = [name for name in self.measures if names is None or name in names]
        values = {name: np.full(self._size, np.nan) for name in wanted if name not in self.columns}
        learners = [learner for learner in self._learners if not values.keys().isdisjoint(learner.measures)]
        if self._threads > 1:
            learners = copy.deepcopy(learners)
        for rows, words in self._sessions:
            observed = observe_session(learners, words, tau)
            for name, column in values.items():
                column[rows] = observed[name]
        return values | {name: self.columns[name] for name in wanted if name in self.columns}

    def in_parallel(self, work: Callable[[float], T], taus: Sequence[float]) -> Iterator[T]:
        """Yield `work(tau)` for each tau. NumPy releases the GIL, so calls of `at` can run side by side."""
        with ThreadPoolExecutor(self._threads) as pool:
            yield from pool.map(work, taus)
