"""A language model's measures for a user's table of words, which need not be one of trials."""

import numpy as np
import pandas as pd

from model.learners.language_model.learner import LanguageModel, LanguageModelLearner
from model.learners.language_model.passages import COLUMNS
from model.learners.learner import Words
from study.errors import InputError, first_few, option
from study.formats.tables import Table
from study.trials import PRACTICE_BLOCK, refuse_clashes

READERS = ("subject", "participant", "participant_id", "session")
"""The columns that tell apart rows which were not read in one go."""


def measure_table(table: Table, model: LanguageModel) -> tuple[pd.DataFrame, list[str]]:
    """Return the measures for each row of a table, and notes on how it was read."""
    refuse_clashes(table.path, table.cells.columns, LanguageModelLearner.measures)
    text = _word_column(table)
    labels = {name: table.text(name) for name in (*COLUMNS, *READERS, "category", "kind", "block") if name in table}
    rows = pd.DataFrame({"text": table.text(text), "category": "", "kind": "", "block": "", "all": 0} | labels)
    numbered = "position" in table and "context" not in table
    rows["position"] = table.integers("position").fillna(0) if numbered else 0
    readers = ["all", *(name for name in READERS if name in table)]
    rows = rows.assign(trial=table.values("trial") if "trial" in table else 0).reset_index(drop=True)
    if rows.trial.dtype == float and not rows.duplicated([*readers, "trial"]).any():
        rows = rows.sort_values("trial", kind="stable")
    rows = rows[rows.kind != "nonword"]
    if not any(name in table for name in COLUMNS):
        rows = rows[rows.block != str(PRACTICE_BLOCK)]
    sessions = [session for _, session in rows.groupby(readers, sort=False)]
    found, notes = model.measure(list(map(_words, sessions)), table.path)
    values = np.full((len(table.cells), len(LanguageModelLearner.measures)), np.nan)
    for session, measured in zip(sessions, found, strict=True):
        values[session.index] = measured
    if np.isnan(values).all():
        raise InputError(f"{table.path}: no word could be scored. Give a row for every word of each sentence.")
    notes.insert(0, f'The words are those in the column "{table.headings[text]}".')
    return pd.DataFrame(values, columns=list(LanguageModelLearner.measures)), notes


def _word_column(table: Table) -> str:
    names = [name for name in ("text", "word", "item") if name in table]
    mend = f"Name the column of words as in {option('columns', {'text': 'Word'})}."
    if not names:
        raise InputError(f'{table.path}: no column is named "text" (found: {first_few(table.cells.columns)}). {mend}')
    if table.text(names[0]).str.count(" ").median() > 2:
        raise InputError(
            f'{table.path}: the column "{table.headings[names[0]]}" holds whole sentences. Give a row for each word '
            f'to score, with its "context" or "sentence". {mend}'
        )
    return names[0]


def _words(rows: pd.DataFrame) -> Words:
    category, names = pd.factorize(rows.category)
    columns = {name: rows[name].to_numpy(dtype=object) for name in COLUMNS if name in rows}
    return Words(rows.text.to_numpy(dtype=object), category, rows.position.to_numpy(np.intp), len(names), columns)
