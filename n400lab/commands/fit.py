"""`fit`."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from n400lab.commands import Columns, Pool, SessionMode, SettingsFile, column_names
from study.errors import InputError

if TYPE_CHECKING:
    from analysis.fit import ModelFit

app = typer.Typer()
Codings = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FACTOR=CODING",
        help="treatment, sum, helmert or polynomial; or your own codes, as in condition=related:-0.5,unrelated:0.5.",
    ),
]
References = Annotated[list[str] | None, typer.Option(metavar="FACTOR=LEVEL", help="A factor's reference level.")]
Where = Annotated[str | None, typer.Option(help="Use only some rows, such as \"role == 'deviant' & cloze < 0.5\".")]
Contrasts = Annotated[list[str] | None, typer.Option(help='Test a sum of fixed effects, such as "listb - listc".')]
Rivals = Annotated[
    list[str] | None, typer.Option(metavar="FORMULA", help="Test against a smaller or larger model. Needs --ml.")
]


@app.command()
def fit(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file with a row for each trial, or a study.")],
    formula: Annotated[str, typer.Argument(help='Such as "amplitude ~ cloze + (1 | subject)", or "eeg ~ cloze".')],
    ml: Annotated[bool, typer.Option("--ml", help="Maximum likelihood in place of REML, to compare models.")] = False,
    coding: Codings = None,
    reference: References = None,
    where: Where = None,
    contrast: Contrasts = None,
    compare: Rivals = None,
    out: Annotated[Path | None, typer.Option(help="A folder to write the results to.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    column: Columns = None,
    overlap: Annotated[
        bool,
        typer.Option("--overlap", help="With eeg: separate the responses to words that follow each other closely."),
    ] = False,
    correction: Annotated[
        Literal["max-t", "cluster"] | None, typer.Option(help="With eeg: how to correct for many channels and times.")
    ] = None,
    settings: SettingsFile = None,
    mode: SessionMode = None,
    pool: Pool = False,
) -> None:
    """Fit a mixed model in lme4's formula language: to one column, or as "eeg ~ ..." at every channel and time."""
    from analysis.fit import compare_fits, is_over_time
    from analysis.mixed.model import table_text

    options: dict[str, Any] = {"where": where, "columns": column_names(column), "coding": _codings(coding)}
    options["reference"] = dict(_pairs("--reference", reference, "condition=related"))
    if is_over_time(table, formula, options["columns"]):
        from analysis.regression.erps import fit_eeg

        _refuse("a model of one column", ml=ml, contrast=contrast, compare=compare, json=as_json)
        options |= {"out": out, "overlap": overlap, "settings": settings, "mode": mode, "pool": pool or None}
        print(fit_eeg(table, formula, correction=correction or "max-t", **options))
        return
    for_eeg = {"overlap": overlap, "correction": correction, "settings": settings, "mode": mode, "pool": pool}
    _refuse('a formula that starts with "eeg ~"', **for_eeg)
    if compare and not ml:
        raise InputError("Likelihoods from REML cannot be compared. Add --ml.")
    options["reml"] = not ml
    with redirect_stdout(sys.stderr):  # notes stay out of the JSON
        model, *rivals = _fit_each(table, [formula, *(compare or [])], options)
        tables = {"contrasts": model.contrasts(*contrast)} if contrast else {}
        tables |= {"comparison": compare_fits(model, *rivals)} if rivals else {}
        if out:
            model.save(out, **tables)
        if as_json:
            extra = {
                name: {key: row.dropna().to_dict() for key, row in rows.iterrows()} for name, rows in tables.items()
            }
            text = json.dumps(model.as_dict() | extra, indent=2)
        else:
            text = "\n\n".join([repr(model), *(table_text(rows, name.title()) for name, rows in tables.items())])
    print(text)


def _refuse(purpose: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"--{name} is only for {purpose}. Leave it out.")


def _fit_each(table: Path, formulas: list[str], options: dict[str, Any]) -> list["ModelFit"]:
    """Fit each formula. The factors that the options name need not be in all of them."""
    from analysis.fit import fit
    from analysis.mixed.formula import parse_formula

    named = [
        {name for node in parse_formula(text).predictors for name in (node.text, *node.columns)} for text in formulas
    ]
    models = []
    for text, own in zip(formulas, named, strict=True):
        foreign = set().union(*named) - own
        kept = {key: {k: v for k, v in options[key].items() if k not in foreign} for key in ("coding", "reference")}
        chosen: dict[str, Any] = options | kept
        models.append(fit(table, text, **chosen))
    return models


def _pairs(flag: str, options: list[str] | None, example: str) -> Iterator[tuple[str, str]]:
    for option in options or []:
        factor, _, value = option.partition("=")
        if not factor or not value:
            raise InputError(f'{flag} "{option}" needs a factor and a value. Write it as in {flag} {example}.')
        yield factor.strip(), value.strip()


def _codings(options: list[str] | None) -> dict[str, Any]:
    """Return the --coding options as `fit` takes them. Each set of a factor's own codes is numbered from 1."""
    example = "condition=related:-0.5,unrelated:0.5"
    codings: dict[str, Any] = {}
    for factor, value in _pairs("--coding", options, "condition=sum"):
        if factor in codings and (":" not in value or isinstance(codings[factor], str)):
            raise InputError(f'--coding gives "{factor}" two codings. Keep one.')
        if ":" not in value:
            codings[factor] = value
            continue
        try:
            codes = {level.strip(): float(code) for level, code in (pair.rsplit(":", 1) for pair in value.split(","))}
        except ValueError:
            raise InputError(f'--coding "{value}" needs a number for each level, as in --coding {example}.') from None
        own = codings.setdefault(factor, {})
        own[str(len(own) + 1)] = codes
    return codings
