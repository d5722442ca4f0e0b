"""The trials of stored epochs, in the order of showing, with a row for each epoch that was dropped."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.dataset import DROPPED
from analysis.readers.triggers import trigger_label
from analysis.sources.epochs.files import open_epochs
from analysis.sources.epochs.logs import with_log
from analysis.sources.epochs.stored import CODE, EPOCH, LABEL, ONSET, SLOT, StoredEpochs
from analysis.sources.tables.columns import TRIAL_COLUMNS, check_names, trial_columns, with_subject
from analysis.sources.tables.trials import require_order_of_showing
from study.errors import InputError, first_few, option
from study.formats.tables import Table, TableSource, read_table
from study.sessions import Mode
from study.settings import Settings
from study.trials import COMPUTED, OUR_COLUMNS, SESSION, own_columns_of

TIMES = ("response_time", "duration", "isi")
READ_COLUMNS = (*(name for name in TRIAL_COLUMNS if name != "amplitude"), *TIMES, CODE)
SHUFFLED_SHARE = 0.2  # of steps back; fewer come from joining epochs condition by condition
MOST_DROPPED = 4  # for each epoch; trial numbers with more gaps count something else


@dataclass(frozen=True)
class EpochTrials:
    """A file of epochs as the events of a new session."""

    shown: pd.DataFrame
    held: int
    mode: Mode | None
    notes: list[str]
    subject: str
    """Whose epochs the metadata or the log say they are, or ""."""


def read_epoch_trials(
    path: Path, settings: Settings, columns: Mapping[str, str], log: TableSource | None = None
) -> EpochTrials:
    """Return one session's trials from the metadata of its epochs, or from a `log` that has the dropped ones too."""
    from analysis.importing.sequences import as_sequence

    stored = open_epochs(path)
    table, notes = trial_table(stored, settings.recording.categories, columns, log)
    trials = trial_columns(table)
    for name in SESSION:
        if trials[name].nunique() > 1:
            raise InputError(
                f"{path} holds the epochs of several {name}s ({first_few(trials[name].unique(), 4)}). Save each "
                "session in a file of its own, or give this one to `analyze` as it is."
            )
    if "category" in table:
        table.refuse_two_spellings("category")
        require_order_of_showing(table, trials)
    else:
        notes.append(
            f"The epochs have no category, which the learners need. Name its column with "
            f"{option('columns', {'category': 'NAME'})}, or say what the events stand for in recording.categories. "
            f"Without it, analyse a column of your own with {option('measure')}."
        )
    onsets = pd.to_numeric(trials.get("onset", pd.Series(np.nan, trials.index)), errors="coerce")
    shown = trials[["trial", "block", "kind", "category", "position"]].assign(
        text=trials.get("text", trials.item),
        time=onsets if onsets.dropna().is_monotonic_increasing else np.nan,
        **{name: table.numbers(name) for name in TIMES if name in table},
    )
    shown = shown.assign(**{"run": trials.run} if trials.run.dtype == "Int64" else {"logged_run": trials.run})
    shown = shown.assign(**{"item": trials.item} if "text" in trials else {})
    own = own_columns_of(table, READ_COLUMNS)
    own[EPOCH] = own[EPOCH].mask(trials.rejected)
    subject = str(trials.subject.iloc[0]) if "subject" in table else ""
    return EpochTrials(as_sequence(shown.join(own)), int(own[EPOCH].count()), stored.mode, notes, subject)


def trial_table(
    stored: StoredEpochs, categories: Mapping[str, str], columns: Mapping[str, str], log: TableSource | None = None
) -> tuple[Table, list[str]]:
    """Return a table with the columns `trial`, `rejected` and EPOCH among its own, and notes on how it was made."""
    check_names(columns, READ_COLUMNS)
    events, frame = stored.events, stored.metadata
    if stored.mode:
        frame = frame.drop(columns=[*COMPUTED, EPOCH], errors="ignore")
    elif (events[LABEL] != events[CODE]).any() or (frame.columns.empty and events[LABEL].any()):
        frame = frame.assign(**{"event" if "condition" in frame else "condition": events[LABEL].replace("", None)})
    frame = frame.assign(**{EPOCH: events[EPOCH]})
    table = _read(frame, stored.path, columns if log is None else _present(columns, frame))
    cells = table.cells
    if "category" not in table and (named := _categories(events, categories)) is not None:
        cells = cells.assign(category=named)
    if "onset" not in table and events[ONSET].notna().any():
        cells = cells.assign(onset=events[ONSET])
    table, notes = _in_order(replace(table, cells=cells), events)
    is_numbered = "trial" in cells and not notes
    if log is not None:
        logged = _read(log, None, columns)
        if "category" not in logged and CODE in logged:
            codes = logged.text(CODE)
            if (named := _categories(pd.DataFrame({LABEL: codes, CODE: codes}), categories)) is not None:
                logged = replace(logged, cells=logged.cells.assign(category=named))
        table, notes = with_log(table, logged, events, is_numbered=is_numbered), []
    elif stored.ignored:
        notes.append(
            f"{stored.path.name} leaves out {stored.ignored:,} events as IGNORED. Unless the trial numbers have gaps "
            f"there, they are taken to be no words. If they were, import the file with {option('log')}."
        )
    elif not stored.tells_drops and not is_numbered:
        notes.append(
            f"{stored.path.name} does not say whether epochs were dropped, so the learners take these as all the "
            f"trials. If some were, import it with {option('log')}."
        )
    if log is None and not is_numbered:
        table = replace(table, headings={**table.headings, "trial": ""})
    return _with_gaps_marked(table, notes)


