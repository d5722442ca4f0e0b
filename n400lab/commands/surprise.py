"""`surprise`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Columns, ItemColumns, Items, SettingsFile, column_names

app = typer.Typer()


@app.command()
def surprise(
    table: Annotated[Path, typer.Argument(help="A table with a row for each stimulus and a column `category`.")],
    out: Annotated[Path, typer.Option(help="The table to write: .tsv, .csv or .xlsx.")],
    tau: Annotated[float | None, typer.Option(help="The learner's memory in words; by default model.tau.")] = None,
    settings: SettingsFile = None,
    columns: Columns = None,
    items: Items = None,
    item_columns: ItemColumns = None,
    categories: Annotated[
        int | None, typer.Option(help="The number of categories, where the table does not show them all.")
    ] = None,
) -> None:
    """Add the learner's regressors to a table of trials."""
    from analysis.surprise import add_surprise

    added = add_surprise(
        table,
        tau=tau,
        out=out,
        settings=settings,
        columns=column_names(columns),
        items=items,
        item_columns=column_names(item_columns),
        categories=categories,
    )
    for note in added.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(f"Wrote {len(added.table):,} rows to {out}")
