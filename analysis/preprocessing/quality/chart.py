"""Small line charts as SVG. Matplotlib would take longer over them than all of a short session's preprocessing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.arrays import Floats
from study.formats.pages import COLOURS, image_source, render_page

WIDTH, HEIGHT = 620, 240
LEFT, RIGHT, TOP, BOTTOM = 60, 600, 34, 196
MOST_TICKS = 6


@dataclass(frozen=True)
class Series:
    """Values along one axis `x`. Each row of `y` is a line, or a set of dots."""

    x: Floats
    y: Floats
    label: str = ""
    colour: str = COLOURS[0]
    dots: bool = False


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: int
    end: int

    def pixels(self, values: Floats) -> Floats:
        scale = (self.end - self.start) / (self.high - self.low)
        pixels: Floats = self.start + (values - self.low) * scale
        return pixels.round(1)

    def ticks(self) -> list[tuple[float, str]]:
        """Return round values, each as its place and its label."""
        least = (self.high - self.low) / MOST_TICKS
        power = 10.0 ** math.floor(math.log10(least))
        step = next((power * factor for factor in (1, 2, 5) if power * factor >= least), 10 * power)
        values = [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        labels = [f"{value:g}".replace("-", "−") for value in values]
        return list(zip(self.pixels(np.array(values)).tolist(), labels, strict=True))


def chart(title: str, x_label: str, y_label: str, series: Sequence[Series], *, reach: float = 0) -> str | None:
    """Return the `src` of an image, or None if there are no values. The y axis covers at least ±`reach`."""
    series = [one for one in series if np.isfinite(one.y).any()]
    if not series:
        return None
    x = _axis([one.x for one in series], LEFT, RIGHT)
    y = _axis([*(one.y for one in series), *([np.array([-reach, reach])] if reach else [])], BOTTOM, TOP)
    paths = [
        (one, "".join(_path(x.pixels(one.x), y.pixels(row), one.dots) for row in np.atleast_2d(one.y)))
        for one in series
    ]
    values = {"title": title, "x_label": x_label, "y_label": y_label, "x": x, "y": y, "paths": paths}
    return image_source(
        render_page("analysis.preprocessing.quality", "chart.svg", width=WIDTH, height=HEIGHT, **values)
    )


def _axis(values: Sequence[Floats], start: int, end: int) -> _Axis:
    low, high = min(float(np.nanmin(one)) for one in values), max(float(np.nanmax(one)) for one in values)
    margin = 0.02 * (high - low) or 1
    return _Axis(low - margin, high + margin, start, end)


def _path(x: Floats, y: Floats, dots: bool) -> str:
    points = [f"{a:g} {b:g}" for a, b in zip(x.tolist(), y.tolist(), strict=True) if math.isfinite(b)]
    return "".join(f"M{point}h0" for point in points) if dots else "M" + " ".join(points)
