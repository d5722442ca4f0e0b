"""How well a participant told non-words from words, and answered questions."""

from dataclasses import dataclass
from statistics import NormalDist

import pandas as pd


@dataclass(frozen=True)
class Behaviour:
    """Performance over some trials. A rate is None where no trial could give it."""

    nonwords: int
    hits: int
    words: int
    false_alarms: int
    hit_rate: float | None
    false_alarm_rate: float | None
    d_prime: float | None
    median_response_time: float | None
    questions: int = 0
    correct_answers: int = 0
    median_answer_time: float | None = None


def score(events: pd.DataFrame) -> Behaviour:
    """Score the finished trials among `events`. d' adds half a count to each cell, so that it stays finite."""
    finished = events[~events.interrupted]
    to_nonwords = finished.response_time[finished.kind == "nonword"]
    to_words = finished.response_time[finished.kind == "word"]
    nonwords, hits = len(to_nonwords), int(to_nonwords.count())
    words, false_alarms = len(to_words), int(to_words.count())
    answered = finished.reindex(columns=["answer_correct", "answer_time"]).dropna()
    z = NormalDist().inv_cdf
    d_prime = z((hits + 0.5) / (nonwords + 1)) - z((false_alarms + 0.5) / (words + 1))
    return Behaviour(
        nonwords=nonwords,
        hits=hits,
        words=words,
        false_alarms=false_alarms,
        hit_rate=hits / nonwords if nonwords else None,
        false_alarm_rate=false_alarms / words if words else None,
        d_prime=d_prime if nonwords and words else None,
        median_response_time=float(to_nonwords.median()) if hits else None,
        questions=len(answered),
        correct_answers=int(answered.answer_correct.sum()),
        median_answer_time=float(answered.answer_time.median()) if len(answered) else None,
    )
