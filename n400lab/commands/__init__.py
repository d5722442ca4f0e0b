"""The subcommands: each parses its options, calls one function and prints."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from study.errors import InputError

Study = Annotated[Path, typer.Argument(help="A folder with a config.yaml.", show_default=False)]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=YOURS", help="Your name for a column, as in amplitude=N400."),
]
SettingsFile = Annotated[Path | None, typer.Option(help="A settings file, or a study, to take the settings from.")]
SessionMode = Annotated[
    Literal["real", "pilot", "simulated"] | None,
    typer.Option(help="Which sessions to use; by default the real ones, if there are any."),
]
Pool = Annotated[bool, typer.Option("--pool", help="Pool sessions whose timing, lists or categories differ.")]
Items = Annotated[Path | None, typer.Option(help="A table that gives each item's category and covariates.")]
ItemColumns = Annotated[
    list[str] | None,
    typer.Option("--item-column", metavar="OURS=YOURS", help="Your name for a column of --items, as in item=ID."),
]


def column_names(options: list[str] | None) -> dict[str, str]:
    """Return the --column options as a mapping from our names to the file's."""
    names = {}
    for option in options or []:
        ours, _, theirs = option.partition("=")
        if not theirs:
            raise InputError(f'--column "{option}" needs two names. Write it as in --column amplitude=N400.')
        names[ours.strip().lower()] = theirs.strip()
    return names
