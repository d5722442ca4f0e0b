"""The plan generator: a balanced, seeded order of words and non-words."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stimuli.lists.word_lists import StimulusLists, load_lists
from stimuli.planning.feasibility import require_feasible
from stimuli.planning.filling import fill_runs
from stimuli.planning.information import KINDS, Information
from stimuli.planning.layout import Layout, arrange, practice_layout
from stimuli.planning.repetition import exchange_words
from study.options import seeded
from study.settings import Settings
from study.settings.analysis import NUISANCE_TERMS
from study.settings.design import Goal
from study.settings.model import ModelSettings
from study.trials import PLAN_TYPES, Trials

__all__ = ["make_plan", "plan_from_lists"]


def make_plan(study: Path, settings: Settings, seed: int) -> pd.DataFrame:
    """Return the plan that a study's lists, its settings and a seed give, practice included."""
    return plan_from_lists(load_lists(study, settings.stimuli), settings, seed)


def plan_from_lists(lists: StimulusLists, settings: Settings, seed: int) -> pd.DataFrame:
    """Return a plan for lists that are already loaded."""
    require_feasible(lists, settings)
    rng = seeded(seed)
    sizes = np.array([len(words) for words in lists.words.values()])
    main = arrange(sizes, settings, rng)
    practice = practice_layout(sizes, main, settings.design, rng)
    first_run = len(practice.category) + 1
    plan = pd.concat([_trials(practice, lists, 1, rng), _trials(main, lists, first_run, rng)], ignore_index=True)
    is_nonword = plan.kind == "nonword"
    plan.loc[is_nonword, "text"] = np.resize(rng.permutation(lists.nonwords), is_nonword.sum())
    plan["trial"] = plan.index + 1
    plan["isi"] = rng.uniform(*settings.timing.isi, len(plan)).round(4).clip(*settings.timing.isi)
    plan = plan[list(PLAN_TYPES)].astype(PLAN_TYPES)
    if settings.design.optimize:
        _exchange_words(plan, lists.categories, settings.model, settings.design.optimize, rng)
    return plan.join(lists.columns, on="text")


def _exchange_words(
    plan: pd.DataFrame, categories: list[str], model: ModelSettings, goal: Goal, rng: np.random.Generator
) -> None:
    information = Information(plan, categories, model, set(NUISANCE_TERMS) - {"repetition"})
    learned = Trials(plan).learned
    item, texts = pd.factorize(plan.text[learned])
    contrasts = [information.contrast(kind) for kind in KINDS[goal]]
    plan.loc[learned, "text"] = texts[exchange_words(item, pd.factorize(plan.category[learned])[0], contrasts, rng)]


def _trials(layout: Layout, lists: StimulusLists, first_run: int, rng: np.random.Generator) -> pd.DataFrame:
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
        "run": (run + float(first_run), np.nan),
        "position": (np.arange(len(run)) - np.searchsorted(run, run) + 1.0, np.nan),
    }
    return pd.DataFrame({name: np.insert(words, layout.catches, other) for name, (words, other) in columns.items()})
