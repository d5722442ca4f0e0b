"""Long tables, which have a row for each time or channel of an epoch. No such row may pass for a trial."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.sources.epochs.stored import StoredEpochs, events_of
from analysis.sources.tables.columns import columns_named
from analysis.sources.tables.values import as_seconds, in_microvolts, require_one_unit
from study.arrays import Flags, Floats, Indices
from study.errors import InputError, option
from study.formats.tables import Table
from study.trials import SESSION

KEY = r"epoch(id|nr|no|number|index)?|trial(id|nr|no|num|number|index)?"
TIME = r"times?|time(ms|sec|seconds|point|inms)|latency|t|ms|sec|seconds|samples?"
CHANNEL = r"channels?|chan|ch|ch(annel)?name|electrodes?|sensor"
OTHER_AXIS = r"roi|region|cluster|(time)?window|component|hemisphere"
VALUE = r"value|voltage|eeg|uv|amp"
DESIGN = ("category", "item", "text", "word", "position")
LONGEST_STEP = 0.1  # seconds between two samples
FIRST_SAMPLES = 5
MISTYPED_SHARE = 0.2  # if the word changes within more of the trials, their rows are no samples
ONE_CHANNEL = "amplitude"


@dataclass(frozen=True)
class Layout:
    """Each row's epoch, counted from 0 as they first appear, and the columns that tell an epoch's rows apart."""

    epochs: Indices
    key: str | None
    time: str | None
    channel: str | None

    def __str__(self) -> str:
        return " and ".join(f'"{name}"' for name in (self.time, self.channel) if name)


def long_layout(table: Table, predictors: Iterable[str] = ()) -> Layout | None:
    """Return how a table is long, or None if it has a row for each trial. Refuse any other repeating of trials."""
    cells = table.cells
    keys = columns_named(table, KEY)
    times = [name for name in columns_named(table, TIME) if _holds_samples(table, name)]
    channels, others = (
        [n for n in columns_named(table, kind) if cells[n].nunique() > 1] for kind in (CHANNEL, OTHER_AXIS)
    )
    time = min(times, key=lambda name: name.lower().startswith("sample"), default=None)
    others += [] if time else [name for name in cells.columns if _starts_like_times(table, name)]
    axes = [name for name in (time, *channels[:1]) if name]
    if not (axes or others or (keys and "trial" not in table)):
        return None
    sessions = [name for name in (*SESSION, "block") if name in table]

    def numbered(names: list[str], *more: pd.Series) -> Indices:
        groups = cells.groupby([*names, *more], sort=False, dropna=False).ngroup()
        return np.asarray(groups, np.intp)

    if keys:
        epochs = numbered([*sessions, *keys])
    else:
        epochs = numbered(sessions, cells.groupby([*sessions, *axes, *others], dropna=False).cumcount())
    sizes = np.bincount(epochs)
    is_regular = keys or (len(sizes) > 1 and np.mean(sizes == np.median(sizes)) > 0.9)
    if sizes.mean() < 1.9 or not is_regular:
        return None
    design = [name for name in (*DESIGN, *predictors) if name in table and name not in (*axes, *others)]
    strays = {name: _strays(table, name, epochs) for name in design}
    telling = [name for name in design if name in DESIGN] or design
    mixed = [epochs[flags] for name, flags in strays.items() if name in telling]
    if any(len(np.unique(numbers)) > MISTYPED_SHARE * len(sizes) for numbers in mixed):
        return None
    if not axes or pd.DataFrame({" epoch": epochs}, cells.index).join(cells[axes]).duplicated().any():
        apart = f'"{others[0]}"' if others else "some other column"
        raise InputError(
            f"{table.path} has about {sizes.mean():.0f} rows for each trial, which differ in {apart}. Keep one row for "
            f"each trial, or name the columns that tell them apart, as in {option('columns', {'subject': 'ID'})}, "
            f"{option('columns', {'time': 'Zeit'})} or {option('columns', {'channel': 'Kanal'})}."
        )
    for name in [*design, *["kind"] * ("kind" in table)]:
        complaint = "differs from the first row of its trial. Write the same on all the rows of a trial."
        table.refuse(name, strays[name] if name in strays else _strays(table, name, epochs), complaint)
    key = "trial" if "trial" in keys and not _changes(pd.Series(epochs), numbered([*sessions, "trial"])).any() else None
    return Layout(
        epochs, key or next((name for name in keys if name != "trial"), None), time, next(iter(channels), None)
    )


def with_channel_columns(table: Table, layout: Layout) -> Table:
    """Return a table that has a row for each trial and channel as one with a column for each channel."""
    values, channels, _ = _cube(table, layout, table.numbers(_value_column(table))[:, None], [])
    trials = _one_row_each(table, layout, [_value_column(table)])
    cells = trials.join(pd.DataFrame(values[..., 0], trials.index, channels))
    return replace(table, cells=cells, headings={name: name for name in cells.columns} | dict(table.headings))


def as_epochs(
    table: Table, layout: Layout, is_channel: Callable[[str], bool], unit: str
) -> tuple[StoredEpochs, list[str]]:
    """Return a table that has a row for each trial and time as epochs, and notes on how it was read."""
    if layout.time and layout.time.lower().startswith("sample"):
        raise InputError(
            f'{table.path} has a row for each "{layout.time}" of a trial, but not its time. Add a column "time", in '
            "seconds from the word's onset."
        )
    names = [] if layout.channel else [name for name in table.cells.columns if is_channel(name)]
    used = names or [_value_column(table)]
    values, notes = in_microvolts(table.path, np.array([table.numbers(name) for name in used]).T, unit)
    require_one_unit(table.path, values, table.cells[[name for name in SESSION if name in table]])
    cube, channels, times = _cube(table, layout, values, names or [ONE_CHANNEL])
    data, trials = cube.astype(np.float32), _one_row_each(table, layout, used).reset_index(drop=True)
    is_eeg = [True] * len(channels)
    if layout.channel and "ch_type" in table:
        is_eeg = list(pd.Index(channels).isin(table.text(layout.channel)[table.text("ch_type") == "eeg"]))
    count, blank = len(data), [""] * len(data)
    events = events_of(range(count), range(count), blank, blank, [np.nan] * count)
    notes.insert(0, f"{table.path.name} has a row for each {layout} of a trial, and is read as epochs.")
    stored = StoredEpochs(table.path, tuple(channels), tuple(is_eeg), times, lambda: data, events, trials)
    return stored, notes


def _holds_samples(table: Table, name: str) -> bool:
    distinct = replace(table, cells=table.cells[[name]].dropna().drop_duplicates())
    if not 2 < len(distinct.cells) <= len(table.cells) / 2:
        return False
    times = distinct.values(name)
    if times.dtype != float:  # a stray cell is named when the times are read
        times = pd.to_numeric(times.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)
        if times.count() <= max(2, len(times) / 2):
            return False
    steps = np.diff(np.sort(as_seconds(times.dropna().to_numpy())))
    return name.lower().startswith("sample") or bool(np.median(steps) <= 1.001 * LONGEST_STEP)


def _starts_like_times(table: Table, name: str) -> bool:
    """Say whether a column of any name rises evenly from the baseline, as the samples of an epoch do."""
    first = replace(table, cells=table.cells[[name]].head(FIRST_SAMPLES)).values(name)
    if first.dtype != float or len(first) < FIRST_SAMPLES or not first.iloc[0] <= 0:
        return False
    steps = np.diff(first)
    return bool(steps.min() > 0.7 * steps.max() > 0 and (steps != 1).any()) and _holds_samples(table, name)


def _changes(column: pd.Series, epochs: Indices) -> Flags:
    """Say which rows differ from the first of their epoch."""
    codes = pd.factorize(column)[0]
    _, first_rows = np.unique(epochs, return_index=True)
    firsts = codes[first_rows]
    return np.asarray(codes != firsts[epochs], bool)


def _strays(table: Table, name: str, epochs: Indices) -> Flags:
    """Say which cells differ from the first of their epoch by more than spaces."""
    changes = _changes(table.cells[name], epochs)
    return _changes(table.text(name), epochs) if changes.any() else changes


def _value_column(table: Table) -> str:
    found = ["amplitude"] if "amplitude" in table else columns_named(table, VALUE)
    if len(found) != 1:
        raise InputError(
            f"{table.path} has several rows for each trial, and it is not clear which column holds the EEG. "
            f"Name it as in {option('columns', {'amplitude': 'Voltage'})}."
        )
    return found[0]


def _cube(table: Table, layout: Layout, values: Floats, names: Sequence[str]) -> tuple[Floats, list[str], Floats]:
    """Return epochs x channels x times, with the channels and the times."""
    times, columns = np.zeros(1), np.zeros(len(values), np.intp)
    if layout.time:
        times, columns = np.unique(
            as_seconds(table.numbers(layout.time, missing_ok=False)).round(6), return_inverse=True
        )
        if np.median(np.bincount(columns)) < (layout.epochs.max() + 1) / 2:
            raise InputError(
                f'{table.path}: the trials do not share their values of "{layout.time}". Count it from each word\'s '
                "onset, at one sampling rate."
            )
    rows, channels = pd.factorize(table.text(layout.channel)) if layout.channel else (None, pd.Index(names))
    cube = np.full((layout.epochs.max() + 1, len(channels), len(times)), np.nan)
    if rows is None:
        cube[layout.epochs, :, columns] = values
    else:
        cube[layout.epochs, rows, columns] = values[:, 0]
    return cube, list(channels), times


def _one_row_each(table: Table, layout: Layout, values: Sequence[str]) -> pd.DataFrame:
    """Return the columns that belong to whole epochs, with the one that counts them as `trial`."""
    if "rejected" in table:  # one marked sample or channel rejects its epoch
        marked = np.bincount(layout.epochs, table.flags("rejected")) > 0
        table = replace(table, cells=table.cells.assign(rejected=marked[layout.epochs]))
    cells = table.cells.drop(columns=[*values, "ch_type"], errors="ignore")
    own = [name for name in cells if name in (*DESIGN, "kind") or not _changes(cells[name], layout.epochs).any()]
    trials = cells[own].iloc[np.unique(layout.epochs, return_index=True)[1]]
    if layout.key and layout.key != "trial":
        trials = trials.rename(columns={"trial": "logged_trial"}).assign(trial=trials[layout.key])
    return trials
