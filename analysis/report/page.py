"""report.html."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.report import wording
from analysis.results import Results
from analysis.statistics.candidates import SEARCH_TAUS
from analysis.statistics.comparison import SUPPORT
from analysis.statistics.paper.presence import SIMULATIONS
from study.formats.pages import image_source, render_page

LISTED_ITEMS = 12
SHOWN_TABLES = ("comparison", "levels", "conditions", "contrasts", "quality", "subjects", "behaviour")


def report_page(
    results: Results, content: Mapping[str, Any], figures: Mapping[str, str], tables: Mapping[str, pd.DataFrame]
) -> str:
    """Return the page, which holds its figures and needs no other file. `content` is that of results.json."""
    return render_page(
        "analysis.report",
        "report.html",
        title=f"Does the amplitude depend on {wording.topic(results)}?",
        mode=results.dataset.mode,
        results=results,
        content=content,
        figures={name: image_source(svg) for name, svg in figures.items()},
        tables={name: tables[name].to_dict("records") for name in SHOWN_TABLES if name in tables},
        files={"results.json": "results.json"} | {f"{name}.tsv": f"tables/{name}.tsv" for name in tables},
        measure_names=wording.listed([*map(wording.measure_name, results.verdict.left.index)]),
        categories=_categories(results),
        groups=content["participants"],
        support=SUPPORT,
        roi_counts=_roi_counts(results),
        say=wording,
        simulations=SIMULATIONS,
        search_taus=sorted({*SEARCH_TAUS, *results.settings.analysis.taus}),
    )


def _categories(results: Results) -> list[dict[str, Any]]:
    fitted = results.dataset.trials.iloc[results.sample.rows.index]
    rows = []
    for name, words in fitted.get("text", fitted.item).groupby(fitted.category):
        items = sorted(set(words.unique()) - {""})
        listed = ", ".join(items[:LISTED_ITEMS]) + (", …" if len(items) > LISTED_ITEMS else "")
        rows.append({"name": name, "trials": len(words), "words": listed})
    return rows if (fitted.category != "").any() else []


def _roi_counts(results: Results) -> dict[str, int]:
    """Return how many subjects' ROIs hold each channel."""
    chosen = results.own_roi[0].channels.values() if results.own_roi else []
    return dict(Counter(name for names in chosen for name in names).most_common())
