"""`analyze`: from a study's sessions, or from single-trial tables, to the report."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.dataset import Dataset
from analysis.measures import is_like_a_measure
from analysis.regressors import RUN_LENGTH
from analysis.report.files import REPORT_NAME, require_safe_folder, write_outputs
from analysis.results import run_analyses
from analysis.sources.origin import Origin, refuse_unused
from model.learners.registry import load_learners
from study.errors import InputError, option
from study.formats.tables import TableSource
from study.sessions import Mode, list_sessions, sessions_of_one_mode
from study.settings import CONFIG_NAME
from study.trials import SESSION

if TYPE_CHECKING:
    from analysis.sources.epochs.loading import MneEpochs


@dataclass(frozen=True)
class Analysis:
    """A finished analysis."""

    report: Path
    results: dict[str, Any]
    """What results.json holds."""

    def __repr__(self) -> str:
        mode, notes = self.results["mode"], self.results["notes"]
        label = [f"These are {mode} data."] if mode in ("simulated", "pilot") else []
        lines = [*label, *self.results["findings"], *(f"Note: {note}" for note in notes), f"Report: {self.report}"]
        return "\n".join(lines)


def analyze(
    source: "TableSource | MneEpochs",
    *,
    out: str | Path | None = None,
    settings: str | Path | None = None,
    roi: str | Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
    covariates: Sequence[str] | None = None,
    measure: str | None = None,
    by: str | None = None,
    full_map: bool | None = None,
    pool: bool | None = None,
    columns: Mapping[str, str] | None = None,
    items: TableSource | None = None,
    item_columns: Mapping[str, str] | None = None,
    time_courses: TableSource | None = None,
    channel_means: TableSource | None = None,
    unit: str | None = None,
    mode: Mode | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_broken: bool = False,
) -> Analysis:
    """Run every analysis that the data allow, and write report.html, results.json and trials.tsv to `out`.

    `source` is a study, a table of trials, a file of epochs, or a folder of either; or else a data frame, MNE's
    epochs, or a dictionary with each subject's epochs.
    `out` is a study's `results` by default, and a temporary folder for data that have no file.
    `settings` is a settings file or a study to take the settings from. The options from `roi` to `unit` override
    the settings of those names under `analysis` and `tables` (`full_map` is `analysis.map`). The last four are for
    a study's sessions, as in `load_study`.
    """
    origin = Origin.of(source, settings, items=items, time_courses=time_courses, channel_means=channel_means)
    origin = origin.with_options(
        "analysis", roi=roi, window=window, covariates=covariates, measure=measure, by=by, map=full_map, pool=pool
    ).with_options("tables", columns=columns, item_columns=item_columns, unit=unit)
    if origin.is_sessions:
        eeg_tables = {"time_courses": time_courses is not None, "channel_means": channel_means is not None}
        refuse_unused("sessions", columns=columns, unit=unit, **eeg_tables)
    out = Path(out) if out else _results_folder(origin, mode)
    require_safe_folder(out, [table for table in origin.tables.values() if isinstance(table, Path)])
    learners = load_learners(origin.home, origin.settings.model)
    measures = [name for learner in learners for name in learner.measures]
    for_sessions: dict[str, Any] = {"mode": mode, "scheduler": scheduler, "skip_broken": skip_broken}
    dataset = origin.load(measures, new_roi=bool(roi), new_window=bool(window), jobs=jobs, out=out, **for_sessions)
    results = run_analyses(_with_named_columns(dataset, origin, measures), origin.settings, learners)
    return Analysis(out / REPORT_NAME, write_outputs(results, out))


def _with_named_columns(dataset: Dataset, origin: Origin, measures: Sequence[str]) -> Dataset:
    """Return the dataset with every column that the analysis names, apart from the learners' `measures`."""
    analysis = origin.settings.analysis
    groups = [analysis.by] if analysis.by and analysis.by not in dataset.trials else []
    dataset = origin.with_columns(dataset, [*analysis.covariates, *groups])
    if not analysis.measure or analysis.measure in (*measures, RUN_LENGTH, *SESSION):
        return dataset
    try:
        return origin.with_columns(dataset, [analysis.measure])
    except InputError:
        if analysis.measure in dataset.trials or not is_like_a_measure(analysis.measure, measures):
            raise
        return dataset  # its error names the learners' measures


def _results_folder(origin: Origin, mode: Mode | None) -> Path:
    """Return the default folder. A rehearsal's results never take the place of the real ones."""
    if not origin.place:
        return Path(tempfile.mkdtemp(prefix="n400lab-results-"))
    if not origin.is_whole:
        raise InputError(
            f"{origin.place} is not a study with a {CONFIG_NAME}. To analyse it as tables or as epochs, "
            f"say where the results go with {option('out')}."
        )
    if mode and list_sessions(origin.place) and sessions_of_one_mode(origin.place)[0].info.mode != mode:
        return origin.place / "results" / mode
    return origin.place / "results"
