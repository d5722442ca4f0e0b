"""The line and dot plots of the report. Each function draws one panel on the axes that it is given last."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report import scalp
from analysis.report.scalp import short
from analysis.report.wording import measure_name, sentence_case
from analysis.results import Results
from analysis.statistics import LEVEL
from analysis.statistics.comparison import SUPPORT
from analysis.statistics.conditions import Conditions
from analysis.statistics.eeg.details import Sharpened
from analysis.statistics.levels import Levels
from study.formats.pages import COLOURS

GREY, PALE, SHADE = "#777777", "#c3cad2", "#f0f2f5"
SHOWN_RISE = 25


def likelihood(results: Results, axes: Axes) -> None:
    """Draw each measure's AIC over the whole range of tau, against the best of all."""
    verdict = results.verdict
    above = verdict.comparison.aic - verdict.comparison.aic.min()
    for name, floor in above.items():
        style: dict[str, Any] = measure_style(results, str(name)) | {"label": sentence_case(measure_name(str(name)))}
        if profile := verdict.profiles.get(str(name)):
            axes.plot(profile.taus[::10], floor + profile.rise[0, ::10], **style)
            log_tau(axes, pd.Series(profile.taus))
        else:
            axes.axhline(floor, **style)
    axes.axhline(SUPPORT, color="black", linewidth=0.8, linestyle=":")
    top = above.get(results.lead.measure, 0) + SHOWN_RISE
    axes.set(xlabel="tau (words)", ylabel="AIC above the best", ylim=(-0.03 * top, top), title="Fit at each tau")
    legend_beside(axes, 0.195, fontsize=7)


def subject_slopes(results: Results, subjects: pd.DataFrame, axes: Axes) -> None:
    """Draw each subject's own slope, in order of size."""
    slopes = subjects.slope.dropna().sort_values()
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(range(len(slopes)), slopes, "o", markersize=4, label="One subject")
    axes.axhline(results.effect.slope, color=COLOURS[1], label="All subjects")
    axes.set(xlabel="Subjects, by slope", ylabel="Slope (µV)", xticks=[], title="Each subject's slope")
    axes.legend()


def lags(by_lag: pd.DataFrame, axes: Axes) -> None:
    """Draw the amplitude against the lag since the same word, with first showings to the right."""
    repeated, new = by_lag[by_lag.lag.notna()], by_lag[by_lag.lag.isna()]
    apart = 3 * repeated.lag.max()
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.errorbar(repeated.lag, repeated.amplitude, repeated.se, fmt="o-")
    axes.errorbar([apart] * len(new), new.amplitude, new.se, fmt="s", color=COLOURS[1])
    axes.set(xscale="log", xlabel="Words since the same word", ylabel="Adjusted amplitude (µV)")
    axes.minorticks_off()
    axes.set_xticks(
        [*repeated.lag, *[apart] * len(new)], [*(f"{lag:.0f}" for lag in repeated.lag), *["New"] * len(new)]
    )


def level_slopes(by: Levels, axes: Axes) -> None:
    """Draw each level's slope beside those of its subjects."""
    axes.axhline(0, color=GREY, linewidth=0.6)
    for place, level in enumerate(by.levels.values()):
        slopes = level.subject_slopes
        axes.plot(place + np.linspace(-0.3, -0.1, len(slopes)), slopes, ".", color=PALE)
        axes.errorbar(place, level.slope, level.se, fmt="o", color=COLOURS[place % len(COLOURS)])
    _name_places(axes, list(by.levels))
    axes.set(ylabel="Slope (µV)", title=f"Slope by {short(by.column)}")


def level_taus(by: Levels, axes: Axes) -> None:
    """Draw the likelihood of tau in each level that has an effect, with its estimate and interval below."""
    for place, (name, level) in enumerate(by.levels.items()):
        if level.tau and level.profile:
            taus, colour, height = level.profile.taus, COLOURS[place % len(COLOURS)], -1.2 * (place + 1)
            axes.plot(taus[::10], level.profile.rise[0, ::10], color=colour, label=f" {short(name)}")
            axes.plot([level.tau.low or taus[0], level.tau.high or taus[-1]], [height] * 2, color=colour, linewidth=2)
            axes.plot(level.tau.estimate, height, "o", color=colour, markersize=4)
            log_tau(axes, pd.Series(taus))
    axes.set(xlabel="tau (words)", ylabel="AIC above the level's best", title=f"Tau by {short(by.column)}")
    axes.set(yticks=range(0, SHOWN_RISE + 1, 5), ylim=(-1.2 * (len(by.levels) + 1), SHOWN_RISE))
    legend_beside(axes, 0.11)


