"""Finding the table in a file as people save it: its sheet, separator, header and rows."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from study.errors import InputError, did_you_mean, first_few

SEPARATORS = "\t;,|"
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 16_384  # as in Excel
MAX_WORKBOOK_BYTES = 2**28


def fold_name(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def sheet_as_text(path: Path, needed: list[str], optional: Collection[str]) -> str:
    """Return, as TSV, the one sheet of a workbook that has the most of the columns."""
    sheets = {name: rows for name, rows in _read_sheets(path).items() if any(map(any, rows))}
    tops = {
        name: {fold_name(cell) for row in rows[:HEADER_SEARCH_ROWS] for cell in row} for name, rows in sheets.items()
    }
    matches = {
        name: [len(top & {*map(fold_name, columns)}) for columns in (needed, optional)] for name, top in tops.items()
    }
    best = [name for name, counts in matches.items() if counts == max(matches.values())]
    if len(best) > 1 and matches[best[0]][0] == len(needed):
        raise InputError(f'{path}: sheets "{best[0]}" and "{best[1]}" both hold a table. Keep only one.')
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(sheets[best[0]] if best else [])
    return unicodedata.normalize("NFC", text.getvalue())


def _read_sheets(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise ValueError(f"unpacked, it is larger than the limit of {MAX_WORKBOOK_BYTES >> 20} MB")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which play no part
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook,
        ):
            for sheet in workbook:
                sheet.reset_dimensions()
            return {sheet.title: _as_text(list(sheet.values)) for sheet in workbook}
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it as CSV.") from None


def _as_text(rows: list[Sequence[object]]) -> list[list[str]]:
    """Return the columns that can have a heading. pandas would pad every row up to the furthest stray cell."""
    used = sorted({index for row in rows[:HEADER_SEARCH_ROWS] for index, cell in enumerate(row) if cell is not None})
    return [["" if index >= len(row) or row[index] is None else str(row[index]) for index in used] for row in rows]


def find_header(path: Path, text: str, needed: list[str]) -> tuple[str, list[str], int, int]:
    """Return the separator, the header's cells, its row number and the count of lines up to its end.

    The header is the first row with the most needed names, among those that are as wide as the table.
    """
    top = [line + "\n" for line in text.split("\n", 4 * HEADER_SEARCH_ROWS)[: 4 * HEADER_SEARCH_ROWS]]
    wanted = {*map(fold_name, needed)}
    candidates = []
    for separator in SEPARATORS:
        reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
        try:
            rows = [([*map(str.strip, row)], reader.line_num) for row in islice(reader, HEADER_SEARCH_ROWS)]
        except csv.Error:
            continue
        widths = [sum(map(bool, cells)) for cells, _ in rows]
        usual = Counter(width for width in widths if width).most_common(1)
        for number, ((cells, lines), width) in enumerate(zip(rows, widths, strict=True), 1):
            if width:
                rank = (len(wanted & {*map(fold_name, cells)}), min(width + (not cells[0]), usual[0][0]), -number)
                candidates.append((rank, (separator, cells, number, lines)))
    if not candidates:
        raise InputError(f"{path} holds no table. It needs a header row and rows below it.")
    found = max(candidates, key=lambda candidate: candidate[0])[1]
    _, header, row, _ = found
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. Delete some.")
    require_columns(f"{path}, row {row}", header, needed)
    return found


def require_columns(place: object, header: list[str], needed: list[str]) -> None:
    """Refuse a header that lacks one of the needed names."""
    for name in needed:
        if fold_name(name) not in map(fold_name, header):
            present = first_few(cell[:30] for cell in header if cell)
            raise InputError(
                f'{place}: no column is named "{name}" (found: {present}).'
                f"{did_you_mean(name, header)} Add it, rename it, or map your name onto ours."
            )


def read_cells(
    path: Path, body: str, separator: str, names: list[str], first_row: int, as_text: Collection[str] | None
) -> pd.DataFrame:
    """Parse the rows below the header, leaving out empty rows and unnamed columns."""
    width = len(names) + 1  # one to spare, which shows a row with too many cells
    # pandas takes the table's width from its first row, so that row is ours.
    source = io.BytesIO((separator * (width - 1) + "\n" + body).encode())
    try:
        cells = pd.read_csv(
            source,
            sep=separator,
            header=None,
            dtype={i: object for i, name in enumerate(names) if as_text is None or name in as_text},
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        place = re.search(r"(line|row) (\d+)", str(error))
        row = first_row + int(place[2]) - (2 if place[1] == "line" else 1) if place else first_row
        raise InputError(
            f"{path}, row {row}: a quotation mark is left open, or there are more cells than in the header. "
            "Correct that row."
        ) from None
    cells.index += first_row - 1
    overflow, cells = cells.iloc[:, -1].dropna(), cells.iloc[:, :-1]
    if len(overflow):
        raise InputError(
            f"{path}, row {overflow.index[0]}: there are more cells than in the header. "
            f'Name every column, and put text that holds "{separator}" in quotation marks.'
        )
    cells = cells.set_axis(names, axis=1).loc[:, [bool(name) for name in names]].dropna(how="all")
    if cells.empty:
        raise InputError(f"{path} has a header but no rows. Add them below it.")
    return cells
