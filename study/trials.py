"""The one table of trials that a plan, a session's events and the analysis share.

It has a row for each stimulus, in the order of showing. Any column that is not named here is the user's own: it is
passed on wherever the trials go, and never overwritten. A plan's optional columns (see plans.py) travel the same way.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from study.errors import InputError
from study.formats.tables import Table

PRACTICE_BLOCK = 0
ROLES = ("deviant", "standard")
SESSION = ["subject", "session"]
PLAN_TYPES = {
    "trial": "int64",
    "block": "int64",
    "kind": "str",
    "text": "str",
    "category": "str",
    "run": "Int64",
    "position": "Int64",
    "isi": "float64",
}
EVENT_TYPES = {
    "onset": "float64",
    "duration": "float64",
    **PLAN_TYPES,
    "response_time": "float64",
    "code": "Int64",
    "segment": "int64",
    "time": "float64",
    "late_frames": "Int64",
    "interrupted": "bool",
}
PAPER_MEASURES = ("bayesian_surprise", "prediction_error", "confidence_corrected_surprise", "category_switch")
COMPUTED = ("role", "tau", "scaled_regressor", *PAPER_MEASURES)
OUR_COLUMNS = frozenset([*EVENT_TYPES, *SESSION, *COMPUTED, "rejected", "reason", "amplitude", "mode", "sample"])
MISPLACED_SHARE = 0.1

Row = dict[str, Any]
"""One trial as plain values, as it goes into the log. The user's own columns stand under "columns"."""


@dataclass(frozen=True)
class Trials:
    """What a data frame of trials means. It may hold several sessions, told apart by `subject` and `session`."""

    frame: pd.DataFrame

    @classmethod
    def from_rows(cls, rows: Sequence[Row], types: Mapping[str, str]) -> "Trials":
        """Return these rows' columns that `types` names, and then the user's own."""
        ours = pd.DataFrame(rows, columns=list(types)).astype(types)
        own = [row.get("columns") or {} for row in rows]
        return cls(ours.join(pd.DataFrame(own).infer_objects()) if any(own) else ours)

    def rows(self, names: Iterable[str]) -> list[Row]:
        """Return the named columns and the user's own as plain values, with None for missing ones."""
        names = list(names)
        rows, own = _plain(self.frame[names]), [name for name in self.own_columns if name not in names]
        if not own:
            return rows
        return [row | {"columns": columns} for row, columns in zip(rows, _plain(self.frame[own]), strict=True)]

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.frame.columns if name not in OUR_COLUMNS]

    @property
    def scored(self) -> pd.Series:
        """The rows whose responses count: all but practice."""
        return self.frame.block != PRACTICE_BLOCK

    @property
    def learned(self) -> pd.Series:
        """The rows that learners see: neither non-words nor practice."""
        return self.scored & (self.frame.kind != "nonword")

    @property
    def targets(self) -> pd.Series:
        """The rows whose EEG is modelled: the learned ones or, where sentences have marked words, only those."""
        if not {"sentence", "target"} <= {*self.frame.columns} or not self.frame.target.dropna().isin([0, 1]).all():
            return self.learned
        marked = (self.frame.target == 1).fillna(False)
        return self.learned & (marked | ~marked.groupby(self._sessions()).transform("any"))

    def durations(self, word_seconds: float) -> pd.Series:
        """Return how long each stimulus is meant to last, where `word_seconds` is the setting `timing.word`."""
        planned = self.frame.reindex(columns=["planned_duration"]).planned_duration
        return planned.astype("float64").fillna(word_seconds)

    def runs(self) -> pd.DataFrame:
        """Return the `run` and `position` of each learned row, where a run is a stretch of one category."""
        words, sessions = self.frame[self.learned], self._sessions()[self.learned]
        starts = words.category != words.category.groupby(sessions).shift()
        run = starts.groupby(sessions).cumsum()
        return pd.DataFrame({"run": run, "position": 1 + run.groupby([sessions, run]).cumcount()}, dtype="Int64")

    def roles(self) -> pd.Series:
        """Return "deviant" for a run's first word, "standard" for its last, and "" for every other row.

        A run of one word is neither. A lone word beside a gap or an unknown word is what is left of a longer run,
        and counts as a standard, as it does in the authors' analysis. A session that is not made of category runs,
        such as one of sentences, has no roles.
        """
        everyone, learned = self._sessions(), self.learned
        after_gap = self.frame.trial.groupby(everyone).diff().fillna(self.frame.trial) > 1
        beside_gap = after_gap | after_gap.groupby(everyone).shift(-1, fill_value=False)
        sessions, category = everyone[learned], self.frame.category[learned]
        before, after = category.groupby(sessions).shift(), category.groupby(sessions).shift(-1)
        first, last, known = category != before, category != after, category != ""
        cut = beside_gap[learned] | (before == "") | (after == "")
        misplaced = ((self.frame.position[learned] == 1) != first).fillna(False).astype(float)
        is_roving = (misplaced.groupby(sessions).transform("mean") <= MISPLACED_SHARE) & (
            category.where(known).groupby(sessions).transform("nunique") > 1
        )
        roles = pd.Series(np.select([first & ~last, last & (~first | cut)], ROLES, ""), index=category.index)
        return roles.where(known & is_roving, "").reindex(self.frame.index, fill_value="")

    def with_planned_onsets(self, word_seconds: float) -> pd.DataFrame:
        """Return a plan with the `onset` that each trial would have in a session with no breaks."""
        return self.frame.assign(onset=(self.frame.isi + self.durations(word_seconds)).cumsum().shift(fill_value=0.0))

    def with_columns(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return the trials with columns that we have computed, none of which may replace one of the user's."""
        refuse_clashes("The trials", self.frame.columns, columns)
        return self.frame.assign(**columns)

    def _sessions(self) -> pd.Series:
        keys = [name for name in SESSION if name in self.frame]
        return self.frame.groupby(keys, sort=False).ngroup() if keys else pd.Series(0, index=self.frame.index)


def own_columns_of(table: Table, used: Iterable[str], *, ours: Iterable[str] = OUR_COLUMNS) -> pd.DataFrame:
    """Return the columns of a user's table other than the `used` ones, and refuse any that is named like `ours`."""
    names = table.cells.columns.difference(list(used), sort=False)
    refuse_clashes(table.path, names, ours)
    return pd.DataFrame({name: table.values(name) for name in names}, index=table.cells.index)


def refuse_clashes(source: object, names: Iterable[str], ours: Iterable[str]) -> None:
    """Refuse a user's column that one of ours would overwrite."""
    if clashes := sorted(set(names) & set(ours)):
        raise InputError(
            f'{source}: n400lab writes a column "{clashes[0]}" of its own, which would overwrite yours. '
            f'Rename yours, for example to "my_{clashes[0]}", or delete it.'
        )


def written_by_us(table: Table, measures: Iterable[str] = ()) -> list[str]:
    """Return the columns that `analyze`, `surprise` or `export` once added to a table. They are computed anew."""
    if "scaled_regressor" in table:
        return [name for name in (*COMPUTED, *measures) if name in table]
    if all(name in table for name in PAPER_MEASURES):
        return [name for name in (*PAPER_MEASURES, *measures) if name in table]
    return []


def _plain(frame: pd.DataFrame) -> list[Row]:
    names, values = frame.columns.tolist(), frame.to_numpy(dtype=object, copy=True)
    values[pd.isna(values)] = None
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]
