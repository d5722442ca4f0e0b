"""The findings in plain sentences, which claim no more than the corrected tests allow."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.regressors import RUN_LENGTH
from analysis.report.wording import (
    SURPRISES,
    interval_text,
    listed,
    measure_name,
    p_text,
    sentence_case,
    signed,
    size,
    slope_span,
    tau_text,
    topic,
)
from analysis.results import Results
from analysis.statistics import LEVEL
from analysis.statistics.levels import Level
from study.errors import counted
from study.trials import PAPER_MEASURES

N400_TIMES = (0.25, 0.55)
OTHER_COMPONENTS = r"(?i)(?<![a-z])(p\d|n(?!4)\d|lp[cp]|e?lan|e?pnp|mmn)"
NAMED_STRETCHES = 5
NAMED_PAIRS = 3


def findings(results: Results) -> list[str]:
    """Return the summary: the verdict, the size, tau and the supported measures; then any conditions and losses."""
    parts = [_verdict, _size, _tau, _supported, _conditions, _levels, _lost]
    return [sentence for part in parts for sentence in part(results)]


def further_findings(results: Results) -> dict[str, str]:
    """Return a sentence for each further analysis that was run."""
    parts = {"erp": _erp, "time": _time, "ridge": _ridge, "channels": _channels, "map": _full_map}
    return {name: sentence for name, part in parts.items() for sentence in part(results)}


def _verdict(results: Results) -> Iterator[str]:
    lead, verdict, sample = results.lead, results.verdict, results.sample
    is_general = results.factor or (lead.measure in (*PAPER_MEASURES, RUN_LENGTH) and lead.has_effect == verdict.found)
    p = verdict.p if is_general or not verdict.found else verdict.comparison.p_corrected.get(lead.measure, 1)
    subjects = len(sample.rows.subjects)
    test = f"{p_text(p, counted=True)}; {counted(subjects, 'subject')}, {counted(len(sample.amplitude), 'trial')}"
    if results.adjustment.unit != "subjects":
        test += f"; this holds for {'this person' if subjects == 1 else 'these people'} only"
    if not verdict.found:
        yield f"No effect of {topic(results)} was found ({test})."
    elif not lead.has_effect:
        others = [measure_name(name) for name in verdict.comparison.index[verdict.comparison.p_corrected < LEVEL]]
        yield f"No effect of {measure_name(lead.measure)} was found ({test}), but there is one of {listed(others)}."
    elif results.factor:
        yield f"The amplitude depends on {topic(results)} ({test})."
    else:
        yield f"The amplitude depends on {topic(results)}: it is {_direction(results)} ({test})."


def _direction(results: Results) -> str:
    negative = results.effect.slope < 0
    more = f"more {'negative' if negative else 'positive'}"
    if not (results.sample.scaled and results.lead.measure in SURPRISES):
        return f"{more} where {topic(results)} is higher"
    settings = results.settings
    column = settings.tables.columns.get("amplitude", "") if results.dataset.window is None else ""
    if re.search(OTHER_COMPONENTS, column) or not N400_TIMES[0] <= np.mean(settings.analysis.window) <= N400_TIMES[1]:
        return f"{more} for more surprising words"
    judged = "as expected of the N400" if negative else "which is the opposite of an N400 effect"
    return f"{more} for more surprising words, {judged}"


def _estimate(value: float, se: float, df: float) -> str:
    half = stdtrit(df, 1 - LEVEL / 2) * se
    return f"{size(value, se)} µV (95% interval: {size(value - half, se)} to {size(value + half, se)})"


def _size(results: Results) -> Iterator[str]:
    effect = results.effect
    if not results.factor and math.isfinite(effect.se):
        verb = "it changes by" if results.lead.has_effect else "the estimated change is"
        yield (
            f"{sentence_case(slope_span(results))}, {verb} {_estimate(effect.slope, effect.se, effect.df)}."
            + " This interval is less strict than the test, so go by the test."
            * bool(effect.p < LEVEL and not results.lead.has_effect)
        )


def _tau(results: Results) -> Iterator[str]:
    if tau := results.verdict.taus.get(results.lead.measure):
        taus = results.settings.analysis.taus
        outside = (tau.low or 0) > max(taus) or (tau.high or np.inf) < min(taus)
        yield (
            f"The memory span of {measure_name(results.lead.measure)}, tau, is about {tau_text(tau.estimate)} words "
            f"(95% interval: {interval_text(tau)})."
            + f" The test tried only {min(taus):g} to {max(taus):g}. Widen analysis.taus and analyse again."
            * outside
        )


def _supported(results: Results) -> Iterator[str]:
    names = [measure_name(name) for name in results.verdict.supported]
    if results.factor or len(results.verdict.comparison) < 2 or not names:
        return
    if names[1:]:
        yield f"{sentence_case(listed(names))} fit best, and these data cannot choose between them."
    else:
        yield f"{sentence_case(names[0])} fits clearly better than the other measures that were tried."


def _conditions(results: Results) -> Iterator[str]:
    if results.conditions is None:
        return
    pairs = results.conditions.pairs.dropna()
    if len(pairs) > NAMED_PAIRS:
        pairs = pairs[pairs.p < LEVEL].nsmallest(NAMED_PAIRS, "p")
    for pair in pairs.to_dict("records"):
        # Where the conditions are what is tested, two of them have one test, which the verdict gives.
        is_verdict = results.factor and len(results.conditions.means) == 2
        differs = results.verdict.found if is_verdict else pair["p"] < LEVEL
        direction = f"is more {'negative' if pair['difference'] < 0 else 'positive'} than"
        yield (
            f'The amplitude for "{pair["condition"]}" {direction if differs else "does not differ reliably from"} '
            f'that for "{pair["reference"]}": the difference is {_estimate(pair["difference"], pair["se"], pair["df"])}'
            + ("." if is_verdict else f", {p_text(pair['p'], counted=True)}.")
        )


def _levels(results: Results) -> Iterator[str]:
    if not (by := results.by):
        return

    def judged(p: float) -> str:
        if math.isnan(p) or by.smallest_p >= LEVEL:
            few = "blocks" if by.permuted == "blocks" else "subjects"
            return f"cannot be compared by {by.column}, since there are too few {few}"
        return f"{'differs' if p < LEVEL else 'does not differ reliably'} by {by.column} ({p_text(p, counted=True)})"

    slopes = [f'{size(own.slope, own.se)} µV for "{name}"' for name, own in by.levels.items()]
    yield f"The slope {judged(by.slope_p)}: it is {listed(slopes)}."
    with_tau: dict[str, Level] = {name: own for name, own in by.levels.items() if own.tau}
    if len(with_tau) > 1:
        taus = [f'{tau_text(own.tau.estimate)} for "{name}"' for name, own in with_tau.items() if own.tau]
        yield f"Tau {judged(by.tau_p)}: it is about {listed(taus)}."
    elif results.lead.uses_tau:
        yield f"Tau cannot be compared by {by.column}, since fewer than two levels give an estimate of it."


def _lost(results: Results) -> Iterator[str]:
    reasons = results.selection.reasons
    for reason, count in reasons[reasons.str.startswith("no value for ")].value_counts().items():
        yield f"Every model leaves out {counted(count, 'trial')} with {reason}."
    if results.by and results.by.unassigned:
        column = results.by.column
        yield f"The comparison by {column} leaves out {counted(results.by.unassigned, 'trial')} with no {column}."


def _erp(results: Results) -> Iterator[str]:
    if erp := results.erp:
        direction = "more negative than" if erp.difference < 0 else "more positive than"
        yield (
            f"Deviants {f'are {direction}' if erp.p < LEVEL else 'do not differ reliably from'} standards "
            f"({signed(erp.difference)} µV, t({erp.df:.0f}) = {signed(erp.t)} over {erp.over}, {p_text(erp.p)})."
        )


def _time(results: Results) -> Iterator[str]:
    if results.over_time:
        stretches = _stretches(results, results.over_time.mixed.cells.p_corrected)
        yield f"The effect is significant at {stretches}." if stretches else "No time point shows a reliable effect."


def _ridge(results: Results) -> Iterator[str]:
    if results.over_time and results.over_time.ridge.table.p.notna().any():
        stretches = _stretches(results, results.over_time.ridge.table.p_holm)
        found = f"is significant at {stretches}" if stretches else "shows no reliable effect at any time point"
        yield f"The ridge regression {found}."


def _channels(results: Results) -> Iterator[str]:
    if detail := results.over_channels:
        cells = detail.mixed.cells.set_axis(results.dataset.channels)
        slopes = cells.slope[cells.p_corrected < LEVEL].abs()
        largest = listed(list(slopes.nlargest(3).index))
        if slopes.empty:
            yield "No single channel shows a reliable effect."
        elif len(slopes) <= 3:
            yield f"Of the {len(cells)} channels, the effect is significant at {largest}."
        else:
            yield f"The effect is significant at {len(slopes)} of {len(cells)} channels, and largest at {largest}."


def _full_map(results: Results) -> Iterator[str]:
    if results.full_map:
        significant = results.full_map.cells.p_corrected < LEVEL
        if significant.any():
            yield f"The effect is significant at {significant.sum():,} of {len(significant):,} cells of the map."
        else:
            yield "No cell of the map of channels by time shows a reliable effect."


def _stretches(results: Results, p: pd.Series) -> str:
    """Name each unbroken stretch, since a range from the first to the last would claim the samples between."""
    times, significant = np.array(results.dataset.times), (p < LEVEL).to_numpy(int)
    edges = np.flatnonzero(np.diff(significant, prepend=0, append=0)).reshape(-1, 2)
    ends = [dict.fromkeys(signed(1000 * times[index], 0) for index in (start, stop - 1)) for start, stop in edges]
    named = ", ".join(map(" to ".join, ends[:NAMED_STRETCHES])) + " ms" + ", and later" * (len(ends) > NAMED_STRETCHES)
    return f"{counted(int(significant.sum()), 'time point')} ({named})" if ends else ""
