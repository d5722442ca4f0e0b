"""`import` and `export`, and `detach` and `relabel`, which correct an import."""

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
        typer.Argument(
            help="One session's BDF, EDF, vhdr, set, FIF or XDF files in order, a file of epochs, or a BIDS folder."
        ),
    ],
    subject: Annotated[str | None, typer.Option(help="Whose they are. For a BIDS folder: all, if left out.")] = None,
    session: Annotated[int | None, typer.Option(help="The session's number. [default: 1]")] = None,
    log: Annotated[Path | None, typer.Option(help="What was shown: a log.jsonl, PsychoPy CSV or events.tsv.")] = None,
    column: Columns = None,
    mode: Annotated[Mode | None, typer.Option(help="Real, unless the session or the data say otherwise.")] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Copy the files into the study.")] = False,
    triggers: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The stream or channel with the stimuli, if several fit.")
    ] = None,
    paused: Annotated[bool, typer.Option("--paused", help="It was paused in a break, and does not show it.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Use these in place of the session's earlier ones.")
    ] = False,
) -> None:
    """Attach recordings to a session, or make a session from someone else's."""
    from analysis.importing.importing import import_recordings

    for one in import_recordings(
        study,
        recordings,
        subject=subject,
        session=session,
        log=log,
        columns=column_names(column),
        mode=mode,
        copy=copy,
        triggers=triggers or (),
        paused=paused,
        replace=replace,
    ):
        print(one)


@app.command()
def detach(
    study: Study,
    subject: Annotated[str, typer.Option(help="Whose recordings.")],
    session: Annotated[int, typer.Option(help="The session's number.")] = 1,
    mode: Annotated[Mode | None, typer.Option(help="Which session; the real one, if there is one.")] = None,
) -> None:
    """Undo the import of a session's recordings. No file is deleted."""
    from analysis.importing.attaching import detach_recordings

    for path in detach_recordings(study, subject=subject, session=session, mode=mode):
        print(f"Detached {path}. Importing it again brings it back.")


@app.command()
def relabel(
    study: Study,
    subject: Annotated[str | None, typer.Option(help="Whose recordings; everyone's, if left out.")] = None,
    session: Annotated[int | None, typer.Option(help="Which session; all, if left out.")] = None,
) -> None:
    """Give earlier recordings the study's present channel names, cap, unit and reference."""
    from analysis.importing.attaching import relabel_recordings

    names = [one.name for one in relabel_recordings(study, subject=subject, session=session)]
    print(f"These now have the study's present recording settings: {first_few(names)}")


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
