"""A table's columns as R sees them: numbers, or a factor with its levels in R's order."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.mixed.effects import Rows
from study.arrays import Floats
from study.errors import InputError
from study.formats.tables import FRAME_NAME, MISSING_NUMBERS, Table, two_spellings
from study.reporting import note

MISSING_LABELS = ("", "NA", "#N/A")  # "none" and "null" are words
TRUTHS = {"TRUE": "TRUE", "T": "TRUE", "FALSE": "FALSE", "F": "FALSE"}
SIGNS = "\t _-–—,;:!?.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~$"  # in the order of the Unicode Collation Algorithm
SPELLED_OUT = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335"})
ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"


@dataclass(frozen=True)
class Labels:
    """A factor: each row's place among the levels, or -1 where it has none."""

    codes: NDArray[np.intp]
    levels: list[str]
    ordered: bool = False

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])

    def without_unused(self) -> Self:
        """Return the factor with only the levels that occur. Every row must have one."""
        used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = [level for level, occurs in zip(self.levels, used, strict=True) if occurs]
        return replace(self, codes=(used.cumsum() - 1)[self.codes], levels=levels)


def read_numbers(table: Table, column: str) -> Floats:
    """Return a column as numbers, with 1 for TRUE and 0 for FALSE."""
    values = table.cells[column].to_numpy()
    if values.dtype == float and not np.isinf(values).any():
        return values.copy()  # the user may change the data frame later
    if values.dtype == object and {*map(str.upper, table.labels(column)[1])} <= {*TRUTHS, *MISSING_LABELS}:
        return np.asarray(table.text(column).str.upper().map(TRUTHS).map({"TRUE": 1, "FALSE": 0}), float)
    return table.numbers(column)


def read_predictor(table: Table, column: str) -> Floats | Labels:
    """Return a column as a slope or as a factor. A file's cells decide which, and a data frame's type does."""
    cells = table.cells[column]
    if cells.dtype.kind in "iuf":
        return read_numbers(table, column)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return read_factor(table, column)
    if cells.dtype.kind in "mM":
        raise InputError(f'{table.path}: "{column}" holds dates or times. Make it numbers, or write factor({column}).')
    if table.is_mostly_numbers(column):
        if table.path != FRAME_NAME or pd.api.types.infer_dtype(cells) != "string":
            return table.numbers(column)
        mend = f"is a number kept as text. Convert the column with pandas.to_numeric, or write factor({column})."
        table.refuse(column, table.text(column).str.fullmatch(r"[+-]?\d*[.,]\d+").to_numpy(), mend)
        note(f'"{column}" holds text, so it is a factor. For a slope, convert it with pandas.to_numeric.')
    if twins := two_spellings(table.labels(column)[1]):
        mend = f"Spell them alike, or write factor({column}) to keep them apart."
        wrong = (table.text(column) == twins[1]).to_numpy()
        table.refuse(column, wrong, f'differs only in case or typing from "{twins[0]}". {mend}')
    return read_factor(table, column)


def read_factor(table: Table, column: str) -> Labels:
    """Return a column as a factor, whatever it holds."""
    cells = table.cells[column]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = [_level_text(level) for level in cells.cat.categories.tolist()]
        return Labels(np.asarray(cells.cat.codes, np.intp), levels, bool(cells.cat.ordered))
    codes, labels = _read_labels(table, column)
    present, held = {label for label in labels if label}, pd.api.types.infer_dtype(cells)
    is_typed_text = table.path == FRAME_NAME and held == "string"
    if held == "boolean" or (present <= TRUTHS.keys() and not is_typed_text):
        return _factor(codes, [TRUTHS.get(label.upper(), "") for label in labels], ["FALSE", "TRUE"])
    numbers = {label: _number(label) for label in present}
    if is_typed_text or not np.isfinite(list(numbers.values())).all():
        return _factor(codes, labels, sorted(present, key=alphabetical))
    names = {label: _level_text(numbers[label]) for label in sorted(sorted(present), key=numbers.__getitem__)}
    if len(set(names.values())) < len(names):  # 1.1 and 1.10 can be two items
        return _factor(codes, labels, list(names))
    return _factor(codes, [names.get(label, "") for label in labels], list(names.values()))


def read_groups(table: Table, column: str) -> Labels:
    """Return a grouping column, with its levels in no order."""
    codes, labels = _read_labels(table, column)
    levels = [label for label in dict.fromkeys(labels) if label]
    if twins := two_spellings(levels):
        if all(any(map(str.isdigit, level)) for level in levels):  # s01 beside S01 is a slip, unlike up beside up.
            table.refuse_two_spellings(column)
        note(f'In "{column}", labels such as "{twins[0]}" and "{twins[1]}" count as different groups, as in lme4.')
    return _factor(codes, labels, levels)


def level_order(levels: list[str]) -> NDArray[np.intp]:
    """Return each level's rank: by size if all are numbers, and else alphabetically."""
    numbers = np.array([_number(level) for level in levels])
    if np.isfinite(numbers).all():
        return numbers.argsort().argsort()
    return np.argsort(sorted(range(len(levels)), key=lambda place: alphabetical(levels[place])))


def alphabetical(label: str) -> tuple[list[int], list[int], list[bool], str]:
    """Return a key that sorts as R does in English or German: by letters, then accents, then small before capital."""
    letters = unicodedata.normalize("NFKD", label.casefold().translate(SPELLED_OUT))
    plain = [ord(c) if c not in SIGNS else SIGNS.index(c) - len(SIGNS) for c in letters if not unicodedata.combining(c)]
    accents = [unicodedata.combining(c) and (ACCENTS.find(c) + 1 or ord(c)) for c in letters]
    return plain, accents, [c.isupper() for c in label], label


def _read_labels(table: Table, column: str) -> tuple[NDArray[np.intp], list[str]]:
    """Return each row's place in a list of labels, where "" stands for every way to say that there is none."""
    codes, labels = table.labels(column)
    missing = {label for label in labels if label.lower() in MISSING_NUMBERS}
    words = {label for label in missing if label not in MISSING_LABELS}
    if words - {"nan", "NaN"} or (words and any(np.isnan(_number(label)) for label in set(labels) - missing)):
        missing -= words
    return codes, ["" if label in missing else label for label in labels]


def _factor(codes: NDArray[np.intp], labels: list[str], levels: list[str]) -> Labels:
    places = {level: place for place, level in enumerate(levels)}
    return Labels(np.array([places.get(label, -1) for label in labels])[codes], levels)


def _number(label: str) -> float:
    try:
        return float(label.replace(",", ".").replace("_", " "))
    except ValueError:
        return np.nan


def _level_text(level: object) -> str:
    if isinstance(level, bool):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)
