"""What moves the N400 besides surprise, as columns that a model can adjust for. docs/methods.md gives the reasons.

Every function takes a plan, a session's events or the trials of many sessions, in the order of showing, and gives a
value for each row. No value depends on the EEG or on later trials.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import solve_banded

from study.arrays import Floats
from study.settings.analysis import NUISANCE_TERMS
from study.trials import SESSION, Trials

STRETCH = 250
KNOTS = (1, 3, 10, 30, 100, 300, 1000, 3000, np.inf)
SPANS = (15, 100)
LINGERING = (2, 3)  # a non-word's effect on these later words would pass for surprise too
LAST_POSITION = 20
MISPLACED_STARTS = 0.25


@dataclass(frozen=True)
class Nuisance:
    """The nuisance terms of some trials. Only the rows that learners see are meant to be fitted."""

    blocks: NDArray[np.intp]
    """A number for each row. Rows with the same number share an intercept."""
    columns: pd.DataFrame
    """The other terms, named as in "block_start" or "repetition: 15". Some may follow from others."""
    left_out: dict[str, str]
    """Why a term that these trials would need cannot be used."""

    @property
    def terms(self) -> list[str]:
        """The kinds of term among the columns."""
        return list(dict.fromkeys(str(name).partition(":")[0] for name in self.columns))

    def removed_from(self, values: Floats, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Floats:
        """Return what least squares on these terms leaves of `values`, which has a row for each of `rows`."""
        both = pd.DataFrame(np.column_stack([self.columns.to_numpy()[rows], values]))
        centred = (both - both.groupby(self.blocks[rows]).transform("mean")).to_numpy()
        terms, rest = np.hsplit(centred, [self.columns.shape[1]])
        return (rest - terms @ np.linalg.lstsq(terms, rest, rcond=1e-9)[0]).reshape(np.shape(values))


def nuisance_terms(trials: pd.DataFrame, wanted: Collection[str] = NUISANCE_TERMS) -> Nuisance:
    """Return those of the `wanted` terms that the trials allow."""
    frame = trials.reset_index(drop=True)
    sessions, scored, learned = _sessions(frame), Trials(frame).scored, Trials(frame).learned
    has_blocks = frame.block.where(scored).groupby(sessions).transform("nunique") > 1
    stretch = (learned.groupby(sessions).cumsum() - 1).clip(lower=0) // STRETCH
    block = frame.block.where(has_blocks, stretch) * ("blocks" in wanted)
    columns: dict[str, pd.Series | np.ndarray] = {}
    left_out, sentences = {}, is_sentences(frame)
    if "time" in wanted:
        count = scored.groupby(sessions).cumsum()
        columns |= {f"time: {start}": np.log(count.clip(start, stop) / start) for start, stop in pairwise(KNOTS)}
    if "after_nonword" in wanted:
        columns["after_nonword"] = after_nonword(frame)
        columns |= {f"after_nonword: {lag}": after_nonword(frame, lag) for lag in LINGERING}
    if "block_start" in wanted:
        columns["block_start"] = block_start(frame) * has_blocks
    if "repetition" in wanted and words_are_categories(frame):
        left_out["repetition"] = "each category has one word, so a word's repetitions are what the learner counts"
    elif "repetition" in wanted:
        columns |= {f"repetition: {span}": repetitions(frame, span) for span in SPANS}
        # Outside roving lists, words differ so much in frequency that the counts alone do not follow the lag.
        if sentences or frame.category.nunique() == 1:
            lags = word_lags(frame)
            columns |= {"repetition: new": np.isnan(lags), "repetition: log lag": np.log(np.nan_to_num(lags, nan=1))}
    if "word_position" in wanted and sentences:
        place = frame.position.astype(float).fillna(0)
        columns |= {f"word_position: {number}": place == number for number in range(1, LAST_POSITION + 1)}
        columns["word_position: later"] = np.log(place.clip(lower=LAST_POSITION) / LAST_POSITION)
    table = pd.DataFrame(columns, index=frame.index, dtype=np.float64)
    varied = table[learned].max() > table[learned].min()
    blocks = np.asarray(frame.groupby([sessions, block], sort=False).ngroup(), np.intp)
    return Nuisance(blocks, table.loc[:, varied].set_axis(trials.index), left_out)


def after_nonword(trials: pd.DataFrame, lag: int = 1) -> Floats:
    """Return 1 for a row that comes `lag` rows after a non-word, and otherwise 0."""
    follows = (trials.kind == "nonword").groupby(_sessions(trials)).shift(lag, fill_value=False)
    return np.asarray(follows, np.float64)


def block_start(trials: pd.DataFrame) -> Floats:
    """Return 1 for each block's first word, and otherwise 0."""
    learned = Trials(trials).learned
    count = learned.groupby([_sessions(trials), trials.block.to_numpy()]).cumsum()
    return np.asarray(learned & (count == 1), np.float64)


