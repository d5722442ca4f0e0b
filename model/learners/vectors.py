"""Tables that give each word some numbers: embeddings or feature norms."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import pandas as pd
from pandas.api.types import is_numeric_dtype

from study.errors import InputError, first_few, option
from study.formats.tables import Table, TableSource, read_table
from study.reporting import note
from study.settings.design import StimuliSettings

LABELS = ["word", "category"]
BOOKKEEPING = re.compile(r"(?i)((word|item|row)[ _]?)?(id|index|(log(10)?[ _]?)?freq(uency|uenz)?|zipf)|unnamed: \d+")
FEWEST_DIMENSIONS = 10


@contextmanager
def advising_on_columns(name: str) -> Iterator[None]:
    """Where a table in this block lacks a column, say how to give the user's own name for it in stimuli.columns."""
    try:
        yield
    except InputError as error:
        lacking = re.fullmatch(r'(.*?: no column is named "(.*?)" .*) Add (it,|a column).*', str(error), re.DOTALL)
        if not lacking:
            raise
        ours = "category" if lacking[2] == "category" else name
        mend = (
            f'Add a column "{lacking[2]}". If yours has another name, pass {option("columns", {ours: "YOUR_NAME"})}, '
            f"or write {{{ours}: YOUR_NAME}} under stimuli.columns in config.yaml."
            if lacking[2] in ("word", "category")
            else "Correct the name that you gave for it, in stimuli.columns or with the command."
        )
        raise InputError(f"{lacking[1]} {mend}") from None


def read_vectors(source: TableSource, settings: StimuliSettings | None = None) -> pd.DataFrame:
    """Return a table's numbers, indexed by its `word` column. Labels, IDs and the like are left out."""
    table = _read(source, settings or StimuliSettings())
    words = table.text("word")
    table.refuse("word", (words == "").to_numpy(), "is empty. Fill it in or delete the row.")
    table.refuse("word", words.duplicated().to_numpy(), "is listed twice. Keep one row for each word.")
    others = table.cells.drop(columns=LABELS, errors="ignore")
    names = [str(name) for name, cells in others.items() if _has_numbers(cells)]
    if strays := _strays(names):
        note(f"{table.path.name}: these columns are left out, as they seem to be no features: {first_few(strays)}.")
        names = [name for name in names if name not in strays]
    if not names:
        raise InputError(f'{table.path} has no numbers. Add a column for each feature or dimension, beside "word".')
    numbers = {name: table.numbers(name, missing_ok=False) for name in names}
    return pd.DataFrame(numbers, index=pd.Index(words, name="word"))


def _read(source: TableSource, settings: StimuliSettings) -> Table:
    """Unless `vectors_word` names it, the column of words is "word", or else it is named as in the word list."""
    read = partial(read_table, source, required=["word"], optional=LABELS, as_text=LABELS, language=settings.language)
    theirs = settings.columns.get("vectors_word")
    with advising_on_columns("vectors_word"):
        try:
            return read(columns={"word": theirs} if theirs else {})
        except InputError:
            if not theirs and "word" in settings.columns:
                with suppress(InputError):
                    return read(columns={"word": settings.columns["word"]})
            raise


def _strays(names: list[str]) -> list[str]:
    """Return IDs and frequencies, and the few columns that stand beside numbered ones such as d1 to d300."""
    stems = [re.sub(r"\d+$", "#", name) for name in names]
    stem, count = max(Counter(stems).items(), key=lambda item: item[1], default=("", 0))
    numbered = count >= max(FEWEST_DIMENSIONS, 0.8 * len(names))
    return [
        name
        for name, own in zip(names, stems, strict=True)
        if BOOKKEEPING.fullmatch(name) or (numbered and own != stem)
    ]


def _has_numbers(cells: pd.Series) -> bool:
    filled = cells.dropna()
    return len(filled) > 0 and bool(is_numeric_dtype(filled) or filled.astype(str).str.match(r"\W*\d").any())
