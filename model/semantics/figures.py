"""Word-by-word figures of what a network understands."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from model.semantics.asking import Reading
from study.errors import InputError, option
from study.formats.files import replacing
from study.formats.pages import COLOURS, figure_style

FORMATS = (".png", ".svg", ".pdf")
MARKERS = "osD^v"
IN_NATS = {"network_surprisal": "surprisal", "network_entropy_reduction": "entropy reduction"}
CHANGES = {"network_state_change": "hidden layer", "network_output_change": "output layer"}


def plot_reading(reading: Reading, out: str | Path, *, measures: bool = False) -> None:
    """Draw the comprehension scores at each word, as in the chapter's Figure 1, and the `measures` below them."""
    if Path(out).suffix.lower() not in FORMATS:
        raise InputError(f"{out} cannot hold a figure. Give {option('out')} a name that ends in {', '.join(FORMATS)}.")
    with figure_style():
        figure = Figure(
            figsize=(3 + 0.75 * min(max(len(reading.words), 5), 40), 4 + 3 * measures), layout="constrained"
        )
        heights = [4, 1.5, 1.5] if measures else [1]
        scores, *below = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        _draw(scores, reading.words, reading.scores, "Comprehension score")
        scores.set(ylim=(-1.05, 1.05), title="What the network understands after each word")
        for axes, names, unit in zip(below, (IN_NATS, CHANGES), ("Nats", "Change (1 − cosine)"), strict=False):
            _draw(axes, reading.words, {label: reading.measures[name] for name, label in names.items()}, unit)
        with replacing(Path(out)) as draft:
            figure.savefig(draft, dpi=150)


def _draw(axes: Axes, words: list[str], lines: dict[str, np.ndarray], unit: str) -> None:
    axes.axhline(0, color="0.8", linewidth=0.8)
    for number, (label, values) in enumerate(lines.items()):
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        axes.plot(values, label=label if len(label) < 40 else f"{label[:37]}...", color=colour, marker=marker, ms=5)
    axes.set_xticks(range(len(words)), words)
    axes.set_ylabel(unit)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
