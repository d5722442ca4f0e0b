"""The events.tsv that `export` writes, and reading it back exactly, with every column of the user's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.bids.sidecars import Origin
from analysis.importing.sequences import RECORDING
from analysis.readers.recording import NOWHERE
from study.arrays import Indices
from study.formats.tables import read_table
from study.plans import PLAN_COLUMNS
from study.trials import PAPER_MEASURES, Trials, own_columns_of, written_by_us

COLUMNS = ["onset", "duration", "trial_type", "sample", *PLAN_COLUMNS, "response_time", "code", "interrupted"]
NUMBERS = {*COLUMNS, *PAPER_MEASURES} - {"trial_type", "kind", "text", "category"}
DESCRIPTIONS = {
    "trial_type": "The word's category, or nonword.",
    "sample": "The onset as a sample from 0, with the display's lag; n/a if the trial was shown but not recorded.",
    "trial": "The trial's number in the session.",
    "block": "The block; 0 is practice.",
    "kind": "word or nonword.",
    "text": "What was shown.",
    "category": "The word's category.",
    "run": "The number of the run of words from one category.",
    "position": "The word's place in that run, from 1.",
    "isi": "The planned fixation after the stimulus, in seconds.",
    "code": "The trigger code.",
    "interrupted": "Whether the session stopped during this trial.",
}


def events_table(events: pd.DataFrame, onsets: Indices, rate: float) -> pd.DataFrame:
    """Return a session's events on the clock of one recording, in which they began at these samples."""
    samples = pd.Series(onsets, dtype="Int64").mask(onsets == NOWHERE)
    own = [name for name in Trials(events).own_columns if name != "trial_type"]
    return events.assign(
        onset=samples / rate,
        trial_type=events.get("trial_type", events.category.mask(events.kind == "nonword", "nonword")),
        sample=samples,
        interrupted=events.interrupted.astype(int),
    )[[*COLUMNS, *own]]


def read_exported(paths: Sequence[Path], origin: Origin) -> pd.DataFrame | None:
    """Return one session's events without the columns that the export added; None if ours are no longer there."""
    tables = [read_table(path, as_text=lambda name: name not in NUMBERS) for path in paths]
    if not all(name in table for table in tables for name in COLUMNS):
        return None
    parts = []
    for number, table in enumerate(tables):
        part = pd.DataFrame(
            {name: table.text(name) for name in ("kind", "text", "category")}
            | {name: table.numbers(name) for name in ("onset", "duration", "isi", "response_time")}
            | {name: table.integers(name, missing_ok=False) for name in ("trial", "block")}
            | {name: table.integers(name) for name in ("run", "position", "code")}
            | {"interrupted": table.flags("interrupted")}
        )
        holder = pd.Series(number, part.index).where(part.onset.notna())
        parts.append(part.rename(columns={"onset": "time"}).assign(segment=number + 1, **{RECORDING: holder}))
    events = pd.concat(parts, ignore_index=True)
    # A column's type is settled over the whole session: one run may have only numbers in a column of text.
    whole = replace(tables[0], cells=pd.concat([table.cells for table in tables], ignore_index=True))
    used = {*COLUMNS, *origin.added_columns, *written_by_us(whole)}
    if not whole.text("trial_type").equals(events.category.mask(events.kind == "nonword", "nonword")):
        used.remove("trial_type")
    own = own_columns_of(whole, used)
    texts = {name: whole.text(name).replace("", None) for name in origin.text_columns if name in own}
    return events.join(own.assign(**texts)).sort_values("trial", kind="stable")
