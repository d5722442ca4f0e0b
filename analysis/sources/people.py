"""participants.tsv, applied alike to every source: who is left out, and the columns that the others' trials gain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from analysis.dataset import Dataset
from study.errors import InputError
from study.formats.tables import Table
from study.participants import Participants


@dataclass(frozen=True)
class Roll:
    """Lets the data of those who take part through, and remembers everyone who came."""

    people: Participants | None = None
    seen: dict[str, None] = field(default_factory=dict)

    def excluded(self, subjects: Iterable[str]) -> set[str]:
        """Return those of the subjects who are to be left out, having checked that someone is left."""
        found = dict.fromkeys(filter(None, subjects))
        self.seen.update(found)
        excluded = set(self.people.excluded(found)) if self.people else set()
        if self.people and excluded and excluded == set(found):
            raise InputError(f'{self.people.path} excludes every subject. Empty "exclude" for those who take part.')
        return excluded

    def rows(self, tables: Sequence[Table]) -> list[Table]:
        """Return each table without the rows of excluded subjects."""
        if not self.people or self.people.frame.index.empty:
            return list(tables)
        excluded = self.excluded(name for table in tables for name in table.text("subject").unique())
        return [replace(table, cells=table.cells[~table.text("subject").isin(excluded)]) for table in tables]

    def kept(self, tables: Sequence[Table]) -> list[Table]:
        """Return the `rows` of the tables that still have some."""
        return [table for table in self.rows(tables) if len(table.cells)]

    def joined(self, dataset: Dataset) -> Dataset:
        """Return the dataset with its people's columns, and a note on those who were left out."""
        people = self.people
        if not people or people.frame.index.empty:
            return dataset
        listed = "; ".join(f"{subject} ({reason})" for subject, reason in people.excluded(self.seen).items())
        notes = [f"As {people.path.name} asks, these subjects are left out: {listed}."] if listed else []
        return replace(
            dataset,
            trials=people.join(dataset.trials),
            participants=people.of(self.seen).reset_index(),
            notes=(*notes, *people.mismatches(self.seen), *dataset.notes),
        )
