"""A study's words and non-words, and the faults that would spoil an experiment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from model.learners.vectors import advising_on_columns
from study.errors import InputError
from study.formats.tables import Table, TableSource, plain_spelling, read_table
from study.plans import OPTIONAL_COLUMNS, optional_columns
from study.settings.design import StimuliSettings, WordColumn
from study.trials import own_columns_of

MAX_BYTES = 2**25
MAX_ROWS = 50_000
MAX_CATEGORIES = 500
MAX_LETTERS = 100
# Soft hyphens, zero-width spaces and direction marks come along when words are pasted from the web.
INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# Control codes, a decoder's mark for a lost letter, UTF-8 that was read as Windows-1252, and a spreadsheet's errors.
GARBLED = "[\x00-\x1f\ufffd]|Ã[\u00a0-\u00bfŸ„–œ]|^#[A-Z/0]{3,}[!?]?$"


@dataclass(frozen=True)
class Problem:
    """Something wrong with a list. A `fatal` one keeps the list from being run."""

    kind: str
    text: str
    message: str
    file: str | None = None
    row: int | None = None
    fatal: bool = False


@dataclass(frozen=True)
class Listed:
    """One list: `items` has `text`, and `category` if they are words, indexed by the row in the file."""

    table: Table
    items: pd.DataFrame

    @property
    def path(self) -> Path:
        return self.table.path

    def problem(self, row: Any, kind: str, complaint: str, *, fatal: bool = False) -> Problem:
        """Return a problem with the item in one row, which is a label of `items`."""
        row = int(row)
        text = self.items.text[row]
        quoted = f'"{text[:MAX_LETTERS]}" ' if text else ""
        return Problem(kind, text, f"{self.path.name}, row {row}: {quoted}{complaint}", self.path.name, row, fatal)

    def sound(self) -> pd.DataFrame:
        """Return the items without empty, overlong and repeated ones."""
        items = self.items[(self.items != "").all(axis=1) & (self.items.text.str.len() <= MAX_LETTERS)]
        return items[~items.text.str.lower().duplicated()]

    def written(self) -> pd.DataFrame:
        """Return the sound items that are shown as text, and not as a picture or a sound."""
        sound = self.sound()
        return sound[self.table.text("file")[sound.index] == ""] if "file" in self.table else sound

    def own_columns(self) -> pd.DataFrame:
        """Return the list's other columns for the sound items, indexed by their text."""
        sound = self.sound()
        if sound.empty:
            return pd.DataFrame()
        columns = own_columns_of(self.table, ["word", "category"]).assign(**optional_columns(self.table))
        return columns.loc[sound.index].set_axis(sound.text)


@dataclass(frozen=True)
class StimulusLists:
    """The lists that a plan is made from."""

    words: dict[str, list[str]]
    """The words of each category, in sorted order, so that the order of a file's rows plays no part."""
    nonwords: list[str]
    columns: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False)
    """The lists' other columns, indexed by the word or non-word."""

    @property
    def categories(self) -> list[str]:
        return list(self.words)


def load_lists(study: Path, settings: StimuliSettings) -> StimulusLists:
    """Return a study's lists, or refuse them if they would give a wrong experiment."""
    words, nonwords = read_lists(Path(study), settings)
    if fatal := [problem for problem in list_problems(words, nonwords) if problem.fatal]:
        others = f" `n400lab pilot` lists all {len(fatal)} faults." if len(fatal) > 1 else ""
        raise InputError(fatal[0].message + others)
    return sound_lists(words, nonwords)


def sound_lists(words: Listed, nonwords: Listed) -> StimulusLists:
    """Return what is usable of two lists."""
    by_category = {str(name): sorted(texts) for name, texts in words.sound().groupby("category").text}
    columns = pd.concat([words.own_columns(), nonwords.own_columns()])
    return StimulusLists(by_category, sorted(nonwords.sound().text), columns[~columns.index.duplicated()])


def read_lists(study: Path, settings: StimuliSettings) -> tuple[Listed, Listed]:
    """Return the words and the non-words, faults and all. A study without catch trials needs no non-words."""
    words, path = read_words(study / settings.words, settings), study / settings.nonwords
    named = settings.columns.get("nonword")
    if _has_rows(path):
        with advising_on_columns("nonword"):
            table = _read(path, ["word"], {"word": named} if named else {}, settings.language)
    else:
        table = replace(words.table, path=path, cells=words.table.cells.iloc[:0])
    return words, Listed(table, _cleaned(table, "word").to_frame("text"))


