"""`demo` and `simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Study

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(help="A new folder; by default n400lab-demo.")] = None,
) -> None:
    """Run the whole loop with no hardware, and end with a report."""
    from n400lab.demonstration import demo

    print(f"Report (simulated data): {demo(folder).resolve()}")


@app.command()
def simulate(
    study: Study,
    subjects: Annotated[int, typer.Option(help="How many sessions to add.")] = 1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same sessions.")] = 1,
    tau: Annotated[float | None, typer.Option(help="The planted memory, in place of simulation.tau.")] = None,
    slope: Annotated[float | None, typer.Option(help="The planted effect in µV, in place of simulation.slope.")] = None,
    format: Annotated[str, typer.Option(help="fif, bdf, xdf or vhdr.")] = "fif",
    plan: Annotated[Path | None, typer.Option(help="One plan for all, in place of a new one for each.")] = None,
) -> None:
    """Add simulated sessions, with logs and recordings."""
    from experiment.simulation.simulate import simulate

    sessions = simulate(study, subjects=subjects, seed=seed, tau=tau, slope=slope, format=format, plan=plan)
    for session in sessions:
        print(f"Simulated {session.folder}")
