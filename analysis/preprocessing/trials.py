"""A session's events as rows of the single-trial table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from model.learners.regressors import is_learned
from study.arrays import Indices
from study.sessions import Session

CONDITION_NAMES = ("other", "deviant", "standard", "nonword")
OTHER, DEVIANT, STANDARD, NONWORD = range(len(CONDITION_NAMES))


def conditions_of(events: pd.DataFrame) -> Indices:
    """Return each event's condition: a run's first word is the deviant, and its last the standard."""
    conditions = np.where(events.kind == "nonword", NONWORD, OTHER)
    learned = np.flatnonzero(is_learned(events.kind, events.block))
    categories = events.category.iloc[learned]
    first, last = ((categories != categories.shift(step)).to_numpy() for step in (1, -1))
    conditions[learned[last]] = STANDARD
    conditions[learned[first]] = DEVIANT
    return conditions


def trial_table(session: Session, events: pd.DataFrame, reasons: Sequence[str]) -> pd.DataFrame:
    """Return the columns of `Dataset.trials`, but for the amplitude."""
    trials = events[["trial", "block", "kind", "text", "category", "run", "position", "response_time"]]
    trials = trials.rename(columns={"text": "item"}).assign(rejected=[*map(bool, reasons)], reason=reasons)
    trials.insert(0, "session", str(session.info.session))
    trials.insert(0, "subject", session.info.subject)
    return trials
