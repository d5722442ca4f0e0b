"""`fit`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from n400lab.commands import Columns, column_names

if TYPE_CHECKING:
    from analysis.fit import ModelFit

app = typer.Typer()


@app.command()
def fit(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file with a row for each trial.")],
    formula: Annotated[str, typer.Argument(help='Such as "amplitude ~ surprise + (1 | subject) + (1 | item)".')],
    ml: Annotated[bool, typer.Option("--ml", help="Maximum likelihood in place of REML, to compare AICs.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    column: Columns = None,
) -> None:
    """Fit one mixed model, in lme4's formula language."""
    from analysis.fit import fit

    model = fit(table, formula, reml=not ml, columns=column_names(column))
    print(json.dumps(model.as_dict(), indent=2) if as_json else "\n".join(_fit_lines(model)))


def _fit_lines(model: "ModelFit") -> Iterator[str]:
    if not model.converged:
        yield "THE FIT DID NOT CONVERGE, so do not report these numbers. Try fewer random effects.\n"
    yield model.formula
    yield f"{model.n:,} rows; left out: {model.rows_rejected:,} rejected, {model.rows_incomplete:,} incomplete"
    yield f"{'REML' if model.reml else 'ML'} criterion {model.criterion:.3f}, AIC {model.aic:.3f}"
    effects = [f"{part.effect} | {part.group} ({part.levels})" for part in model.random]
    width = max(map(len, ["Random effect", *model.fixed, *effects]))
    yield f"\n{'Fixed effect':{width}} {'Estimate':>12} {'SE':>12} {'df':>10} {'t':>8} {'p':>10}"
    for name, c in model.fixed.items():
        yield f"{name:{width}} {c.estimate:12.5g} {c.se:12.5g} {c.df:10.1f} {c.t:8.3f} {c.p:10.3g}"
    yield f"\n{'Random effect':{width}} {'SD':>12}" + (
        "  Correlations" if any(p.correlations for p in model.random) else ""
    )
    for effect, part in zip(effects, model.random, strict=True):
        yield f"{effect:{width}} {part.sd:12.5g}" + "".join(f" {r:6.2f}" if r else "      -" for r in part.correlations)
    yield f"{'Residual':{width}} {model.sigma:12.5g}"
    if model.singular:
        yield "\nThe fit is singular: a variance is zero, or a correlation is ±1. The data do not need that term."
