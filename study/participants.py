"""STUDY/participants.tsv: a row for each person, with a reason for any exclusion and the study's own columns."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from filelock import FileLock

from study.errors import InputError, first_few
from study.formats.files import read_text, replacing
from study.formats.table_layout import find_header, fold_name
from study.formats.tables import FLAGS, MISSING_VALUES, Table, as_cell, read_table
from study.reporting import note
from study.sessions import plain_id
from study.trials import OUR_COLUMNS, refuse_clashes

PARTICIPANTS_NAME = "participants.tsv"
ID_COLUMNS = ("participant_id", "subject")
EXCLUDE = "exclude"
LIKE_EXCLUDE = ("excluded", "exclusion", "exclude?")
NO_REASON = "no reason given"
TICKS = FLAGS | dict.fromkeys(["x", "✓", "oui", "si", "sí", "vrai", "exclude", "excluded"], True)
TICKS |= dict.fromkeys(["-", "–", "non", "faux", "nee", "include", "included", "keep", "ok"], False)


@dataclass(frozen=True)
class Participants:
    """The table's rows by ID, without any "sub-". Its first column is `exclude`: a reason, or ""."""

    path: Path
    frame: pd.DataFrame

    @property
    def columns(self) -> list[str]:
        """The study's own columns, such as group and age."""
        return list(self.frame.columns.drop(EXCLUDE))

    def of(self, subjects: Iterable[str]) -> pd.DataFrame:
        """Return a row for each distinct subject, under the ID as given. Someone who is not listed has empty cells.

        A spreadsheet turns 007 into 7, so an ID is also found if it differs only in its typing.
        """
        wanted = list(dict.fromkeys(map(str, subjects)))
        rows = self.frame.reindex(_listed_as(wanted, list(self.frame.index), self.path))
        return rows.set_axis(pd.Index(wanted, name="subject", dtype="str")).fillna({EXCLUDE: ""})

    def excluded(self, subjects: Iterable[str]) -> dict[str, str]:
        """Return the reason for each of these subjects who is to be left out."""
        return {str(subject): reason for subject, reason in self.of(subjects)[EXCLUDE].items() if reason}

    def mismatches(self, subjects: Iterable[str]) -> list[str]:
        """Return a sentence on the subjects who have no row, and one on exclusions that name none of the subjects."""
        wanted = list(dict.fromkeys(map(str, subjects)))
        listed = _listed_as(wanted, list(self.frame.index), self.path)
        unlisted = [subject for subject, name in zip(wanted, listed, strict=True) if name is None and self.columns]
        idle = [name for name in self.frame.index[self.frame[EXCLUDE] != ""] if name not in listed]
        told = {f"has no row for {first_few(unlisted)}": unlisted, f"excludes {first_few(idle)}, with no data": idle}
        return [f"{self.path.name} {text}." for text, names in told.items() if names and len(self.frame)]

    def join(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return trials with their `subject`'s columns, but not `exclude`. No row is dropped or moved."""
        if not self.columns:
            return trials
        subjects = trials["subject"].astype("str")
        added = self.of(subjects.unique())[self.columns].reindex(subjects).set_axis(trials.index)
        shared = [name for name in added if name in trials]
        for name in shared:
            if not trials[name].astype(object).fillna("").eq(added[name].astype(object).fillna("")).all():
                raise InputError(
                    f'{self.path} has a column "{name}", and the trials have another of that name. '
                    f'Rename the one in {self.path.name}, for example to "participant_{name}".'
                )
        return pd.concat([trials, added.drop(columns=shared)], axis=1)


def read_participants(study: str | Path, *, language: str | None = None) -> Participants:
    """Return a study's participants. A study without the file has none."""
    path = Path(study, PARTICIPANTS_NAME)
    if not path.exists():
        for other in Path(study).glob("[Pp]articipants.*"):
            if other.suffix.lower() in {".tsv", ".csv", ".txt", ".xlsx"}:
                note(f"{other} is not read. To use it, save it as text under the name {PARTICIPANTS_NAME}.")
    table = participant_table(path, language)
    if table is None:
        return Participants(path, pd.DataFrame({EXCLUDE: []}, index=pd.Index([], dtype="str"), dtype="str"))
    key = _id_column(table.cells.columns, path)
    own = table.cells.columns.drop([*ID_COLUMNS, EXCLUDE], errors="ignore")
    refuse_clashes(path, own, OUR_COLUMNS)
    for name in own:
        if fold_name(name) in LIKE_EXCLUDE and EXCLUDE not in table:
            raise InputError(f'{path}: its column "{name}" would exclude nobody. Name it "{EXCLUDE}".')
    reasons = table.text(EXCLUDE) if EXCLUDE in table else pd.Series("", table.cells.index, "str")
    frame = pd.DataFrame({EXCLUDE: reasons.map(_reason).astype("str"), **{name: _values(table, name) for name in own}})
    return Participants(path, frame.set_axis(pd.Index(_ids(table, key), dtype="str")))


def participant_fields(study: str | Path, *, language: str | None = None) -> list[str]:
    """Return the study's own columns, also where the file has only its header so far."""
    path = Path(study, PARTICIPANTS_NAME)
    if participant_table(path, language) is not None:
        return read_participants(study, language=language).columns
    _, rows, header = _rows(path, language)
    return [name.strip() for name in rows[header] if fold_name(name) not in ("", *ID_COLUMNS, EXCLUDE)]


def participant_table(path: Path, language: str | None = None) -> Table | None:
    """Return the cells of a participants.tsv, or None if it is absent or lists nobody."""
    if not path.exists():
        return None
    _, rows, header = _rows(path, language)
    if not any(cell.strip() for row in rows[header + 1 :] for cell in row):
        return None
    key = _id_column(rows[header], path)
    return read_table(path, required=[key], optional=[*ID_COLUMNS, EXCLUDE], language=language)


def update_participants(
    study: str | Path,
    people: Mapping[str, Mapping[str, object]],
    *,
    language: str | None = None,
    overwrite: bool = True,
) -> list[tuple[str, str]]:
    """Set some cells of some people, as in {"07": {"group": "control"}}. Missing rows and columns are added.

    Every other cell, the title rows and the separator stay as they were typed. None empties a cell.
    Without `overwrite`, a cell that says something else stays too, and its subject and column are returned.
    """
    path = Path(study, PARTICIPANTS_NAME)
    refuse_clashes(path, (name for cells in people.values() for name in cells), [*OUR_COLUMNS, *ID_COLUMNS])
    kept = []
    with FileLock(path.with_name(f".{PARTICIPANTS_NAME}.lock")):
        table = participant_table(path, language)
        separator, rows, top = _rows(path, language)
        key = _id_column(rows[top], path)
        places = {} if table is None else dict(zip(_ids(table, key), table.cells.index - 1, strict=True))
        for subject, name in zip(people, _listed_as(list(people), list(places), path), strict=True):
            if name is None:
                rows.append([])
            row = rows[-1] if name is None else rows[places[name]]
            label = f"sub-{_bare(subject)}" if key == "participant_id" else _bare(subject)
            for column, value in {**({key: label} if name is None else {}), **people[subject]}.items():
                if not _set_cell(rows[top], row, column, value, overwrite=overwrite):
                    kept.append((subject, column))
        text = io.StringIO()
        padded = (row + [""] * (len(rows[top]) - len(row)) * (place > top) for place, row in enumerate(rows))
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(padded)
        try:
            with replacing(path) as draft:  # Excel takes a file for UTF-8 only if it starts with the mark
                draft.write_bytes(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))
        except PermissionError:
            raise InputError(f"{path} cannot be written. If it is open in a spreadsheet, close it there.") from None
    return kept


