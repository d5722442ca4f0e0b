"""The panels that show channels: topographies, and the map of channels by time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from analysis.report.panels import short
from analysis.results import Results
from analysis.statistics import LEVEL

MIN_PLACED_CHANNELS = 5
COLOUR_MAP = "RdBu_r"
FADED = 0.2


def topography(
    results: Results, values: pd.Series, title: str, unit: str, axes: Axes, *, p: pd.Series | None = None
) -> None:
    """Draw a value for each channel on the scalp, marking the ROI, or the significant channels where `p` is given.

    Channels whose names do not give their places are drawn as bars.
    """
    import mne

    from analysis.preprocessing.channels import MONTAGE

    channels, montage = pd.Index(results.dataset.channels), mne.channels.make_standard_montage(MONTAGE)
    names = channels.str.casefold()
    marked = names.isin([name.casefold() for name in results.settings.analysis.roi]) if p is None else p < LEVEL
    marked, colour = np.asarray(marked), "red" if p is None else "black"
    known = {name.casefold(): tuple(place) for name, place in montage.get_positions()["ch_pos"].items()}
    places = pd.Series([known.get(name) for name in names], dtype=object)
    placed = (places.notna() & ~places.duplicated() & values.notna()).to_numpy()
    axes.set_title(title)
    if placed.sum() < max(MIN_PLACED_CHANNELS, len(channels) / 2):
        step = 1 + len(channels) // 24
        axes.bar(range(len(channels)), values, color=np.where(marked, colour, "#9aa5b1"))
        axes.set_xticks(range(0, len(channels), step), map(short, channels[::step]), rotation=90, size=7)
        axes.set_ylabel(unit)
        return
    info = mne.create_info(list(names[placed]), 1, "eeg")
    info.set_montage(montage, match_case=False)
    limit = values[placed].abs().max() or 1
    image, _ = mne.viz.plot_topomap(
        values[placed].to_numpy(),
        info,
        axes=axes,
        cmap=COLOUR_MAP,
        vlim=(-limit, limit),
        contours=0,
        mask=marked[placed],
        mask_params={"marker": "o", "markerfacecolor": colour, "markeredgecolor": "white", "markersize": 4.5},
        show=False,
    )
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0.1, 0.05, 0.8)), label=unit)
    axes.set_anchor("W")


def cells(results: Results, axes: Axes) -> None:
    """Draw the slope at each channel and time, with the cells that are not significant faded."""
    assert results.full_map is not None
    channels, times = results.dataset.channels, 1000 * np.array(results.dataset.times)
    table = results.full_map.cells
    slopes, p = (table[name].to_numpy().reshape(len(channels), -1) for name in ("slope", "p_corrected"))
    limit, half = np.nan_to_num(abs(slopes)).max() or 1, np.diff(times).mean() / 2
    scale = ScalarMappable(Normalize(-limit, limit), COLOUR_MAP)
    colours = scale.to_rgba(slopes)
    colours[~(p < LEVEL), 3] *= FADED  # imshow ignores an array of alphas in an SVG that is not interpolated
    extent = (times[0] - half, times[-1] + half, len(channels) - 0.5, -0.5)
    axes.imshow(colours, aspect="auto", interpolation="none", extent=extent)
    axes.set_yticks(range(len(channels)), map(short, channels), size=7)
    axes.set(xlabel="Time (ms)", title="Mixed model at each channel and time")
    axes.figure.colorbar(scale, ax=axes, label="Slope (µV)", fraction=0.08, pad=0.02, aspect=25)