def read_words(source: TableSource, settings: StimuliSettings) -> Listed:
    """Return a list of words. Spellings of a category that differ only in their typing become the commonest one."""
    names = {str(ours): theirs for ours, theirs in settings.columns.items() if ours in get_args(WordColumn)}
    with advising_on_columns("word"):
        table = _read(source, ["word", "category"], names, settings.language)
    category = _cleaned(table, "category")
    spelling = {plain_spelling(name): name for name in category.value_counts().index[::-1]}
    if len(spelling) > MAX_CATEGORIES:
        raise InputError(
            f"{table.path} has {len(spelling):,} categories, and the limit is {MAX_CATEGORIES}. Check that column."
        )
    items = pd.DataFrame({"text": _cleaned(table, "word"), "category": category.map(plain_spelling).map(spelling)})
    return Listed(table, items[(items != "").any(axis=1)])


def list_problems(words: Listed, nonwords: Listed) -> Iterator[Problem]:
    """Yield the faults that show in the lists themselves."""
    yield from word_problems(words)
    yield from _malformed(nonwords)
    word_rows = {text.lower(): row for row, text in words.sound().text.items()}
    for row, text in nonwords.sound().text.items():
        if first := word_rows.get(text.lower()):
            complaint = f"is also a word in {words.path.name}, row {first}. Keep it in one list."
            yield nonwords.problem(row, "in_both_lists", complaint, fatal=True)
    for row, first in _repeats(nonwords):
        yield nonwords.problem(row, "duplicate", f"is also in row {first}, and counts once. Delete one.")


def word_problems(words: Listed) -> Iterator[Problem]:
    """Yield the faults of a list of words."""
    items = words.items
    yield from _malformed(words)
    for row in items.index[items.text == ""]:
        yield words.problem(row, "no_word", "the word is missing. Fill it in or delete the row.", fatal=True)
    for row in items.index[items.category == ""]:
        yield words.problem(row, "no_category", "has no category. Give it one or delete the row.", fatal=True)
    for row, first in _repeats(words):
        one, other = items.category[first], items.category[row]
        if one == other or not (one and other):
            yield words.problem(row, "duplicate", f"is also in row {first}. Delete one.", fatal=True)
        else:
            complaint = f"is listed under both {one} (row {first}) and {other}. Keep it in one category."
            yield words.problem(row, "two_categories", complaint, fatal=True)


def _has_rows(path: Path) -> bool:
    """Say whether a file is there and holds more than a header."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return len(file.read(MAX_BYTES).split(maxsplit=1)) > 1


def _read(source: TableSource, required: list[str], columns: dict[str, str], language: str) -> Table:
    if not isinstance(source, pd.DataFrame) and Path(source).is_file() and Path(source).stat().st_size > MAX_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_BYTES >> 20} MB for a list. Shorten it.")
    table = read_table(source, required=required, optional=OPTIONAL_COLUMNS, columns=columns, language=language)
    if len(table.cells) > MAX_ROWS:
        raise InputError(f"{table.path} has {len(table.cells):,} rows, and the limit is {MAX_ROWS:,}. Shorten it.")
    return table


def _cleaned(table: Table, column: str) -> pd.Series:
    return table.text(column).map(lambda text: " ".join(INVISIBLE.sub("", text).split())).astype("str")


def _malformed(listed: Listed) -> Iterator[Problem]:
    texts = listed.items.text
    for row in texts.index[texts.str.len() > MAX_LETTERS]:
        yield listed.problem(row, "too_long", f"has over {MAX_LETTERS} letters. Shorten it.", fatal=True)
    for row, text in texts.items():
        if text and not any(map(str.isalnum, text)):
            yield listed.problem(row, "no_letters", "has no letters. Correct it or delete the row.", fatal=True)
    for row in texts.index[texts.str.contains(GARBLED)]:
        yield listed.problem(row, "garbled", "has garbled letters. Type it again.", fatal=True)


def _repeats(listed: Listed) -> Iterator[tuple[int, int]]:
    """Yield the row of each repeated item, and the row where it first stood."""
    first_rows: dict[str, int] = {}
    for row, text in zip(listed.items.index.tolist(), listed.items.text, strict=True):
        if text and first_rows.setdefault(text.lower(), row) != row:
            yield row, first_rows[text.lower()]
