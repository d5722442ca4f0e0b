"""The page of a power analysis."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from analysis.power.assumptions import Assumptions
from analysis.power.wording import ENOUGH, FINDINGS, Needed, headline, spoken
from analysis.statistics import LEVEL
from analysis.statistics.flips import MIN_SUBJECTS
from study.formats.pages import as_svg, figure_style, image_source, render_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def power_page(
    assumed: Assumptions, sizes: pd.DataFrame, models: pd.DataFrame, needed: Needed, plain: Needed, run: dict[str, int]
) -> str:
    """Return the HTML."""
    longest = sizes[sizes.trials == sizes.trials.max()]
    panels = [partial(_draw_rates, sizes=sizes, column=column) for column in FINDINGS if column in sizes]
    panels += [partial(_draw_tau, rows=longest, planted=assumed.tau)] if "tau_median" in sizes else []
    panels += [partial(_draw_contests, won=models[models.truth == models.winner])] if len(models) else []
    return render_page(
        "analysis.power",
        "power.html",
        title="Power analysis",
        mode="simulated",
        assumed=assumed,
        run=run,
        level=LEVEL,
        spoken=spoken,
        picture=_picture([*panels]),
        sizes=sizes.to_dict("records"),
        largest=longest.to_dict("records")[-1],
        headline=headline(assumed, needed, plain, longest.trials.max()),
        fewest=MIN_SUBJECTS,
        contests=[rows.to_dict("records") for _, rows in models.groupby(["subjects", "truth"], sort=False)],
    )


def _picture(panels: list[Callable[["Axes"], None]]) -> str:
    """Return the panels in two columns, which stay legible in a narrow window and on paper."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    columns, rows = min(len(panels), 2), (len(panels) + 1) // 2
    with figure_style():
        figure = Figure(figsize=(7.2, 2.9 * rows), layout="constrained")
        for place, draw in enumerate(panels):
            last = columns * rows if place == len(panels) - 1 else place + 1
            draw(axes := figure.add_subplot(rows, columns, (place + 1, last)))
            axes.set_xlabel("Subjects")
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
        figure.suptitle("Simulated", x=1, ha="right", color="grey", fontsize=8)
        return image_source(as_svg(figure))


def _draw_rates(axes: "Axes", sizes: pd.DataFrame, column: str) -> None:
    for trials, rows in sizes.groupby("trials"):
        errors = 196 * rows[f"{column}_se"]
        axes.errorbar(rows.subjects, 100 * rows[column], errors, marker=".", label=f"{trials:,} words")
    axes.axhline(100 * ENOUGH, color="grey", linestyle=":")
    axes.set(title=f"{FINDINGS[column].capitalize()} is found", ylabel="% of studies", ylim=(0, 103))
    axes.legend()


def _draw_tau(axes: "Axes", rows: pd.DataFrame, planted: float) -> None:
    spread = [rows.tau_median - rows.tau_low, rows.tau_high - rows.tau_median]
    axes.errorbar(rows.subjects, rows.tau_median, spread, marker="o", linestyle="", capsize=3, color="#555555")
    axes.axhline(planted, color="grey", linestyle=":")
    axes.set(title="Estimates of tau", ylabel="Median, 10th to 90th percentile", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda tau, _: f"{tau:g}" if f"{tau:e}"[0] in "235" else "")


def _draw_contests(axes: "Axes", won: pd.DataFrame) -> None:
    for truth, rows in won.groupby("truth", sort=False):
        axes.errorbar(rows.subjects, 100 * rows.share, 196 * rows.share_se, marker=".", label=spoken(str(truth)))
    axes.set(title="The true measure fits best", ylabel="% of studies", ylim=(0, 103))
    axes.legend(fontsize=8, ncols=3)
