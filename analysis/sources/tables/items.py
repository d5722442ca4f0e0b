"""A table of items, in which each trial's category and covariates are looked up."""

from collections.abc import Mapping, Sequence

import pandas as pd

from analysis.sources.tables.columns import ITEM_COLUMNS, check_names, covariate
from study.errors import InputError, option
from study.formats.tables import TableSource, read_table


def look_up(
    items: pd.Series, source: TableSource, columns: Mapping[str, str], wanted: Sequence[str], language: str | None
) -> pd.DataFrame:
    """Return, for each of `items`, those of the `wanted` columns that the table has; NaN for an unlisted item."""
    check_names(columns, ITEM_COLUMNS)
    table = read_table(source, optional=[*ITEM_COLUMNS, *wanted], columns=columns, language=language)
    path = table.path
    key = "item" if "item" in table else "word"
    if key not in table:
        raise InputError(
            f'{path} has no column "item" or "word". Name yours as in {option("item_columns", {"item": "ID"})}.'
        )
    listed = pd.DataFrame(
        {
            name: table.text(name) if name in ITEM_COLUMNS else covariate(table, name)
            for name in wanted
            if name in table
        },
        index=table.cells.index,
    )
    keys = _as_keys(table.text(key))
    conflicts = keys.duplicated() & ~listed.assign(**{" key": keys}).duplicated() & (keys != "")
    table.refuse(key, conflicts.to_numpy(), "is listed twice, with different values. Keep one row.")
    listed = listed.set_axis(keys)[(~keys.duplicated() & (keys != "")).to_numpy()]
    asked = _as_keys(items)
    if not asked.isin(listed.index).any():
        raise InputError(
            f'{path} lists none of the trials\' items, such as "{items.max()}". Name the two columns that match, '
            f"as in {option('columns', {'item': 'word_no'})} {option('item_columns', {'item': 'ID'})}."
        )
    return listed.reindex(asked).set_axis(items.index)


def _as_keys(items: pd.Series) -> pd.Series:
    """Return the items as they are matched: pandas and R write the number 68 as 68.0 in a column with gaps."""
    codes, names = pd.factorize(items)
    return pd.Series(names.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True).take(codes), index=items.index)
