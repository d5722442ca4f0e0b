"""The files of a regression: its table, its Evoked file, and a page with a figure for each term."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import mne
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.regression.results import RegressionErps
from analysis.report.scalp import cell_image, topography
from analysis.statistics import LEVEL
from study.formats.files import replacing, write_text
from study.formats.pages import COLOURS, as_svg, figure_style, image_source, render_page
from study.formats.tables import write_table
from study.reporting import progress
from study.windows import in_window

REPORT_NAME, TABLE_NAME, EVOKED_NAME = "report.html", "coefficients.tsv", "coefficients-ave.fif"


def write_regression(found: RegressionErps, window: Sequence[float], out: Path) -> Path:
    """Write every file under a hidden name, swap them for those of the last regression, and return the report."""
    terms = []
    with ExitStack() as drafts, figure_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text

        def draft(name: str) -> Path:
            return drafts.enter_context(replacing(out / name))

        page = draft(REPORT_NAME)
        for number, term in enumerate(progress(found.terms, "Drawing"), 1):
            figure, caption = _figure(found, term, window)
            svg, file = as_svg(figure), f"figures/term-{number}.svg"
            write_text(draft(file), svg)
            terms.append({"name": term, "image": image_source(svg), "caption": caption, "file": file})
        table = found.coefficients
        write_table(draft(TABLE_NAME), table.assign(mode=found.mode) if found.mode else table)
        mne.write_evokeds(draft(EVOKED_NAME), found.to_mne(), verbose="error")
        values = vars(found) | {"title": "Regression ERPs", "findings": found.findings(), "terms": terms}
        write_text(page, render_page("analysis.regression", "regression.html", **values))
        for stale in [out / REPORT_NAME, *out.glob("figures/term-*.svg")]:
            stale.unlink(missing_ok=True)
    return out / REPORT_NAME


def _figure(found: RegressionErps, term: str, window: Sequence[float]) -> tuple[Figure, str]:
    estimate, p = found.array(term), found.array(term, "p_corrected")
    t = found.array(term, "t")
    strength = np.nan_to_num(abs(t if np.isfinite(t).any() else estimate))
    channel, moment = np.unravel_index(strength.argmax(), strength.shape)
    many = len(found.channels) > 1
    image_height = max(2.2, 1.1 + 0.115 * len(found.channels)) if many else 0
    height = 3.1 + image_height
    figure = Figure(figsize=(9.5, height))

    def axes(left: float, right: float, bottom: float, top: float) -> Axes:
        return figure.add_axes((left / 9.5, bottom / height, (right - left) / 9.5, (top - bottom) / height))

    _waveforms(found, term, int(channel), axes(0.75, 4.1 if many else 9.3, image_height + 0.55, height - 0.45))
    caption = f"The estimate over time at {found.channels[channel]}, ± 1 SE, with dots where the corrected p < .05."
    if many:
        inside = in_window(found.times, window)
        maps = {
            f"{1000 * window[0]:.0f} to {1000 * window[1]:.0f} ms": inside,
            f"{1000 * found.times[moment]:.0f} ms": np.arange(len(inside)) == moment,
        }
        for left, (title, times) in zip((4.5, 7.0), maps.items(), strict=False):
            if times.any():
                place = axes(left, left + 1.7, image_height + 0.55, height - 0.45)
                marked = np.asarray((p[:, times] < LEVEL).any(axis=1))
                topography(found.channels, estimate[:, times].mean(axis=1), title, "µV", place, marked=marked)
        cell_image(found.channels, found.times, estimate, p, "", "µV", axes(0.75, 9.0, 0.55, image_height - 0.2))
        caption += (
            " This is the channel where the term is clearest; the others are grey. The scalp maps show the analysis "
            "window and the clearest moment, and mark the significant channels. Below, all that is not significant is "
            "faded."
        )
    if found.mode in ("simulated", "pilot"):
        figure.text(0.995, 0.995, f"{found.mode} data", ha="right", va="top", color="#b33c00")
    return figure, caption


def _waveforms(found: RegressionErps, term: str, channel: int, axes: Axes) -> None:
    times, estimates = 1000 * found.times, found.array(term)
    own, se = estimates[channel], found.array(term, "se")[channel]
    significant = found.array(term, "p_corrected")[channel] < LEVEL
    axes.axhline(0, color="#9aa5b1", linewidth=0.8)
    axes.plot(times, estimates.T, color="#d0d5db", linewidth=0.5)
    axes.fill_between(times, own - se, own + se, color=COLOURS[0], alpha=0.25, linewidth=0, zorder=3)
    axes.plot(times, own, color=COLOURS[0], zorder=4)
    axes.plot(times[significant], own[significant], ".", color="black", markersize=3, zorder=5)
    axes.set(xlabel="Time (ms)", ylabel="Estimate (µV)", title=found.channels[channel])
