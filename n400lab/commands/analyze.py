"""`analyze`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from n400lab.commands import Columns, ItemColumns, Items, Pool, SessionMode, SettingsFile, column_names

app = typer.Typer()


@app.command()
def analyze(
    source: Annotated[
        Path, typer.Argument(help="A study, a table of trials, a file of epochs, or a folder of either.")
    ],
    out: Annotated[Path | None, typer.Option(help="The folder for the results; by default STUDY/results.")] = None,
    settings: SettingsFile = None,
    roi: Annotated[str | None, typer.Option(help="fronto-central, centro-parietal, or channels as in Cz,Pz.")] = None,
    window: Annotated[
        tuple[float, float] | None, typer.Option(metavar="START END", help="The time to average, in seconds.")
    ] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A column to add to every mixed model, such as trial.")
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(help="A column to test, such as cloze or condition; or the learner's measure to follow."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Compare the slope and tau of the groups or conditions in this column."),
    ] = None,
    full_map: Annotated[bool, typer.Option("--map", help="Fit the mixed model at every channel and time.")] = False,
    pool: Pool = False,
    columns: Columns = None,
    items: Items = None,
    item_columns: ItemColumns = None,
    time_courses: Annotated[Path | None, typer.Option(help="A table or folder with a column for each time.")] = None,
    channel_means: Annotated[
        Path | None, typer.Option(help="A table or folder with a column for each channel.")
    ] = None,
    unit: Annotated[Literal["uV", "mV", "V"] | None, typer.Option(help="The unit of the tables' EEG.")] = None,
    mode: SessionMode = None,
    jobs: Annotated[
        int | None, typer.Option(help="How many sessions to preprocess at once; by default, as many as fit.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to preprocess on.")] = None,
    skip_broken: Annotated[bool, typer.Option("--skip-broken", help="Leave out sessions that cannot be read.")] = False,
) -> None:
    """Test whether the N400 depends on surprise or on a column of yours, and write a report."""
    from analysis.analyze import analyze as run
    from study.settings.analysis import NAMED_ROIS

    finished = run(
        source,
        out=out,
        settings=settings,
        roi=roi if roi is None or roi.lower() in NAMED_ROIS else roi.replace(",", " ").split(),
        window=window,
        covariates=covariate or None,
        measure=measure,
        by=by,
        full_map=full_map or None,
        pool=pool or None,
        columns=column_names(columns),
        items=items,
        item_columns=column_names(item_columns),
        time_courses=time_courses,
        channel_means=channel_means,
        unit=unit,
        mode=mode,
        jobs=jobs,
        scheduler=scheduler,
        skip_broken=skip_broken,
    )
    print(finished)
