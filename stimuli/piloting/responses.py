"""How pilot participants answered each word and non-word."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stimuli.lists.word_lists import Listed, Problem
from study.behaviour import Behaviour, score
from study.sessions import Mode, Session, list_sessions
from study.trials import PRACTICE_BLOCK

# One slip says nothing about an item.
FEWEST_ERRORS = 2
ERROR_RATES = {"word": 0.2, "nonword": 0.5}


@dataclass(frozen=True)
class Responses:
    """Behaviour by session, and by item: `kind`, `text`, `shown`, `false_alarms`, `misses` and the median time."""

    mode: Mode
    sessions: dict[str, Behaviour]
    items: pd.DataFrame


def pilot_sessions(study: Path) -> list[Session]:
    """Return the pilot sessions; where there are none, the simulated sessions that have no EEG."""
    every = list_sessions(study)
    return [session for session in every if session.info.mode == "pilot"] or [
        session
        for session in every
        if session.info.mode == "simulated" and session.settings().recording.source == "none"
    ]


def pilot_responses(study: Path) -> Responses | None:
    """Score the pilot sessions, without practice."""
    if not (sessions := pilot_sessions(study)):
        return None
    events = {session.name: session.events() for session in sessions}
    events = {name: rows[(rows.block != PRACTICE_BLOCK) & ~rows.interrupted] for name, rows in events.items()}
    times = pd.concat(events.values()).groupby(["kind", "text"]).response_time
    items = times.agg(shown="size", presses="count", median_response_time="median").reset_index()
    is_word, presses = items.kind == "word", items.pop("presses")
    items = items.assign(false_alarms=presses * is_word, misses=(items.shown - presses) * ~is_word)
    items["error_rate"] = (items.false_alarms + items.misses) / items.shown
    items = items.sort_values("error_rate", ascending=False, kind="stable")
    return Responses(sessions[0].info.mode, {name: score(rows) for name, rows in events.items()}, items)


def response_problems(responses: Responses, words: Listed, nonwords: Listed) -> Iterator[Problem]:
    """Yield the listed items that people often got wrong."""
    items = responses.items.assign(errors=responses.items.false_alarms + responses.items.misses)
    items = items[(items.errors >= FEWEST_ERRORS) & (items.error_rate >= items.kind.map(ERROR_RATES))]
    for listed, kind, name, mistake in [
        (words, "word", "false_alarms", "taken for a non-word"),
        (nonwords, "nonword", "misses", "missed"),
    ]:
        rows = listed.sound().text.reset_index(name="text").set_axis(["row", "text"], axis=1)
        for item in rows.merge(items[items.kind == kind]).itertuples():
            complaint = f"was {mistake} in {item.errors} of {item.shown} pilot trials. Replace it."
            yield listed.problem(item.row, name, complaint)
