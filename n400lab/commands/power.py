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
    slope: Annotated[float | None, typer.Option(help="The effect in µV, in place of simulation.slope.")] = None,
    tau: Annotated[float | None, typer.Option(help="The true memory, in place of simulation.tau.")] = None,
    pilot: Annotated[Path | None, typer.Option(help="A results.json to take the effect and variances from.")] = None,
    optimize: Annotated[str | None, typer.Option(help="tau or models, in place of design.optimize.")] = None,
    plan: Annotated[Path | None, typer.Option(help="One plan for all, in place of the study's design.")] = None,
) -> None:
    """Simulate power, the precision of tau, and model recovery."""
    from analysis.power.planning import power

    found = power(
        study,
        subjects=subjects or (),
        trials=trials or (),
        studies=studies,
        seed=seed,
        slope=slope,
        tau=tau,
        pilot=pilot,
        optimize=optimize,
        plan=plan,
    )
    print(f"Power in {studies:,} simulated studies of each size:")
    print(found.sizes.pivot(index="subjects", columns="trials", values="power").to_string(float_format="{:.1%}".format))
    print(f"Report: {found.report}")
