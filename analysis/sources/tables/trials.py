"""Trial tables, read into one table of the stimuli in the order of showing."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.sources.tables.columns import (
    LABELS,
    LONG_COLUMNS,
    TRIAL_COLUMNS,
    check_names,
    taken_for,
    trial_columns,
    with_subject,
)
from analysis.sources.tables.items import look_up
from analysis.sources.tables.long import long_layout
from study.errors import InputError, first_few, option
from study.formats.tables import Table, TableSource, plain_spelling, read_table, source_name, two_spellings
from study.reporting import progress
from study.trials import COMPUTED, PRACTICE_BLOCK, SESSION, Trials, own_columns_of, written_by_us

TABLE_NAME = r"(?i)(?!participants\.tsv$)[^.~].*\.((csv|tsv)(\.gz)?|xlsx)"
MAX_CATEGORIES = 1000
SORTED_RUN = 10  # the least mean length, where each value has only one run


@dataclass(frozen=True)
class ReadTrials:
    """The trials of some tables. The index of `frame` is each row's place among all the tables' rows."""

    frame: pd.DataFrame
    categories: tuple[str, ...]
    notes: tuple[str, ...]


def table_files(source: TableSource) -> Sequence[TableSource]:
    """Return the tables in a folder, or the one table that `source` is."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return [source]
    files = sorted(file for file in Path(source).iterdir() if re.fullmatch(TABLE_NAME, file.name))
    if not files:
        raise InputError(f"{source} holds no CSV, TSV or xlsx file. Check the folder's name.")
    return files


def read_tables(
    source: TableSource,
    columns: Mapping[str, str],
    is_eeg: Callable[[str], bool],
    *,
    covariates: Sequence[str] = (),
    language: str | None = None,
) -> list[Table]:
    """Read a table, or each table in a folder. The columns of EEG and our other numbers are parsed at once."""
    check_names(columns, (*TRIAL_COLUMNS, *LONG_COLUMNS))
    numbers = {*TRIAL_COLUMNS, *COMPUTED} - {*LABELS, "run", "role"}

    def is_text(name: str) -> bool:
        return name in covariates or not (name in numbers or is_eeg(name))

    optional = [*TRIAL_COLUMNS, *covariates]
    tables = [
        with_subject(read_table(file, optional=optional, columns=columns, as_text=is_text, language=language))
        for file in progress(table_files(source), f"Reading {source_name(source).name}")
    ]
    return [*map(named_by_file, tables)] if tables[1:] else [with_defaults(tables[0], subject="1")]


def named_by_file(table: Table) -> Table:
    """Return the table with its file's name as the subject, or both parts of sub-01_ses-2, unless it has its own."""
    name = re.sub(r"(?i)\.\w+(\.gz)?$", "", table.path.name)
    parts = re.match(r"(sub-[^_]+)_ses-0*([^_]+)", name)
    return with_defaults(table, subject=parts[1], session=parts[2]) if parts else with_defaults(table, subject=name)


def with_defaults(table: Table, **texts: str) -> Table:
    """Return the table with those of these columns that it lacks. They have no heading, as the user wrote none."""
    added = {name: text for name, text in texts.items() if name not in table}
    cells = table.cells.join(pd.DataFrame(added, table.cells.index))
    return replace(table, cells=cells, headings={**table.headings, **dict.fromkeys(added, "")})


def own_columns(tables: Sequence[Table], used: Iterable[str], measures: Iterable[str]) -> pd.DataFrame:
    """Return the tables' columns other than the `used` ones and our earlier results, with the rows as they stand."""
    used, measures = list(used), list(measures)
    parts = [
        own_columns_of(table, [*used, *written_by_us(table, measures)], ours=[*COMPUTED, *measures]) for table in tables
    ]
    return pd.concat(parts, ignore_index=True)


