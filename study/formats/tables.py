"""Tables as people save them (CSV, TSV, xlsx), and as n400lab writes them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from study.errors import InputError
from study.formats.files import read_text, replacing
from study.formats.table_layout import find_header, fold_name, read_cells, require_columns, sheet_as_text

MISSING_VALUES = ["", "na", "n/a", "nan", "#n/a"]
MISSING_NUMBERS = [*MISSING_VALUES, "none", "null"]  # these two can also be a factor's levels
FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "wahr", "ja"], True) | dict.fromkeys(
    ["0", "0.0", "0,0", "false", "no", "n", "falsch", "nein", *MISSING_NUMBERS], False
)
LIKE_A_NUMBER = r"[(+−-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?[)-]?"
SUMMARY_LABEL = r"(?i)\s*((grand )?total|sum|summe|gesamt\w*|mean|average|mittelwert):?\s*"
# A spreadsheet runs a cell that starts like this, unless it is a number.
FORMULA = r"(?:[=@]|[+-](?![\d.,]+(?:[eE][+-]?\d+)?$))"
ADDED_ON_WRITING = re.compile(f"^'(?={FORMULA})|^n/a$")
FRAME_NAME = Path("The data frame")

TableSource: TypeAlias = str | Path | pd.DataFrame
"""Wherever a user may give a table: a file, or a data frame."""


@dataclass(frozen=True)
class Table:
    """A user's table. The index of `cells` is each row's number in the file, for error messages."""

    path: Path
    cells: pd.DataFrame
    separator: str
    headings: Mapping[str, str]
    """Each column's name as the file spells it."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def error(self, row: int, message: str) -> InputError:
        """Return the error to raise about one row of the file."""
        return InputError(f"{self.path}, row {row}: {message}")

    def text(self, column: str) -> pd.Series:
        """Return a column as trimmed text; an empty cell, or BIDS's "n/a", gives ""."""
        codes, labels = self.labels(column)
        return pd.Series(pd.array(labels, dtype="str").take(codes), index=self.cells.index, name=column)

    def is_mostly_numbers(self, column: str, missing: Collection[str] = MISSING_NUMBERS) -> bool:
        """Say whether a column is meant as numbers, so that a typing error cannot turn it into labels."""
        counts = self.text(column).value_counts()
        counts = counts[~counts.index.str.lower().isin(missing)]
        return bool(2 * counts[counts.index.str.fullmatch(LIKE_A_NUMBER)].sum() >= counts.sum())

    def numbers(self, column: str, *, missing_ok: bool = True) -> NDArray[np.float64]:
        """Return a column as numbers, with NaN for missing ones. A decimal comma is understood."""
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=np.float64, copy=True, na_value=np.nan)
        else:
            values = self._parse_numbers(column)
        self.refuse(column, np.isinf(values), "is not a finite number. Correct it or empty the cell.")
        if not missing_ok:
            self.refuse(column, np.isnan(values), "is missing a number. Fill it in or delete the row.")
        return values

    def values(self, column: str) -> pd.Series:
        """Return a column that has no meaning to us: as numbers if all of it is, and else as text. 007 is text."""
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
            numbers = cells.astype(np.float64)
            if not (numbers.abs() > 2**53).any():
                return numbers
        codes, labels = self.labels(column)
        distinct = pd.Series(labels, dtype="str")
        filled = distinct[~distinct.str.lower().isin(MISSING_VALUES)]
        if filled.str.fullmatch(LIKE_A_NUMBER).all() and not filled.str.fullmatch(r"0\d+|\d{16,}").any():
            with suppress(InputError):
                if len(filled) or (distinct == "").all():
                    return pd.Series(self.numbers(column), index=cells.index, name=column)
        return pd.Series(distinct.mask(distinct == "").array.take(codes), index=cells.index, name=column)

    def integers(self, column: str, *, missing_ok: bool = True) -> pd.Series:
        """Return a column of whole numbers, with <NA> for missing ones."""
        values = self.numbers(column, missing_ok=missing_ok)
        self.refuse(column, (values % 1 > 0) | (abs(values) > 2**53), "is not a whole number. Correct it.")
        return pd.Series(values, index=self.cells.index, name=column).astype("Int64")

    def flags(self, column: str) -> NDArray[np.bool_]:
        """Return a yes-or-no column; an empty cell is no."""
        flags = self.text(column).str.lower().map(FLAGS)
        self.refuse(column, flags.isna().to_numpy(), "is neither yes nor no. Write 1 or 0.")
        return flags.to_numpy(dtype=bool)

    def refuse(self, column: str, wrong: NDArray[np.bool_], complaint: str) -> None:
        """Raise an error that quotes the first cell where `wrong` is true."""
        if wrong.any():
            row = self.cells.index[int(wrong.argmax())]
            raise self.error(row, f'"{self.text(column)[row]}" in column "{self.headings[column]}" {complaint}')

    def refuse_two_spellings(self, column: str) -> None:
        """Raise an error at the first label that is typed nearly like an earlier one."""
        if twins := two_spellings(self.labels(column)[1]):
            complaint = f'differs only in case or typing from "{twins[0]}". Spell them alike, or rename one.'
            self.refuse(column, (self.text(column) == twins[1]).to_numpy(), complaint)

    def labels(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's place in a list of clean labels, so that each distinct cell is cleaned once."""
        codes, values = self.cells[column].array.factorize()
        whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values.tolist())
        return codes, [*(ADDED_ON_WRITING.sub("", str(value).strip()) for value in whole), ""]

    def _parse_numbers(self, column: str) -> NDArray[np.float64]:
        try:
            cells = self.cells[column].to_numpy(dtype=object)
            return np.where(cells == "n/a", np.nan, cells).astype(np.float64)
        except (ValueError, TypeError):
            text = self.text(column).str.replace("−", "-")
        with_comma = text.str.contains(",", regex=False).to_numpy()
        grouped = text.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+").to_numpy()
        ambiguous = self.separator != ";" and (grouped == with_comma).all()
        if ambiguous or text.str.contains(".", regex=False).any():
            mend = "Write decimals with a point, and no thousands separators."
            self.refuse(column, with_comma, f"has a comma that could mark decimals or thousands. {mend}")
        text = text.str.replace(",", ".").mask(text.str.lower().isin(MISSING_NUMBERS))
        unreadable = pd.to_numeric(text, errors="coerce").isna() & text.notna()
        self.refuse(column, unreadable.to_numpy(), "is not a number. Correct it or empty the cell.")
        return text.to_numpy(dtype=object).astype(np.float64)


