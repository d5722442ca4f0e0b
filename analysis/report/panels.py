"""The line and dot plots of the report. Each function draws one panel on the axes that it is given last."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report import scalp
from analysis.report.scalp import short
from analysis.report.wording import lead_name, measure_name, sentence_case
from analysis.results import Results
from analysis.statistics import LEVEL
from analysis.statistics.profile import RISE
from analysis.statistics.ridge import Ridge
from study.formats.pages import COLOURS
from study.trials import Trials

EXAMPLE_WORDS = 36
GREY = "#777777"


def sequence(results: Results, axes: Axes) -> None:
    """Draw the first words of the first fitted session with their surprise."""
    trials = results.dataset.trials
    first = trials.iloc[results.sample.rows.index[0]]
    session = (trials.subject == first.subject) & (trials.session == first.session)
    words = trials[session & Trials(trials).learned]
    shown, places = words.head(EXAMPLE_WORDS), np.arange(min(len(words), EXAMPLE_WORDS))
    values = pd.Series(results.measures[results.lead.measure][words.index])
    scaled = ((values - values.min()) / (values.max() - values.min()))[places]
    axes.plot(places, scaled, ".-", label=sentence_case(lead_name(results.lead)))
    if results.lead.measure != "category_switch":
        switches = results.measures["category_switch"][shown.index]
        axes.plot(places, switches, ".", color=COLOURS[2], label="Category switch")
    for condition, marker, colour in [("deviant", "^", COLOURS[1]), ("standard", "s", GREY)]:
        if (marked := (results.roles[shown.index] == condition).to_numpy()).any():
            axes.plot(places[marked], scaled[marked], marker, color=colour, mfc="none", ms=8, label=condition.title())
    starts = places[shown.category != shown.category.shift()]
    for start, stop in list(zip(starts, [*starts[1:], len(places)], strict=True))[::2]:
        axes.axvspan(start - 0.5, stop - 0.5, color="#f0f2f5", linewidth=0)
    labels = shown.get("text", shown.item).mask(lambda text: text == "", shown.category)
    axes.set_xticks(places, map(short, labels), rotation=55, ha="right", rotation_mode="anchor", size=8)
    axes.set(ylabel="Surprise (scaled)", xlim=(-0.5, len(places) - 0.5), ylim=(-0.08, 1.08))
    axes.legend(ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)


def memory(results: Results, axes: Axes) -> None:
    """Draw the weight of past words for some taus."""
    taus, lags = results.settings.analysis.taus, np.linspace(0, 20, 81)
    for tau in sorted({min(taus), float(np.median(taus)), max(taus), results.lead.tau}):
        width = 2.5 if results.lead.uses_tau and tau == results.lead.tau else 1
        axes.plot(lags, np.exp(-lags / tau), linewidth=width, label=f"tau = {tau:g}")
    axes.set(xlabel="Words ago", ylabel="Weight in memory", xlim=(0, 20), ylim=(0, 1), xticks=range(0, 21, 5))
    axes.legend(ncols=4, loc="upper right")


def scan(results: Results, axes: Axes) -> None:
    """Draw each measure's F against tau."""
    search = results.search
    for name, models, style in _by_measure(results, search.scan):
        if models.tau.isna().all():
            axes.axhline(models.F.iloc[0], **style, label=name)
        else:
            axes.plot(models.tau, models.F, **style, marker=".", label=name)
    if max(results.settings.analysis.taus) > 30 * min(results.settings.analysis.taus):
        _log_tau(axes, search.scan.tau)
    threshold = np.quantile(search.null.largest_f, 1 - LEVEL)
    axes.axhline(threshold, color="black", linewidth=0.8, linestyle=":", label="Corrected threshold")
    axes.set(xlabel="tau (words)", ylabel="F", title="Tau scan", ylim=(0, 1.08 * max(threshold, search.scan.F.max())))
    _legend_beside(axes)


def likelihood(results: Results, axes: Axes) -> None:
    """Draw each measure's fit over the whole range of tau, against the best of all."""
    models = results.search.models
    lowest = models.aic[models.converged].min()
    for name, own, style in _by_measure(results, models):
        if own.tau.isna().all():
            axes.axhline(own.aic.iloc[0] - lowest, **style, label=name)
        else:
            axes.plot(own.tau, own.aic - lowest, **style, label=name)
    floor = models.aic[models.converged & (models.measure == results.lead.measure)].min() - lowest
    if tau := results.search.taus.get(results.lead.measure):
        ends = [tau.low or models.tau.min(), tau.high or models.tau.max()]
        axes.plot(ends, [floor + RISE] * 2, "|-", color="black", label="95% interval")
    _log_tau(axes, models.tau)
    top = np.fmax(floor, models.aic[models.converged & models.tau.notna()].min() - lowest) + 8 * RISE
    axes.set(xlabel="tau (words)", ylabel="−2 log-likelihood, above the best", ylim=(-0.03 * top, top))
    axes.set_title("Likelihood of tau")
    axes.legend(fontsize=7, frameon=True, edgecolor="none", loc="best")


