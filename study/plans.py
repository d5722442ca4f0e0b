"""A trial plan: one row for each stimulus, in the order of showing."""

import numpy as np
import pandas as pd

from study.formats.tables import TableSource, read_table
from study.trials import PLAN_TYPES, own_columns_of

PLAN_COLUMNS = tuple(PLAN_TYPES)
MAX_ISI = 60


def read_plan(path: TableSource, language: str | None = None) -> pd.DataFrame:
    """Read and check a plan. A non-word has the category "", and no run or position. Other columns are kept."""
    table = read_table(path, required=PLAN_COLUMNS, language=language)
    plan = pd.DataFrame(
        {
            "trial": table.integers("trial", missing_ok=False),
            "block": table.integers("block", missing_ok=False),
            "kind": table.text("kind").str.lower(),
            "text": table.text("text"),
            "category": table.text("category"),
            "run": table.integers("run"),
            "position": table.integers("position"),
            "isi": table.numbers("isi", missing_ok=False),
        }
    ).astype(PLAN_TYPES)
    for column, wrong, complaint in [
        ("trial", plan.trial != np.arange(1, len(plan) + 1), "is out of turn. Number the rows 1, 2, 3."),
        (
            "block",
            plan.block < plan.block.cummax().clip(0),
            "goes backwards. Keep the blocks in order from 0.",
        ),
        ("kind", ~plan.kind.isin(["word", "nonword"]), "is unknown. Write word or nonword."),
        ("text", plan.text == "", "is empty. Write what is to be shown."),
        ("category", (plan.kind == "word") & (plan.category == ""), "is empty. Give each word a category."),
        ("isi", ~plan.isi.between(0, MAX_ISI), f"is not between 0 and {MAX_ISI}. Give it in seconds."),
    ]:
        table.refuse(column, wrong.to_numpy(), complaint)
    table.refuse_two_spellings("category")
    return plan.join(own_columns_of(table, PLAN_COLUMNS)).reset_index(drop=True)
