"""Someone else's log, such as a PsychoPy CSV or a BIDS events.tsv, as a session's events."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.alignment.trigger_sources import NONWORD_NAMES, categories_of
from analysis.bids.sidecars import artefact_names
from analysis.importing.logs.psychopy_rows import continuations, start_columns, stimulus_rows
from analysis.importing.sequences import as_sequence
from analysis.readers.triggers import trigger_label
from study.arrays import Floats
from study.errors import InputError, did_you_mean, first_few, option
from study.formats.tables import Table, TableSource, read_table
from study.settings import Settings
from study.trials import PRACTICE_BLOCK, SESSION, own_columns_of, refuse_clashes, written_by_us

# Our name for a column, then the other names that it is known by.
COLUMNS = {
    "category": ("category",),
    "text": ("text", "word", "item", "stimulus"),
    "code": ("code", "trigger", "trigger_code", "marker", "value"),
    "onset": ("onset", "time"),
    **{name: (name,) for name in ("sample", "trial", "block", "kind", "run", "position", "isi", "duration")},
    **{name: (name,) for name in ("response_time", "interrupted", "trial_type")},
}
NO_CATEGORIES = "none"
LENIENT = ("trial", "run", "position", "code")
NOT_A_CATEGORY = re.compile(r"stimulus|response|button|fixation|feedback|boundary|start|^bad|^rt$", re.IGNORECASE)
LONGEST_USUAL_INTERVAL = 60
SHUFFLED_SHARE = 0.2  # of steps back in time; fewer are clocks that were reset


@dataclass(frozen=True)
class Reading:
    """One way to read a log: its stimuli in the order of showing, and the log's name for each column that was used."""

    sequence: pd.DataFrame
    taken: dict[str, str]
    skipped: int
    """The count of rows that have a category and are no stimuli."""


def log_readings(log: TableSource, settings: Settings, columns: Mapping[str, str], *, rate: float) -> Iterator[Reading]:
    """Yield a reading for each column that could be the onsets and each that could be the codes, likeliest first.

    A missing time is NaN. `rate` turns samples into seconds.
    """
    for name in columns:
        if name not in COLUMNS:
            raise InputError(f'A log has no column "{name}".{did_you_mean(name, COLUMNS)} Use: {", ".join(COLUMNS)}.')
    wants_none = columns.get("category", "").casefold() == NO_CATEGORIES
    columns = {ours: theirs for ours, theirs in columns.items() if ours != "category" or not wants_none}
    known = [*itertools.chain(*COLUMNS.values()), "sentence"]
    table = read_table(log, optional=known, columns=columns, language=settings.stimuli.language)
    table = replace(table, cells=table.cells[artefact_names(table) == ""])
    found = {ours: name for ours, names in COLUMNS.items() for name in reversed(names) if name in table}
    category = pd.Series("", table.cells.index, "str")
    if named := None if wants_none else _categories(table, settings.recording.categories, columns):
        category, found["category"] = named
    elif not (wants_none or _needs_no_categories(table, found, settings.analysis.measure)):
        raise InputError(
            f'{table.path} has no column "category" (found: {first_few(table.headings.values(), 20)}). Name yours '
            f"with {option('columns', {'category': 'NAME'})}, or write what its codes stand for in "
            f"recording.categories. If the study has none, add {option('columns', {'category': NO_CATEGORIES})}."
        )
    shown = pd.DataFrame({"category": category.mask(category.str.casefold().isin(NONWORD_NAMES), "nonword")})
    if "category" in table:
        table.refuse_two_spellings("category")
    shown["text"] = table.text(found["text"]) if "text" in found else ""
    if "kind" in table:
        shown["kind"] = np.where(table.text("kind").str.casefold().isin(NONWORD_NAMES), "nonword", "word")
    # A row with neither, such as one for the instructions or a key press, is no stimulus.
    is_stimulus = (shown.category != "") | (shown.get("kind") == "nonword")
    if "category" in table or not named:
        is_remark = (table.cells.notna().sum(axis=1) == 1) & (len(table.cells.columns) > 2)  # as below a table
        is_stimulus |= ((shown.text != "") & ~is_remark) | (wants_none and "text" not in found)
    if not is_stimulus.any():
        raise InputError(f"{table.path}: no row has a category or a word. Check its columns, and recording.categories.")
    shown, table = shown[is_stimulus], replace(table, cells=table.cells[is_stimulus])

    started = start_columns(table, table.headings.get(found.get("text", ""), "word"))
    onsets = [name for name in COLUMNS["onset"] if name in table]
    onsets = ["sample"] if "sample" in columns or ("sample" in table and not onsets) else onsets
    onsets = onsets[:1] if {"onset", "sample"} & {*columns} else onsets + started
    codes = [name for name in COLUMNS["code"] if name in table][: 1 if "code" in columns else None]
    for place, (onset, code) in enumerate(itertools.product(onsets or [""], codes or [""])):
        chosen = {ours: name for ours, name in (found | {"onset": onset, "code": code}).items() if name}
        try:
            yield _reading(table, shown, chosen, started if onset in started else [], rate)
        except InputError:
            if not place:  # any other is only a guess
                raise


def _reading(table: Table, shown: pd.DataFrame, found: dict[str, str], started: list[str], rate: float) -> Reading:
    rows = len(shown)
    if "interrupted" not in table:  # our own events.tsv has only stimuli
        kept = stimulus_rows(table, shown.text, shown.category, found.get("onset"))
        shown, table = shown[kept], replace(table, cells=table.cells[kept])
    onsets = continuations(table, found["onset"], started) if "onset" in found else []
    shown = shown.assign(**_details(table, found), time=_times(table, onsets, rate))
    taken: dict[str, str] = {
        ours: table.headings[found[ours]] for ours in ("category", "text", "code") if ours in found and ours in shown
    }
    taken |= {"onset": " and ".join(table.headings[name] for name in onsets)} if onsets else {}
    return Reading(as_sequence(_in_order(shown.join(_own_columns(table, found, shown)))), taken, rows - len(shown))


