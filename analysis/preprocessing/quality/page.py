"""A session's quality page."""

from collections import Counter

import numpy as np
import pandas as pd

from analysis.alignment.onsets import Placed
from analysis.dataset import DROPPED, MARKED
from analysis.preprocessing.cache import Cached, Summary
from analysis.preprocessing.epoching import Epochs
from analysis.preprocessing.quality.chart import Series, chart
from analysis.preprocessing.trials import CONDITION_NAMES, DEVIANT, OTHER, STANDARD
from study.arrays import Indices, Samples
from study.formats.files import write_text
from study.formats.pages import COLOURS, as_svg, figure_style, image_source, render_page
from study.settings.preprocessing import PreprocessingSettings

MIDLINE = ("Fz", "FCz", "Cz")
MAPS_IN_A_ROW = 7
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
    conditions: Indices,
    placed: list[Placed],
    parts: list[Epochs],
    summary: Summary,
    data: Samples,
    settings: PreprocessingSettings,
) -> None:
    """Show the alignment, the channels, the correction of blinks, the rejections and the ERP."""
    counts = Counter(summary.reasons)
    page = render_page(
        "analysis.preprocessing.quality",
        "quality.html",
        title=f"EEG quality: {cached.session.name}",
        mode=cached.session.info.mode,
        summary=summary,
        reasons=[(reason, counts[reason], meaning) for reason, meaning in MEANINGS.items() if counts[reason]],
        recordings=[(one.recording, one.alignment, _largest_residual(one)) for one in placed],
        erp=_erp(conditions, summary, data),
        residuals=_residuals(events, placed),
        parts=[(part, _spectra(part), _blink(part, settings), _component_maps(part)) for part in parts],
        subject=cached.session.info.subject,
        session=cached.session.info.session,
    )
    write_text(cached.page, page)


def _largest_residual(placed: Placed) -> float | None:
    residuals = placed.alignment.residuals
    return None if residuals is None or np.isnan(residuals).all() else 1000 * float(np.nanmax(abs(residuals)))


def _residuals(events: pd.DataFrame, placed: list[Placed]) -> str | None:
    trials, found = events.trial.to_numpy(dtype=float), [one.alignment.residuals for one in placed]
    series = [Series(trials, 1000 * seconds, dots=True) for seconds in found if seconds is not None]
    return chart("Triggers against the log", "Trial", "Residual (ms)", series, reach=1)


def _spectra(part: Epochs) -> str | None:
    decibels = 10 * np.log10(part.spectra[part.spectra.min(axis=1, initial=1) > 1e-12])
    series = [Series(part.frequencies, decibels)]
    return chart("Spectrum of each channel", "Frequency (Hz)", "Power (dB re 1 µV²/Hz)", series)


def _blink(part: Epochs, settings: PreprocessingSettings) -> str | None:
    if part.blink is None:
        return None
    times, (before, after) = np.linspace(*settings.epoch, part.blink.shape[1]), part.blink
    series = [Series(times, before, "as recorded", COLOURS[1]), Series(times, after, "corrected")]
    return chart("A large eye movement", "Time (s)", "µV", series)


def _erp(conditions: Indices, summary: Summary, data: Samples) -> str | None:
    shown = [name for name in MIDLINE if name in summary.channels]
    courses = (data[:, [*map(summary.channels.index, shown)]] if shown else data).mean(axis=1)
    conditions, kept = conditions[summary.rows], np.array(summary.reasons)[summary.rows] == ""
    series: list[Series] = []
    for condition in (STANDARD, DEVIANT) if (conditions == DEVIANT).any() else (OTHER,):
        if count := np.count_nonzero(chosen := kept & (conditions == condition)):
            label = f"{'trials' if condition == OTHER else CONDITION_NAMES[condition]} ({count:,})"
            series.append(Series(np.array(summary.times), courses[chosen].mean(axis=0), label, COLOURS[len(series)]))
    return chart(f"ERP at {', '.join(shown) or 'all channels'}", "Time (s)", "µV", series)


def _component_maps(part: Epochs) -> str | None:
    """Return a picture of each independent component on the scalp, where the channels have known places."""
    components = part.artefact.components
    if not components:
        return None
    import mne
    from matplotlib.figure import Figure

    from analysis.report.scalp import COLOUR_MAP, placed_info

    info, placed = placed_info(part.montage.eeg)
    if info is None:
        return None
    rows = -(-len(components) // MAPS_IN_A_ROW)
    with figure_style():
        figure = Figure(figsize=(6.4, 1.1 * rows))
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
