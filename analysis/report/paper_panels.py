"""The panels of the paper's two figures, redrawn from the user's data."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report.panels import GREY, SHADE, course, legend_beside, log_tau, measure_style, time_axes
from analysis.report.scalp import short
from analysis.report.wording import lead_name, measure_name, sentence_case, tau_text
from analysis.results import Results
from analysis.statistics import LEVEL
from analysis.statistics.paper.ridge import Ridge
from study.formats.pages import COLOURS
from study.trials import Trials

EXAMPLE_WORDS = 36


def sequence(results: Results, axes: Axes) -> None:
    """Draw the first words of the first fitted session with their surprise."""
    trials = results.dataset.trials
    first = trials.iloc[results.sample.rows.index[0]]
    session = (trials.subject == first.subject) & (trials.session == first.session)
    words = trials[session & Trials(trials).learned]
    shown, places = words.head(EXAMPLE_WORDS), np.arange(min(len(words), EXAMPLE_WORDS))
    values = pd.Series(results.paper.regressor[words.index])
    scaled = ((values - values.min()) / (values.max() - values.min()))[places]
    axes.plot(places, scaled, ".-", label=sentence_case(lead_name(results, results.paper.lead)))
    if results.paper.lead.measure != "category_switch" and "category_switch" in results.paper.measures:
        switches = results.paper.measures["category_switch"][shown.index]
        axes.plot(places, switches, ".", color=COLOURS[2], label="Category switch")
    for condition, marker, colour in [("deviant", "^", COLOURS[1]), ("standard", "s", GREY)]:
        if (marked := (results.roles[shown.index] == condition).to_numpy()).any():
            axes.plot(places[marked], scaled[marked], marker, color=colour, mfc="none", ms=8, label=condition.title())
    starts = places[shown.category != shown.category.shift()]
    for start, stop in list(zip(starts, [*starts[1:], len(places)], strict=True))[::2]:
        axes.axvspan(start - 0.5, stop - 0.5, color=SHADE, linewidth=0)
    labels = shown.get("text", shown.item).mask(lambda text: text == "", shown.category)
    axes.set_xticks(places, map(short, labels), rotation=55, ha="right", rotation_mode="anchor", size=8)
    axes.set(ylabel="Surprise (scaled)", xlim=(-0.5, len(places) - 0.5), ylim=(-0.08, 1.08))
    axes.legend(ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)


def memory(results: Results, axes: Axes) -> None:
    """Draw the weight of past words for some taus."""
    taus, lags = results.settings.analysis.taus, np.linspace(0, 20, 81)
    for tau in sorted({min(taus), float(np.median(taus)), max(taus), results.paper.lead.tau}):
        width = 2.5 if results.paper.lead.uses_tau and tau == results.paper.lead.tau else 1
        axes.plot(lags, np.exp(-lags / tau), linewidth=width, label=f"tau = {tau_text(tau)}")
    axes.set(xlabel="Words ago", ylabel="Weight in memory", xlim=(0, 20), ylim=(0, 1), xticks=range(0, 21, 5))
    axes.legend(ncols=4, loc="upper right")


def scan(results: Results, axes: Axes) -> None:
    """Draw each measure's F against tau."""
    search = results.paper.search
    for measure, models in search.scan[search.scan.converged].groupby("measure", sort=False):
        name, style = sentence_case(measure_name(str(measure))), measure_style(results, str(measure))
        if models.tau.isna().all():
            axes.axhline(models.F.iloc[0], **style, label=name)
        else:
            axes.plot(models.tau, models.F, **style, marker=".", label=name)
    if max(results.settings.analysis.taus) > 30 * min(results.settings.analysis.taus):
        log_tau(axes, search.scan.tau)
    threshold = np.quantile(search.null.largest_f, 1 - LEVEL)
    axes.axhline(threshold, color="black", linewidth=0.8, linestyle=":", label="Corrected threshold")
    axes.set(xlabel="tau (words)", ylabel="F", title="Tau scan", ylim=(0, 1.08 * max(threshold, search.scan.F.max())))
    legend_beside(axes, 0.23)


def waveforms(results: Results, erp: pd.DataFrame, axes: Axes) -> None:
    """Draw the grand averages of standards and deviants."""
    milliseconds = time_axes(results, axes)
    for condition in ("standard", "deviant"):
        axes.plot(milliseconds, erp[condition], label=condition.title())
    axes.set(ylabel="Amplitude (µV)", title="ERP in the ROI")
    axes.legend()


def ridge_course(results: Results, ridge: Ridge, axes: Axes) -> None:
    table = ridge.table
    course(results, axes, table.coefficient, table.se, table.p_holm)
    axes.set(ylabel="Coefficient", title=f"Ridge in the ROI (λ = {ridge.penalty:g})")
