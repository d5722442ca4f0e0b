"""What is particular to the tables that PsychoPy writes: rows for loops, and a start time for every component."""

import re

import pandas as pd

from study.formats.tables import Table

COUNTER = re.compile(r".+\.this(N|TrialN|RepN|Index)")
RAREST_SHARE = 0.2  # of the rows, in a column of onsets


def start_columns(table: Table, text_column: str) -> list[str]:
    """Return the columns that say when a routine or component started, those likeliest to be the stimulus's first."""
    started = [name for name in table.cells.columns if name.lower().endswith(".started")]
    likeliest = (text_column.lower(), "word", "stim", "target", "text", "trial")
    shares = {name: _filled(table, name).mean() for name in started}
    common = [name for name in started if shares[name] >= RAREST_SHARE]
    return sorted(common, key=lambda name: [shares[name] <= 0.5, *(part not in name.lower() for part in likeliest)])


def stimulus_rows(table: Table, text: pd.Series, category: pd.Series, onsets: str | None) -> pd.Series:
    """Say which rows are stimuli. A loop around the trials ends with a row of its own, and one inside adds rows."""
    names = [name for name in table.cells.columns if COUNTER.fullmatch(name)]
    counted = pd.DataFrame({name: _filled(table, name) for name in names}, index=table.cells.index, dtype=bool)
    depth = counted.sum(axis=1)
    sure = _filled(table, onsets) if onsets else (depth == depth.max()) & ((text != "") | bool((text == "").all()))
    if not sure.any():
        return ~sure
    no_text = (text == "") & bool((text[sure] != "").all())
    usual, seen = counted[sure].all(), counted[sure].any()
    outer = (~counted.loc[:, usual]).any(axis=1) & ~counted.loc[:, ~seen].any(axis=1)
    inner = pd.Series(False, table.cells.index)
    for name in (name for name in names if name.endswith(".thisN")):
        passes = pd.to_numeric(table.text(name), errors="coerce")
        if (passes[sure] == 0).all():
            inner |= (passes > 0) & (text == text.shift()) & (category == category.shift())
    if onsets and usual.any():  # a row with a stimulus's own counters and no onset is another part of its trial
        trial = pd.MultiIndex.from_arrays([text, *(table.text(name) for name in usual.index[usual])])
        inner |= trial.isin(trial[sure])
    return sure | ~(no_text | outer | inner)


def continuations(table: Table, column: str, others: list[str]) -> list[str]:
    """Return a column of onsets and those that go on where it is empty, as those of another loop's routine do."""
    columns, filled = [column], _filled(table, column)
    for other in others:
        if (more := _filled(table, other)).any() and not (more & filled).any():
            columns, filled = [*columns, other], filled | more
    return columns


def _filled(table: Table, column: str) -> pd.Series:
    return ~table.text(column).str.lower().isin(["", "none", "nan", "na"])
