"""`import` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from n400lab.commands import Columns, Study, column_names
from study.errors import first_few

app = typer.Typer()
Mode = Literal["real", "pilot", "simulated"]


@app.command("import")
def import_(
    study: Study,
    recordings: Annotated[
        list[Path],
        typer.Argument(help="One session's BDF, EDF, vhdr, set, FIF or XDF files in order, or a BIDS folder."),
    ],
    subject: Annotated[str | None, typer.Option(help="Whose they are. For a BIDS folder: all, if left out.")] = None,
    session: Annotated[int | None, typer.Option(help="The session's number. [default: 1]")] = None,
    log: Annotated[Path | None, typer.Option(help="What was shown: a log.jsonl, PsychoPy CSV or events.tsv.")] = None,
    column: Columns = None,
    mode: Annotated[Mode | None, typer.Option(help="Real, unless the session or the data say otherwise.")] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Copy the files into the study.")] = False,
) -> None:
    """Attach recordings to a session, or make a session from someone else's."""
    from analysis.importing.importing import import_recordings

    columns = column_names(column)
    for one in import_recordings(
        study, recordings, subject=subject, session=session, log=log, columns=columns, mode=mode, copy=copy
    ):
        info = one.session.info
        print(f"{one.session.name} ({info.mode}): matched {one.matched} of {one.trials} trials.")
        for path, count in one.files.items() if len(one.files) > 1 else ():
            print(f"  {path.name}: {count}")
        print(f"  Categories: {first_few(info.categories)}")
        for note in one.notes:
            print(f"  {note}")


@app.command()
def export(
    study: Study,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder for the dataset.")],
    mode: Annotated[Mode | None, typer.Option(help="Which sessions; the real ones, if there are any.")] = None,
    skip_broken: Annotated[bool, typer.Option("--skip-broken", help="Leave out sessions that cannot be read.")] = False,
) -> None:
    """Write the study as a BIDS dataset, with the regressors in events.tsv."""
    from analysis.bids.exporting import export_bids

    exported = export_bids(study, folder, mode=mode, skip_broken=skip_broken)
    for note in exported.notes:
        print(note)
    count, found = len(exported.sessions), exported.sessions[0].info.mode
    print(f"Exported {count} {found} session{'s' if count > 1 else ''} to {exported.folder}")