def _rows(path: Path, language: str | None) -> tuple[str, list[list[str]], int]:
    """Return the file's separator, all its rows as typed, and the header's place among them."""
    text = read_text(path, language=language) if path.exists() else ""
    if not text.strip():
        return "\t", [[ID_COLUMNS[0]]], 0
    for key in ID_COLUMNS:
        try:
            separator, _, number, _ = find_header(path, text, [key])
            return (
                separator,
                list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)),
                number - 1,
            )
        except InputError:
            continue
        except csv.Error as error:
            raise InputError(f"{path} cannot be read ({error}). Check its quotation marks.") from None
    raise _no_id_column(path)


def _id_column(header: Iterable[str], path: Path) -> str:
    names = {*map(fold_name, header)}
    if not (found := [name for name in ID_COLUMNS if name in names]):
        raise _no_id_column(path)
    return found[0]


def _no_id_column(path: Path) -> InputError:
    return InputError(f'{path} does not say whom each row is about. Name the column of IDs "participant_id".')


def _bare(subject: str) -> str:
    return subject.strip().removeprefix("sub-")


def _ids(table: Table, key: str) -> list[str]:
    ids = table.text(key).map(_bare)
    table.refuse(key, (ids == "").to_numpy(), "is not an ID. Fill it in, or delete the row.")
    table.refuse(key, ids.duplicated().to_numpy(), "has a row above already. Keep one row for each person.")
    if all(name in table for name in ID_COLUMNS):
        differs = ids.map(plain_id) != table.text("subject").map(plain_id)
        complaint = f'is not the row\'s "{table.headings[key]}". Correct it, or rename the column.'
        table.refuse("subject", (differs & (table.text("subject") != "")).to_numpy(), complaint)
    return ids.tolist()


