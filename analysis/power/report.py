"""The page of a power analysis."""

from typing import TYPE_CHECKING

import pandas as pd

from analysis.power.assumptions import Assumptions
from analysis.statistics import LEVEL
from study.formats.pages import as_svg, figure_style, image_source, render_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ENOUGH_POWER = 0.8


def power_page(assumed: Assumptions, sizes: pd.DataFrame, models: pd.DataFrame, run: dict[str, int]) -> str:
    """Return the HTML."""
    from matplotlib.figure import Figure

    longest = sizes[sizes.trials == sizes.trials.max()]
    with figure_style():
        figure = Figure(figsize=(10, 3.6), layout="constrained")
        panels = iter(figure.subplots(1, 2 + ("tau_median" in sizes)))
        _draw_power(next(panels), sizes)
        if "tau_median" in sizes:
            _draw_tau(next(panels), longest, assumed.tau)
        _draw_contests(next(panels), models[models.truth == models.winner])
        for axes in figure.axes:
            axes.set(xlabel="Subjects", xticks=longest.subjects)
        figure.suptitle("Simulated", x=1, ha="right", color="grey", fontsize=8)
        picture = image_source(as_svg(figure))
    return render_page(
        "analysis.power",
        "power.html",
        title="Power analysis",
        mode="simulated",
        assumed=assumed,
        run=run,
        level=LEVEL,
        picture=picture,
        sizes=sizes.to_dict("records"),
        largest=longest.to_dict("records")[-1],
        enough=longest[longest.power >= ENOUGH_POWER].to_dict("records"),
        enough_power=ENOUGH_POWER,
        contests=[rows.to_dict("records") for _, rows in models.groupby(["subjects", "truth"], sort=False)],
    )


def _draw_power(axes: "Axes", sizes: pd.DataFrame) -> None:
    for trials, rows in sizes.groupby("trials"):
        axes.errorbar(rows.subjects, 100 * rows.power, 196 * rows.power_se, marker=".", label=f"{trials:,} words")
    axes.axhline(100 * ENOUGH_POWER, color="grey", linestyle=":")
    axes.set(title="The effect is found", ylabel="% of studies", ylim=(0, 103))
    axes.legend()


def _draw_tau(axes: "Axes", rows: pd.DataFrame, planted: float) -> None:
    spread = [rows.tau_median - rows.tau_low, rows.tau_high - rows.tau_median]
    axes.errorbar(rows.subjects, rows.tau_median, spread, marker="o", linestyle="", capsize=3, color="#555555")
    axes.axhline(planted, color="grey", linestyle=":")
    axes.set(title="Estimates of tau", ylabel="Median, and 10th to 90th percentile", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda tau, _: f"{tau:g}" if f"{tau:e}"[0] in "235" else "")


def _draw_contests(axes: "Axes", won: pd.DataFrame) -> None:
    for truth, rows in won.groupby("truth", sort=False):
        axes.errorbar(rows.subjects, 100 * rows.share, 196 * rows.share_se, marker=".", label=truth.replace("_", " "))
    axes.set(title="The true model wins", ylabel="% of studies", ylim=(0, 103))
    axes.legend(fontsize=8)
