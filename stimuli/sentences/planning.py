"""One participant's sentences: their list of the Latin square, in a seeded order, as a plan."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stimuli.sentences.table import Sentences, natural_key
from study.errors import InputError
from study.formats.punctuation import bare
from study.options import seeded
from study.plans import MAX_ISI
from study.settings import Settings
from study.settings.stimuli import SentenceSettings
from study.trials import PLAN_TYPES, PRACTICE_BLOCK

MAX_TRIALS = 200_000


def list_names(sentences: Sentences) -> list[str]:
    """Return the table's own lists, or as many as it takes to show each item equally often in each condition."""
    rows = sentences.rows
    versions = rows[rows.use == "test"].groupby("item").size()
    own = sorted(set(rows.list) - {""}, key=natural_key)
    return own or [str(1 + number) for number in range(math.lcm(*set(versions)))]


def on_list(sentences: Sentences, turn: int) -> pd.DataFrame:
    """Return the rows that the participant with this turn reads. The order of the file's rows plays no part."""
    rows, names = sentences.rows.sort_values("number"), list_names(sentences)
    if (rows.list != "").any():
        return rows[rows.list.isin(["", names[turn % len(names)]])]
    by_item = rows.groupby("item").condition
    place = (~rows["item"].duplicated()).groupby(by_item.transform("first")).cumsum() - 1
    return rows[by_item.cumcount() == (place + turn % len(names)) % by_item.transform("size")]


def plan_from_sentences(sentences: Sentences, settings: Settings, seed: int, turn: int = 0) -> pd.DataFrame:
    """Return a plan with a row for each word. A run is a sentence, and `sentence` is its number."""
    if settings.conditions or settings.design.optimize:
        raise InputError(
            f"{'conditions' if settings.conditions else 'design.optimize'} is for word lists, and this study shows the "
            f"sentences of {sentences.table.path}. Leave it empty; a sentence's condition stands in that table."
        )
    rng, rows, names = seeded(seed), on_list(sentences, turn), list_names(sentences)
    if rows.words.map(len).sum() > MAX_TRIALS:
        raise InputError(f"{sentences.table.path} gives over {MAX_TRIALS:,} words for one session. Shorten it.")
    practice, main = rows[rows.use == "practice"], rows[rows.use != "practice"]
    blocks = [
        block.iloc[_spread(block.condition.mask(block.use == "filler", "").tolist(), settings.sentences, rng)]
        for block in _dealt(main, math.ceil(len(main) / settings.sentences.per_block), rng)
    ]
    shown = pd.concat(one.assign(block=number) for number, one in enumerate([practice, *blocks], PRACTICE_BLOCK))
    words = shown.assign(run=np.arange(1, len(shown) + 1)).explode("words")
    own, words = sentences.columns.loc[words.index].reset_index(drop=True), words.reset_index(drop=True)
    words = words.assign(
        sentence=words.number, text=words.words, kind="word", category="", position=1 + words.groupby("run").cumcount()
    )
    ours = ["sentence", "item", *["condition"] * ("condition" in sentences.table)]
    plan = words[["block", "kind", "text", "category", "run", "position", *ours]].assign(list=names[turn % len(names)])
    if any(main.targets):
        plan["target"] = [float(place in marked) for place, marked in zip(words.position, words.targets, strict=True)]
    return timed(plan.join(own), settings.sentences, rng)


def timed(words: pd.DataFrame, settings: SentenceSettings, rng: np.random.Generator) -> pd.DataFrame:
    """Return sentences' words as a plan: with their durations, blanks and pauses, and any question after the last."""
    last = ~(words.run == words.run.shift(-1)).fillna(False).astype(bool)
    own = words.reindex(columns=["planned_duration", "blank"]).astype(float)
    duration = own.planned_duration.fillna(settings.word + settings.per_letter * words.text.map(bare).str.len())
    blank = own.blank.fillna(settings.blank).clip(0.001).mask(last, settings.end_blank)
    isi = blank + last * rng.uniform(*settings.pause, len(words)).round(3)
    asked = {name: words[name].where(last) for name in ("question", "answer") if name in words}
    duration = duration.round(4).clip(upper=MAX_ISI)
    return as_plan(words.assign(isi=isi.round(4), planned_duration=duration, blank=blank, **asked))


def as_plan(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows numbered, with a plan's own columns first."""
    rows = rows.assign(trial=np.arange(1, len(rows) + 1), sentence=rows.sentence.astype(float))
    return rows[list(dict.fromkeys([*PLAN_TYPES, *rows.columns]))].astype(PLAN_TYPES)


def _dealt(rows: pd.DataFrame, blocks: int, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Deal the sentences like cards, so that each block gets its share of each condition."""
    rows = rows.iloc[rng.permutation(len(rows))].sort_values("condition", kind="stable")
    return [rows.iloc[first::blocks] for first in rng.permutation(blocks)]


def _spread(conditions: Sequence[str], settings: SentenceSettings, rng: np.random.Generator) -> list[int]:
    """Return a random order with few of one condition in a row, if there is one. "" may come any number of times."""
    waiting = {name: [place for place, own in enumerate(conditions) if own == name] for name in sorted(set(conditions))}
    left, most, order = Counter(conditions), settings.max_in_a_row, list[int]()
    last, streak = "", 0

    def fits(name: str) -> bool:
        """Say whether the rest can still be spread out if this condition comes next."""
        run, rest = 1 + streak * (name == last), left - Counter([name])
        return (not name or run <= most) and all(
            count <= most * (rest.total() - count + 1) - run * (other == name)
            for other, count in rest.most_common(2)
            if other
        )

    while left:
        names = sorted(filter(fits, left)) or sorted(left)
        weights = np.array([left[name] for name in names])
        name = names[rng.choice(len(names), p=weights / weights.sum())]
        order.append(waiting[name].pop(rng.integers(left[name])))
        last, streak, left = name, 1 + streak * (name == last), left - Counter([name])
    return order
