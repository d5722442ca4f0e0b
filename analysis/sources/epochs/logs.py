"""A log of all the trials, laid over the epochs that were kept of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.readers.triggers import trigger_label
from analysis.sources.epochs.stored import CODE, EPOCH
from study.arrays import Indices
from study.errors import InputError, option
from study.formats.tables import Table
from study.trials import SESSION


def with_log(own: Table, log: Table, events: pd.DataFrame, *, is_numbered: bool) -> Table:
    """Return the log's rows, each with its epoch, having checked them against what the epochs say of themselves."""
    held = replace(own, cells=own.cells[own.cells[EPOCH].notna()])
    if "trial" in log and log.integers("trial").is_unique:
        log = replace(log, cells=log.cells.loc[log.integers("trial").sort_values(kind="stable").index])
    rows = _log_rows(own, held, log, events, is_numbered=is_numbered)
    for name in ("category", "item", "text", "word"):
        if name in own and name in log:
            theirs, ours = log.text(name).to_numpy()[rows], held.text(name).to_numpy()
            if (differs := (theirs != ours) & (theirs != "") & (ours != "")).any():
                first = int(differs.argmax())
                complaint = f'its {name} is "{theirs[first]}", but its epoch in {own.path} has "{ours[first]}".'
                raise log.error(log.cells.index[rows[first]], f"{complaint} Check that they belong together.")
    added = held.cells.set_axis(log.cells.index[rows]).drop(columns=[*log.cells, "trial", *SESSION], errors="ignore")
    cells = log.cells.join(added).assign(trial=np.arange(1, len(log.cells) + 1))
    if "category" in added and (cells[EPOCH].isna()).any():
        raise InputError(
            f'{log.path} has no column "category". Name yours with {option("columns", {"category": "NAME"})}.'
        )
    return replace(log, cells=cells, headings={**own.headings, **log.headings})


def _log_rows(own: Table, held: Table, log: Table, events: pd.DataFrame, *, is_numbered: bool) -> Indices:
    """Return each epoch's row in the log: by its trial, by its place, or by the one way in which the codes fit."""
    if "trial" in log and log.integers("trial").is_unique and is_numbered:
        rows = pd.Index(log.integers("trial")).get_indexer(held.integers("trial"))
        if (rows >= 0).all():
            return rows
    if len(log.cells) == len(own.cells):
        return np.flatnonzero(own.cells[EPOCH].notna())
    if CODE in log:
        codes = events.dropna(subset=EPOCH).set_index(EPOCH)[CODE][held.cells[EPOCH]].map(trigger_label).tolist()
        logged = log.text(CODE).map(trigger_label).tolist()
        forwards, backwards = _earliest(codes, logged), _earliest(codes[::-1], logged[::-1])
        if len(forwards) == len(codes) and forwards == [len(logged) - 1 - row for row in backwards[::-1]]:
            return np.array(forwards)
    raise InputError(
        f"{log.path} has {len(log.cells):,} rows and {own.path} has {len(held.cells):,} epochs, and it is not certain "
        'which belong together. Give both a column "trial", or keep the bad epochs in the file and mark them.'
    )


def _earliest(wanted: list[str], among: list[str]) -> list[int]:
    """Return the first places at which `wanted` comes in order, as far as it does."""
    rest = enumerate(among)
    places = [next((place for place, code in rest if code == one), -1) for one in wanted]
    return [place for place in places if place >= 0]