def _present(columns: Mapping[str, str], frame: pd.DataFrame) -> dict[str, str]:
    return {ours: theirs for ours, theirs in columns.items() if theirs.casefold() in frame.columns.str.casefold()}


def _read(source: TableSource, path: Path | None, columns: Mapping[str, str]) -> Table:
    """Read the columns. A script's own may be named like ours, as `amplitude` or `time` often is, and get a prefix."""
    try:
        table = read_table(source, optional=READ_COLUMNS, columns=columns)
    except InputError as error:
        raise InputError(f"{path}, in its metadata: {error}") if path else error from None
    table = with_subject(replace(table, path=path or table.path))
    names = {name: f"logged_{name}" for name in OUR_COLUMNS - set(READ_COLUMNS) if name in table}
    if "rejected" not in table and "reason" in table:
        names["reason"] = "logged_reason"
    headings = {name: name for name in (*READ_COLUMNS, "logged_trial", EPOCH)}
    headings |= {names.get(name, name): heading for name, heading in table.headings.items()}
    return replace(table, cells=table.cells.rename(columns=names), headings=headings)


def _categories(events: pd.DataFrame, categories: Mapping[str, str]) -> pd.Series | None:
    """Return what recording.categories makes of the events' names, or else of their codes."""
    if not categories:
        return None
    from analysis.alignment.alignment import categories_of

    for name in (LABEL, CODE):
        names = categories_of(events[name].map(trigger_label).to_numpy(dtype=str), categories)
        if (names != "").any():
            return pd.Series(names, events.index, "str")
    return None


def _in_order(table: Table, events: pd.DataFrame) -> tuple[Table, list[str]]:
    """Return the rows session by session as they were shown, with a row for each gap in the trial numbers."""
    cells, notes = table.cells.loc[events[SLOT].sort_values(kind="stable").index], []
    unknown = cells.drop(columns="onset", errors="ignore").isna().all(axis=1)
    keys = [name for name in SESSION if name in table]
    cells = cells.assign(**{name: cells[name].ffill().bfill() for name in keys})
    parts = []
    for _, rows in cells.groupby(keys or np.zeros(len(cells)), sort=False):
        part = replace(table, cells=rows)
        numbers = part.values("trial") if "trial" in table else None
        counted = numbers is not None and _counts_trials(numbers[~unknown[rows.index]], events[ONSET])
        if numbers is not None and counted:
            parts.append(_numbered(rows.assign(trial=numbers), unknown[rows.index], keys))
            continue
        if numbers is not None:
            notes = ['The column "trial" does not count the trials as they were shown, and is kept as logged_trial.']
        onsets = part.values("onset") if "onset" in table else None
        if onsets is not None and onsets.dtype == float and onsets.dropna().is_unique:
            rows = rows.loc[onsets.ffill().bfill().sort_values(kind="stable").index]
        parts.append(rows.rename(columns={"trial": "logged_trial"}).assign(trial=np.arange(1, len(rows) + 1)))
    return replace(table, cells=pd.concat(parts, ignore_index=True)), notes


def _counts_trials(numbers: pd.Series, onsets: pd.Series) -> bool:
    """Say whether numbers, in the file's order, count a session's trials, and not its items or each block's trials."""
    if numbers.dtype != float or not (numbers % 1 == 0).all() or numbers.duplicated().mean() > 0.05:
        return False
    shuffled = (numbers.diff() < 0).mean() > SHUFFLED_SHARE and onsets.notna().any()
    return (
        not shuffled and np.ptp(numbers) < (1 + MOST_DROPPED) * len(numbers) and numbers.sort_values().diff().min() <= 1
    )


def _numbered(rows: pd.DataFrame, unknown: pd.Series, keys: list[str]) -> pd.DataFrame:
    """Sort by trial, and put a row in each gap. The drop log adds those before the first and after the last."""
    known = rows[~unknown]
    first, last = int(known.trial.min()), int(known.trial.max())
    before, after = int(unknown.cumprod().sum()), int(unknown[::-1].cumprod().sum())
    missing = np.setdiff1d(np.arange(max(min(first, 0), first - before), last + after + 1), known.trial)
    gaps = pd.DataFrame({"trial": missing}).assign(**{name: rows[name].iloc[0] for name in keys})
    return pd.concat([known, gaps], ignore_index=True).sort_values("trial", kind="stable")


def _with_gaps_marked(table: Table, notes: list[str]) -> tuple[Table, list[str]]:
    cells, dropped = table.cells, table.cells[EPOCH].isna().to_numpy()
    rejected = dropped | (table.flags("rejected") if "rejected" in table else False)
    reasons = table.text("reason") if "reason" in table else pd.Series("", cells.index)
    cells = cells.assign(rejected=rejected, reason=reasons.mask(dropped & (reasons == ""), DROPPED))
    if "block" in table:
        cells["block"] = cells.block.ffill().bfill()
    if "category" in table:
        is_nonword = table.text("category").str.casefold() == "nonword"
        kinds = table.text("kind") if "kind" in table else pd.Series("word", cells.index)
        cells = cells.assign(kind=kinds.mask(is_nonword, "nonword"), category=cells.category.mask(is_nonword))
        if gaps := int((dropped & (table.text("category") == "") & (cells.kind != "nonword")).sum()):
            notes.append(
                f"{table.path.name}: {gaps:,} epochs were dropped. The learners take each as an unknown word; to tell "
                f"them what was shown, import the epochs with {option('log')}."
            )
    return replace(table, cells=cells), notes
