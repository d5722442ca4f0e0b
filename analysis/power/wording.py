"""What a power analysis found, in words."""

from collections.abc import Iterator

import pandas as pd

from analysis.power.assumptions import Assumptions
from analysis.power.outcomes import PINNED
from analysis.statistics import LEVEL
from analysis.statistics.comparison import SUPPORT
from analysis.statistics.flips import MIN_SUBJECTS

ENOUGH = 0.8
LADDER = (
    *range(MIN_SUBJECTS, 20, 2),
    *range(20, 50, 5),
    *range(50, 100, 10),
    *range(100, 200, 20),
    *range(200, 500, 50),
    *range(500, 1001, 100),
)
FINDINGS = {"power": "an effect", "slope_difference": "a difference in slope", "tau_difference": "a difference in tau"}
Needed = dict[str, int | None]


def spoken(measure: str) -> str:
    return measure.replace("_", " ").replace("bayesian", "Bayesian")


def headline(assumed: Assumptions, needed: Needed, plain: Needed, words: int) -> list[str]:
    """Return an opening sentence, and then one for each sample size."""
    if not needed:
        caveat = f" With fewer than {MIN_SUBJECTS} subjects they are higher, since those people's own slopes are not 0."
        return [
            f"No effect was planted, so the rates below are false alarms, and should be near {LEVEL:.0%}."
            + caveat * bool(assumed.slope_sd)
        ]
    levels = "groups" if assumed.between else "conditions"
    aims = {
        "effect": "to find the effect",
        "slope_difference": f"to find that the {levels} differ in slope",
        "tau_difference": f"to find that the {levels} differ in tau",
        "tau": f"to pin tau, so that the top of its 95% interval is at most {PINNED} times the bottom",
        "measures": f"to tell the measures apart, so that {spoken(assumed.measure)} fits best",
    }
    lines = [f"With {words:,} words for each subject, {ENOUGH:.0%} of simulated studies succeed with these numbers:"]
    for aim in filter(needed.__contains__, aims):
        line = f"{_count(needed[aim])} subjects{' in all' * assumed.between} {aims[aim]}."
        lines.append(line + (_saving(needed[aim], plain[aim]) if aim in plain else ""))
    if "alone" in needed:
        lines[-1] += f" Ruling out every other measure, by {SUPPORT} AIC, takes {_count(needed['alone']).lower()}."
    return lines


def rate_tables(sizes: pd.DataFrame) -> Iterator[str]:
    """Yield a title and a table of subjects by words for each thing that a study can find."""
    for column in filter(sizes.__contains__, FINDINGS):
        table = sizes.pivot(index="subjects", columns="trials", values=column).rename_axis(columns="words")
        yield f"Simulated studies that find {FINDINGS[column]}:"
        yield table.to_string(float_format="{:.1%}".format)


def _count(subjects: int | None) -> str:
    return f"{subjects:,}" if subjects else f"More than {LADDER[-1]:,}"


def _saving(optimised: int | None, plain: int | None) -> str:
    if optimised == plain:
        return " Plain plans need as many." if plain else ""
    said = f" Plain plans need {_count(plain).lower()}"
    if not (optimised and plain):
        return said + "."
    return f"{said}, so optimising {'saves' if optimised < plain else 'costs'} {abs(plain - optimised):,}."
