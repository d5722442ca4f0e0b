"""Where an analysis takes its settings and its data from: a study's sessions, or tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.dataset import Dataset
from analysis.sources.tables.items import look_up
from study.errors import InputError, did_you_mean, option
from study.formats.yaml_files import read_yaml
from study.settings import Settings, load_settings


def read_settings(source: Path | None) -> tuple[Settings, Path]:
    """Return the settings of a study or a settings file, or the defaults, and the folder that they stand in."""
    if source is None:
        return Settings(), Path()
    path = Path(source)
    return (load_settings(path), path) if path.is_dir() else (read_yaml(path, Settings), path.parent)


def with_covariates(dataset: Dataset, names: Sequence[str], items: Path | None, columns: Mapping[str, str]) -> Dataset:
    """Return the dataset with each covariate as a column: its own, one from the table of items, or `length`."""
    trials = dataset.trials
    lacking = [name for name in names if name not in trials]
    if lacking and items:
        trials = trials.assign(**look_up(trials.item, items, columns, lacking))
    if "length" in lacking and "length" not in trials:
        trials = trials.assign(length=trials.get("text", trials.item).str.len())
    for name in lacking:
        if name not in trials:
            raise InputError(
                f'The covariate "{name}" is not a column of the trials{f" or of {items}" if items else ""}.'
                f"{did_you_mean(name, [*trials, 'length'])} Add it, or give a table of the items with "
                f"{option('items')}."
            )
    return replace(dataset, trials=trials)
