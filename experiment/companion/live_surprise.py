"""The learners' measures during a session, word by word."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from model.learners.regressors import is_learned, words_of
from study.log import Record


class LiveSurprise:
    """Follows a plan that has been shown up to the trial `shown`.

    The learners stay one word ahead of the screen, so that a slow one does not delay the answer to a marker.
    """

    def __init__(
        self, plan: Sequence[Record], categories: Sequence[str], learners: Sequence[Learner], tau: float, shown: int
    ) -> None:
        learned = pd.DataFrame(plan).astype({"position": "Int64"})
        learned = learned[is_learned(learned["kind"], learned["block"])]
        self.columns = ["trial", *(name for learner in learners for name in learner.measures)]
        self.beliefs: list[float] = []
        self._trials: list[int] = learned["trial"].tolist()
        self._words, self._learners = words_of(learned, categories), learners
        for learner in learners:
            learner.reset(tau)
        self.rows = self._observe(0, int(np.searchsorted(self._trials, shown, side="right")))
        self._ahead: list[list[float]] = []
        self.look_ahead()

    def take(self, trial: int) -> list[float] | None:
        """Return the row for a trial that has just appeared, or None if the learners skip it."""
        if not self._ahead or self._ahead[0][0] != trial:
            return None
        self.rows.append(self._ahead.pop())
        return self.rows[-1]

    def look_ahead(self) -> None:
        """Note the beliefs as they stand, and compute the next word's row. Call this after `take` has given one."""
        if isinstance(learner := self._learners[0], CategoricalLearner):
            self.beliefs = learner.beliefs(self._words.n_categories).tolist()
        self._ahead = self._observe(len(self.rows), len(self.rows) + 1)

    def _observe(self, start: int, stop: int) -> list[list[float]]:
        trials, words = self._trials[start:stop], self._words
        if not trials:
            return []
        part = replace(words, **{name: getattr(words, name)[start:stop] for name in ("text", "category", "position")})
        measures = {name: values for learner in self._learners for name, values in learner.observe(part).items()}
        table = np.column_stack([measures[name] for name in self.columns[1:]]).astype(float)
        return [[trial, *values] for trial, values in zip(trials, table.tolist(), strict=True)]
