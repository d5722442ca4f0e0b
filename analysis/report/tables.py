"""The results as tables that R and spreadsheets read."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from analysis.results import Results
from analysis.statistics.eeg.details import Detail
from analysis.statistics.eeg.erp import subject_means
from analysis.statistics.levels import Levels
from study.trials import Trials

TRIAL_COLUMNS = ["subject", "session", "trial", "block", "kind", "item", "category", "run", "position"]
TABLE_NAMES = (
    "models",
    "comparison",
    "nuisance",
    "levels",
    "conditions",
    "contrasts",
    "quality",
    "subjects",
    "behaviour",
    "time_course",
    "channels",
    "map",
)


def trial_table(results: Results) -> pd.DataFrame:
    """Return every row of the dataset with its regressors. `analyze` reads this table back as it is."""
    trials, reasons, rows = results.dataset.trials, results.selection.reasons, results.sample.rows
    scaled = np.full(len(trials), np.nan)
    scaled[rows.index] = results.sample.regressor(results.paper.regressor)
    ordered = trials[list(dict.fromkeys([*TRIAL_COLUMNS, *trials]))]
    computed = {
        "role": results.roles,
        "tau": f"{results.paper.lead.tau:.12g}",
        **results.paper.measures,
        "scaled_regressor": scaled,
    }
    table = Trials(ordered).with_columns(computed).assign(rejected=(reasons != "").astype(int), reason=reasons)
    return table.assign(mode=results.dataset.mode) if results.dataset.mode and "mode" not in table else table


def result_tables(results: Results) -> dict[str, pd.DataFrame]:
    """Return those of TABLE_NAMES that the data give."""
    dataset = results.dataset
    tables = {
        "models": results.paper.search.models,
        "comparison": results.verdict.comparison.reset_index(),
        "nuisance": results.confounds.terms.rename_axis("term").reset_index(),
        "quality": dataset.quality(),
        "subjects": subject_table(results),
    }
    if results.by:
        tables["levels"] = _level_table(results.by)
    if results.conditions:
        tables |= {"conditions": results.conditions.means.reset_index(), "contrasts": results.conditions.pairs}
    if dataset.behaviour is not None:
        tables["behaviour"] = dataset.behaviour
    if results.over_time:
        tables["time_course"] = _detail_table(pd.DataFrame({"time": dataset.times}), results.over_time)
    if results.over_channels:
        tables["channels"] = _detail_table(pd.DataFrame({"channel": dataset.channels}), results.over_channels)
    if results.full_map:
        cells = pd.DataFrame({"channel": dataset.channels}).merge(pd.DataFrame({"time": dataset.times}), how="cross")
        tables["map"] = pd.concat([cells, results.full_map.cells], axis=1)
    return {name: table.assign(mode=dataset.mode) if dataset.mode else table for name, table in tables.items()}


def subject_table(results: Results) -> pd.DataFrame:
    """Return each subject's counts of trials, means of deviants and standards, and slope on the lead measure."""
    trials, slopes = results.dataset.trials, results.adjustment.subject_slopes(results.regressor)
    deviant, standard = subject_means(trials, results.roles, trials.amplitude.to_numpy())
    counts = (results.selection.reasons == "").groupby(trials.subject, sort=False).agg(shown="size", fitted="sum")
    return counts.assign(deviant=deviant[0], standard=standard[0], slope=slopes).reset_index()


def _level_table(by: Levels) -> pd.DataFrame:
    rows = [
        (name, own.subjects, own.trials, own.slope, own.se, own.p, *(astuple(own.tau) if own.tau else [None] * 3))
        for name, own in by.levels.items()
    ]
    return pd.DataFrame(rows, columns=["level", "subjects", "trials", "slope", "se", "p", "tau", "tau_low", "tau_high"])


def _detail_table(labels: pd.DataFrame, detail: Detail) -> pd.DataFrame:
    return pd.concat([labels, detail.erp, detail.mixed.cells, detail.ridge.table.add_prefix("ridge_")], axis=1)
