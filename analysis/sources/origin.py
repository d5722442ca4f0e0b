"""Where an analysis takes its data and its settings from: a study's sessions, or tables and epochs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.dataset import Dataset
from analysis.sources.covariates import with_covariates
from analysis.sources.tables.loading import Tables, load_tables
from study.errors import InputError, option
from study.formats.tables import TableSource
from study.participants import PARTICIPANTS_NAME
from study.settings import CONFIG_NAME, Settings, read_settings, with_options

if TYPE_CHECKING:
    from analysis.sources.epochs.loading import MneEpochs


@dataclass(frozen=True)
class Origin:
    """Data that have been found, but not read."""

    place: Path | None
    """None for data that have no file."""
    settings: Settings
    home: Path
    """The folder that the settings stand in."""
    folder: Path
    """The folder that the settings' tables count from."""
    tables: Mapping[str, Any]
    """The fields of `Tables` that are given, or that the settings name."""
    has_settings: bool
    is_whole: bool
    """Whether `place` is a study, or a folder whose tables the settings name. Results can then go into it."""

    @classmethod
    def of(cls, source: "TableSource | MneEpochs", settings: str | Path | None, **given: Any) -> "Origin":
        """Find a source, its settings and its further tables, which are `given` under their names in `Tables`."""
        place = Path(source) if isinstance(source, (str, PathLike)) else None
        if place and not place.exists():
            raise InputError(f"{place}: there is no such study or table. Check its name and folder.")
        own_folder = place if place and place.is_dir() else None
        is_study = bool(own_folder and (own_folder / CONFIG_NAME).is_file())
        chosen, home = read_settings(settings or (place if is_study else None))
        if not (is_whole := bool(own_folder and (is_study or chosen.tables.trials))):
            given["trials"] = place or source
        frames = {name: table for name, table in given.items() if not isinstance(table, (str, Path, type(None)))}
        files = {name: Path(table) for name, table in given.items() if isinstance(table, (str, Path)) and table}
        chosen, folder = with_options(chosen, "tables", **files, **dict.fromkeys(frames, "")), own_folder or home
        named = {name: folder / path for name in Tables.__annotations__ if (path := getattr(chosen.tables, name))}
        return cls(place, chosen, home, folder, named | frames, bool(settings or is_study), is_whole)

    @property
    def is_sessions(self) -> bool:
        return "trials" not in self.tables

    def with_options(self, section: str, **options: object) -> "Origin":
        return replace(self, settings=with_options(self.settings, section, **options))

    def load(
        self,
        measures: Sequence[str],
        *,
        new_roi: bool = False,
        new_window: bool = False,
        jobs: int | None = None,
        out: Path | None = None,
        **for_sessions: Any,
    ) -> Dataset:
        """Read the data. The first three are as in `load_tables`, and the others as in `load_study`."""
        settings = self.settings
        if self.is_sessions:
            from analysis.sources.sessions import load_study

            return load_study(self.folder, settings, jobs=jobs, out=out, **for_sessions)
        refuse_unused("tables", **for_sessions)
        beside = self.place and (self.place if self.place.is_dir() else self.place.parent)
        folders = [beside, self.home if self.has_settings else None]
        return load_tables(
            Tables(**self.tables),
            settings.tables,
            settings.analysis,
            measures=measures,
            new_roi=new_roi,
            new_window=new_window,
            recording=settings.recording,
            study=next((folder for folder in folders if folder and (folder / PARTICIPANTS_NAME).is_file()), None),
            language=settings.stimuli.language if self.has_settings else None,
        )

    def with_columns(self, dataset: Dataset, names: Sequence[str]) -> Dataset:
        """Return the dataset with these columns, from the table of items, the study's word list or the lexicon."""
        settings, words = self.settings, self.folder / self.settings.stimuli.words
        items = self.tables.get("items", words if self.is_sessions and words.exists() else None)
        columns = settings.tables.item_columns
        return with_covariates(dataset, names, items, columns, stimuli=settings.stimuli, folder=self.home)


def refuse_unused(kind: str, **options: Any) -> None:
    """Refuse the first of the options that is given, since it has no meaning for this kind of data."""
    for name, value in options.items():
        if value:
            raise InputError(f"{option(name)} does not apply to an analysis of {kind}. Leave it out.")
