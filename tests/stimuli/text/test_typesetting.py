import html
import io

import numpy as np
import pytest
from PIL import Image

from stimuli.text.font_files import find_font
from stimuli.text.runs import wrapped
from stimuli.text.typesetting import Typesetter
from study.errors import InputError
from tests.stimuli.text.scripts import WORDS, likeness, typesetter_for


def in_chromium(page, family, text, pixels):
    files = [find_font(name).path for name in (family, "Noto Sans")]
    page.route("**/font*", lambda route: route.fulfill(path=files[int(route.request.url[-1])]))
    faces = "".join(f"@font-face {{font-family: f{n}; src: url(font{n})}}" for n in range(2))
    style = f"font: {pixels}px/2 f0, f1; white-space: pre; text-rendering: geometricPrecision; text-align: center"
    body = f"<meta charset=utf-8><style>{faces}</style><p dir=auto style='{style}'>{html.escape(text)}"
    page.route("**/page", lambda route: route.fulfill(body=body, content_type="text/html"))
    page.goto("http://127.0.0.1/page")  # answered by the two routes above
    page.evaluate("document.fonts.ready")
    return 255 - np.array(Image.open(io.BytesIO(page.screenshot())).convert("L"))


def test_words_of_every_script_look_as_in_a_browser(page):
    mixed = [("Noto Sans Hebrew", "לחצו (F) על 25 מילים."), ("Noto Sans Arabic", "می\u200cخواهم J")]
    for family, text in [*WORDS, *mixed]:
        ours, theirs = typesetter_for(family).ink(text, 80), in_chromium(page, family, text, 80)
        assert likeness(ours, theirs) > 0.9, text
        assert likeness(typesetter_for(family).ink(text[::-1], 80), theirs) < 0.8, text


def test_letters_of_another_font_may_stand_in_instructions_but_not_in_a_stimulus():
    arabic = typesetter_for("Noto Sans Arabic")
    assert arabic.missing("اضغط F.", borrow_letters=True) == []
    assert arabic.missing("اضغط F.") == ["F"]
    assert Typesetter("noto sans").missing("Hund犬", borrow_letters=True) == ["犬"]


def test_chinese_is_broken_between_characters_with_no_hyphen_and_no_stranded_stop():
    text = "请默读每一个词。然后按下按键，继续。"
    lines = list(wrapped(text, lambda line: len(line) <= 7))
    assert "".join(lines) == text
    assert lines[0] == "请默读每一个"
    assert list(wrapped("one two three", lambda line: len(line) <= 7)) == ["one two", "three"]


def test_a_font_is_found_as_soon_as_it_is_installed(tmp_path, monkeypatch):
    from fontTools.ttLib import TTFont
    from matplotlib import font_manager

    with pytest.raises(InputError, match='"Lab Sans" is not on this computer'):
        find_font("Lab Sans")
    with TTFont(find_font("Arvo").path) as font:
        font["name"].names = []
        font["name"].setName("Lab Sans", 1, 3, 1, 0x409)
        font.save(tmp_path / "lab.ttf")
    for name in ("X11FontDirectories", "OSXFontDirectories"):
        monkeypatch.setattr(font_manager, name, [str(tmp_path)])
    monkeypatch.setattr(font_manager, "_get_win32_installed_fonts", lambda: [tmp_path / "lab.ttf"])
    assert find_font("Lab Sans").path == tmp_path / "lab.ttf"
