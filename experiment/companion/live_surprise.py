"""The learners' measures during a session, word by word."""

import math
from collections.abc import Iterable, Sequence

from model.learners.categorical import CategoricalLearner
from model.learners.language_model.learner import LanguageModelLearner
from model.learners.learner import Learner
from model.learners.regressors import words_of
from model.learners.user_learner import UserLearner
from study.arrays import Floats
from study.log import Record, SessionClock
from study.plans import resume_at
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
        self.columns = ["trial", *(name for learner in learners for name in learner.measures)]
        self.beliefs: list[float] = []
        self._plan, self._categories, self._learners, self._tau = plan, categories, learners, tau
        self._early = [learner for learner in learners if not isinstance(learner, UserLearner)]
        self._late = [learner for learner in learners if isinstance(learner, UserLearner)]
        trials = Trials.from_rows(plan, PLAN_TYPES)
        self.targets = {*trials.frame.trial[trials.targets]}
        """The trials whose EEG is modelled."""
        self._learned, self._clock = trials.frame[trials.learned], SessionClock()
        self._shown: dict[int, float] = {}
        self._passed = 0
        for record in records:
            self._note(record)
        self._start_afresh()

    def take(self, record: Record) -> list[float] | None:
        """Take the log's next record, and return its row if it is a word that the learners see."""
        onset, word = self._note(record), self._next()
        if onset is None and self._trials[word] and self._trials[word][0] <= self._passed:
            self._start_afresh()
        if onset is None or self._trials[word] != [record["trial"]]:
            return None
        self._onsets[word] = onset
        self.rows += self._as_rows(word, self._ahead | self._observe(self._late, word))
        return self.rows[-1]

    def series(self, preferred: str | None) -> tuple[str | None, dict[int, float]]:
        """Return the name and each trial's value of the `preferred` measure, or else of the first that has values."""
        rows = list(self.rows)
        for name in sorted(self.columns[1:], key=lambda name: name != preferred):
            column = self.columns.index(name)
            if values := {int(row[0]): row[column] for row in rows if math.isfinite(row[column])}:
                return name, values
        return None, {}

    def look_ahead(self) -> None:
        """Note the beliefs as they stand, and compute the next word's row. Call this after `take` has given one."""
        if isinstance(learner := self._early[0], CategoricalLearner):
            self.beliefs = learner.beliefs(self._words.n_categories).tolist()
        self._ahead = self._observe(self._early, self._next())

    def _note(self, record: Record) -> float | None:
        """Return a stimulus's onset. A resumed session leaves out the rest of a sentence that was broken off."""
        if (onset := self._clock.onset(record)) is not None:
            self._shown[record["trial"]], self._passed = onset, record["trial"]
        elif record["type"] == "start":
            self._passed = resume_at(self._plan, self._passed)
        return onset

    def _start_afresh(self) -> None:
        """Take the learners through the words that were shown, and ready them for those still to come."""
        learned = self._learned[self._learned.trial.isin(self._shown) | (self._learned.trial > self._passed)]
        self._trials: list[int] = learned.trial.tolist()
        self._words = words_of(learned.assign(onset=learned.trial.map(self._shown).astype(float)), self._categories)
        self._onsets = self._words.columns["onset"]
        for learner in self._learners:
            learner.reset(self._tau)
            if isinstance(learner, LanguageModelLearner):
                learner.foresee(self._words)
        shown = slice(int(learned.trial.isin(self._shown).sum()))
        self.rows = self._as_rows(shown, self._observe(self._learners, shown))
        self.look_ahead()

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
