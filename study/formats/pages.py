"""Self-contained HTML pages in one style, in which users' text stays text."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup, escape

from study.errors import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The Okabe-Ito colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
BITMAP_DPI = 300  # of any part of a figure that cannot be drawn as lines and areas


def render_page(package: str | tuple[str, ...], template: str, **values: Any) -> str:
    """Fill a template of one or more packages. It extends "page.html", which takes `title` and `mode`."""
    return _environment(*([package] if isinstance(package, str) else package)).get_template(template).render(values)


@cache
def _environment(*packages: str) -> jinja2.Environment:
    loader = jinja2.ChoiceLoader([*map(jinja2.PackageLoader, [*packages, "study.formats"])])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": counted, "p_value": p_value, "with_code": with_code}
    return environment


def with_code(message: str) -> Markup:
    """Return a message as HTML, with what stands between backticks set as code. All of it stays text."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))


def p_value(p: float) -> str:
    """Return a p value as papers print it."""
    return f"{p:.1e}" if p < 0.001 else f"{p:.3f}".removeprefix("0")


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save figures inside this block. Make them with `matplotlib.figure.Figure`, not pyplot."""
    import matplotlib
    from cycler import cycler

    with matplotlib.rc_context(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "font.size": 9,
            "legend.frameon": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "n400lab",
            "text.parse_math": False,
        }
    ):
        yield


def as_svg(figure: "Figure") -> str:
    """Return a figure as the text of an SVG file."""
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", dpi=BITMAP_DPI, metadata={"Date": None})
    return buffer.getvalue()


def image_source(svg: str) -> str:
    """Return an SVG as the `src` of an <img>, so that the page needs no other file."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
