"""Someone else's log, such as a PsychoPy CSV or a BIDS events.tsv, as a session's events."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.alignment.alignment import NONWORD_NAMES, categories_of
from analysis.importing.sequences import as_sequence
from analysis.readers.triggers import trigger_label
from study.arrays import Floats
from study.errors import InputError, did_you_mean, option
from study.formats.tables import Table, read_table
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
LENIENT = ("trial", "run", "position", "code")
NOT_A_CATEGORY = re.compile(r"stimulus|response|button|fixation|feedback|boundary|start|^bad|^rt$", re.IGNORECASE)
LONGEST_USUAL_INTERVAL = 60
SHUFFLED_SHARE = 0.2  # of steps back in time; fewer are clocks that were reset


def read_foreign_log(
    path: Path, categories: Mapping[str, str], columns: Mapping[str, str], *, rate: float
) -> pd.DataFrame:
    """Return a log's stimuli in the order of showing. A missing time is NaN; `rate` turns samples into seconds."""
    for name in columns:
        if name not in COLUMNS:
            raise InputError(f'A log has no column "{name}".{did_you_mean(name, COLUMNS)} Use: {", ".join(COLUMNS)}.')
    table = read_table(path, optional=[name for names in COLUMNS.values() for name in names], columns=columns)
    found = {ours: name for ours, names in COLUMNS.items() for name in reversed(names) if name in table}
    shown = pd.DataFrame({"category": _categories(table, found, categories)})
    shown["category"] = shown.category.mask(shown.category.str.casefold().isin(NONWORD_NAMES), "nonword")
    if "category" in table:
        table.refuse_two_spellings("category")
    shown["text"] = table.text(found["text"]) if "text" in found else ""
    if "kind" in table:
        shown["kind"] = np.where(table.text("kind").str.casefold().isin(NONWORD_NAMES), "nonword", "word")
    # A row with neither, such as one for the instructions or a key press, is no stimulus.
    is_stimulus = (shown.category != "") | (shown.get("kind") == "nonword")
    is_stimulus |= (shown.text != "") & ("category" in table)
    if not (shown.category != "").any():
        raise InputError(f"{path}: no row has a category. Check its columns, and recording.categories.")
    shown, table = shown[is_stimulus], replace(table, cells=table.cells[is_stimulus])
    shown = shown.assign(**_details(table, found), time=_times(table, found, rate, in_samples="sample" in columns))
    return as_sequence(_in_order(shown.join(_own_columns(table, found, shown))))


def _own_columns(table: Table, found: dict[str, str], shown: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that we have not read.

    Other programs write some under our names by themselves, as PsychoPy does `session`. Those get a prefix.
    """
    used = {name for ours, name in found.items() if ours in shown} | {*COLUMNS["onset"], "sample"}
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


def _categories(table: Table, found: dict[str, str], categories: Mapping[str, str]) -> pd.Series:
    if "category" in table:
        return table.text("category")
    candidates = [name for name in (*COLUMNS["code"], "trial_type") if name in table]
    mapped = [categories_of(table.text(name).map(trigger_label).to_numpy(dtype=str), categories) for name in candidates]
    if any((names != "").any() for names in mapped):
        return pd.Series(max(mapped, key=lambda names: np.count_nonzero(names != "")), table.cells.index)
    if "trial_type" in found and not table.text("trial_type").str.contains(NOT_A_CATEGORY).any():
        return table.text("trial_type")
    raise InputError(
        f'{table.path} has no column "category" (found: {", ".join(table.cells.columns[:20])}). Name yours with '
        f"{option('columns', {'category': 'NAME'})}, or write what its codes stand for in recording.categories."
    )


def _details(table: Table, found: dict[str, str]) -> dict[str, object]:
    """Return the optional columns. Other programs use some of these names for other things, which are passed over."""
    details: dict[str, object] = {}
    for name in LENIENT:
        labels = table.text(found[name]).map(trigger_label) if name in found else None
        if labels is not None and labels.str.fullmatch(r"\d{0,15}").all():
            details[name] = pd.to_numeric(labels).astype("Int64")
    details |= {name: table.numbers(name) for name in ("isi", "duration", "response_time") if name in table}
    if "interrupted" in table:
        details["interrupted"] = table.flags("interrupted")
    if "block" in table:
        labels = table.text("block").map(trigger_label).replace("practice", str(PRACTICE_BLOCK)).replace("", "1")
        named = np.where(labels == str(PRACTICE_BLOCK), PRACTICE_BLOCK, 1 + pd.factorize(labels)[0])
        details["block"] = labels.astype(int) if labels.str.fullmatch(r"\d{1,9}").all() else named
    return details


def _times(table: Table, found: dict[str, str], rate: float, *, in_samples: bool) -> Floats:
    if in_samples or ("sample" in table and "onset" not in found):
        return table.numbers("sample") / rate
    column = found.get("onset") or _psychopy_onsets(table, found.get("text", "word"))
    if not column:
        return np.full(len(table.cells), np.nan)
    times = table.numbers(column)
    intervals = np.diff(np.sort(times[np.isfinite(times)]))
    if len(intervals) and np.median(intervals) > LONGEST_USUAL_INTERVAL:
        raise InputError(
            f'{table.path}: by "{column}", trials are {np.median(intervals):.0f} apart, which cannot be seconds. '
            f"If these are the recording's samples, add {option('columns', {'sample': column})}; otherwise convert "
            "them to seconds."
        )
    return times


def _psychopy_onsets(table: Table, text_column: str) -> str | None:
    """Return the column in which PsychoPy's Builder noted when the word's component started."""
    started = [
        name
        for name in table.cells.columns
        if name.lower().endswith(".started") and not table.text(name).isin(["", "None"]).mean() > 0.5
    ]
    likeliest = (text_column, "word", "stim", "target", "text", "trial")
    return min(started, key=lambda name: [part not in name.lower() for part in likeliest], default=None)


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