def _values(table: Table, column: str) -> pd.Series:
    values = table.values(column)
    return values if pd.api.types.is_numeric_dtype(values) else values.mask(values.isin(["NA", "N/A", "#N/A"]))


def _listed_as(subjects: list[str], listed: list[str], path: Path) -> list[str | None]:
    """Return each subject's ID as the table has it. Two people are never given one row, nor one person two."""
    exact = set(listed) & {*map(_bare, subjects)}
    alike: dict[str, list[str]] = {}
    for name in (name for name in listed if name not in exact):
        alike.setdefault(plain_id(name), []).append(name)
    found: list[str | None] = []
    for subject in subjects:
        fitting = [_bare(subject)] * (_bare(subject) in exact) + alike.get(plain_id(subject), [])
        if len(fitting) > 1:
            raise InputError(f'{path}: "{fitting[0]}" and "{fitting[1]}" both fit subject {subject}. Keep one row.')
        if fitting and fitting[0] in found:
            other = subjects[found.index(fitting[0])]
            raise InputError(f'{path}: "{fitting[0]}" fits both {other} and {subject}. Write each ID exactly.')
        found.append(fitting[0] if fitting else None)
    return found


def _set_cell(header: list[str], row: list[str], column: str, value: object, *, overwrite: bool) -> bool:
    """Set a cell, and say whether it now has this value."""
    if not column.strip():
        raise InputError(f"A column of {PARTICIPANTS_NAME} cannot have an empty name. Give it one.")
    if fold_name(as_cell(column.strip())) not in map(fold_name, header):
        header.append(as_cell(column.strip()))
    place = [*map(fold_name, header)].index(fold_name(as_cell(column.strip())))
    row += [""] * (place + 1 - len(row))
    text = "" if value is None else " ".join(str(value).split())
    text = "" if text.lower() in MISSING_VALUES and not isinstance(value, str) else as_cell(text)
    if overwrite or row[place].strip().lower() in MISSING_VALUES:
        row[place] = text
    return _as_meant(row[place], column) == _as_meant(text, column)


def _as_meant(cell: str, column: str) -> object:
    """Return a cell without what an export changes: the spelling of a number or of a tick."""
    try:
        return float(cell.replace(",", ".")) if column != EXCLUDE else _reason(cell.strip())
    except ValueError:
        return cell.strip()


def _reason(cell: str) -> str:
    return {True: NO_REASON, False: "", None: cell}[TICKS.get(cell.lower())]
