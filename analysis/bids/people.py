"""participants.tsv, from a study into a BIDS dataset and back."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from analysis.bids.sidecars import bids_label
from study.errors import InputError, first_few
from study.formats.files import write_json
from study.formats.table_layout import fold_name
from study.formats.tables import write_table
from study.participants import (
    EXCLUDE,
    ID_COLUMNS,
    LIKE_EXCLUDE,
    PARTICIPANTS_NAME,
    Participants,
    participant_table,
    update_participants,
)
from study.trials import OUR_COLUMNS


def export_participants(root: Path, people: Participants, subjects: Sequence[str]) -> list[str]:
    """Write the rows of the subjects who are in a dataset, and return any note."""
    rows = people.of(subjects)
    excludes = bool((rows[EXCLUDE] != "").any())
    table = rows[[*people.columns, *[EXCLUDE] * excludes]].reset_index(drop=True)
    described = dict.fromkeys(people.columns, "A column of the study's own table of participants.")
    described |= {EXCLUDE: "Why this person is left out of the analysis; n/a if they are not."} if excludes else {}
    table.insert(0, ID_COLUMNS[0], [f"sub-{bids_label(subject)}" for subject in rows.index])
    write_table(root / PARTICIPANTS_NAME, table, missing="n/a")
    if not described:
        return []
    write_json(root / "participants.json", {name: {"Description": text} for name, text in described.items()})
    return [
        f"The dataset's {PARTICIPANTS_NAME} has the columns {', '.join(described)}. "
        "Before you publish it, check that none of them identifies a person."
    ]


def read_dataset_participants(path: Path, language: str) -> dict[str, dict[str, str]]:
    """Return the filled cells of a dataset's participants.tsv by BIDS label, under names that a study can have."""
    table = participant_table(path, language)
    if table is None:
        return {}
    key = next(name for name in ID_COLUMNS if name in table)
    labels = table.text(key).map(bids_label)
    table.refuse(key, labels.duplicated().to_numpy(), "has a row above already. Keep one row for each person.")
    own = [str(name) for name in table.cells if name != key]
    names = {name: f"participant_{name}" if name in OUR_COLUMNS else name for name in own}
    if EXCLUDE not in table:
        names |= {name: EXCLUDE for name in own if fold_name(name) in LIKE_EXCLUDE}
    cells = pd.DataFrame({new: table.text(old) for old, new in names.items()}, index=table.cells.index)
    rows = zip(labels, cells.to_numpy().tolist(), strict=True)
    return {label: {name: cell for name, cell in zip(cells.columns, row, strict=True) if cell} for label, row in rows}


def import_participants(study: Path, people: Mapping[str, Mapping[str, str]], language: str) -> list[str]:
    """Add people's cells to a study's participants.tsv, and return notes. No cell that is filled there is changed."""
    people = {subject: cells for subject, cells in people.items() if cells}
    if not people:
        return []
    try:
        kept = update_participants(study, people, language=language, overwrite=False)
    except InputError as error:
        return [f"The dataset's participants are not added. {error} Then import the dataset again."]
    columns = dict.fromkeys(name for cells in people.values() for name in cells)
    notes = [f"{study / PARTICIPANTS_NAME} has the dataset's columns {first_few(columns)}."]
    if kept:
        cells = first_few(f"{column} of {subject}" for subject, column in kept)
        notes.append(f"The dataset disagrees with it, and the study's own values are kept, for: {cells}.")
    return notes
