"""The findings in plain sentences, which claim no more than the corrected tests allow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.report.wording import (
    counted,
    interval_text,
    lead_name,
    measure_name,
    p_text,
    sentence_case,
    share,
    signed,
    tau_text,
)
from analysis.results import BAYESIAN_SURPRISE, Results
from analysis.statistics import LEVEL
from analysis.statistics.comparison import PAPER_PAIR, weights_among
from model.learners.categorical import CategoricalLearner

CLEAR_WIN = 0.9
NAMED_STRETCHES = 5


def findings(results: Results) -> list[str]:
    """Return the report's opening sentences, the most important first."""
    parts = [_presence, _size, _tau, _comparison, _subjects, _erp, _time, _channels, _full_map]
    return [sentence for part in parts for sentence in part(results)]


def _presence(results: Results) -> Iterator[str]:
    search, sample = results.search, results.sample
    test = (
        f"{p_text(search.corrected_p.min())}, corrected for the search over {counted(search.null.n_models, 'model')}; "
        f"{counted(len(sample.amplitude), 'trial')} from {counted(len(sample.rows.subjects), 'subject')}"
    )
    if search.found:
        yield f"The amplitude depends on surprise ({test})."
    else:
        yield f"No effect of surprise was found ({test}). No tau is claimed, and no measure is preferred."


def _size(results: Results) -> Iterator[str]:
    lead, model = results.lead, results.intercepts
    if results.search.found and not lead.has_effect:
        yield f"{sentence_case(measure_name(lead.measure))} shows no effect of its own, so no tau is claimed for it."
    if model.converged:
        preset = ", as set beforehand" if lead.uses_tau and not lead.has_effect else ""
        reverse = (
            " That is the opposite of an N400 effect, which is negative." if lead.has_effect and model.slope > 0 else ""
        )
        yield (
            f"From the lowest to the highest {lead_name(lead)}{preset}, the amplitude changes by "
            f"{signed(model.slope)} µV (SE {model.se:.2f}, F(1, {model.df:.0f}) = {model.F:.2f}, "
            f"uncorrected {p_text(model.p)}).{reverse}"
        )


def _tau(results: Results) -> Iterator[str]:
    if tau := results.search.taus.get(results.lead.measure):
        yield f"The memory, tau, is about {tau_text(tau.estimate)} words (95% interval: {interval_text(tau)})."
        taus = results.settings.analysis.taus
        if (tau.low or 0) > max(taus) or (tau.high or np.inf) < min(taus):
            yield f"That lies outside the scan's {min(taus):g} to {max(taus):g}. Widen analysis.taus and analyse again."


def _comparison(results: Results) -> Iterator[str]:
    search = results.search
    weights = search.comparison.weight
    if not search.found or len(weights) < 2:
        return
    others = ", ".join(f"{measure_name(name)} {share(weight)}" for name, weight in weights.iloc[1:4].items())
    best = sentence_case(measure_name(weights.index[0]))
    verdict = "fits best" if weights.iloc[0] >= CLEAR_WIN else "fits best, though not decisively"
    yield f"{best} {verdict}: with a charge for tau, it has {share(weights.iloc[0])} of the evidence ({others})."
    charged, paper = weights_among(search.comparison, PAPER_PAIR), weights_among(search.best, PAPER_PAIR)
    if charged and paper and weights.index[0] in CategoricalLearner.measures:
        yield (
            f"Against the category switch alone, Bayesian surprise has {share(charged[BAYESIAN_SURPRISE])}; in the "
            f"paper's form, with no charge for tau, it has {share(paper[BAYESIAN_SURPRISE])}."
        )


def _subjects(results: Results) -> Iterator[str]:
    model = results.slopes
    if model and results.lead.has_effect:
        if not model.converged:
            yield "The model with a slope for each subject could not be fitted."
            return
        verdict = "holds" if model.p < LEVEL else "is not significant, so it may not extend to other people,"
        yield (
            f"The effect {verdict} when each subject has a slope of their own "
            f"({signed(model.slope)} µV, SE {model.se:.2f}, "
            f"{p_text(model.p)}{'; a singular fit' if model.singular else ''})."
        )


def _erp(results: Results) -> Iterator[str]:
    if erp := results.erp:
        direction = "more negative than" if erp.difference < 0 else "more positive than"
        yield (
            f"Deviants {f'are {direction}' if erp.p < LEVEL else 'do not differ reliably from'} standards "
            f"({signed(erp.difference)} µV, t({erp.df:.0f}) = {signed(erp.t)} over {erp.over}, {p_text(erp.p)})."
        )


def _time(results: Results) -> Iterator[str]:
    detail, times = results.over_time, results.dataset.times
    if detail and times is not None:
        mixed, ridge = detail.mixed.cells.p_corrected < LEVEL, detail.ridge.table.p_holm < LEVEL
        paper = (
            f"; the paper's ridge analysis, at {_stretches(times, ridge)}"
            if detail.ridge.table.p.notna().any().item()
            else ""
        )
        yield f"Over time, the mixed model is significant after correction at {_stretches(times, mixed)}{paper}."


def _channels(results: Results) -> Iterator[str]:
    if detail := results.over_channels:
        cells = detail.mixed.cells.set_axis(results.dataset.channels)
        significant = cells[cells.p_corrected < LEVEL]
        largest = (
            f", and largest at {', '.join(significant.slope.abs().nlargest(3).index)}" if len(significant) > 0 else ""
        )
        yield f"The effect is significant at {len(significant)} of {len(cells)} channels after correction{largest}."


def _full_map(results: Results) -> Iterator[str]:
    if results.full_map:
        significant = results.full_map.cells.p_corrected < LEVEL
        yield f"In the map of channels by time, {significant.sum():,} of {len(significant):,} cells are significant."


def _stretches(times: np.ndarray, significant: pd.Series) -> str:
    """Name each unbroken stretch, since a range from the first to the last would claim the samples between."""
    edges = np.flatnonzero(np.diff(significant.to_numpy(int), prepend=0, append=0)).reshape(-1, 2)
    if not len(edges):
        return "no sample"
    ends = [dict.fromkeys(signed(1000 * times[index], 0) for index in (start, stop - 1)) for start, stop in edges]
    listed = (
        ", ".join(map(" to ".join, ends[:NAMED_STRETCHES]))
        + " ms"
        + (", and later" if len(ends) > NAMED_STRETCHES else "")
    )
    return f"{counted(int(significant.sum()), 'sample')} ({listed})"
