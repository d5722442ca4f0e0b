"""The results as tables that R and spreadsheets read."""

import numpy as np
import pandas as pd

from analysis.results import Results
from analysis.statistics.details import Detail
from analysis.statistics.erp import subject_means
from study.trials import Trials

TRIAL_COLUMNS = ["subject", "session", "trial", "block", "kind", "item", "category", "run", "position"]
TABLE_NAMES = ("models", "comparison", "subjects", "behaviour", "time_course", "channels", "map")


def trial_table(results: Results) -> pd.DataFrame:
    """Return every row of the dataset with its regressors. `analyze` reads this table back as it is."""
    trials, reasons, rows = results.dataset.trials, results.selection.reasons, results.sample.rows
    scaled = np.full(len(trials), np.nan)
    scaled[rows.index] = rows.scaled(results.measures[results.lead.measure])
    ordered = trials[list(dict.fromkeys([*TRIAL_COLUMNS, *trials]))]
    computed = {
        "role": results.roles,
        "tau": f"{results.lead.tau:.12g}",
        **results.measures,
        "scaled_regressor": scaled,
    }
    table = Trials(ordered).with_columns(computed).assign(rejected=(reasons != "").astype(int), reason=reasons)
    return table.assign(mode=results.dataset.mode) if results.dataset.mode and "mode" not in table else table


def result_tables(results: Results) -> dict[str, pd.DataFrame]:
    """Return those of TABLE_NAMES that the data give."""
    dataset, search = results.dataset, results.search
    tables = {
        "models": search.models,
        "comparison": search.comparison.assign(p_corrected=search.corrected_p).reset_index(),
        "subjects": subject_table(results),
    }
    if dataset.behaviour is not None:
        tables["behaviour"] = dataset.behaviour
    if results.over_time:
        tables["time_course"] = _detail_table(pd.DataFrame({"time": dataset.times}), results.over_time)
    if results.over_channels:
        tables["channels"] = _detail_table(pd.DataFrame({"channel": dataset.channels}), results.over_channels)
    if results.full_map:
        cells = pd.MultiIndex.from_product([dataset.channels, dataset.times], names=["channel", "time"])
        tables["map"] = results.full_map.cells.set_axis(cells).reset_index()
    return {name: table.assign(mode=dataset.mode) if dataset.mode else table for name, table in tables.items()}


def subject_table(results: Results) -> pd.DataFrame:
    """Return each subject's counts of trials, condition means, and least-squares slope on the lead measure."""
    trials, sample = results.dataset.trials, results.sample
    regressor = sample.rows.scaled(results.measures[results.lead.measure])
    deviant, standard = subject_means(trials, results.roles, trials.amplitude.to_numpy())
    counts = (results.selection.reasons == "").groupby(trials.subject, sort=False).agg(shown="size", fitted="sum")
    slopes = {
        subject: np.cov(regressor[own], sample.amplitude[own])[0, 1] / regressor[own].var(ddof=1)
        for subject, own in sample.rows.subjects.items()
        if regressor[own].any()
    }
    return counts.assign(deviant=deviant[0], standard=standard[0], slope=pd.Series(slopes, dtype=float)).reset_index()


def _detail_table(labels: pd.DataFrame, detail: Detail) -> pd.DataFrame:
    return pd.concat([labels, detail.erp, detail.mixed.cells, detail.ridge.table.add_prefix("ridge_")], axis=1)
