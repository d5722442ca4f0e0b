"""What the columns of a user's trial table mean."""

from collections.abc import Collection, Mapping

import pandas as pd

from study.errors import InputError, did_you_mean
from study.formats.tables import MISSING_VALUES, Table

LABELS = ("subject", "session", "item", "text", "word", "category", "kind", "reason", "mode")
TRIAL_COLUMNS = (*LABELS, "trial", "block", "run", "position", "rejected", "interrupted", "amplitude", "onset")
ITEM_COLUMNS = ("item", "word", "category")
KINDS = {"": "word", "word": "word"} | dict.fromkeys(["nonword", "non-word", "pseudoword", "catch"], "nonword")


def check_names(columns: Mapping[str, str], known: Collection[str]) -> None:
    """Refuse a mapping of column names that would have no effect, or two."""
    for ours, theirs in columns.items():
        if ours not in known:
            raise InputError(
                f'"{ours}={theirs}": n400lab has no column "{ours}".{did_you_mean(ours, known)} '
                f"Write our name first, one of: {', '.join(known)}."
            )
        if [name.casefold() for name in columns.values()].count(theirs.casefold()) > 1:
            raise InputError(f'The column "{theirs}" is given two meanings. Map it onto one of our names.')


def trial_columns(table: Table, subject: str) -> pd.DataFrame:
    """Return a table's design columns, with defaults for those it lacks. A missing trial number is <NA>."""
    trials = pd.DataFrame(index=table.cells.index)
    for name, default in [("subject", subject), ("session", "1")]:
        trials[name] = default
        if name in table:
            trials[name] = table.text(name)
            table.refuse(name, (trials[name] == "").to_numpy(), "is empty. Fill it in on every row.")
    trials["trial"] = table.integers("trial", missing_ok=False) if "trial" in table else pd.NA
    trials["block"] = table.integers("block", missing_ok=False).astype("int64") if "block" in table else 1
    trials["kind"] = "word"
    if "kind" in table:
        trials["kind"] = table.text("kind").str.lower().map(KINDS)
        table.refuse("kind", trials.kind.isna().to_numpy(), "is unknown. Write word or nonword, or rename the column.")
    names = [name for name in ("item", "text", "word") if name in table]
    trials["item"] = table.text(names[0]) if names else ""
    if names[1:]:
        trials["text"] = table.text(names[1])
    trials["category"] = table.text("category") if "category" in table else ""
    trials["run"] = _runs(table) if "run" in table else pd.Series(pd.NA, trials.index, "Int64")
    trials["position"] = table.integers("position") if "position" in table else pd.NA
    if "onset" in table:
        trials["onset"] = table.values("onset")
    trials["rejected"] = table.flags("rejected") if "rejected" in table else False
    reason = table.text("reason") if "reason" in table else pd.Series("", index=trials.index)
    complaint = 'stands beside a kept trial, but n400lab uses "reason" for why a trial is rejected. Rename the column.'
    if "reason" in table and "rejected" not in table:
        table.refuse("reason", (reason != "").to_numpy(), complaint)
    trials["reason"] = reason.mask(reason == "", "marked as rejected").where(trials.rejected, "")
    return trials.astype(dict.fromkeys(["trial", "position"], "Int64"))


def _runs(table: Table) -> pd.Series:
    """Return the column `run`, which many labs use for parts of a recording. Nothing is computed from it."""
    runs = table.values("run")
    return runs.astype("Int64") if runs.dtype == float and (runs.dropna() % 1 == 0).all() else runs


def covariate(table: Table, name: str) -> pd.Series:
    """Return a column as numbers where most of it is numbers, and otherwise as the levels of a factor."""
    text, missing = table.text(name), MISSING_VALUES
    if table.is_mostly_numbers(name, missing):
        return pd.Series(table.numbers(name), index=text.index)
    return text.mask(text.str.lower().isin(missing))