def subject_slopes(results: Results, subjects: pd.DataFrame, axes: Axes) -> None:
    """Draw each subject's own slope, in order of size."""
    slopes = subjects.slope.dropna().sort_values()
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(range(len(slopes)), slopes, "o", markersize=4, label="One subject")
    axes.axhline(results.intercepts.slope, color=COLOURS[1], label="Mixed model")
    axes.set(xlabel="Subjects, by slope", ylabel="Slope (µV)", xticks=[], title="Each subject's slope")
    axes.legend()


def condition_means(subjects: pd.DataFrame, axes: Axes) -> None:
    """Draw each subject's mean amplitude for standards and deviants."""
    means = subjects[["standard", "deviant"]].dropna()
    lines = np.column_stack([means, np.full(len(means), np.nan)]).ravel()
    axes.plot(np.tile([0, 1, np.nan], len(means)), lines, color="#c3cad2", linewidth=0.7)
    axes.plot([0, 1], means.mean(), "o-", linewidth=2)
    axes.set_xticks([0, 1], ["Standard", "Deviant"])
    axes.set(ylabel="Amplitude (µV)", xlim=(-0.3, 1.3), title="Subjects' means")


def waveforms(results: Results, erp: pd.DataFrame, axes: Axes) -> None:
    """Draw the grand averages of standards and deviants."""
    milliseconds = _time_axes(results, axes)
    for condition in ("standard", "deviant"):
        axes.plot(milliseconds, erp[condition], label=condition.title())
    axes.set(ylabel="Amplitude (µV)", title="ERP in the ROI")
    axes.legend()


def ridge_course(results: Results, ridge: Ridge, axes: Axes) -> None:
    table = ridge.table
    _course(results, axes, table.coefficient, table.se, table.p_holm)
    axes.set(ylabel="Coefficient", title=f"Ridge in the ROI (λ = {ridge.penalty:g})")


def mixed_course(results: Results, cells: pd.DataFrame, axes: Axes) -> None:
    _course(results, axes, cells.slope, cells.se, cells.p_corrected)
    axes.set(ylabel="Slope (µV)", title="Mixed model in the ROI")


def topography(
    results: Results, values: pd.Series, title: str, unit: str, axes: Axes, *, p: pd.Series | None = None
) -> None:
    """Draw a value for each channel, marking the ROI, or the significant channels where `p` is given."""
    channels, roi = results.dataset.channels, [name.casefold() for name in results.settings.analysis.roi]
    marked = np.array([name.casefold() in roi for name in channels] if p is None else p < LEVEL)
    colour = "red" if p is None else "black"
    scalp.topography(channels, values.to_numpy(), title, unit, axes, marked=marked, colour=colour)


def cell_image(results: Results, axes: Axes) -> None:
    assert results.full_map is not None
    channels, cells = results.dataset.channels, results.full_map.cells
    slopes, p = (cells[name].to_numpy().reshape(len(channels), -1) for name in ("slope", "p_corrected"))
    title = "Slope at each channel and time"
    scalp.cell_image(channels, np.array(results.dataset.times), slopes, p, title, "Slope (µV)", axes)


def _course(results: Results, axes: Axes, values: pd.Series, errors: pd.Series, p: pd.Series) -> None:
    milliseconds = _time_axes(results, axes)
    axes.fill_between(milliseconds, values - errors, values + errors, alpha=0.25, linewidth=0)
    axes.plot(milliseconds, values, color=COLOURS[0])
    axes.plot(milliseconds[p < LEVEL], values[p < LEVEL], ".", color="black", markersize=4)


def _time_axes(results: Results, axes: Axes) -> np.ndarray:
    start, stop = results.settings.analysis.window
    axes.axvspan(1000 * start, 1000 * stop, color="#f0f2f5", linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(xlabel="Time (ms)", xmargin=0)
    return 1000 * np.array(results.dataset.times)


def _by_measure(results: Results, models: pd.DataFrame) -> list[tuple[str, pd.DataFrame, dict]]:
    """Return each measure's label, its converged models, and a style that it keeps in every panel."""
    order = list(results.search.best.index)
    return [
        (
            sentence_case(measure_name(name)),
            own,
            {"color": COLOURS[order.index(name) % len(COLOURS)], "linestyle": "--" if own.tau.isna().all() else "-"},
        )
        for name, own in models[models.converged].groupby("measure", sort=False)
    ]


def _log_tau(axes: Axes, taus: pd.Series) -> None:
    axes.set_xscale("log")
    axes.minorticks_off()
    if taus.notna().any():
        ticks = [tick for tick in np.outer(10.0 ** np.arange(-2, 7), [1, 3]).ravel() if tick <= 1.01 * taus.max()]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xlim(taus.min(), taus.max())


def _legend_beside(axes: Axes) -> None:
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width - 0.23, box.height))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
