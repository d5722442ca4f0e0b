"""Counterbalancing: each participant takes a turn, which decides their order of conditions or their list."""

from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from study.participants import read_participants
from study.sessions import Mode, list_sessions, subject_label
from study.settings import Settings
from study.trials import Trials


def next_turn(study: Path, settings: Settings, subject: str, mode: Mode) -> int:
    """Return the turn that this person has had before, or else the first that is free, counted from 0.

    Someone whom participants.tsv excludes frees their turn, so that their replacement restores the balance.
    """
    sessions = [session.info for session in list_sessions(study, mode) if "turn" in session.info.details]
    turns = {info.subject: int(info.details["turn"]) for info in sessions}
    for name, turn in turns.items():
        if name.casefold() == subject_label(subject).casefold():
            return turn
    excluded = read_participants(study, language=settings.stimuli.language).excluded(turns) if turns else {}
    taken = {turn for name, turn in turns.items() if name not in excluded}
    return next(turn for turn in count() if turn not in taken)


def turn_details(turn: int, plan: pd.DataFrame, settings: Settings) -> dict[str, Any]:
    """Return what session.json says of the counterbalancing, if there is any: the `turn`, and the `list` it gave."""
    scored = plan[Trials(plan).scored]
    if settings.conditions:
        return {"turn": turn, "list": ", ".join(scored.condition.unique())}
    lists = scored["list"].dropna().unique().tolist() if "list" in scored else []
    return {"turn": turn, "list": str(lists[0]).removesuffix(".0")} if len(lists) == 1 else {}
