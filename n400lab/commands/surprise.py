"""`surprise`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Columns, ItemColumns, Items, SettingsFile, column_names

app = typer.Typer()


@app.command()
def surprise(
    table: Annotated[Path, typer.Argument(help="A table with a row for each stimulus and, usually, its `category`.")],
    out: Annotated[Path, typer.Option(help="The table to write: .tsv, .csv or .xlsx.")],
    tau: Annotated[float | None, typer.Option(help="The learner's memory in words; by default model.tau.")] = None,
    settings: SettingsFile = None,
    columns: Columns = None,
    items: Items = None,
    item_columns: ItemColumns = None,
    categories: Annotated[
        int | None, typer.Option(help="The number of categories, where the table does not show them all.")
    ] = None,
    language_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A causal language model's hub name or folder. It adds lm_surprisal and lm_entropy to a table with "
            "`text`, and `context` or `sentence`.",
        ),
    ] = None,
) -> None:
    """Add the learners' regressors, or a language model's, to a table of trials."""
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
        language_model=language_model,
    )
    for note in added.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(f"Wrote {len(added.table):,} rows to {out}")
