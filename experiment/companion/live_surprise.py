"""The learners' measures during a session, word by word."""

from collections.abc import Iterable, Sequence

import numpy as np

from model.learners.categorical import CategoricalLearner
from model.learners.language_model.learner import LanguageModelLearner
from model.learners.learner import Learner
from model.learners.regressors import words_of
from model.learners.user_learner import UserLearner
from study.arrays import Floats
from study.log import Record, SessionClock
from study.trials import PLAN_TYPES, Trials


class LiveSurprise:
    """Follows a plan from where the log's `records` end.

    Our learners stay one word ahead of the screen, so that a slow one does not delay the answer to a marker. A lab's
    own may use the word's onset, and so waits for it.
    """

    def __init__(
        self,
        plan: Sequence[Record],
        categories: Sequence[str],
        learners: Sequence[Learner],
        tau: float,
        records: Iterable[Record],
    ) -> None:
        trials = Trials.from_rows(plan, PLAN_TYPES)
        learned = trials.frame[trials.learned]
        self.columns = ["trial", *(name for learner in learners for name in learner.measures)]
        self.beliefs: list[float] = []
        self._trials: list[int] = learned["trial"].tolist()
        self._words, self._clock = words_of(learned.assign(onset=np.nan), categories), SessionClock()
        self._onsets = self._words.columns["onset"]
        self._early = [learner for learner in learners if not isinstance(learner, UserLearner)]
        self._late = [learner for learner in learners if isinstance(learner, UserLearner)]
        for learner in learners:
            learner.reset(tau)
            if isinstance(learner, LanguageModelLearner):
                learner.foresee(self._words)
        onsets = {record["trial"]: at for record in records if (at := self._clock.onset(record)) is not None}
        shown = slice(int(np.searchsorted(self._trials, max(onsets, default=0), side="right")))
        self._onsets[shown] = [onsets.get(trial, np.nan) for trial in self._trials[shown]]
        self.rows = self._as_rows(shown, self._observe(learners, shown))
        self.look_ahead()

    def take(self, record: Record) -> list[float] | None:
        """Take the log's next record, and return its row if it is a word that the learners see."""
        onset, word = self._clock.onset(record), self._next()
        if onset is None or self._trials[word] != [record["trial"]]:
            return None
        self._onsets[word] = onset
        self.rows += self._as_rows(word, self._ahead | self._observe(self._late, word))
        return self.rows[-1]

    def look_ahead(self) -> None:
        """Note the beliefs as they stand, and compute the next word's row. Call this after `take` has given one."""
        if isinstance(learner := self._early[0], CategoricalLearner):
            self.beliefs = learner.beliefs(self._words.n_categories).tolist()
        self._ahead = self._observe(self._early, self._next())

    def _next(self) -> slice:
        return slice(len(self.rows), len(self.rows) + 1)

    def _observe(self, learners: Sequence[Learner], words: slice) -> dict[str, Floats]:
        if not learners or not self._trials[words]:
            return {}
        part = self._words.part(words)
        return {name: values for learner in learners for name, values in learner.observe(part).items()}

    def _as_rows(self, words: slice, measures: dict[str, Floats]) -> list[list[float]]:
        return [
            [trial, *(float(measures[name][place]) for name in self.columns[1:])]
            for place, trial in enumerate(self._trials[words])
        ]
