"""A table of sentences: a row for each item in each of its conditions."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pandas as pd
from rapidfuzz.distance import OSA

from stimuli.lists.word_lists import GARBLED, INVISIBLE, MAX_BYTES, MAX_LETTERS, MAX_ROWS
from stimuli.sentences.words import find_target, split_words
from study.errors import InputError, first_few
from study.formats.tables import Table, plain_spelling, read_table
from study.plans import NUMBER_RANGES, questions_of, seconds_or_share
from study.settings import Settings
from study.settings.stimuli import SentenceColumn
from study.trials import own_columns_of

PRACTICE = re.compile(r"practi[cs]e|übung|uebung")
FILLER = re.compile(r"(fillers?|füller|fueller)([\W_\d].*)?")
MAX_WORDS, MAX_QUESTION_LETTERS = 500, 500
NUMBERS = {"duration": "planned_duration", "blank": "blank", "visual_noise": "visual_noise"}
MISLEADING = {
    "context": "A language model would read it in place of the sentence",
    "file": "Sentences from a table are written; spoken ones need a plan with a row for each sound",
    "planned_duration": 'A sentence\'s own seconds for each word go in a column "duration"',
}


@dataclass(frozen=True)
class Sentences:
    """A checked table. Both frames are indexed by the row in the file."""

    table: Table
    rows: pd.DataFrame
    """`item`, `condition`, `list`, the `words`, their `targets` (positions from 1), the `use` (test, filler or
    practice), and a `number` that follows the items and not the file's order."""
    columns: pd.DataFrame
    """The question and its answer, any timing of the sentence's own, and the user's other columns."""


def read_sentences(study: Path, settings: Settings) -> Sentences:
    """Read the table that `sentences.table` names, and refuse one that would give a wrong experiment."""
    table = _read(study / str(settings.sentences.table), settings)
    condition, item, lists = (_labels(table, name) for name in ("condition", "item", "list"))
    use = condition.map(_use)
    for name, labels in [("condition", condition), ("item", item.mask(use != "test", "any"))]:
        if name in table:
            table.refuse(name, (labels == "").to_numpy(), "is empty. Fill it in.")
    if "item" not in table and condition[use == "test"].nunique() > 1:
        raise InputError(
            f'{table.path} has conditions, but no column "item" to say which sentences are versions of each other. '
            "Add one. If yours has another name, give it in config.yaml, as in sentences.columns: {item: Set}."
        )
    typed = zip(table.cells.index, _text(table, "sentence"), _text(table, "target"), strict=True)
    words, targets = zip(*(_words(table, *cells) for cells in typed), strict=True)
    rows = pd.DataFrame({"item": _items(item, condition, use), "condition": condition, "list": lists, "use": use})
    keys = rows[["item", "condition", "list"]].map(natural_key)
    rows = rows.assign(words=words, targets=targets, number=1 + keys.groupby([*keys]).ngroup())
    if (use == "practice").all():
        raise InputError(f"{table.path} has only practice sentences. Add the others.")
    _require_single_versions(table, rows)
    if (lists == "").all():
        _require_all_versions(table, rows[use == "test"])
    _require_targets(table, rows[use != "practice"])
    return Sentences(table, rows, _columns(table))


