"""Tables that give each word some numbers: embeddings or feature norms."""

from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from study.errors import InputError
from study.formats.tables import read_table


def read_vectors(path: Path) -> pd.DataFrame:
    """Return a table's numbers, indexed by its `word` column. `category` and columns with no number are left out."""
    table = read_table(Path(path), required=["word"], optional=["category"], as_text=["word", "category"])
    words = table.text("word")
    table.refuse("word", (words == "").to_numpy(), "is empty. Fill it in or delete the row.")
    table.refuse("word", words.duplicated().to_numpy(), "is listed twice. Keep one row for each word.")
    others = table.cells.drop(columns=["word", "category"], errors="ignore")
    names = [name for name, cells in others.items() if _has_numbers(cells)]
    if not names:
        raise InputError(f'{path} has no numbers. Add a column for each feature or dimension, beside "word".')
    numbers = {name: table.numbers(name, missing_ok=False) for name in names}
    return pd.DataFrame(numbers, index=pd.Index(words, name="word"))


def _has_numbers(cells: pd.Series) -> bool:
    filled = cells.dropna()
    return len(filled) > 0 and (is_numeric_dtype(filled) or filled.astype(str).str.match(r"\W*\d").any())
