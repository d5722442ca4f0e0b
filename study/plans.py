"""A trial plan: one row for each stimulus, in the order of showing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
import pandas as pd

from study.formats.tables import Table, TableSource, read_table
from study.trials import PLAN_TYPES, Row, own_columns_of

Medium = Literal["text", "picture", "sound"]
PLAN_COLUMNS = tuple(PLAN_TYPES)
MAX_ISI = 60
NUMBER_RANGES = {"planned_duration": (0.001, MAX_ISI), "blank": (0, MAX_ISI), "visual_noise": (0, 1)}
OPTIONAL_COLUMNS = (*NUMBER_RANGES, "file", "sentence", "target", "question", "answer")
YES_OR_NO = {
    **dict.fromkeys(["yes", "y", "ja", "j", "true", "wahr", "1", "1.0"], "yes"),
    **dict.fromkeys(["no", "n", "nein", "false", "falsch", "0", "0.0"], "no"),
}
MEDIA: dict[str, Medium] = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp"], "picture"),
    **dict.fromkeys([".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff"], "sound"),
}


@dataclass(frozen=True)
class Cue:
    """What one row of a plan asks of the presenter, with the defaults filled in."""

    trial: int
    text: str
    seconds: float
    isi: float
    blank: float = 0.0
    noise: float = 0.0
    file: str = ""
    question: str = ""
    answer: str = ""

    @classmethod
    def of(cls, row: Row, word_seconds: float) -> "Cue":
        own = row.get("columns") or {}
        asks = bool(own.get("question") and own.get("answer"))
        return cls(
            trial=row["trial"],
            text=row["text"],
            seconds=own.get("planned_duration") or word_seconds,
            isi=row["isi"],
            blank=own.get("blank") or 0.0,
            noise=own.get("visual_noise") or 0.0,
            file=own.get("file") or "",
            question=str(own["question"]) if asks else "",
            answer=own["answer"] if asks else "",
        )

    @property
    def medium(self) -> Medium:
        return medium_of(self.file)


def medium_of(file: Any) -> Medium:
    """Return what kind of stimulus a cell of the column `file` gives."""
    return MEDIA.get(PurePath(file).suffix.lower(), "text") if isinstance(file, str) else "text"


def files_of(plan: pd.DataFrame) -> pd.Series:
    """Return each row's file, or "" for a row of text."""
    return plan.reindex(columns=["file"]).file.astype("str").fillna("")


def questions_in(plan: pd.DataFrame) -> list[str]:
    """Return the questions that a plan asks, each once."""
    return [*map(str, plan.reindex(columns=["question", "answer"]).dropna().question.unique())]


def continues_sentence(plan: Sequence[Row], index: int) -> bool:
    """Say whether a row belongs to the same sentence as the row before it."""
    if not 0 < index < len(plan):
        return False
    before, row = plan[index - 1], plan[index]
    earlier, sentence = ((one.get("columns") or {}).get("sentence") for one in (before, row))
    return sentence is not None and (earlier, before["block"], before["run"]) == (sentence, row["block"], row["run"])


def resume_at(plan: Sequence[Row], last_shown: int) -> int:
    """Return the index of the row that a session goes on with. A sentence that was broken off is left unfinished.

    Its other words would come without their context, and showing it again would make them expected.
    """
    index = last_shown
    while continues_sentence(plan, index):
        index += 1
    return index


