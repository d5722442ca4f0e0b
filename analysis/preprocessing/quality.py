"""A session's quality page."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from analysis.alignment.onsets import Placed
from analysis.dataset import DROPPED, MARKED
from analysis.preprocessing.cache import Cached, Summary
from analysis.preprocessing.epoching import Epochs
from analysis.preprocessing.trials import CONDITION_NAMES, DEVIANT, OTHER, STANDARD, conditions_of
from study.arrays import Samples
from study.formats.files import write_text
from study.formats.pages import COLOURS, as_svg, figure_style, image_source, render_page
from study.settings.preprocessing import PreprocessingSettings

MIDLINE = ("Fz", "FCz", "Cz")
MAPS_IN_A_ROW = 10
MEANINGS = {
    "": "Kept",
    "not recorded": "No recording holds the whole epoch",
    "no trigger": "Its trigger was lost or in doubt, or the recording was paused",
    "interrupted": "The session stopped during the trial",
    DROPPED: "Its epoch had been dropped before the import",
    MARKED: "The recording's owner marked it as bad",
    "flat": "A channel was flat or had no values (min_range)",
    "voltage": "A channel went too far from zero (max_voltage)",
    "step": "A channel changed too fast (max_step)",
    "range": "A channel changed too much (max_range)",
}


def write_quality_page(
    cached: Cached,
    events: pd.DataFrame,
    placed: list[Placed],
    parts: list[Epochs],
    summary: Summary,
    data: Samples,
    settings: PreprocessingSettings,
) -> None:
    """Show the alignment, the channels, the correction of blinks, the rejections and the ERP."""
    with figure_style():
        figure = Figure(figsize=(9.6, 6.4 if parts else 3.2))
        layout = {"left": 0.07, "right": 0.98, "top": 0.95, "bottom": 0.08, "hspace": 0.38, "wspace": 0.2}
        if parts:
            longest = max(parts, key=lambda part: len(part.rows))
            (residuals, spectra), (blink, erp) = figure.subplots(2, 2, gridspec_kw=layout)
            _draw_residuals(residuals, events, placed)
            _draw_spectra(spectra, longest)
            _draw_blink(blink, longest, settings)
        else:
            erp = figure.subplots(gridspec_kw=layout | {"top": 0.9, "bottom": 0.16})
        _draw_erp(erp, events, summary, data)
        picture = image_source(as_svg(figure))
        maps = [_component_maps(part) for part in parts]
    counts = Counter(summary.reasons)
    page = render_page(
        "analysis.preprocessing",
        "quality.html",
        title=f"EEG quality: {cached.session.name}",
        mode=cached.session.info.mode,
        summary=summary,
        reasons=[(reason, counts[reason], meaning) for reason, meaning in MEANINGS.items() if counts[reason]],
        recordings=[(one.recording, one.alignment, _largest_residual(one)) for one in placed],
        parts=parts,
        picture=picture,
        maps=maps,
        subject=cached.session.info.subject,
        session=cached.session.info.session,
    )
    write_text(cached.page, page)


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
        _say_why_empty(
            axes, "No component was removed." if part.artefact.components else "No eye channels, so no correction."
        )
        return
    times = np.linspace(*settings.epoch, part.blink.shape[1])
    for values, label, colour in zip(part.blink, ("as recorded", "corrected"), COLOURS[1::-1], strict=True):
        axes.plot(times, values, label=label, color=colour)
    _add_legend(axes)


def _component_maps(part: Epochs) -> str | None:
    """Return a picture of each independent component on the scalp, where the channels have known places."""
    components = part.artefact.components
    if not components:
        return None
    import mne

    from analysis.report.scalp import COLOUR_MAP, placed_info

    info, placed = placed_info(part.montage.eeg)
    if info is None:
        return None
    rows = -(-len(components) // MAPS_IN_A_ROW)
    figure = Figure(figsize=(9.6, 1.15 * rows))
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.2 / rows, 0.1, 0.3)
    for number, component in enumerate(components):
        axes, values = figure.add_subplot(rows, MAPS_IN_A_ROW, number + 1), component.scalp_map[placed]
        limits = (-abs(values).max(), abs(values).max())
        mne.viz.plot_topomap(
            values, info, axes=axes, cmap=COLOUR_MAP, vlim=limits, contours=0, sensors=False, res=24, show=False
        )
        title, colour = (f"{number}: removed", COLOURS[1]) if component.removed else (str(number), "black")
        axes.set_title(title, color=colour, size=9, y=1, pad=2)
    return image_source(as_svg(figure))


def _draw_erp(axes: Axes, events: pd.DataFrame, summary: Summary, data: Samples) -> None:
    shown = [name for name in MIDLINE if name in summary.channels]
    _label(axes, f"ERP at {', '.join(shown) or 'all channels'}", "Time (s)", "µV")
    courses = (data[:, [*map(summary.channels.index, shown)]] if shown else data).mean(axis=1)
    conditions, kept = conditions_of(events)[summary.rows], np.array(summary.reasons)[summary.rows] == ""
    for condition in (STANDARD, DEVIANT) if (conditions == DEVIANT).any() else (OTHER,):
        if count := np.count_nonzero(chosen := kept & (conditions == condition)):
            label = f"{'words' if condition == OTHER else CONDITION_NAMES[condition]} ({count:,})"
            axes.plot(summary.times, courses[chosen].mean(axis=0), label=label)
    if axes.lines:
        _add_legend(axes)
        axes.axhline(0, color=COLOURS[-1], linewidth=0.5)
    else:
        _say_why_empty(axes, "No trial was kept.")
