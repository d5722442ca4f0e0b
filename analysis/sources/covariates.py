"""The columns that enter every model beside the regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.dataset import Dataset
from analysis.sources.tables.columns import covariate
from analysis.sources.tables.items import look_up
from study.errors import InputError, did_you_mean, first_few, option
from study.formats.punctuation import bare
from study.formats.tables import TableSource, read_table, source_name
from study.settings.design import StimuliSettings
from study.trials import SESSION, Trials

LEXICAL = {"frequency": "frequency", "coltheart": "coltheart", "levenshtein": "levenshtein", "neighbours": "coltheart"}


def with_covariates(
    dataset: Dataset,
    names: Sequence[str],
    items: TableSource | None,
    columns: Mapping[str, str],
    *,
    stimuli: StimuliSettings | None = None,
    folder: Path = Path(),
) -> Dataset:
    """Return the dataset with each name as a column: its own, one from the table of items, or a computed one.

    The lexical measures are those of `pilot`, in the language or the lexicon of the `stimuli` of the study in `folder`.
    """
    trials = dataset.trials
    own = [name for name in names if name in trials]
    if own:
        table = read_table(trials[own])
        trials = trials.assign(**{name: covariate(replace(table, path=Path("The trials")), name) for name in own})
    sessions = [trials[key] for key in SESSION]
    # A column may have joined the word list after some sessions were run.
    lacking = [name for name in names if name not in own or not trials[name].notna().groupby(sessions).any().all()]
    if lacking and items is not None:
        language = stimuli.language if stimuli else None
        for name, values in look_up(trials.item, items, columns, lacking, language).items():
            trials = trials.assign(**{str(name): trials[name].fillna(values) if name in own else values})
    if "length" in lacking and "length" not in trials:
        trials = trials.assign(length=trials.get("text", trials.item).str.len())
    if lexical := [name for name in lacking if name in LEXICAL and name not in trials]:
        measures, note = _lexical(trials, lexical, stimuli or StimuliSettings(), folder)
        trials, dataset = trials.join(measures), replace(dataset, notes=(*dataset.notes, note))
    for name in lacking:
        if name not in trials:
            searched = "the trials" if items is None else f"the trials or of {source_name(items)}"
            raise InputError(
                f'"{name}" is not a column of {searched}.{did_you_mean(name, [*trials, "length", *LEXICAL])} '
                f"Add it, or give a table of the items with {option('items')}."
            )
    return replace(dataset, trials=trials)


def _lexical(
    trials: pd.DataFrame, names: Sequence[str], stimuli: StimuliSettings, folder: Path
) -> tuple[pd.DataFrame, str]:
    """Return these measures of each trial's word, and a note on where they come from."""
    from stimuli.lists.lexicon import load_lexicon

    lexicon, texts = load_lexicon(folder, stimuli), trials.get("text", trials.item).map(bare, na_action="ignore")
    words = pd.Series(texts[Trials(trials).learned & texts.str.contains(r"[^\W\d]")].unique())
    unknown = [word for word in words if word not in lexicon]
    if 2 * len(unknown) >= len(words):
        raise InputError(
            f'"{names[0]}" cannot be computed: {lexicon.name} knows {len(words) - len(unknown):,} of the trials\' '
            f'{len(words):,} words. Check that they have a column "word", and set stimuli.language or stimuli.lexicon.'
        )
    measures = lexicon.measure(words).set_axis(words).reindex(texts).set_axis(trials.index)
    note = f"{' and '.join(names)}: computed from {lexicon.name}, as set in stimuli.language and stimuli.lexicon."
    if unknown and "frequency" in names:
        note += f" It has no frequency for {first_few(unknown, 5)}."
    return pd.DataFrame({name: measures[LEXICAL[name]] for name in names}), note
