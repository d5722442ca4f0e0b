"""The pilot's findings as a page and as JSON."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from stimuli.piloting import figures
from stimuli.piloting.findings import Findings
from study.formats.pages import as_svg, figure_style, image_source, render_page
from study.settings import Settings

PILOT_FORMAT = 1
PAPER_DEGREES = 2.3


def as_json(found: Findings) -> dict[str, Any]:
    """Return the content of pilot.json."""
    coherence, responses = found.coherence, found.responses
    return {
        "format": PILOT_FORMAT,
        "lexicon": found.lexicon,
        "controls": {name: asdict(test) for name, test in found.controls.items()},
        "problems": [asdict(problem) for problem in found.problems],
        "words": [
            {"row": row, **word, "measures": measures}
            for row, word, measures in zip(found.words.index, _rows(found.words), _rows(found.measures), strict=True)
        ],
        "coherence": coherence and {"source": coherence.source, "words": _rows(coherence.words)},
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
        drawn = {"controls": figures.controls(found), "lengths": figures.lengths(found)}
        if found.coherence:
            drawn["coherence"] = figures.coherence(found.coherence)
        if found.correlations is not None:
            drawn["correlations"] = figures.correlations(found.correlations)
        if found.responses:
            drawn["responses"] = figures.responses(found.responses)
        images = {name: image_source(as_svg(figure)) for name, figure in drawn.items()}
    return render_page(
        "stimuli.piloting",
        "pilot.html",
        title="Pilot of the word lists",
        mode=None,
        found=found,
        settings=settings,
        seed=seed,
        images=images,
        narrow=[] if found.degrees is None else found.words.text[found.degrees < PAPER_DEGREES].tolist(),
        paper_degrees=PAPER_DEGREES,
        items=_rows(found.responses.items) if found.responses else [],
    )


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return _plain(frame).to_dict("records")
