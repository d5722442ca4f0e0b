"""A session's quality page."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from analysis.alignment.onsets import Placed
from analysis.preprocessing.cache import Outputs, Summary
from analysis.preprocessing.epoching import Epochs
from analysis.preprocessing.trials import CONDITION_NAMES, DEVIANT, STANDARD, conditions_of
from study.arrays import Samples
from study.formats.files import write_text
from study.formats.pages import COLOURS, as_svg, figure_style, image_source, render_page
from study.settings.preprocessing import PreprocessingSettings
from study.windows import epoch_times

MIDLINE = ("Fz", "FCz", "Cz")
MEANINGS = {
    "": "Kept",
    "not recorded": "No recording holds the whole epoch",
    "no trigger": "Its trigger was lost or in doubt, or the recording was paused",
    "interrupted": "The session stopped during the trial",
    "flat": "A channel was flat or had no values (min_range)",
    "voltage": "A channel went too far from zero (max_voltage)",
    "step": "A channel changed too fast (max_step)",
    "range": "A channel changed too much (max_range)",
}


def write_quality_page(
    outputs: Outputs,
    events: pd.DataFrame,
    placed: list[Placed],
    parts: list[Epochs],
    summary: Summary,
    data: Samples,
    settings: PreprocessingSettings,
) -> None:
    """Show the alignment, the channels, the correction of blinks, the rejections and the ERP."""
    longest = max(parts, key=lambda part: len(part.rows))
    with figure_style():
        figure = Figure(figsize=(9.6, 6.4))
        layout = {"left": 0.07, "right": 0.98, "top": 0.95, "bottom": 0.08, "hspace": 0.38, "wspace": 0.2}
        (residuals, spectra), (blink, erp) = figure.subplots(2, 2, gridspec_kw=layout)
        _draw_residuals(residuals, events, placed)
        _draw_spectra(spectra, longest)
        _draw_blink(blink, longest, settings)
        _draw_erp(erp, events, summary, data, settings)
        picture = image_source(as_svg(figure))
    counts = Counter(summary.reasons)
    page = render_page(
        "analysis.preprocessing",
        "quality.html",
        title=f"EEG quality: {outputs.session.name}",
        mode=outputs.session.info.mode,
        summary=summary,
        reasons=[(reason, counts[reason], meaning) for reason, meaning in MEANINGS.items() if counts[reason]],
        recordings=[(one.recording, one.alignment, _largest_residual(one)) for one in placed],
        parts=parts,
        picture=picture,
    )
    write_text(outputs.page, page)


def _largest_residual(placed: Placed) -> float | None:
    residuals = placed.alignment.residuals
    return None if residuals is None or np.isnan(residuals).all() else 1000 * float(np.nanmax(abs(residuals)))


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", y=1)
    axes.set(xlabel=x, ylabel=y)
    axes.locator_params(nbins=5)


def _say_why_empty(axes: Axes, text: str) -> None:
    axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
    axes.text(0.5, 0.5, text, ha="center", color=COLOURS[-1], transform=axes.transAxes)


def _add_legend(axes: Axes) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.15 * (high - low))
    axes.legend(loc="upper right", ncols=2)


def _draw_residuals(axes: Axes, events: pd.DataFrame, placed: list[Placed]) -> None:
    _label(axes, "Alignment: triggers against the log", "Trial", "Residual (ms)")
    residuals = [1000 * one.alignment.residuals for one in placed if one.alignment.residuals is not None]
    for values in residuals:
        axes.plot(events.trial, values, ".", markersize=2, rasterized=len(events) > 500)
    if residuals:
        reach = max(1.0, *np.abs(axes.get_ylim()))
        axes.set_ylim(-reach, reach)
    else:
        _say_why_empty(axes, "The log has no clock of its own to compare.")


def _draw_spectra(axes: Axes, part: Epochs) -> None:
    _label(axes, "Spectrum of each channel, after filtering", "Frequency (Hz)", "Power (dB re 1 µV²/Hz)")
    decibels = 10 * np.log10(part.spectra[part.spectra.min(axis=1, initial=1) > 1e-12])
    lines = [np.column_stack([part.frequencies, channel]) for channel in decibels]
    axes.add_collection(LineCollection(lines, linewidths=0.6, alpha=0.5))
    axes.autoscale_view()


def _draw_blink(axes: Axes, part: Epochs, settings: PreprocessingSettings) -> None:
    _label(axes, "A large eye movement, where it shows most", "Time (s)", "µV")
    if part.blink is None:
        _say_why_empty(axes, "No eye channels, so no correction.")
        return
    times = np.linspace(*settings.epoch, part.blink.shape[1])
    for values, label, colour in zip(part.blink, ("as recorded", "corrected"), COLOURS[1::-1], strict=True):
        axes.plot(times, values, label=label, color=colour)
    _add_legend(axes)


def _draw_erp(
    axes: Axes, events: pd.DataFrame, summary: Summary, data: Samples, settings: PreprocessingSettings
) -> None:
    shown = [name for name in MIDLINE if name in summary.channels]
    _label(axes, f"ERP at {', '.join(shown) or 'all channels'}", "Time (s)", "µV")
    courses = (data[:, [*map(summary.channels.index, shown)]] if shown else data).mean(axis=1)
    conditions, kept = conditions_of(events)[summary.rows], np.array(summary.reasons)[summary.rows] == ""
    for condition in (STANDARD, DEVIANT):
        if count := np.count_nonzero(chosen := kept & (conditions == condition)):
            label = f"{CONDITION_NAMES[condition]} ({count:,})"
            axes.plot(epoch_times(settings), courses[chosen].mean(axis=0), label=label)
    if axes.lines:
        _add_legend(axes)
        axes.axhline(0, color=COLOURS[-1], linewidth=0.5)
    else:
        _say_why_empty(axes, "No deviant or standard was kept.")
