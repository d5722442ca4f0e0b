"""`power`."""

from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Study

app = typer.Typer()


@app.command()
def power(
    study: Study,
    subjects: Annotated[list[int] | None, typer.Option(help="A number of subjects to try; repeat it for more.")] = None,
    trials: Annotated[list[int] | None, typer.Option(help="Words a subject to try; repeat it for more.")] = None,
    studies: Annotated[int, typer.Option(help="How many studies to simulate at each size.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same figures.")] = 1,
    slope: Annotated[list[float] | None, typer.Option(help="The effect in µV, in place of simulation.slope.")] = None,
    tau: Annotated[list[float] | None, typer.Option(help="The true memory, in place of simulation.tau.")] = None,
    by: Annotated[
        str | None,
        typer.Option(help='"condition" or "group", to plan for a difference. Repeat --slope or --tau for each one.'),
    ] = None,
    slope_sd: Annotated[float | None, typer.Option(help="How much the effect differs between subjects, in µV.")] = None,
    lost_trials: Annotated[float | None, typer.Option(help="The share of trials that are lost, such as 0.1.")] = None,
    pilot: Annotated[Path | None, typer.Option(help="A results.json to take the effect and variances from.")] = None,
    optimize: Annotated[str | None, typer.Option(help="tau, models or measures, as for `design`.")] = None,
    plan: Annotated[Path | None, typer.Option(help="One plan for all, in place of the study's design.")] = None,
) -> None:
    """Simulate how many subjects it takes to find the effect, to pin tau and to tell the measures apart."""
    from analysis.power.planning import power

    found = power(
        study,
        subjects=subjects or (),
        trials=trials or (),
        studies=studies,
        seed=seed,
        slope=slope,
        tau=tau,
        by=by,
        slope_sd=slope_sd,
        lost_trials=lost_trials,
        pilot=pilot,
        optimize=optimize,
        plan=plan,
    )
    print(found)
    print(f"Report: {found.report}")
