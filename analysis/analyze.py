"""`analyze`: from a study's sessions, or from single-trial tables, to the report."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.dataset import Dataset
from analysis.measures import is_like_a_measure
from analysis.regressors import RUN_LENGTH
from analysis.report.files import REPORT_NAME, require_safe_folder, write_outputs
from analysis.results import run_analyses
from analysis.sources.covariates import with_covariates
from analysis.sources.tables.loading import Tables, load_tables
from model.learners.registry import load_learners
from study.errors import InputError, option
from study.formats.tables import TableSource
from study.participants import PARTICIPANTS_NAME
from study.sessions import Mode, list_sessions, sessions_of_one_mode
from study.settings import CONFIG_NAME, Settings, read_settings, with_options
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
    place = Path(source) if isinstance(source, (str, PathLike)) else None
    if place and not place.exists():
        raise InputError(f"{place}: there is no such study or table. Check its name and folder.")
    own_folder = place if place and place.is_dir() else None
    is_study = bool(own_folder and (own_folder / CONFIG_NAME).is_file())
    chosen, home = read_settings(settings or (place if is_study else None))
    chosen = with_options(
        chosen,
        "analysis",
        roi=roi,
        window=window,
        covariates=covariates,
        measure=measure,
        by=by,
        map=full_map,
        pool=pool,
    )
    given: dict[str, Any] = {"items": items, "time_courses": time_courses, "channel_means": channel_means}
    if not own_folder or not (is_study or chosen.tables.trials):
        given["trials"] = place or source
        if out is None and not place:
            out = Path(tempfile.mkdtemp(prefix="n400lab-results-"))
        if out is None:
            raise InputError(
                f"{place} is not a study with a {CONFIG_NAME}. To analyse it as tables or as epochs, "
                f"say where the results go with {option('out')}."
            )
    chosen = with_options(chosen, "tables", columns=columns, item_columns=item_columns, unit=unit)
    folder = own_folder or home
    chosen, tables = _with_tables(chosen, folder, given)
    out = Path(out) if out else _results_folder(folder, mode)
    require_safe_folder(out, [table for table in tables.values() if isinstance(table, Path)])
    learners = load_learners(home, chosen.model)
    measures = [name for learner in learners for name in learner.measures]
    if "trials" in tables:
        _refuse_unused("tables", mode=mode, scheduler=scheduler, skip_broken=skip_broken)
        dataset = load_tables(
            Tables(**tables),
            chosen.tables,
            chosen.analysis,
            measures=measures,
            new_roi=bool(roi),
            new_window=bool(window),
            recording=chosen.recording,
            study=_with_participants(own_folder or (place and place.parent), home if settings else None),
            language=chosen.stimuli.language if settings or is_study else None,
        )
    else:
        from analysis.sources.sessions import load_study

        eeg_tables = {name: given[name] is not None for name in ("time_courses", "channel_means")}
        _refuse_unused("sessions", columns=columns, unit=unit, **eeg_tables)
        if (folder / chosen.stimuli.words).exists():
            tables.setdefault("items", folder / chosen.stimuli.words)
        dataset = load_study(
            folder, chosen, mode=mode, jobs=jobs, scheduler=scheduler, skip_broken=skip_broken, out=out
        )
    dataset = _with_columns(dataset, chosen, measures, tables.get("items"), home)
    return Analysis(out / REPORT_NAME, write_outputs(run_analyses(dataset, chosen, learners), out))


def _with_columns(
    dataset: Dataset, settings: Settings, measures: Sequence[str], items: TableSource | None, home: Path
) -> Dataset:
    """Return the dataset with every column that the analysis names, apart from the learners' `measures`."""
    analysis = settings.analysis
    add = partial(with_covariates, items=items, columns=settings.tables.item_columns, stimuli=settings.stimuli)
    groups = [analysis.by] if analysis.by and analysis.by not in dataset.trials else []
    dataset = add(dataset, [*analysis.covariates, *groups], folder=home)
    if not analysis.measure or analysis.measure in (*measures, RUN_LENGTH, *SESSION):
        return dataset
    try:
        return add(dataset, [analysis.measure], folder=home)
    except InputError:
        if analysis.measure in dataset.trials or not is_like_a_measure(analysis.measure, measures):
            raise
        return dataset  # its error names the learners' measures


def _with_tables(settings: Settings, folder: Path, given: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """Return the settings with the given files in them, and every table that is given or that they name."""
    frames = {name: table for name, table in given.items() if not isinstance(table, (str, Path, type(None)))}
    files = {name: Path(table) for name, table in given.items() if isinstance(table, (str, Path)) and table}
    settings = with_options(settings, "tables", **files, **dict.fromkeys(frames, ""))
    named = {name: getattr(settings.tables, name) for name in ("trials", *given)}
    return settings, {name: folder / path for name, path in named.items() if path} | frames


def _with_participants(*folders: Path | None) -> Path | None:
    """Return the first of the folders that has a table of participants."""
    return next((folder for folder in folders if folder and (folder / PARTICIPANTS_NAME).is_file()), None)


def _results_folder(study: Path, mode: Mode | None) -> Path:
    """Return the default folder. A rehearsal's results never take the place of the real ones."""
    if mode and list_sessions(study) and sessions_of_one_mode(study)[0].info.mode != mode:
        return study / "results" / mode
    return study / "results"


def _refuse_unused(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"{option(name)} does not apply to an analysis of {kind}. Leave it out.")
