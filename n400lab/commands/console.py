"""`open`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("open")
def open_(
    study: Annotated[
        Path | None, typer.Argument(help="A folder with a config.yaml. If it is left out, the page asks for one.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a study in the browser, to check, run, resume and analyse it with no further command."""
    from n400lab.console.server import open_console

    open_console(study, browser=not no_browser)