def read_plan(path: TableSource, language: str | None = None) -> pd.DataFrame:
    """Read and check a plan. A non-word has the category "", and no run or position. Other columns are kept."""
    required = [name for name in PLAN_COLUMNS if name != "category"]
    table = read_table(path, required=required, optional=["category", *OPTIONAL_COLUMNS], language=language)
    if "category" not in table and "sentence" not in table:
        read_table(path, required=PLAN_COLUMNS, language=language)  # raises the usual error
    plan = pd.DataFrame(
        {
            "trial": table.integers("trial", missing_ok=False),
            "block": table.integers("block", missing_ok=False),
            "kind": table.text("kind").str.lower(),
            "text": table.text("text"),
            "category": _text(table, "category"),
            "run": table.integers("run"),
            "position": table.integers("position"),
            "isi": table.numbers("isi", missing_ok=False),
        }
    ).astype(PLAN_TYPES)
    has_categories = bool((plan.category != "").any())
    needs_category = (plan.kind == "word") & ((_text(table, "sentence") == "") | has_categories)
    for column, wrong, complaint in [
        ("trial", plan.trial != np.arange(1, len(plan) + 1), "is out of turn. Number the rows 1, 2, 3."),
        (
            "block",
            plan.block < plan.block.cummax().clip(0),
            "goes backwards. Keep the blocks in order from 0.",
        ),
        ("kind", ~plan.kind.isin(["word", "nonword"]), "is unknown. Write word or nonword."),
        ("text", plan.text == "", "is empty. Write what is to be shown."),
        (
            "category" if "category" in table else "sentence",
            needs_category & (plan.category == ""),
            "is empty. Fill it in for each word.",
        ),
        ("isi", ~plan.isi.between(0, MAX_ISI), f"is not between 0 and {MAX_ISI}. Give it in seconds."),
    ]:
        table.refuse(column, wrong.to_numpy(), complaint)
    if "category" in table:
        table.refuse_two_spellings("category")
    plan = plan.join(own_columns_of(table, PLAN_COLUMNS)).assign(**optional_columns(table))
    if "blank" in plan:
        table.refuse("blank", (plan.blank > plan.isi).to_numpy(), "is longer than isi, of which it is a part.")
    return plan.reset_index(drop=True)


def categories_of(plan: pd.DataFrame) -> list[str]:
    """Return the categories of a plan's words, sorted."""
    return sorted(set(plan.category[plan.kind == "word"]) - {""})


def optional_columns(table: Table) -> dict[str, pd.Series]:
    """Return those of a table's columns that change how a stimulus is presented, checked and in one spelling."""
    columns = {name: seconds_or_share(table, name, *NUMBER_RANGES[name]) for name in NUMBER_RANGES if name in table}
    if "file" in table:
        files = table.text("file").str.replace("\\", "/")
        unknown = (files != "") & (files.map(medium_of) == "text")
        table.refuse("file", unknown.to_numpy(), f"is no picture or sound. Name a file ending in {', '.join(MEDIA)}.")
        columns["file"] = files.mask(files == "")
    if "sentence" in table and "target" in table:
        columns["target"] = pd.Series(table.flags("target"), index=table.cells.index, dtype="float64")
    if "question" in table and "answer" in table:
        columns |= questions_of(table)
    return columns


def seconds_or_share(table: Table, column: str, least: float, most: float) -> pd.Series:
    """Return a column of numbers within bounds, with NaN for an empty cell."""
    values = table.numbers(column)
    unit = "as a share" if most == 1 else "in seconds"
    table.refuse(column, (values < least) | (values > most), f"is not between {least:g} and {most:g}. Give it {unit}.")
    return pd.Series(values, index=table.cells.index)


def questions_of(table: Table) -> dict[str, pd.Series]:
    """Return the columns `question` and `answer`, the latter as yes or no."""
    question, answer = table.text("question"), table.text("answer")
    table.refuse("answer", ((question != "") & (answer == "")).to_numpy(), "is empty. Write yes or no.")
    table.refuse("question", ((question == "") & (answer != "")).to_numpy(), "is empty. Write it, or empty the answer.")
    known = answer.str.lower().isin(["", *YES_OR_NO])
    table.refuse("answer", ~known.to_numpy(), "is neither yes nor no. Write one of those.")
    return {"question": question.mask(question == ""), "answer": answer.str.lower().map(YES_OR_NO).astype("str")}


def _text(table: Table, column: str) -> pd.Series:
    return table.text(column) if column in table else pd.Series("", index=table.cells.index, dtype="str")