def in_order(tables: Sequence[Table]) -> pd.DataFrame:
    """Return the tables' rows by session and trial."""
    names = [table.path.name for table in tables]
    trials = pd.concat(map(trial_columns, tables), ignore_index=True)
    if tables[1:] and taken_for(tables[0]) and "trial" not in tables[0]:
        homes = trials[SESSION].assign(file=np.repeat(names, [len(table.cells) for table in tables])).drop_duplicates()
        for subject, _, name in homes[homes.duplicated(SESSION)].itertuples(index=False):
            raise InputError(
                f"{tables[0].path.parent}: {name} and another table both have the {tables[0].headings['subject']} "
                f'"{subject}". Give each person an ID of their own, or add a column "session" or "trial".'
            )
    sessions = trials.groupby(SESSION, sort=False)
    trials["trial"] = trials.trial.fillna(sessions.cumcount() + 1).astype("int64")
    keys = pd.DataFrame({"session": sessions.ngroup(), "block": trials.block, "trial": trials.trial})
    # A trial that a crash cut short may be shown again.
    finished = ~np.concatenate([_interrupted(table) for table in tables]) & (trials.reason != "interrupted")
    repeated = keys[finished].duplicated()
    if repeated.any():
        place = int(repeated.index[repeated][0])
        path, row = [(table.path, row) for table in tables for row in table.cells.index][place]
        raise InputError(
            f"{path}, row {row}: trial {keys.trial[place]} comes twice in one session. Delete the "
            f"repeated rows, or name the columns that tell them apart, as in {option('columns', {'subject': 'ID'})} "
            f"{option('columns', {'session': 'Day'})}."
        )
    counted_by_block = keys[finished].duplicated(["session", "trial"]).groupby(keys.session).any()
    keys["block"] *= keys.session.isin(counted_by_block.index[counted_by_block])
    return trials.iloc[np.lexsort([keys.trial, keys.block, keys.session])]


def trials_of(
    tables: Sequence[Table],
    items: TableSource | None,
    item_columns: Mapping[str, str],
    *,
    needs_category: bool = True,
    predictors: Sequence[str] = (),
    language: str | None = None,
) -> ReadTrials:
    """Return the trials with their categories, which come from the table of `items` where they have none."""
    tables = [*map(with_subject, tables)]
    for table in tables:
        if layout := long_layout(table, predictors):
            raise InputError(f"{table.path} has a row for each {layout} of a trial. Keep one row for each trial.")
    path, trials, told = tables[0].path, in_order(tables), taken_for(tables[0])
    lacking = next((table for table in tables if "category" not in table), None)
    listed = (
        look_up(trials.item, items, item_columns, ["category", "word"], language)
        if items is not None
        else pd.DataFrame()
    )
    if "word" in listed and "text" not in trials:
        trials["text"] = listed.word.fillna(trials.item)
    _refuse_two_spellings(path, "subjects", trials.subject.unique())
    _refuse_padded_twins(path, trials.subject.unique())
    if not needs_category and "category" not in listed and (trials.category == "").all():
        if trials.position.isna().all() and all("sentence" in table for table in tables):
            sentences = pd.concat([table.text("sentence") for table in tables], ignore_index=True)[trials.index]
            starts = sentences != sentences.groupby([trials.subject, trials.session]).shift()
            if not starts.all():  # with one row to a sentence, that row is its critical word
                trials["position"] = (1 + starts.groupby(starts.cumsum()).cumcount()).astype("Int64")
        return ReadTrials(trials, (), (*told, *_large_practice(trials), *_twin_items(trials)))
    if lacking and "category" not in listed:
        raise missing_column(
            lacking,
            "category",
            f"Name yours as in {option('columns', {'category': 'Kategorie'})}, or look it up with {option('items')} "
            f"(and {option('item_columns', {'category': 'Kategorie'})}). To test a column of your own in place "
            f"of surprise, name it with {option('measure')}.",
        )
    if lacking:
        trials["category"] = listed.category.fillna("")
    learned = Trials(trials).learned
    notes = [*told, *_empty_missing_categories(trials, learned), *_gaps(trials), *_large_practice(trials)]
    words = trials[learned]
    categories = _categories(path, words)
    notes += _twin_items(words)
    notes += _rare_categories(words)
    if unknown := int((words.category == "").sum()):
        notes.append(f"Rows with no category: {unknown:,}. Each is an unknown word, which only lets the counts decay.")
    if trials.position.isna().all():
        runs = Trials(trials).runs().reindex(trials.index)
        trials = trials.assign(position=runs.position, run=trials.run if trials.run.notna().any() else runs.run)
    return ReadTrials(trials, categories, tuple(notes))


def require_order_of_showing(table: Table, trials: pd.DataFrame) -> None:
    """Refuse trials that nobody has numbered and that look sorted, since surprise depends on their order."""
    if table.headings.get("trial"):
        return
    for name in ("category", "item"):
        known = trials[trials[name] != ""]
        sessions = known.groupby(SESSION, sort=False)[name]
        runs = (known[name] != sessions.shift()).groupby([known.subject, known.session], sort=False).sum()
        if ((runs == sessions.nunique()) & (runs > 1) & (sessions.size() >= SORTED_RUN * runs)).any():
            raise InputError(
                f"{table.path}: the trials seem to be sorted by {name}, and surprise depends on the order in which "
                'they were shown. Add a column "trial" that gives that order.'
            )


