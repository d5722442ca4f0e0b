"""Whether sessions are enough alike to be analysed as one experiment.

Conditions and counterbalancing lists differ on purpose, so each is compared only with the same one of other sessions.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from study.arrays import Flags
from study.errors import InputError, first_few, option
from study.sessions import Session
from study.settings import Settings
from study.trials import Trials

SAME_PACE = 1.15  # the largest ratio of two median intervals
MIN_INTERVALS = 20
WHOLE_LIST = 3  # where each word came this often, no word of the list has been missed
STRAY_WORDS = 0.1  # the share that is allowed in sentences, and in other labs' lists, which may have been sampled


@dataclass(frozen=True)
class Shown:
    """What one session showed."""

    session: Session
    events: pd.DataFrame

    @property
    def is_imported(self) -> bool:
        return "imported_from" in self.session.info.details

    @property
    def has_listed_sentences(self) -> bool:
        return not self.is_imported and {"sentence", "item", "list"} <= {*self.events.columns}

    @cached_property
    def settings(self) -> Settings:
        return self.session.settings()


@dataclass(frozen=True)
class _Part:
    """The words of one condition, or of one condition and list, in one session."""

    shown: Shown
    rows: Flags
    condition: str

    @cached_property
    def timing(self) -> str:
        settings = self.shown.settings
        if "sentence" in self.shown.events:
            words = settings.sentences
            longer = f" and {words.per_letter:g} s a letter" if words.per_letter else ""
            return f"words for {words.word:g} s{longer}, with {words.blank:g} s between them" if words.table else ""
        timing = settings.by_condition().get(self.condition, settings).timing
        return f"words for {timing.word:g} s, with {timing.isi[0]:g} to {timing.isi[1]:g} s between them"

    @cached_property
    def words(self) -> pd.Series:
        """How often each word came."""
        return self.shown.events.text[self.rows].value_counts().drop("", errors="ignore")

    @cached_property
    def sentences(self) -> pd.Series:
        """The word at each place of each item."""
        events = self.shown.events[self.rows]
        return events.drop_duplicates(["item", "position"]).set_index(["item", "position"]).text

    @cached_property
    def pace(self) -> tuple[float, float]:
        """The median time to the next onset, and about four of its standard errors. NaN where it is not known."""
        intervals = np.diff(self.shown.events.onset.to_numpy(), append=np.nan)[self.rows]
        intervals = intervals[intervals > 0]
        if (count := len(intervals)) < MIN_INTERVALS:
            return np.nan, np.nan
        low, median, high = np.quantile(intervals, [0.25, 0.5, 0.75]).tolist()
        return median, 4 * (high - low) / np.sqrt(count)


def expected_categories(sessions: Sequence[Shown]) -> list[tuple[str, ...]]:
    """Return each session's categories. An imported one that happened to miss some expects those of the others."""
    lists = [tuple(one.session.info.categories) for one in sessions]
    distinct = dict.fromkeys(lists)
    return [
        max((other for other in distinct if set(own) <= set(other)), key=len) if one.is_imported and own else own
        for one, own in zip(sessions, lists, strict=True)
    ]


def unlike_sessions(sessions: Sequence[Shown], *, pool: bool) -> list[str]:
    """Refuse sessions that differ in timing, word list or categories; or with `pool`, return a note on them."""
    categories = dict(zip((one.session.name for one in sessions), expected_categories(sessions), strict=True))

    def other_categories(one: _Part, usual: _Part) -> str:
        odd = sorted(set(categories[one.shown.session.name]) ^ set(categories[usual.shown.session.name]))
        return f"other categories (only one has {first_few(odd, 4)})" if odd else ""

    unlike: dict[tuple[str, str], dict[str, None]] = {}
    by_condition, by_list = (_like_with_like(sessions, names) for names in (["condition"], ["condition", "list"]))
    for groups, compare in [(by_condition, _other_timing), (by_list, _other_words), (by_list, other_categories)]:
        for parts in groups:
            kinds = [(categories[part.shown.session.name], part.timing) for part in parts]
            # The part to compare with is the longest of those of the commonest kind.
            counts = Counter(kinds)
            usual = parts[max(range(len(parts)), key=lambda n: (counts[kinds[n]], parts[n].rows.sum()))]
            for part in parts:
                if found := compare(part, usual):
                    unlike.setdefault((usual.shown.session.name, found), {})[part.shown.session.name] = None
    if not unlike:
        return []
    differences = " ".join(
        f"Compared with {usual}, {first_few(names, 8)} had {how}." for (usual, how), names in list(unlike.items())[:8]
    )
    if pool:
        return [f"Sessions that differ are pooled, as asked. {differences}"]
    raise InputError(
        f"These sessions are not one experiment. {differences} Move some to another study, exclude them in "
        f"participants.tsv, or add {option('pool', True)} to analyse them together."
    )


def _like_with_like(sessions: Sequence[Shown], columns: list[str]) -> list[list[_Part]]:
    """Return, for each combination of those of the columns that all sessions have, its part of each session."""
    names = [name for name in columns if all(name in one.events for one in sessions)]
    groups: dict[object, list[_Part]] = {}
    for one in sessions:
        learned = Trials(one.events).learned.to_numpy()
        levels = one.events[names].astype("str").fillna("").to_numpy()
        for level in dict.fromkeys(map(tuple, levels[learned])):
            condition = level[0] if "condition" in names else ""
            groups.setdefault(level, []).append(_Part(one, learned & (levels == level).all(axis=1), condition))
    return list(groups.values())


def _other_timing(one: _Part, usual: _Part) -> str:
    is_known = one.timing and usual.timing and not (one.shown.is_imported or usual.shown.is_imported)
    if is_known and one.timing != usual.timing:
        return f"other timing ({one.timing}, against {usual.timing})"
    (fast, doubt), (slow, other_doubt) = sorted([one.pace, usual.pace])
    if slow > SAME_PACE * fast and slow - fast > np.hypot(doubt, other_doubt):
        return f"other timing (a word every {one.pace[0]:.1f} s, against {usual.pace[0]:.1f} s)"
    return ""


def _other_words(one: _Part, usual: _Part) -> str:
    if one.shown.has_listed_sentences and usual.shown.has_listed_sentences:
        own, others = one.sentences.align(usual.sentences, join="inner")
        changed = own[own != others]
        return f"other sentences (as in item {changed.index[0][0]})" if len(changed) > STRAY_WORDS * len(own) else ""
    imported = one.shown.is_imported or usual.shown.is_imported
    for shown, whole in [(one.words, usual.words), (usual.words, one.words)]:
        strays = shown.index.difference(whole.index)
        if len(whole) and whole.min() >= WHOLE_LIST and len(strays) > imported * STRAY_WORDS * len(shown):
            return f"another word list (only one has {first_few(strays, 3)})"
    return ""
