"""The EEG in tables: amplitudes, time courses and channel means, in µV and in the order of the trials."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis.sources.tables.trials import in_order
from analysis.sources.tables.values import as_seconds, in_microvolts
from study.arrays import Floats
from study.errors import InputError
from study.formats.tables import Table

# The names of the 10-5 system, and those that amplifiers give to their sockets.
CHANNEL = r"(?i)(Fp|AFp?|[ACFT]?[CFPT]{1,2}|P?PO|POO|OI?|I)(z|\d\d?h?)|Nz|([A-H]|EEG|Ch)[ _-]?\d{1,3}"
TIME = r"(?:X(?=\d))?([+−-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?) ?(?:m?s)?"  # R puts an X before a name that is a number
KEYS = ["subject", "session", "trial"]


@dataclass(frozen=True)
class Signals:
    """Columns of EEG, with a row for each trial."""

    names: list[str]
    values: Floats
    notes: Sequence[str] = ()


def is_time(name: str) -> bool:
    return bool(re.fullmatch(TIME, normalize("NFKC", name)))


def require_unbroken_times(table: Table) -> None:
    """Refuse a column among the times that is none, since it is probably a misnamed one."""
    names = table.cells.columns
    if times := [place for place, name in enumerate(names) if is_time(name)]:
        for stray in names[times[0] : times[-1]].difference(names[times]):
            raise InputError(f'{table.path}: the column "{stray}" stands among times. Name it by its time alone.')


def is_channel(name: str, roi: Sequence[str]) -> bool:
    return bool(re.fullmatch(CHANNEL, name)) or name.casefold() in map(str.casefold, roi)


def seconds(names: Sequence[str]) -> Floats:
    """Return the times that these columns are named by."""
    numbers = (re.sub(TIME, r"\1", normalize("NFKC", name)) for name in names)
    times = np.array([float(number.replace(",", ".").replace("−", "-")) for number in numbers])
    return as_seconds(times)


def signals_of(tables: Sequence[Table], wanted: Callable[[str], bool], unit: str) -> Signals | None:
    """Return the `wanted` columns, with the rows as they stand in the tables; None where there are none."""
    names = [name for name in tables[0].cells.columns if wanted(name)]
    for table in tables:
        if odd := sorted({name for name in table.cells.columns if wanted(name)} ^ set(names)):
            raise InputError(
                f'Of {tables[0].path} and {table.path}, only one has the column "{odd[0]}". Give all the same columns.'
            )
    if not names:
        return None
    values = np.concatenate([np.array([table.numbers(name) for name in names]).T for table in tables])
    return Signals(names, *in_microvolts(tables[0].path.parent if tables[1:] else tables[0].path, values, unit))


def matched_rows(trials: pd.DataFrame, tables: Sequence[Table]) -> pd.Series:
    """Return, for each trial, the place of its row among these other tables' rows; -1 for none or a rejected one."""
    path, others = tables[0].path, in_order(tables)
    by_block = "block" in tables[0] and trials.duplicated(KEYS).any()
    keys = [*KEYS, "block"] if by_block else KEYS
    if "trial" not in tables[0]:
        counts = [frame.value_counts(KEYS[:2]) for frame in (others, trials)]
        if not counts[0].eq(counts[1].reindex(counts[0].index)).all():
            raise InputError(f'{path} has no column "trial", and not one row for each trial. Add that column.')
        keys = KEYS[:2]
    own, theirs = (frame.assign(showing=frame.groupby(keys).cumcount()) for frame in (trials, others))
    found = pd.MultiIndex.from_frame(own[[*keys, "showing"]]).get_indexer(
        pd.MultiIndex.from_frame(theirs[[*keys, "showing"]])
    )
    items, their_items = trials.item.to_numpy()[found], others.item.to_numpy()
    strange = (found < 0) | ((items != their_items) & (items != "") & (their_items != ""))
    if strange.any():
        row = others.iloc[strange.argmax()]
        raise InputError(
            f"{path.parent if tables[1:] else path}: trial {row.trial} of subject {row.subject} is not in the table "
            "of trials, or has another item there. Give both the same subjects, sessions and trials."
        )
    rows = np.full(len(trials), -1)
    rows[found] = np.where(others.rejected & ~trials.rejected.to_numpy()[found], -1, others.index)
    return pd.Series(rows, index=trials.index)
