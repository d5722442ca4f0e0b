"""A user's own lexicon, whose frequencies may be counts, uses per million or Zipf values."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from model.learners.vectors import advising_on_columns
from study.arrays import Floats
from study.errors import InputError
from study.formats.files import read_text
from study.formats.tables import Table, TableSource, read_table, source_name
from study.reporting import note
from study.settings.design import StimuliSettings

MAX_BYTES = 2**28
UNITS = {"counts": "counts in a whole corpus", "per_million": "uses per million", "zipf": "Zipf values"}
HEADINGS = {"zipf": "zipf", "per_million": r"mill|mio|(\b|_|f)pmw?(\b|_)|^subtlwf$"}
HIGHEST_ZIPF = 8.5
FEWEST_COMPARED, MOST_COMPARED = 3, 2000
LARGEST_GAP = 0.75  # in Zipf; two corpora of one language seldom differ by more on a typical word
LEAST_SPREAD = 0.05
SETTING = "Set stimuli.lexicon_unit to counts, per_million or zipf."


def read_shares(
    source: TableSource, settings: StimuliSettings, fold: Callable[[str], str], reference: Callable[[pd.Index], Floats]
) -> tuple[dict[str, float], str]:
    """Return each word's share of all words in use, and how the frequencies were read; "" if there are none.

    The source is a table with `word` and perhaps `frequency`, or a .txt file with one word a line. `reference` gives
    another corpus's Zipf values, by which a unit that is not stated is worked out.
    """
    name = source_name(source)
    words, table = _read(source, settings)
    values = pd.Series(_frequencies(table) if table else 1.0, index=list(map(fold, words))).drop("", errors="ignore")
    if not values.any():
        raise InputError(f"{name} holds no word with a frequency above 0. Check the lexicon.")
    if not table:
        return dict.fromkeys(values.index, 1 / len(values)), ""
    heading = table.headings["frequency"]
    named = [key for key, pattern in HEADINGS.items() if re.search(pattern, heading, re.IGNORECASE)]
    unit, doubt = str(settings.lexicon_unit or [*named, ""][0]), ""
    if not unit:
        unit, doubt = _likeliest_unit(name, values, reference)
    if unit == "zipf":
        table.refuse("frequency", _frequencies(table) > HIGHEST_ZIPF, f"is too high for a Zipf value. {SETTING}")
    reading = f'The column "{heading}" of {name.name} was read as {UNITS[unit]}.{doubt}'
    if not settings.lexicon_unit:
        note(reading + ("" if doubt else " If it has another unit, set stimuli.lexicon_unit."))
    shares = _shares(values, unit).sort_values(ascending=False, kind="stable")
    return dict(zip(shares.index.tolist(), shares.tolist(), strict=True)), reading


def _read(source: TableSource, settings: StimuliSettings) -> tuple[list[str], Table | None]:
    """Return the words, and their table if it has frequencies."""
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in ("", ".txt"):
        text = read_text(Path(source), language=settings.language, max_bytes=MAX_BYTES)
        if not re.search("[\t;,]", text):
            return [line.strip() for line in text.split("\n")], None
    names = {ours[8:]: theirs for ours, theirs in settings.columns.items() if ours.startswith("lexicon_")}
    with advising_on_columns("lexicon_word"):
        table = read_table(source, required=["word"], optional=["frequency"], columns=names, language=settings.language)
    others = table.cells.columns.difference(["word", "frequency"], sort=False)
    if "frequency" not in table and (numeric := [name for name in others if table.is_mostly_numbers(name)]):
        note(
            f'{table.path} has no column "frequency", so the words have none. If "{numeric[0]}" holds it, '
            f"write `columns: {{lexicon_frequency: {numeric[0]}}}` under `stimuli` in config.yaml."
        )
    return table.text("word").tolist(), table if "frequency" in table else None


def _frequencies(table: Table) -> Floats:
    values, cells = table.numbers("frequency", missing_ok=False), table.text("frequency")
    grouped = cells.str.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+").to_numpy()
    if not (cells[~grouped].empty or cells[~grouped].str.contains(".", regex=False).any()):
        table.refuse("frequency", grouped, "seems to have a thousands separator. Save the counts without.")
    table.refuse("frequency", values < 0, "is negative. Give counts, uses per million or Zipf values.")
    return values


def _shares(values: pd.Series, unit: str) -> pd.Series:
    """Add up the spellings of a word. One that the corpus never met is half as frequent as its rarest."""
    if unit == "zipf":
        shares = (10 ** (values - 9)).where(values > 0, 0)
    else:
        shares = values / (1e6 if unit == "per_million" else values.sum())
    shares = shares.groupby(level=0).sum()
    return shares.clip(lower=shares[shares > 0].min() / 2)


def _likeliest_unit(name: Path, values: pd.Series, reference: Callable[[pd.Index], Floats]) -> tuple[str, str]:
    """Return the unit that brings the values nearest to the reference's, and a warning if even that is far off."""
    whole = not (values % 1).any()
    possible = [unit for unit in UNITS if unit != "zipf" or values.max() <= HIGHEST_ZIPF]
    zipf = pd.DataFrame({unit: np.log10(_shares(values, unit)) + 9 for unit in possible})
    zipf = zipf.iloc[:: len(zipf) // MOST_COMPARED + 1]
    known = pd.Series(reference(zipf.index), index=zipf.index).dropna()
    gaps = zipf.loc[known.index].sub(known, axis=0)
    if len(gaps) >= FEWEST_COMPARED:
        # Near 3.5, Zipf values are also plausible uses per million. Read as those, they have far too little spread.
        spreads = (zipf.loc[known.index].std() + LEAST_SPREAD) / (known.std() + LEAST_SPREAD)
        misfits = gaps.median().abs() + spreads.map(np.log10).abs()
        misfits["counts"] += 0 if whole else LARGEST_GAP  # shares and weighted counts exist, but are rare
        unit = str(misfits.idxmin())
        if abs(gap := gaps[unit].median()) <= LARGEST_GAP:
            return unit, ""
        return unit, (
            f" That puts its words {abs(gap):.1f} Zipf {'above' if gap > 0 else 'below'} wordfreq's, so the unit is in "
            "doubt. Convert logarithms, or the counts of only some words, to uses per million. " + SETTING
        )
    if not whole and "zipf" in possible:
        raise InputError(f"{name}: the frequencies could be uses per million or Zipf values. {SETTING}")
    return "counts" if whole else "per_million", ""