def condition_means(by_subject: pd.DataFrame, axes: Axes) -> None:
    """Draw subjects x conditions of mean amplitudes."""
    places = np.arange(by_subject.shape[1])
    lines = np.column_stack([by_subject, np.full(len(by_subject), np.nan)]).ravel()
    axes.plot(np.tile([*places, np.nan], len(by_subject)), lines, ".-", color=PALE, linewidth=0.7, markersize=2)
    axes.plot(places, by_subject.mean(), "o-", linewidth=2)
    _name_places(axes, list(by_subject.columns))
    axes.set(ylabel="Amplitude (µV)", title="Subjects' means")


def condition_waveforms(results: Results, conditions: Conditions, axes: Axes) -> None:
    assert conditions.waveforms is not None
    milliseconds = time_axes(results, axes)
    for name, waveform in conditions.waveforms.iterrows():
        axes.plot(milliseconds, waveform, label=f" {short(str(name))}")  # a label that opens with _ would be hidden
    axes.set(ylabel="Amplitude (µV)", title="ERP in the ROI")
    axes.legend(fontsize=8)


def sharpening_weights(results: Results, sharpened: Sharpened, axes: Axes) -> None:
    """Draw the weight of each stretch of time: the mean and the range over the subjects."""
    time_axes(results, axes)
    milliseconds, weights = 1000 * sharpened.sharpening.times, sharpened.sharpening.weights
    axes.fill_between(milliseconds, weights.min(axis=0), weights.max(axis=0), alpha=0.25, linewidth=0)
    axes.plot(milliseconds, weights.mean(axis=0), "o-", markersize=3)
    axes.set(ylabel="Weight", title="Weights of the time course in the ROI")


def mixed_course(results: Results, cells: pd.DataFrame, axes: Axes) -> None:
    course(results, axes, cells.slope, cells.se, cells.p_corrected)
    axes.set(ylabel="Slope (µV)", title="Slope in the ROI")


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


def course(results: Results, axes: Axes, values: pd.Series, errors: pd.Series, p: pd.Series) -> None:
    milliseconds = time_axes(results, axes)
    axes.fill_between(milliseconds, values - errors, values + errors, alpha=0.25, linewidth=0)
    axes.plot(milliseconds, values, color=COLOURS[0])
    axes.plot(milliseconds[p < LEVEL], values[p < LEVEL], ".", color="black", markersize=4)


def time_axes(results: Results, axes: Axes) -> np.ndarray:
    start, stop = results.settings.analysis.window
    axes.axvspan(1000 * start, 1000 * stop, color=SHADE, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(xlabel="Time (ms)", xmargin=0)
    return 1000 * np.array(results.dataset.times)


def measure_style(results: Results, measure: str) -> dict[str, Any]:
    """Return the style that a measure keeps in every panel."""
    place = list(results.verdict.left.index).index(measure)
    return {"color": COLOURS[place % len(COLOURS)], "linestyle": "-" if measure in results.verdict.profiles else "--"}


def legend_beside(axes: Axes, room: float, fontsize: float = 8) -> None:
    """Narrow a panel by this share of the figure's width, and put its legend there, where it hides no curve."""
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width - room, box.height))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=fontsize, handlelength=1.5)


def log_tau(axes: Axes, taus: pd.Series) -> None:
    axes.set_xscale("log")
    axes.minorticks_off()
    if taus.notna().any():
        ticks = [tick for tick in np.outer(10.0 ** np.arange(-2, 7), [1, 3]).ravel() if tick <= 1.01 * taus.max()]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xlim(taus.min(), taus.max())


def _name_places(axes: Axes, names: list[str]) -> None:
    axes.set_xticks(range(len(names)), map(short, names), rotation=20 * (len(names) > 3), size=8)
    axes.set_xlim(-0.5, len(names) - 0.5)