def natural_key(name: str) -> str:
    """Return what sorts names as people do, with 2 before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name) + f"\n{name}"


def _read(path: Path, settings: Settings) -> Table:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB. Shorten it.")
    names = {str(ours): theirs for ours, theirs in settings.sentences.columns.items()}
    optional = [*(name for name in get_args(SentenceColumn) if name != "sentence"), *NUMBERS, *MISLEADING]
    try:
        table = read_table(
            path, required=["sentence"], optional=optional, columns=names, language=settings.stimuli.language
        )
    except InputError as error:
        if error.args[0].endswith("onto ours."):
            raise InputError(f"{error.args[0][:-1]} in config.yaml, under sentences.columns.") from None
        raise
    if len(table.cells) > MAX_ROWS:
        raise InputError(f"{path} has {len(table.cells):,} rows, and the limit is {MAX_ROWS:,}. Shorten it.")
    for name, reason in MISLEADING.items():
        if name in table:
            raise InputError(f'{path} has a column "{table.headings[name]}". {reason}. Rename or delete the column.')
    for name in table.cells.columns.difference([*optional, "sentence"]):
        for ours in ("condition", "target", "question", "answer", "duration"):
            if ours not in table and OSA.distance(name.casefold(), ours) <= 1:
                raise InputError(f'{path} has a column "{name}". If it means "{ours}", correct it; if not, rename it.')
    if ("question" in table) != ("answer" in table):
        raise InputError(f'{path} needs both a column "question" and a column "answer", or neither. Add the other.')
    return table


def _text(table: Table, column: str) -> pd.Series:
    if column not in table:
        return pd.Series("", index=table.cells.index, dtype="str")
    text = table.text(column).map(lambda text: " ".join(INVISIBLE.sub("", text).split())).astype("str")
    table.refuse(column, text.str.contains(GARBLED).to_numpy(), "has garbled letters. Type it again.")
    return text


def _labels(table: Table, column: str) -> pd.Series:
    if column in table:
        table.refuse_two_spellings(column)
    return _text(table, column)


def _use(condition: str) -> str:
    name = plain_spelling(condition)
    return "practice" if PRACTICE.fullmatch(name) else "filler" if FILLER.fullmatch(name) else "test"


def _items(item: pd.Series, condition: pd.Series, use: pd.Series) -> pd.Series:
    """Fillers and practice are items of their own, even if their numbers start again at 1."""
    counted = (1 + condition.groupby(condition).cumcount()).astype("str")
    named = item.mask(item == "", counted)
    is_shared = named.groupby(named).transform("size") > 1
    return named.mask((use != "test") & ((item == "") | is_shared), condition + " " + counted)


def _words(table: Table, row: int, sentence: str, target: str) -> tuple[list[str], list[int]]:
    column = "sentence"
    try:
        if not sentence:
            raise ValueError("is empty. Write the sentence, or delete the row.")
        words, targets = split_words(sentence)
        if len(words) > MAX_WORDS or max(map(len, words)) > MAX_LETTERS:
            raise ValueError(f"has over {MAX_WORDS} words, or a word of over {MAX_LETTERS} letters. Shorten it.")
        column = "target"
        if target:
            targets = [find_target(words, target, targets)]
    except ValueError as error:
        cell = table.text(column)[row]
        raise table.error(row, f'"{cell[:MAX_LETTERS]}" in column "{table.headings[column]}" {error}') from None
    return words, targets


def _require_single_versions(table: Table, rows: pd.DataFrame) -> None:
    """Refuse a table by which someone would read an item twice."""
    by = "list" if (rows.list != "").any() else "condition"
    first: dict[tuple[str, str], int] = {}
    for row, item, label in zip(rows.index, rows["item"], rows[by], strict=True):
        if (earlier := first.setdefault((item, label), row)) != row:
            mend = "Number the items so that each has one row for each of its conditions."
            raise table.error(row, f'item "{item}" has the {by} "{label}" in row {earlier} too. {mend}')
    if by == "list":
        on_all = (rows.list == "") & rows["item"].duplicated(keep=False)
        table.refuse("list", on_all.to_numpy(), "is empty, which means all lists, but the item has other versions.")


def _require_all_versions(table: Table, rows: pd.DataFrame) -> None:
    """Items that share one condition must share all, or the Latin square would be unbalanced."""
    sets = rows.groupby("item", sort=False).condition.agg(frozenset)
    usual: dict[str, frozenset[str]] = {}
    for conditions, _ in sorted(Counter(sets).items(), key=lambda pair: (-pair[1], -len(pair[0]))):
        if other := next((usual[name] for name in sorted(conditions) if name in usual), None):
            own = rows[rows["item"] == sets.index[[one == conditions for one in sets]][0]]
            odd = own[~own.condition.isin(other)]
            fault = f'has the condition "{odd.condition.iloc[0]}"' if len(odd) else f'lacks "{min(other - conditions)}"'
            raise table.error(
                (odd if len(odd) else own).index[0],
                f'item "{own["item"].iloc[0]}" {fault}, but other items have {first_few(sorted(other))}. '
                "Give it one row for each of those.",
            )
        usual |= dict.fromkeys(conditions, conditions)


def _require_targets(table: Table, rows: pd.DataFrame) -> None:
    """A sentence with no target would drop out of the analysis without a word."""
    marked = rows.targets.map(bool).astype(bool)
    if marked.any() and len(lacking := rows.index[(rows.use == "test") & ~marked]):
        raise table.error(
            lacking[0],
            "this sentence has no target, though others have one. Mark a word like *this*, "
            'or give the sentence the condition "filler".',
        )


def _columns(table: Table) -> pd.DataFrame:
    ours = {
        name: seconds_or_share(table, column, *NUMBER_RANGES[name])
        for column, name in NUMBERS.items()
        if column in table
    }
    if "question" in table:
        question = _text(table, "question")
        too_long = (question.str.len() > MAX_QUESTION_LETTERS).to_numpy()
        table.refuse("question", too_long, f"has over {MAX_QUESTION_LETTERS} letters. Shorten it.")
        ours |= questions_of(table) | {"question": question.mask(question == "")}
    return own_columns_of(table, [*get_args(SentenceColumn), *NUMBERS]).assign(**ours)
