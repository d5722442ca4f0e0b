"""The panels that show channels: topographies, and the map of channels by time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from analysis.statistics import LEVEL
from study.arrays import Floats

if TYPE_CHECKING:
    import mne

MIN_PLACED_CHANNELS = 5
COLOUR_MAP = "RdBu_r"
COLOUR_STEPS = 21
FADED = 0.2
LABEL_LETTERS = 14


def placed_info(channels: Sequence[str]) -> tuple["mne.Info | None", NDArray[np.bool_]]:
    """Return MNE's description of the channels whose names give their places, or None if too few do; and which."""
    import mne

    from analysis.preprocessing.channels import MONTAGE

    montage = mne.channels.make_standard_montage(MONTAGE)
    known = {name.casefold(): tuple(place) for name, place in montage.get_positions()["ch_pos"].items()}
    places = pd.Series([known.get(name.casefold()) for name in channels], dtype=object)
    placed = (places.notna() & ~places.duplicated()).to_numpy()
    if placed.sum() < max(MIN_PLACED_CHANNELS, len(channels) / 2):
        return None, placed
    info = mne.create_info(np.array(channels)[placed].tolist(), 1, "eeg")
    return info.set_montage(montage, match_case=False), placed


def topography(
    channels: Sequence[str],
    values: Floats,
    title: str,
    unit: str,
    axes: Axes,
    *,
    marked: NDArray[np.bool_],
    colour: str = "black",
) -> None:
    """Draw a value for each channel on the scalp, or as bars where the channels' names do not give their places."""
    import mne

    info, placed = placed_info(
        [name if known else "" for name, known in zip(channels, np.isfinite(values), strict=True)]
    )
    axes.set_title(title)
    if info is None:
        step = 1 + len(channels) // 24
        axes.bar(range(len(channels)), values, color=np.where(marked, colour, "#9aa5b1"))
        axes.set_xticks(range(0, len(channels), step), map(short, channels[::step]), rotation=90, size=7)
        axes.set_ylabel(unit)
        return
    limit = abs(values[placed]).max() or 1
    image, _ = mne.viz.plot_topomap(
        values[placed],
        info,
        axes=axes,
        cmap=COLOUR_MAP,
        vlim=(-limit, limit),
        contours=0,
        mask=marked[placed],
        mask_params={"marker": "o", "markerfacecolor": colour, "markeredgecolor": "white", "markersize": 4.5},
        show=False,
    )
    # MNE's bitmap gives way to filled contours of the same values, which stay sharp at any size.
    surface, (left, right, bottom, top) = np.ma.masked_invalid(image.get_array()), image.get_extent()
    x, y = np.linspace(left, right, surface.shape[1]), np.linspace(bottom, top, surface.shape[0])
    levels = np.linspace(-limit, limit, COLOUR_STEPS + 1)
    filled = axes.contourf(x, y, surface.clip(-limit, limit), levels, cmap=COLOUR_MAP, zorder=0)
    filled.set_clip_path(image.get_clip_path())
    image.remove()
    ticks = MaxNLocator(5, symmetric=True)
    axes.figure.colorbar(filled, ticks=ticks, cax=axes.inset_axes((1.04, 0.1, 0.05, 0.8)), label=unit)
    axes.set_anchor("W")


def cell_image(
    channels: Sequence[str], times: Floats, values: Floats, p: Floats, title: str, unit: str, axes: Axes
) -> None:
    """Draw channels x times of values, with the cells that are not significant faded. `times` are in seconds."""
    limit, half = np.nan_to_num(abs(values)).max() or 1, np.diff(times).mean() / 2
    scale = ScalarMappable(Normalize(-limit, limit), COLOUR_MAP)
    colours = scale.to_rgba(values)
    colours[~(p < LEVEL), 3] *= FADED  # imshow ignores an array of alphas in an SVG that is not interpolated
    extent = (1000 * (times[0] - half), 1000 * (times[-1] + half), len(channels) - 0.5, -0.5)
    axes.imshow(colours, aspect="auto", interpolation="none", extent=extent)
    axes.set_yticks(range(len(channels)), map(short, channels), size=7)
    axes.set(xlabel="Time (ms)", title=title)
    axes.figure.colorbar(scale, ax=axes, label=unit, fraction=0.08, pad=0.02, aspect=25)


def short(text: str) -> str:
    """Return a user's text as a label that fits, without the control characters that SVG cannot hold."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text[: LABEL_LETTERS + 1])
    return printable if len(printable) <= LABEL_LETTERS else printable[: LABEL_LETTERS - 1] + "…"
