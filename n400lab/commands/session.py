"""`check`, `run` and `companion`."""

from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Study

app = typer.Typer()


@app.command()
def check(
    study: Study,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="Do without the channels listed as bad for this participant.")
    ] = None,
) -> None:
    """Check the display, keys, EEG stream, triggers and disk before a session."""
    from experiment.equipment.setup import check_study

    check_study(study, subject=subject, report=print)
    print("Ready for a session.")


@app.command()
def run(
    study: Study,
    subject: Annotated[str, typer.Option(metavar="ID", help="The participant's ID.", show_default=False)],
    session: Annotated[int, typer.Option(metavar="N", help="The session's number.")] = 1,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The plan's seed; by default a new one.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Play this plan.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on after a quit or a crash.")] = False,
    simulate: Annotated[bool, typer.Option("--simulate", help="Simulate the participant and the amplifier.")] = False,
    pilot: Annotated[bool, typer.Option("--pilot", help="A short behavioural pilot with no EEG.")] = False,
) -> None:
    """Run a session. P pauses it, and Escape asks whether to quit."""
    from experiment.run import run_session

    print(
        run_session(
            study, subject, session=session, seed=seed, plan=plan, resume=resume, simulate=simulate, pilot=pilot
        )
    )


@app.command()
def companion(
    study: Study,
    subject: Annotated[str | None, typer.Option(metavar="ID", help="Whose session, if several are running.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Also record the EEG on this computer.")] = False,
) -> None:
    """Follow a session from a second computer: live surprise and the operator's page."""
    from experiment.companion.remote import run_companion

    print(f"The session is complete. Its live files are in {run_companion(study, subject=subject, record_eeg=record)}.")