def read_table(
    source: TableSource,
    *,
    required: Collection[str] = (),
    optional: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    as_text: Collection[str] | Callable[[str], bool] | None = None,
    language: str | None = None,
) -> Table:
    """Read a data frame, or a file whatever its separator, encoding, title rows and empty rows.

    The `required` and `optional` columns are found in any case and take the spelling given here; other columns
    keep their own. `columns` maps our names to the file's, which must then exist. Every column is read as text;
    for a large table, `as_text` names or tests for the only ones that must be, and the others are parsed at once.
    """
    mapped = dict(columns or {})
    needed = [mapped.get(name, name) for name in dict.fromkeys([*required, *mapped])]

    def names_of(header: list[str], place: object) -> list[str]:
        ours = {fold_name(name): name for name in [*required, *optional] if name not in mapped}
        ours |= {fold_name(theirs): name for name, theirs in mapped.items()}
        names = [ours.get(fold_name(cell), f"{cell} (unused)" if cell in mapped else cell) for cell in header]
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f'{place}: two columns are named "{repeated[0]}". Rename or delete one.')
        return names

    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=not set(source.index.names).isdisjoint([None, *source.columns]))
        header = [str(name).strip() for name in frame.columns]
        require_columns(FRAME_NAME, header, needed)
        if frame.empty:
            raise InputError(f"{FRAME_NAME} has no rows. Check how it was made.")
        names = names_of(header, FRAME_NAME)
        return Table(FRAME_NAME, frame.set_axis(names, axis=1), ",", dict(zip(names, header, strict=True)))
    path = Path(source)
    is_workbook = path.suffix.lower() in {".xlsx", ".xlsm"}
    text = sheet_as_text(path, needed, optional) if is_workbook else read_text(path, language=language)
    separator, header, row, lines = find_header(path, text, needed)
    names = names_of(header, f"{path}, row {row}")
    body = "".join(text.split("\n", lines)[lines:])
    texts = {*filter(as_text, names)} if callable(as_text) else as_text
    cells = read_cells(path, body, separator, names, row + 1, texts)
    return _without_summary(Table(path, cells, separator, dict(zip(names, header, strict=True))))


def source_name(source: TableSource) -> Path:
    """Return a table's path, or what messages call a data frame."""
    return FRAME_NAME if isinstance(source, pd.DataFrame) else Path(source)


def write_table(path: Path, frame: pd.DataFrame, *, missing: str = "") -> None:
    """Write a table at full precision, whole or not at all: CSV if `path` says so, else TSV."""
    is_workbook = path.suffix.lower() == ".xlsx"
    columns = (_as_written(column, missing, spell_numbers=not is_workbook) for _, column in frame.items())
    safe = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    header = [as_cell(str(name)) for name in frame]
    separator = "," if ".csv" in map(str.lower, path.suffixes) else "\t"
    with replacing(path) as draft:
        if is_workbook:
            safe.to_excel(draft, header=header, index=False)
        else:
            safe.to_csv(draft, sep=separator, header=header, index=False, na_rep=missing, lineterminator="\n")


def as_cell(text: str) -> str:
    """Return text that a spreadsheet will not run as a formula. `Table.text` undoes this."""
    return f"'{text}" if re.match(FORMULA, text) else text


def plain_spelling(name: str) -> str:
    """Return a label without what may differ in its typing: case, width, spacing and a final stop."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().rstrip(".,;").split())


def two_spellings(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the first labels that could be one or two. Single letters, such as A and a, are taken to be two."""
    spellings: dict[str, str] = {}
    for name in names:
        if len(name) > 1 and (other := spellings.setdefault(plain_spelling(name).casefold(), name)) != name:
            return other, name
    return None


def _as_written(column: pd.Series, missing: str, *, spell_numbers: bool) -> NDArray[np.object_]:
    if column.dtype in (np.float32, np.float64) and spell_numbers:  # Arrow does that several times faster than pandas
        return pyarrow.array(column).cast("string").to_numpy(zero_copy_only=False)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=object)
    codes, values = pd.factorize(column)
    return np.array([as_cell(str(value)) or missing for value in values.tolist()] + [missing], object)[codes]


def _without_summary(table: Table) -> Table:
    """Drop a last row that is called a total or a mean, if all its other cells are one. A word may be "total" too."""
    last = table.cells.iloc[-1].dropna()
    others = [str(name) for name, cell in last.items() if not re.fullmatch(SUMMARY_LABEL, str(cell))]
    if len(table.cells) > 2 and 0 < len(others) < len(last):
        with suppress(InputError):
            columns = pd.DataFrame({name: table.numbers(name) for name in others})
            above, stated = columns.iloc[:-1], columns.iloc[-1]
            agrees = np.isclose([above.sum(), above.mean()], stated, rtol=1e-4).any(axis=0)
            if agrees.all() and (above.nunique() > 1).any():
                return _without_summary(replace(table, cells=table.cells.iloc[:-1]))
    return table