def missing_column(table: Table, name: str, mend: str) -> InputError:
    """Return the error for a table that lacks a column."""
    found = [heading[:30] for heading in table.headings.values() if heading]
    shown = first_few(found)
    return InputError(f'{table.path}: no column is named "{name}" (found: {shown}). {mend}')


def _interrupted(table: Table) -> np.ndarray:
    return table.flags("interrupted") if "interrupted" in table else np.zeros(len(table.cells), dtype=bool)


def _categories(path: Path, words: pd.DataFrame) -> tuple[str, ...]:
    categories = sorted(set(words.category.unique()) - {""})
    if not categories:
        raise InputError(
            f"{path}: no word has a category. Fill in that column, and note that block {PRACTICE_BLOCK} is "
            "practice, which is skipped."
        )
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{path} has {len(categories):,} categories, and the limit is {MAX_CATEGORIES:,}. "
            "Check that the column holds each word's category."
        )
    _refuse_two_spellings(path, "categories", categories)
    return tuple(categories)


def _refuse_two_spellings(path: Path, plural: str, names: Iterable[str]) -> None:
    if twins := two_spellings(names):
        raise InputError(
            f'{path}: the {plural} "{twins[0]}" and "{twins[1]}" differ only in how they are typed. Spell them alike.'
        )


def _refuse_padded_twins(path: Path, subjects: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for name in subjects:
        if (other := spellings.setdefault(re.sub(r"^sub-|(?<![\d.])0+(?=\d)", "", name), name)) != name:
            raise InputError(
                f'{path}: the subjects "{other}" and "{name}" could be one person. Spell them alike, or rename one.'
            )


def _twin_items(words: pd.DataFrame) -> list[str]:
    """Words such as "Essen" and "essen" are two, so items that are typed nearly alike are only pointed out."""
    items = pd.Series(words.item.unique())
    twins = items[items.map(plain_spelling).duplicated(keep=False)].sort_values(key=lambda texts: texts.str.lower())
    listed = ", ".join(f'"{item}"' for item in twins.head(6))
    return [f"Items that differ only in how they are typed count as different: {listed}."] if listed else []


def _rare_categories(words: pd.DataFrame) -> list[str]:
    counts = words.category[words.category != ""].value_counts()
    rare = counts[counts < counts.median() / 8]
    if rare.empty:
        return []
    listed = first_few((f'"{name}" ({count:,})' for name, count in rare.items()), 5)
    return [f"Some categories have very few trials: {listed}. Check for typing errors, which change every surprise."]


def _empty_missing_categories(trials: pd.DataFrame, learned: pd.Series) -> list[str]:
    """Empty the cells in which R or a spreadsheet marks a missing category, unless they behave like a category."""
    categories, notes = trials.category[learned], []
    marks = [mark for mark in ("NA", "N/A", "#N/A", "NaN", "nan") if (categories == mark).any()]
    if marks:
        use = pd.DataFrame({"rows": 1, "repeats": categories == categories.shift()}).groupby(categories).sum()
        usual = use.drop([*marks, ""], errors="ignore").median()
    for mark in marks:
        if (use.loc[mark] >= usual / 2).all():
            notes.append(f'"{mark}" is as common as the other categories and is read as one. Empty it if it is not.')
        else:
            trials["category"] = trials.category.replace(mark, "")
            notes.append(f'The category "{mark}" is read as missing. Rename it if it is a real one.')
    return notes


def _gaps(trials: pd.DataFrame) -> list[str]:
    steps = trials.groupby(SESSION, sort=False).trial.diff()
    after = trials[steps > 1]
    if after.empty:
        return []
    return [
        f"The trial numbers have gaps: {len(after):,}, with {int((steps[steps > 1] - 1).sum()):,} trials missing in "
        f"all; the first is before trial {after.trial.iloc[0]} of subject {after.subject.iloc[0]}. The learner takes "
        "the rows as they are, so keep rejected trials in the table."
    ]


def _large_practice(trials: pd.DataFrame) -> list[str]:
    sizes = trials.block.value_counts()
    if sizes.get(PRACTICE_BLOCK, 0) < 0.8 * sizes.median():
        return []
    return [
        f"Block {PRACTICE_BLOCK} is skipped as practice, though it is as long as the others "
        f"({sizes[PRACTICE_BLOCK]:,} rows). If it is a real block, number the blocks from 1."
    ]
