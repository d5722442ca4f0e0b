"""`surprise`: a table with the learners' regressors added."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.regressors import Regressors
from analysis.sources.tables.columns import TRIAL_COLUMNS, check_names
from analysis.sources.tables.trials import MAX_CATEGORIES, TABLE_NAME, trials_of
from model.learners.language_model.learner import LanguageModel, study_model
from model.learners.language_model.passages import COLUMNS as CONTEXT_COLUMNS
from model.learners.language_model.tables import READERS, measure_table
from model.learners.registry import load_learners
from study.errors import InputError, option
from study.formats.tables import Table, TableSource, read_table, source_name, write_table
from study.sessions import INFO_NAME, open_session
from study.settings import read_settings
from study.settings.model import ModelSettings
from study.trials import SESSION, own_columns_of, refuse_clashes, written_by_us


@dataclass(frozen=True)
class Surprise:
    """The user's table with its regressors, and what a reader must know about how it was read."""

    table: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *(f"Note: {note}" for note in self.notes)])


def add_surprise(
    table: TableSource,
    *,
    tau: float | None = None,
    out: str | Path | None = None,
    settings: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    items: TableSource | None = None,
    item_columns: Mapping[str, str] | None = None,
    categories: int | None = None,
    language_model: str | Path | None = None,
) -> Surprise:
    """Add each learner's unscaled measures to a table of trials, and write it to `out` if that is given.

    The rows and the other columns stay as they are. `settings` is a study or a settings file, which gives the
    learners and a default for `tau`. `columns` maps our names to the table's; `items` is a table of each item's
    category. `categories` is their number, where the table does not show them all. A session's own plan.tsv and
    events.tsv take its frozen list of categories and its prior.

    `language_model` is a causal model's hub name or folder. Only its `lm_surprisal` and `lm_entropy` are then added,
    and each row needs `text`, and either its `context` or a `sentence` id.
    """
    path = source_name(table)
    if out is not None:
        _check_out(Path(out), [path, None if items is None else source_name(items)])
    chosen, folder = read_settings(settings)
    expected: list[str] = []
    model = chosen.model
    if path.name in ("events.tsv", "plan.tsv") and path.with_name(INFO_NAME).is_file():
        session = open_session(path.parent)
        expected, frozen = session.info.categories, session.settings().model
        model = model if settings else model.model_copy(update={"tau": frozen.tau, "prior": frozen.prior})
    tau = model.tau if tau is None else tau
    if not 0 < tau < math.inf:
        raise InputError(f"tau cannot be {tau:g}. Give the learner's memory as a number of words above 0, such as 3.")
    mapped = chosen.tables.columns | dict(columns or {})
    has_model = bool(language_model or model.language_model)
    names = (*TRIAL_COLUMNS, *CONTEXT_COLUMNS, *READERS) if has_model else TRIAL_COLUMNS
    check_names(mapped, names)
    source = read_table(table, optional=names, columns=mapped, language=chosen.stimuli.language)
    if items is None and chosen.tables.items:
        items = folder / chosen.tables.items
    added, notes = pd.DataFrame(), []
    if not language_model and (not has_model or "category" in source or items is not None):
        trials = trials_of([source], items, chosen.tables.item_columns | dict(item_columns or {}))
        known = _padded(sorted({*expected, *trials.categories}), categories)
        added, notes = _learners_measures(source, trials.frame, known, folder, model, tau), list(trials.notes)
    if has_model:
        reader = (
            LanguageModel(str(language_model)) if language_model else study_model(folder, str(model.language_model))
        )
        scores, more = measure_table(source, reader)
        added, notes = pd.concat([added, scores], axis=1), notes + more
    result = _with_columns(source, added)
    if out is not None:
        write_table(Path(out), result)
    return Surprise(result, tuple(notes))


def _learners_measures(
    source: Table, trials: pd.DataFrame, categories: list[str], folder: Path, model: ModelSettings, tau: float
) -> pd.DataFrame:
    """Return each row's trial, category and measures, other than the language model's."""
    learners = load_learners(folder, model.model_copy(update={"language_model": None}))
    names = [name for learner in learners for name in learner.measures]
    refuse_clashes(source.path, source.cells.columns.difference(written_by_us(source, names)), names)
    sessions = dict.fromkeys(trials[SESSION].drop_duplicates().itertuples(index=False, name=None), categories)
    own = own_columns_of(source, [*trials, *names], ours=()) if model.learners else source.cells[[]]
    measures = Regressors(trials.join(own.reset_index(drop=True)), sessions, learners).at(tau)
    return trials[["trial", "category"]].assign(**measures).sort_index()


def _check_out(out: Path, inputs: list[Path | None]) -> None:
    if out.is_dir() or (out.exists() and not re.fullmatch(TABLE_NAME + r"|.*\.txt", out.name)):
        raise InputError(f"{out} exists and is not a table. Give {option('out')} a file name such as surprise.tsv.")
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise InputError(
            f"{out} is the table that is read, and nothing was changed. Give {option('out')} another name."
        )


def _padded(categories: list[str], count: int | None) -> list[str]:
    """Return the categories, with stand-ins for those that the learner expects but never sees."""
    if count is not None and not len(categories) <= count <= MAX_CATEGORIES:
        raise InputError(
            f"{option('categories')} cannot be {count}: the table has {len(categories)}, and the limit is "
            f"{MAX_CATEGORIES:,}."
        )
    # Cells are trimmed, so none can match a name that starts with a space.
    return categories + [f" {number}" for number in range(len(categories), count or 0)]


def _with_columns(source: Table, added: pd.DataFrame) -> pd.DataFrame:
    """Return the table under its own headings, with the added columns that it lacks and with fresh measures."""
    result = source.cells.reset_index(drop=True)
    if source.separator == ";":
        for name, cells in result.items():
            if cells.dropna().str.fullmatch(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?").all():
                result[name] = cells.str.replace(",", ".")
    headings = {name: heading for name, heading in source.headings.items() if not name.endswith(" (unused)")}
    result = result.rename(
        columns=headings | {name: name for name in added.columns if headings.get(name, "").lower() == name}
    )
    kept = [name for name, has in [("category", "category" in source), ("trial", "trial" in result)] if has]
    return result.assign(**added.drop(columns=kept, errors="ignore"))
