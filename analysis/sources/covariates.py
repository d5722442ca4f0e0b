"""The columns that enter every model beside the regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.dataset import Dataset
from analysis.sources.tables.columns import covariate
from analysis.sources.tables.items import look_up
from study.errors import InputError, did_you_mean, option
from study.formats.tables import TableSource, read_table, source_name
from study.trials import SESSION


def with_covariates(
    dataset: Dataset, names: Sequence[str], items: TableSource | None, columns: Mapping[str, str]
) -> Dataset:
    """Return the dataset with each covariate as a column: its own, one from the table of items, or `length`."""
    trials = dataset.trials
    own = [name for name in names if name in trials]
    if own:
        table = read_table(trials[own])
        trials = trials.assign(**{name: covariate(replace(table, path=Path("The trials")), name) for name in own})
    sessions = [trials[key] for key in SESSION]
    # A column may have joined the word list after some sessions were run.
    lacking = [name for name in names if name not in own or not trials[name].notna().groupby(sessions).any().all()]
    if lacking and items is not None:
        for name, values in look_up(trials.item, items, columns, lacking).items():
            trials = trials.assign(**{str(name): trials[name].fillna(values) if name in own else values})
    if "length" in lacking and "length" not in trials:
        trials = trials.assign(length=trials.get("text", trials.item).str.len())
    for name in lacking:
        if name not in trials:
            searched = "the trials" if items is None else f"the trials or of {source_name(items)}"
            raise InputError(
                f'The covariate "{name}" is not a column of {searched}.{did_you_mean(name, [*trials, "length"])} '
                f"Add it, or give a table of the items with {option('items')}."
            )
    return replace(dataset, trials=trials)
