"""The report's figures, each laid out from its panels."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.report import panels, paper_panels
from analysis.results import Results
from study.formats.pages import as_svg, figure_style

FIGURE_NAMES = ("conditions", "levels", "tau", "repetition", "mixed", "map", "sharpened", "learner", "effect")
WIDTH = 9.5
Panel = Callable[[Axes], None]


def draw_figures(results: Results, subjects: pd.DataFrame) -> dict[str, str]:
    """Return the SVG of each figure that the data give."""
    lags, sharpened = results.confounds.by_lag, results.sharpened
    is_learned = results.lead.uses_tau or results.lead.measure == "category_switch"
    likelihood: list[Panel] = [partial(panels.likelihood, results)] if results.verdict.profiles else []
    slopes: list[Panel] = [partial(panels.subject_slopes, results, subjects)]
    layouts: dict[str, Sequence[Sequence[Panel]]] = {
        "conditions": [_conditions(results)],
        "levels": [_levels(results)],
        "tau": [] if results.factor else [likelihood + slopes],
        "repetition": [] if lags is None else [[partial(panels.lags, lags)]],
        "mixed": [_mixed(results)],
        "map": [[partial(panels.cell_image, results)]] if results.full_map else [],
        "sharpened": [[partial(panels.sharpening_weights, results, sharpened)]] if sharpened else [],
        "learner": [[partial(draw, results)] for draw in (paper_panels.sequence, paper_panels.memory) if is_learned],
        "effect": _effect(results, subjects),
    }
    with figure_style(), warnings.catch_warnings():
        # The text stays text in the SVG, so the browser's fonts draw what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        return {name: as_svg(_figure(rows, results, name)) for name, rows in layouts.items() if any(rows)}


def _conditions(results: Results) -> list[Panel]:
    if not (conditions := results.conditions):
        return []
    means = partial(panels.condition_means, conditions.by_subject)
    return (
        [means] if conditions.waveforms is None else [partial(panels.condition_waveforms, results, conditions), means]
    )


def _levels(results: Results) -> list[Panel]:
    if not (by := results.by):
        return []
    slopes = partial(panels.level_slopes, by)
    return [partial(panels.level_taus, by), slopes] if any(own.tau for own in by.levels.values()) else [slopes]


def _effect(results: Results, subjects: pd.DataFrame) -> list[list[Panel]]:
    time, channels = results.over_time, results.over_channels
    contrast: list[Panel] = []
    encoding: list[Panel] = []
    if time and time.erp is not None:
        contrast.append(partial(paper_panels.waveforms, results, time.erp))
    elif subjects.deviant.notna().any():
        means = subjects[["standard", "deviant"]].dropna().rename(columns=str.title)
        contrast.append(partial(panels.condition_means, means))
    if channels and channels.erp is not None:
        contrast.append(partial(panels.topography, results, channels.erp.difference, "Deviant − standard", "µV"))
    if time:
        encoding.append(partial(paper_panels.ridge_course, results, time.ridge))
    if channels:
        coefficients = channels.ridge.table.coefficient
        encoding.append(partial(panels.topography, results, coefficients, "Ridge, all subjects", "Coefficient"))
    scan: list[Panel] = [partial(paper_panels.scan, results)] if results.verdict.profiles else []
    return [contrast, encoding, scan] if encoding else [contrast + scan]


def _mixed(results: Results) -> list[Panel]:
    row: list[Panel] = []
    if results.over_time:
        row.append(partial(panels.mixed_course, results, results.over_time.mixed.cells))
    if results.over_channels:
        cells = results.over_channels.mixed.cells
        row.append(
            partial(panels.topography, results, cells.slope, "Slope at each channel", "Slope (µV)", p=cells.p_corrected)
        )
    return row


def _figure(layout: Sequence[Sequence[Panel]], results: Results, name: str) -> Figure:
    """Lay the panels out at fixed places, which takes half the time of matplotlib's automatic layouts."""
    rows = [row for row in layout if row]
    row_height = {"learner": 2.9, "map": max(3.1, 1.3 + 0.125 * len(results.dataset.channels))}.get(name, 3.1)
    figure = Figure(figsize=(WIDTH, row_height * len(rows)))
    letters = iter("ABCDE")
    for number, row in enumerate(rows):
        bottom = (len(rows) - number - 1) * row_height + (1.0 if (name, number) == ("learner", 0) else 0.55)
        top = (len(rows) - number) * row_height - 0.45
        edges = [(0.75, 9.3)] if len(row) == 1 else [(0.75, 5.2), (6.0, 9.3)]
        if name == "effect" and len(rows) == 1 and row[1:]:
            edges = [(0.75, 3.2), (4.0, 9.3)]
        for draw, (left, right) in zip(row, edges, strict=True):
            height = figure.get_figheight()
            axes = figure.add_axes((left / WIDTH, bottom / height, (right - left) / WIDTH, (top - bottom) / height))
            draw(axes)
            if sum(map(len, rows)) > 1:
                figure.text((left - 0.6) / WIDTH, (top + 0.1) / height, next(letters), size=12, weight="bold")
    if results.dataset.mode in ("simulated", "pilot"):
        figure.text(0.995, 0.995, f"{results.dataset.mode} data", ha="right", va="top", color="#b33c00")
    return figure
