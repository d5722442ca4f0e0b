"""The plan generator: a balanced, seeded order of words and non-words."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stimuli.lists.word_lists import StimulusLists
from stimuli.media.files import with_sound_lengths
from stimuli.planning.conditions import Condition, Lists, block_order, conditions_of, study_lists
from stimuli.planning.feasibility import require_feasible
from stimuli.planning.filling import fill_runs
from stimuli.planning.interleaving import interleave
from stimuli.planning.layout import Layout, arrange, practice_layout, searched
from stimuli.planning.optimising.information import KINDS, Information
from stimuli.planning.optimising.repetition import exchange_words
from stimuli.sentences.planning import plan_from_sentences
from stimuli.sentences.table import read_sentences
from study.options import seeded
from study.plans import categories_of
from study.settings import Settings
from study.settings.analysis import NUISANCE_TERMS
from study.settings.design import Goal
from study.settings.model import ModelSettings
from study.trials import PLAN_TYPES, Trials, refuse_clashes

__all__ = ["make_plan", "plan_from_lists", "plan_maker", "study_lists"]

PlanMaker = Callable[[int, int], pd.DataFrame]


def make_plan(study: Path, settings: Settings, seed: int, turn: int = 0) -> pd.DataFrame:
    """Return the plan that a study's lists or sentences, its settings and a seed give, practice included.

    `turn` is the participant's place in the counterbalancing, from 0.
    """
    return plan_maker(study, settings)(seed, turn)


def plan_maker(study: Path, settings: Settings) -> PlanMaker:
    """Return `make_plan` as a function of the seed and the turn. The study's files are read only once."""
    if settings.sentences.table:
        return partial(plan_from_sentences, read_sentences(study, settings), settings)
    lists, home = study_lists(study, settings), study.absolute()
    return lambda seed, turn: with_sound_lengths(home, plan_from_lists(lists, settings, seed, turn))


def plan_from_lists(lists: Lists, settings: Settings, seed: int, turn: int = 0) -> pd.DataFrame:
    """Return a plan for lists that are already loaded."""
    conditions, design, rng = conditions_of(lists, settings), settings.design, seeded(seed)
    require_feasible(conditions)
    order = block_order(len(conditions), design.blocks, design.blocks_in_a_row, turn)
    layouts = (
        interleave(conditions, order, rng) if settings.conditions else [arrange(conditions[0].sizes, settings, rng)]
    )
    if design.optimize == "measures":
        layouts = [searched(own, one.sizes, one.settings, rng) for one, own in zip(conditions, layouts, strict=True)]
    first = conditions[order[0]]
    practice = practice_layout(first.sizes, layouts[order[0]], first.settings.design, rng)
    parts = zip([first, *conditions], [practice, *layouts], strict=True)
    plan = pd.concat(_trials(layout, one.lists, rng).assign(condition=one.name) for one, layout in parts)
    plan = plan.sort_values("block", kind="stable", ignore_index=True)
    _deal_nonwords(plan, conditions, rng)
    plan["trial"], plan["run"] = plan.index + 1, (plan.position == 1).cumsum().where(plan.kind == "word")
    shortest, longest = np.array(
        plan.condition.map({one.name: one.settings.timing.isi for one in conditions}).tolist()
    ).T
    plan["isi"] = rng.uniform(shortest, longest).round(4).clip(shortest, longest)
    plan = plan[[*PLAN_TYPES, "condition"]].astype(PLAN_TYPES)
    if design.optimize:
        _exchange_words(plan, settings.model, design.optimize, rng)
    if not settings.conditions:
        return plan.drop(columns="condition").join(first.lists.columns, on="text")
    return pd.concat(_with_columns(plan[plan.condition == one.name], one) for one in conditions).sort_index()


def _deal_nonwords(plan: pd.DataFrame, conditions: list[Condition], rng: np.random.Generator) -> None:
    """Conditions that have the same list share it, so that a non-word comes again only once all are used."""
    for nonwords in dict.fromkeys(tuple(one.lists.nonwords) for one in conditions):
        sharing = [one.name for one in conditions if tuple(one.lists.nonwords) == nonwords]
        rows = (plan.kind == "nonword") & plan.condition.isin(sharing)
        plan.loc[rows, "text"] = np.resize(rng.permutation(nonwords), rows.sum())


def _with_columns(rows: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    """Return a condition's rows with what the presenter needs to know of it, and with its lists' own columns."""
    settings, every = condition.settings, condition.settings.conditions
    if any(one.timing.word for one in every.values()):
        rows = rows.assign(planned_duration=settings.timing.word)
    if any(one.visual_noise for one in every.values()):
        rows = rows.assign(visual_noise=every[condition.name].visual_noise or 0.0)
    refuse_clashes(f'The lists of the condition "{condition.name}"', condition.lists.columns.columns, rows.columns)
    return rows.join(condition.lists.columns, on="text")


def _exchange_words(plan: pd.DataFrame, model: ModelSettings, goal: Goal, rng: np.random.Generator) -> None:
    information = Information(plan, categories_of(plan), model, set(NUISANCE_TERMS) - {"repetition"})
    words = plan[Trials(plan).learned]
    item, texts = pd.factorize(words.text)
    group = words.groupby(["condition", "category"], sort=False).ngroup().to_numpy()
    contrasts = [information.contrast(kind) for kind in KINDS[goal]]
    exchanged = exchange_words(item, np.asarray(group, np.int64), contrasts, rng)
    plan.loc[words.index, "text"] = pd.Series(texts[exchanged], words.index)


def _trials(layout: Layout, lists: StimulusLists, rng: np.random.Generator) -> pd.DataFrame:
    """Return a layout's rows, with the words filled in and the non-words' text still empty."""
    run = np.repeat(np.arange(len(layout.length)), layout.length)
    category, block = layout.category[run], layout.block[run]
    text = np.empty(len(run), dtype=object)
    for index, words in enumerate(lists.words.values()):
        chosen = fill_runs(layout.length[layout.category == index], len(words), rng)
        text[category == index] = np.array(words, dtype=object)[chosen]
    columns: dict[str, tuple[np.ndarray, Any]] = {
        "block": (block, block[layout.catches]),
        "kind": (np.full(len(run), "word", dtype=object), "nonword"),
        "text": (text, ""),
        "category": (np.array(lists.categories, dtype=object)[category], ""),
        "position": (np.arange(len(run)) - np.searchsorted(run, run) + 1.0, np.nan),
    }
    return pd.DataFrame({name: np.insert(words, layout.catches, other) for name, (words, other) in columns.items()})
