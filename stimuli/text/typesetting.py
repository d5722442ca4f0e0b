"""From text to pixels: HarfBuzz chooses and places the glyphs, and FreeType draws them."""

import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import uharfbuzz as hb
from numpy.typing import NDArray

from stimuli.text.font_files import DEFAULT_FAMILY, FontFile, find_font
from stimuli.text.runs import base_level, runs_of, wrapped

LINE_HEIGHT = 1.4
BASELINE_BELOW_CENTRE = 0.33  # of the size, which puts the middle of a word on the fixation cross
SUBPIXELS = 4
Ink = NDArray[np.uint8]


class Glyph(NamedTuple):
    """Its place is in units of the font's size, from the start of the line's baseline."""

    font: int
    number: int
    character: int
    x: float
    y: float


@dataclass(frozen=True)
class Line:
    glyphs: list[Glyph]
    width: float


class _Font:
    def __init__(self, file: FontFile) -> None:
        self._file, self.shaper = file, hb.Font(file.open())
        self._drawn: dict[tuple[int, int, int], tuple[Ink, int, int]] = {}

    @cached_property
    def _outlines(self) -> Any:
        import freetype

        # From memory, since FreeType cannot open every path on Windows.
        return freetype.Face(io.BytesIO(self._file.path.read_bytes()), self._file.index)

    def has(self, character: str) -> bool:
        return bool(self.shaper.get_nominal_glyph(ord(character)))

    def drawn(self, glyph: int, pixels: int, phase: int) -> tuple[Ink, int, int]:
        """Return a glyph's ink, and how far that starts to the right of and above its origin."""
        import freetype

        if (key := (glyph, pixels, phase)) not in self._drawn:
            face = self._outlines
            face.set_pixel_sizes(0, pixels)
            face.set_transform(freetype.Matrix(2**16, 0, 0, 2**16), freetype.Vector(64 * phase // SUBPIXELS, 0))
            face.load_glyph(glyph, freetype.FT_LOAD_RENDER | freetype.FT_LOAD_NO_HINTING | freetype.FT_LOAD_NO_BITMAP)
            bitmap = face.glyph.bitmap
            ink = np.array(bitmap.buffer, np.uint8).reshape(bitmap.rows, bitmap.pitch)[:, : bitmap.width]
            self._drawn[key] = ink, face.glyph.bitmap_left, face.glyph.bitmap_top
        return self._drawn[key]


class Typesetter:
    """Sets text in one family. What that lacks, such as a key's Latin name in Arabic text, comes from Noto Sans."""

    def __init__(self, family: str, language: str | None = None) -> None:
        self._fonts = [_Font(file) for file in dict.fromkeys(map(find_font, (family, DEFAULT_FAMILY)))]
        self._language = language

    def missing(self, text: str, *, borrow_letters: bool = False) -> list[str]:
        """Return the characters that cannot be shown. A stimulus's letters must be the family's own."""
        return list(
            dict.fromkeys(
                line[glyph.character]
                for line in _paragraphs(text)
                for glyph in self._shaped(line, base_level(line)).glyphs
                if not glyph.number or (glyph.font and line[glyph.character].isalpha() and not borrow_letters)
            )
        )

    def width(self, text: str) -> float:
        """Return a line's width in units of the font's size."""
        return self._shaped(text, base_level(text)).width

    def ink(self, text: str, pixels: int, max_width: float = math.inf) -> Ink:
        """Return centred lines as rows x columns of ink, both even, with the text's middle in the middle."""
        lines = [
            self._shaped(line, base_level(paragraph))
            for paragraph in _paragraphs(text)
            for line in (
                wrapped(paragraph, lambda line: pixels * self.width(line) <= max_width)
                if max_width < math.inf
                else [paragraph]
            )
        ]
        placed = []
        for number, line in enumerate(lines):
            baseline = LINE_HEIGHT * (number - (len(lines) - 1) / 2) + BASELINE_BELOW_CENTRE
            for glyph in line.glyphs:
                x, phase = divmod(round(SUBPIXELS * pixels * (glyph.x - line.width / 2)), SUBPIXELS)
                ink, left, top = self._fonts[glyph.font].drawn(glyph.number, pixels, phase)
                placed.append((ink, round(pixels * baseline) - round(pixels * glyph.y) - top, x + left))
        down = max([1, *(max(-row, row + ink.shape[0]) for ink, row, _ in placed)])
        across = max([1, *(max(-column, column + ink.shape[1]) for ink, _, column in placed)])
        page = np.zeros((2 * down, 2 * across), np.uint16)
        for ink, row, column in placed:
            page[down + row :, across + column :][: ink.shape[0], : ink.shape[1]] += ink
        return page.clip(max=255).astype(np.uint8)

    def _shaped(self, line: str, base: int) -> Line:
        glyphs, pen = [], 0.0
        for run in runs_of(line, base, self._font_of):
            buffer, shaper = hb.Buffer(), self._fonts[run.font].shaper
            buffer.add_codepoints([*map(ord, line)], run.start, run.stop - run.start)
            buffer.direction, buffer.script = "rtl" if run.level % 2 else "ltr", run.script
            buffer.language = self._language or "und"
            buffer.cluster_level = hb.BufferClusterLevel.CHARACTERS
            hb.shape(shaper, buffer)
            em = shaper.face.upem
            for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                x, y = pen + place.x_offset / em, place.y_offset / em
                glyphs.append(Glyph(run.font, glyph.codepoint, glyph.cluster, x, y))
                pen += place.x_advance / em
        return Line(glyphs, pen)

    def _font_of(self, character: str) -> int:
        return next((number for number, font in enumerate(self._fonts) if font.has(character)), 0)


def _paragraphs(text: str) -> list[str]:
    return text.replace("\t", " ").split("\n")