def _own_columns(table: Table, found: dict[str, str], shown: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that we have not read.

    Other programs write some under our names by themselves, as PsychoPy does `session`. Those get a prefix.
    """
    used = {name for ours, name in found.items() if ours in shown and name in COLUMNS[ours]}
    used |= {*COLUMNS["onset"], "sample"}
    used |= {"segment", "late_frames"} if "interrupted" in table else set()  # our own events.tsv
    if "trial_type" in table and table.text("trial_type").replace("nonword", "").equals(_plain_categories(shown)):
        used.add("trial_type")
    filled = table.cells.dropna(axis=1, how="all").drop(columns=[*used, *written_by_us(table)], errors="ignore")
    prefixed = {name: f"logged_{name}" for name in (*SESSION, *LENIENT)}
    refuse_clashes(table.path, filled.columns, (prefixed[name] for name in filled if name in prefixed))
    headings = {prefixed.get(name, name): heading for name, heading in table.headings.items()}
    return own_columns_of(replace(table, cells=filled.rename(columns=prefixed), headings=headings), ())


def _plain_categories(shown: pd.DataFrame) -> pd.Series:
    return shown.category.replace("nonword", "").astype("str")


def _categories(
    table: Table, categories: Mapping[str, str], columns: Mapping[str, str]
) -> tuple[pd.Series, str] | None:
    """Return each row's category and the column that gives it, if one does."""
    if "category" in table:
        return table.text("category"), "category"
    mapped = {
        name: categories_of(table.text(name).map(trigger_label).to_numpy(dtype=str), categories)
        for name in (["code"] if "code" in columns else [*COLUMNS["code"], "trial_type"])
        if name in table
    }
    if any((names != "").any() for names in mapped.values()):
        best = max(mapped, key=lambda name: np.count_nonzero(mapped[name] != ""))
        for name, names in mapped.items():
            if ((names != "") & (names != mapped[best])).any():
                raise InputError(
                    f'{table.path}: through recording.categories, its columns "{table.headings[best]}" and '
                    f'"{table.headings[name]}" give different categories. Name the right one, as in '
                    f"{option('columns', {'code': table.headings[best]})}."
                )
        return pd.Series(mapped[best], table.cells.index), best
    if "trial_type" in table and not table.text("trial_type").str.contains(NOT_A_CATEGORY).any():
        return table.text("trial_type"), "trial_type"
    return None


def _needs_no_categories(table: Table, found: dict[str, str], measure: str | None) -> bool:
    """Say whether a log of words is one of sentences, has the column to be tested, or none that could be categories."""
    if "text" not in found:
        return False
    others = (table.values(name).dropna() for name in table.cells.columns if name not in (found["text"], "block"))
    labels = (values for values in others if values.dtype != float or (values % 1 == 0).all())
    return "sentence" in table or (measure or "") in table or not any(1 < v.nunique() <= len(v) / 2 for v in labels)


def _details(table: Table, found: dict[str, str]) -> dict[str, Any]:
    """Return the optional columns. Other programs use some of these names for other things, which are passed over."""
    details: dict[str, Any] = {}
    for name in LENIENT:
        labels = table.text(found[name]).map(trigger_label) if name in found else None
        if labels is not None and labels.str.fullmatch(r"\d{0,15}").all():
            details[name] = pd.to_numeric(labels).astype("Int64")
    details |= {name: table.numbers(name) for name in ("isi", "duration", "response_time") if name in table}
    if "interrupted" in table:
        details["interrupted"] = table.flags("interrupted")
    if "block" in table:
        labels = (
            table.text("block")
            .str.lower()
            .str.removesuffix(".0")
            .replace("practice", str(PRACTICE_BLOCK))
            .replace("", "1")
        )
        named = np.where(labels == str(PRACTICE_BLOCK), PRACTICE_BLOCK, 1 + pd.factorize(labels)[0])
        details["block"] = labels.astype(int) if labels.str.fullmatch(r"\d{1,9}").all() else named
    return details


def _times(table: Table, columns: list[str], rate: float) -> Floats:
    times = np.full(len(table.cells), np.nan)
    for column in columns:
        times = np.where(np.isnan(times), table.numbers(column), times)
    if columns == ["sample"]:
        return times / rate
    intervals = np.diff(np.sort(times[np.isfinite(times)]))
    if len(intervals) and np.median(intervals) > LONGEST_USUAL_INTERVAL:
        column = columns[0]
        raise InputError(
            f'{table.path}: by "{column}", trials are {np.median(intervals):.0f} apart, which cannot be seconds. '
            f"If these are the recording's samples, add {option('columns', {'sample': column})}; otherwise convert "
            "them to seconds."
        )
    return times


def _in_order(shown: pd.DataFrame) -> pd.DataFrame:
    """Undo a spreadsheet's sorting, and start a segment wherever the clock was reset."""
    if "trial" in shown:
        numbers = shown.trial
        if numbers.notna().all() and (numbers.is_unique or numbers.is_monotonic_increasing):
            shown = shown.sort_values("trial", kind="stable")
        else:
            shown = shown.drop(columns="trial")  # counted anew in each block
    if shown.time.notna().all() and (shown.time.diff() < 0).mean() > SHUFFLED_SHARE:
        shown = shown.sort_values("time", kind="stable").drop(columns="trial", errors="ignore")
    return shown.assign(segment=1 + (shown.time.ffill().diff() < 0).cumsum())
