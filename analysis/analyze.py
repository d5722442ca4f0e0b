"""`analyze`: from a study's sessions, or from single-trial tables, to the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.report.files import REPORT_NAME, require_safe_folder, write_outputs
from analysis.results import run_analyses
from analysis.sources.covariates import read_settings, with_covariates
from analysis.sources.tables.loading import load_tables
from model.learners.registry import load_learners
from study.errors import InputError, option
from study.sessions import Mode, list_sessions, sessions_of_one_mode
from study.settings import CONFIG_NAME, with_options


@dataclass(frozen=True)
class Analysis:
    """A finished analysis."""

    report: Path
    results: dict[str, Any]
    """What results.json holds."""


def analyze(
    source: Path,
    *,
    out: Path | None = None,
    settings: Path | None = None,
    roi: str | Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
    covariates: Sequence[str] | None = None,
    measure: str | None = None,
    full_map: bool | None = None,
    columns: Mapping[str, str] | None = None,
    items: Path | None = None,
    item_columns: Mapping[str, str] | None = None,
    time_courses: Path | None = None,
    channel_means: Path | None = None,
    unit: str | None = None,
    mode: Mode | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    skip_broken: bool = False,
) -> Analysis:
    """Run every analysis that the data allow, and write report.html, results.json and trials.tsv to `out`.

    `source` is a study, a table of trials, or a folder of tables; `out` is a study's `results` by default.
    `settings` is a settings file or a study to take the settings from. The options from `roi` to `unit` override
    the settings of those names under `analysis` and `tables` (`full_map` is `analysis.map`). The last four are for
    a study's sessions, as in `load_study`.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source}: there is no such study or table. Check its name and folder.")
    is_study = (source / CONFIG_NAME).is_file()
    chosen, home = read_settings(settings or (source if is_study else None))
    chosen = with_options(
        chosen, "analysis", roi=roi, window=window, covariates=covariates, measure=measure, map=full_map
    )
    paths = {"items": items, "time_courses": time_courses, "channel_means": channel_means}
    if source.is_file() or not (is_study or chosen.tables.trials):
        paths["trials"] = source
        if out is None:
            raise InputError(
                f"{source} is not a study with a {CONFIG_NAME}. To analyse it as a table, or as a folder of tables, "
                f"say where the results go with {option('out')}."
            )
    given = {name: str(Path(path).absolute()) for name, path in paths.items() if path}
    chosen = with_options(chosen, "tables", columns=columns, item_columns=item_columns, unit=unit, **given)
    folder, tables = source if source.is_dir() else home, chosen.tables
    out = Path(out) if out else _results_folder(source, mode)
    require_safe_folder(out, [folder / name for name in (tables.trials, tables.time_courses, tables.items) if name])
    learners = load_learners(home, chosen.model)
    if tables.trials:
        _refuse_unused("tables", mode=mode, scheduler=scheduler, skip_broken=skip_broken)
        dataset = load_tables(folder, tables, chosen.analysis, new_roi=bool(roi), new_window=bool(window))
    else:
        from analysis.sources.sessions import load_study

        _refuse_unused("sessions", columns=columns, time_courses=time_courses, channel_means=channel_means, unit=unit)
        dataset = load_study(
            source, chosen, mode=mode, jobs=jobs, scheduler=scheduler, skip_broken=skip_broken, out=out
        )
    item_table = tables.items or (None if tables.trials else chosen.stimuli.words)
    lookup = folder / item_table if item_table else None
    dataset = with_covariates(dataset, chosen.analysis.covariates, lookup, tables.item_columns)
    return Analysis(out / REPORT_NAME, write_outputs(run_analyses(dataset, chosen, learners), out))


def _results_folder(study: Path, mode: Mode | None) -> Path:
    """Return the default folder. A rehearsal's results never take the place of the real ones."""
    if mode and list_sessions(study) and sessions_of_one_mode(study)[0].info.mode != mode:
        return study / "results" / mode
    return study / "results"


def _refuse_unused(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"{option(name)} does not apply to an analysis of {kind}. Leave it out.")
