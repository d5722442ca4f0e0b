"""The stylesheet that all pages share, in Chromium."""

import re

from study.formats.pages import _environment, with_code

LONG = "Donaudampfschifffahrt" * 8
BODY = f"""
<p class="findings">{LONG} <code>{LONG}</code></p><p class="warning note">Careful <a href="x">link</a></p>
<p class="good">good</p><p class="bad">bad</p>
<table><tr>{"<td>123456.789</td>" * 20}</tr></table>
<details><summary>Folded</summary><table id="folded"><tr><td>row</td></tr></table></details>
"""


def styled(body):
    template = '{% extends "page.html" %}{% block body %}{{ body | safe }}{% endblock %}'
    return _environment("study.formats").from_string(template).render(title=LONG, mode="real", body=body)


def luminance(colour):
    linear = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in map(int, re.findall(r"\d+", colour)[:3])]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_a_page_fits_640_pixels_is_legible_in_both_schemes_and_prints_what_is_folded(page):
    page.set_viewport_size({"width": 640, "height": 720})
    page.set_content(styled(BODY))
    assert page.evaluate("document.documentElement.scrollWidth") == 640

    def colour(selector, name):
        return luminance(page.eval_on_selector(selector, f"element => getComputedStyle(element).{name}"))

    grounds = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds[scheme] = colour("body", "backgroundColor")
        for text in ("body", ".note", "a", ".good", ".bad"):
            for ground in ("body", ".findings", ".warning"):
                darker, lighter = sorted([colour(text, "color"), colour(ground, "backgroundColor")])
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, text, ground)  # WCAG's level AA
    assert grounds["dark"] < 0.05 < 0.9 < grounds["light"]

    assert not page.is_visible("#folded")
    page.emulate_media(media="print")
    assert page.eval_on_selector("#folded", "table => table.checkVisibility()")
    assert colour("body", "backgroundColor") > 0.9


def test_backticks_become_code_and_nothing_else_becomes_markup():
    assert with_code("Run `a <b>` & <i>") == "Run <code>a &lt;b&gt;</code> &amp; &lt;i&gt;"
