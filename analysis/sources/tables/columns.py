"""What the columns of a user's trial table mean."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from analysis.sources.tables.values import missing_codes
from study.errors import InputError, did_you_mean, option
from study.formats.tables import MISSING_VALUES, Table

LABELS = ("subject", "session", "item", "text", "word", "category", "kind", "reason", "mode")
TRIAL_COLUMNS = (*LABELS, "trial", "block", "run", "position", "rejected", "interrupted", "amplitude", "onset")
ITEM_COLUMNS = ("item", "word", "category")
LONG_COLUMNS = ("epoch", "time", "channel")
NUMBERED = "(id|nr|no|num|number|code)"
OTHER_NAMES = {
    "subject": rf"(participant|subject|subj|sub|ppt|pp|vpn?|proband|person|patient){NUMBERED}?|participantprivateid",
    "session": rf"(session|sess|ses){NUMBERED}?",
}
MIN_SUBJECT_ROWS = 8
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


def columns_named(table: Table, pattern: str) -> list[str]:
    """Return the columns whose names match, once they are in lower case and have only letters and digits."""
    return [name for name in table.cells.columns if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))]


def with_subject(table: Table) -> Table:
    """Return the table with `subject` and `session`, where it has them under another of their usual names."""
    for ours, pattern in OTHER_NAMES.items():
        found = [name for name in columns_named(table, pattern) if name != ours and table.cells[name].notna().any()]
        names = [ours, *found] if ours in table else found
        is_chosen = table.headings.get(ours, ours).lower() != ours
        for other in () if is_chosen else names[1:]:
            pairs = table.cells[[names[0], other]].dropna().drop_duplicates()
            if not pairs[names[0]].is_unique or not (ours in table or pairs[other].is_unique):
                raise InputError(
                    f'{table.path}: both "{table.headings[names[0]]}" and "{other}" could name the {ours}, and they '
                    f"differ. Rename the wrong one, or choose as in {option('columns', {ours: other})}."
                )
        if found and ours not in table:
            cells = table.cells.assign(**{ours: table.cells[found[0]]})
            table = replace(table, cells=cells, headings={**table.headings, ours: found[0]})
    for name in columns_named(table, r"id|name|file(name)?") if "subject" not in table and "trial" not in table else ():
        labels = table.text(name)
        if 1 < labels.nunique() == (labels != labels.shift()).sum() <= len(labels) / MIN_SUBJECT_ROWS:
            raise InputError(
                f'{table.path} has no column "subject", and "{name}" looks like one. Add '
                f"{option('columns', {'subject': name})}, or rename it if all rows are one person's."
            )
    return table


def taken_for(table: Table) -> list[str]:
    """Return a note on each column that `with_subject` has chosen."""
    return [
        f'The column "{theirs}" is taken as the {ours}.'
        for ours in OTHER_NAMES
        if (theirs := table.headings.get(ours, ours)) != ours and theirs in table
    ]


def trial_columns(table: Table) -> pd.DataFrame:
    """Return a table's design columns, with defaults for those it lacks. A missing trial number is <NA>."""
    trials = pd.DataFrame(index=table.cells.index)
    for name in ("subject", "session"):
        trials[name] = "1"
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
        numbers = table.numbers(name)
        complaint = (
            "looks like a code for a missing value. Empty such cells, or change the number slightly if it is real."
        )
        table.refuse(name, missing_codes(numbers, beyond=10), complaint)
        return pd.Series(numbers, index=text.index)
    return text.mask(text.str.lower().isin(missing))