def word_lags(trials: pd.DataFrame) -> Floats:
    """Return how many words ago each word was last shown in its session: 1 at once, and NaN if it is new."""
    rows, words = _numbered_words(trials)
    order, lags = _showings(words)
    values = np.full(len(trials), np.nan)
    values[rows[order]] = lags
    return values


def repetitions(trials: pd.DataFrame, span: float) -> Floats:
    """Return the count of each word's earlier showings, in which one that was `lag` words ago is exp(-lag / span)."""
    rows, words = _numbered_words(trials)
    values = np.zeros(len(trials))
    values[rows] = decayed_repetitions(words, span)
    return values


def decayed_repetitions(words: NDArray[np.intp], span: float) -> Floats:
    """Return `repetitions` for one session's words, given as numbers."""
    order, lags = _showings(words)
    kept, values = np.nan_to_num(np.exp(-lags / span)), np.empty(len(words))
    # From one showing to the next, count = kept * (count + 1): a bidiagonal system.
    values[order] = solve_banded((1, 0), np.array([np.ones(len(words)), -np.roll(kept, -1)]), kept)
    return values


def is_sentences(trials: pd.DataFrame) -> bool:
    """Say whether `position` counts the words of sentences. In a roving design it is 1 where the category changes."""
    words = trials[Trials(trials).learned & trials.position.notna()]
    starts = (words.position == 1).to_numpy(dtype=bool)
    changes = (words.category != words.category.groupby(_sessions(words)).shift()).to_numpy()
    return bool(len(words)) and (
        words.category.nunique() == 1 or bool((starts != changes).sum() > MISPLACED_STARTS * (starts | changes).sum())
    )


def _sessions(trials: pd.DataFrame) -> NDArray[np.intp]:
    keys = [name for name in SESSION if name in trials]
    return np.asarray(trials.groupby(keys, sort=False).ngroup(), np.intp) if keys else np.zeros(len(trials), np.intp)


def _words(trials: pd.DataFrame) -> pd.Series:
    return (trials["text"] if "text" in trials else trials["item"]).fillna("")


def _numbered_words(trials: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the learned rows by session, and a number for each that only the same word in that session shares."""
    sessions, words = _sessions(trials), _words(trials)
    numbers = np.where(words == "", -1 - np.arange(len(trials)), sessions * len(trials) + pd.factorize(words)[0])
    rows = np.flatnonzero(Trials(trials).learned)
    rows = rows[sessions[rows].argsort(kind="stable")]
    return rows, numbers[rows]


def _showings(words: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
    """Return the order that brings each word's showings together, and in that order the lag since the last."""
    order = words.argsort(kind="stable")
    return order, np.where(np.diff(words[order], prepend=np.nan) == 0, np.diff(order, prepend=0), np.nan)


def words_are_categories(trials: pd.DataFrame) -> bool:
    """Say whether each category has one word, as in an oddball."""
    known = Trials(trials).learned & (trials.category != "") & (_words(trials) != "")
    words = _words(trials)[known].groupby(trials.category[known].to_numpy()).nunique()
    return bool(len(words) > 1 and words.max() == 1)
