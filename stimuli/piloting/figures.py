"""The pilot report's figures."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stimuli.piloting.coherence import Coherence
from stimuli.piloting.materials import Materials
from stimuli.piloting.responses import Responses
from study.formats.pages import COLOURS

WIDTH = 9.6
PANELS_ACROSS, MOST_PANELS = 4, 16
MOST_LABELS, LABEL_LETTERS = 40, 24
MOST_POINTS = 1000  # more are drawn as pixels, which keeps the page small


def drawn_variables(found: Materials) -> list[str]:
    """Return every variable in which the categories differ, and as many others as there is room for."""
    differing = [name for name, test in found.controls.items() if test.differs]
    others = [name for name in found.controls if name not in differing][: max(MOST_PANELS - len(differing), 0)]
    return [name for name in found.controls if name in differing or name in others]


def controls(found: Materials) -> Figure:
    """Each word's value and each category's mean, in a panel for each variable."""
    category, names = pd.factorize(found.words.category, sort=True)
    variables = drawn_variables(found)
    rows, height = math.ceil(len(variables) / PANELS_ACROSS), 0.9 + 0.2 * min(len(names), MOST_LABELS)
    figure = Figure((WIDTH, rows * height))
    figure.subplots_adjust(0.17, 0.35 / (rows * height), 0.99, 1 - 0.3 / (rows * height), 0.1, 0.65 / (height - 0.65))
    spread = category + np.random.default_rng(0).uniform(-0.25, 0.25, len(category))
    for index, name in enumerate(variables):
        axes = figure.add_subplot(rows, PANELS_ACROSS, index + 1, title=_shortened(name))
        values = found.measures[name]
        _dots(axes, values, spread)
        replaced = values.index.isin(found.to_replace.get(name, []))
        axes.plot(values[replaced], spread[replaced], "x", color="black", ms=5)
        axes.plot(values.groupby(category).mean(), range(len(names)), "|", color=COLOURS[1], ms=11, mew=2.2)
        axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if index % PANELS_ACROSS == 0:
            axes.set_yticks(*_ticks(names))
    return figure


def lengths(found: Materials) -> Figure:
    """The lengths of words and of non-words."""
    figure = Figure((WIDTH / 1.6, 2.3))
    axes = figure.add_axes((0.11, 0.2, 0.87, 0.75), xlabel="Letters", ylabel="Share of the list (%)")
    for offset, label, texts in [(-0.2, "words", found.words.text), (0.2, "non-words", found.nonwords)]:
        shares = 100 * texts.str.len().value_counts(normalize=True)
        axes.bar(shares.index + offset, shares, 0.4, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def coherence(found: Coherence) -> Figure:
    """The similarity of categories, and each word's to its own against its nearest other."""
    figure = Figure((WIDTH, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    figure.colorbar(left.imshow(found.categories, cmap="Blues"), label="Mean similarity", shrink=0.7)
    left.set_xticks(*_ticks(found.categories.index), rotation=45, ha="right")
    left.set_yticks(*_ticks(found.categories.index))
    astray = found.words[found.words.other > found.words.own]
    _dots(right, found.words.other, found.words.own)
    right.plot(astray.other, astray.own, "o", color=COLOURS[1], ms=4)
    for word in astray.head(MOST_LABELS).to_dict("records"):
        right.annotate(
            _shortened(word["text"]), (word["other"], word["own"]), (4, -2), textcoords="offset points", size=8
        )
    right.axline((found.words.own.mean(),) * 2, slope=1, color=COLOURS[-1], lw=0.8)
    right.set(xlabel="Similarity to the nearest other category", ylabel="Similarity to its own category")
    return figure


def correlations(table: pd.DataFrame) -> Figure:
    """The correlation of each pair of regressors."""
    height = 0.5 + 0.45 * len(table)
    figure = Figure((WIDTH / 1.6, height))
    axes = figure.add_axes((0.42, 0.35 / height, 0.56, 1 - 0.45 / height))
    axes.pcolormesh(*[np.arange(len(table))] * 2, table.abs(), cmap="Blues", vmin=0, vmax=1)
    numbers = [str(number + 1) for number in range(len(table))]
    axes.set_yticks(range(len(table)), [f"{name}  {n}" for n, name in zip(numbers, table.index, strict=True)])
    axes.set_xticks(range(len(table)), numbers)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(table):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color="white" if abs(value) > 0.6 else "black")
    return figure


def responses(found: Responses) -> Figure:
    """The items' error rates, and the non-words' response times."""
    figure = Figure((WIDTH, 2.4), layout="constrained")
    words, nonwords = (found.items[found.items.kind == kind] for kind in ("word", "nonword"))
    panels = [
        (100 * words.error_rate, (0, 100), "False alarms (%)", "Words"),
        (100 * nonwords.error_rate, (0, 100), "Misses (%)", "Non-words"),
        (nonwords.median_response_time.dropna(), None, "Median response time (s)", "Non-words"),
    ]
    for axes, (values, limits, xlabel, ylabel) in zip(figure.subplots(1, 3), panels, strict=True):
        axes.hist(values, bins=20, range=limits)
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _dots(axes: Axes, x: pd.Series, y: pd.Series | np.ndarray) -> None:
    axes.plot(x, y, "o", color=COLOURS[0], ms=3.5, mew=0, alpha=0.55, rasterized=len(x) > MOST_POINTS)


def _ticks(names: pd.Index) -> tuple[range, list[str]]:
    step = math.ceil(len(names) / MOST_LABELS)
    return range(0, len(names), step), [_shortened(name) for name in names[::step]]


def _shortened(name: str) -> str:
    """Long names often differ only at their ends."""
    half = LABEL_LETTERS // 2
    return name if len(name) <= LABEL_LETTERS else f"{name[: half - 1]}…{name[-half:]}"
