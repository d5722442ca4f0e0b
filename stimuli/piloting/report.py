"""The pilot's findings as a page and as JSON."""

from dataclasses import asdict
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from stimuli.piloting import figures
from stimuli.piloting.findings import Findings
from stimuli.piloting.materials import Materials
from study.formats.pages import as_svg, figure_style, image_source, render_page
from study.settings import Settings

PILOT_FORMAT = 1
PAPER_DEGREES = 2.3


def as_json(found: Findings) -> dict[str, Any]:
    """Return the content of pilot.json."""
    responses = found.responses
    return {
        "format": PILOT_FORMAT,
        "lexicon": found.lexicon,
        "problems": [asdict(problem) for problem in found.problems],
        "not_examined": found.not_examined,
        **_materials_json(found),
        "other_lists": {other.name: _materials_json(other) for other in found.other_lists},
        "plan": found.audit and asdict(found.audit),
        "correlations": None if found.correlations is None else _plain(found.correlations).to_dict(),
        "responses": responses
        and {
            "mode": responses.mode,
            "sessions": {name: asdict(behaviour) for name, behaviour in responses.sessions.items()},
            "items": _rows(responses.items),
        },
    }


def as_html(found: Findings, settings: Settings, seed: int) -> str:
    """Return the content of pilot.html."""
    with figure_style():
        lists, drawn = list(map(_materials_view, found.lists)), dict[str, Figure]()
        if found.correlations is not None:
            drawn["correlations"] = figures.correlations(found.correlations)
        if found.responses:
            drawn["responses"] = figures.responses(found.responses)
        images = _images(drawn)
    return render_page(
        "stimuli.piloting",
        "pilot.html",
        title="Pilot of the word lists",
        mode=None,
        found=found,
        lists=lists,
        settings=settings,
        seed=seed,
        images=images,
        paper_degrees=PAPER_DEGREES,
        items=_rows(found.responses.items) if found.responses else [],
    )


def _materials_json(found: Materials) -> dict[str, Any]:
    coherence, surface = found.coherence, found.surface
    return {
        "controls": {
            name: {**asdict(test), "replace": found.words.text[found.to_replace.get(name, [])].tolist()}
            for name, test in found.controls.items()
        },
        "words": _words(found),
        "surface": surface and {"auc": surface.auc, "p": surface.p, "features": surface.features.to_dict("index")},
        "coherence": coherence and {"source": coherence.source, "words": _rows(coherence.words)},
    }


def _materials_view(found: Materials) -> dict[str, Any]:
    """Return what lists.html shows of one list."""
    drawn = {"controls": figures.controls(found)} if found.controls else {}
    if found.degrees is not None and len(found.nonwords):
        drawn["lengths"] = figures.lengths(found)
    if found.coherence:
        drawn["coherence"] = figures.coherence(found.coherence)
    shown = figures.drawn_variables(found)
    return {
        "found": found,
        "images": _images(drawn),
        "words": sorted(_words(found), key=lambda word: word["category"]),
        "undrawn": [variable for variable in found.controls if variable not in shown],
        "narrow": [] if found.degrees is None else found.words.text[found.degrees.index[found.degrees < PAPER_DEGREES]],
    }


def _words(found: Materials) -> list[dict[str, Any]]:
    values = _rows(found.measures) or [{}] * len(found.words)
    rows = zip(found.words.index, _rows(found.words), values, strict=True)
    return [{"row": row, **word, "measures": measures} for row, word, measures in rows]


def _images(drawn: dict[str, Figure]) -> dict[str, str]:
    return {name: image_source(as_svg(figure)) for name, figure in drawn.items()}


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def _rows(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return _plain(frame).to_dict("records")
