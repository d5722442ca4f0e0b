"""A session's events as rows of the single-trial table, and as classes of epochs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.dataset import DROPPED
from study.arrays import Indices
from study.sessions import Session
from study.trials import ROLES, Trials

CONDITION_NAMES = ("other", *ROLES, "nonword")
OTHER, DEVIANT, STANDARD, NONWORD = range(len(CONDITION_NAMES))
FROM_THE_LOG = ("trial", "block", "kind", "item", "category", "run", "position", "onset", "response_time")


def conditions_of(events: pd.DataFrame) -> Indices:
    """Return each event's place in CONDITION_NAMES."""
    roles = events.role if "role" in events else Trials(events).roles()
    return np.select([events.kind == "nonword", *(roles == role for role in ROLES)], [NONWORD, DEVIANT, STANDARD])


def evoked_classes(events: pd.DataFrame, conditions: Indices) -> Indices:
    """Return the conditions as classes of like responses, in which a run of one word goes with the deviants."""
    opens_run = (Trials(events).runs().position == 1).reindex(events.index, fill_value=False)
    return np.where(opens_run.to_numpy(dtype=bool), DEVIANT, conditions)


def trial_table(session: Session, events: pd.DataFrame, reasons: Sequence[str]) -> pd.DataFrame:
    """Return the columns of `Dataset.trials`, but for the amplitude. The item is the text, unless a plan named one."""
    own = [name for name in Trials(events).own_columns if name != "item"]
    item = events.text
    if "item" in events:
        item = events["item"].map(lambda name: str(name).removesuffix(".0"), na_action="ignore").fillna(item)
        own.insert(0, "text")
    has_times = len(events) < 2 or events.onset.nunique() > 1
    trials = events.assign(item=item.astype("str"), onset=events.onset if has_times else np.nan)[[*FROM_THE_LOG, *own]]
    trials["onset"] = trials.onset.mask(
        (np.array(reasons) == DROPPED) & (trials.onset.diff().fillna(trials.onset) == 0)
    )
    trials = trials.assign(rejected=[*map(bool, reasons)], reason=reasons)
    trials.insert(0, "session", str(session.info.session))
    trials.insert(0, "subject", session.info.subject)
    return trials
