"""Finding a font by its family's name, among PsychoPy's and then among those installed at this moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import uharfbuzz as hb

from study.errors import InputError, did_you_mean

DEFAULT_FAMILY = "Noto Sans"
REGULAR_WEIGHT, REGULAR_WIDTH = 400, 100


@dataclass(frozen=True)
class FontFile:
    """One face of a file, which may hold several."""

    path: Path
    index: int

    def open(self) -> hb.Face:
        return hb.Face(hb.Blob(self.path.read_bytes()), self.index)


def find_font(family: str) -> FontFile:
    """Return the face of a family that is nearest to regular."""
    known: set[str] = set()
    for paths in (_bundled, _installed):
        matches = []
        for file, face in _faces(paths()):
            known |= (names := _families(face))
            if family.strip().casefold() in map(str.casefold, names):
                matches.append((_distance_from_regular(face), str(file.path), file.index))
        if matches:
            _, path, index = min(matches)
            return FontFile(Path(path), index)
    raise InputError(
        f'display.font "{family}" is not on this computer.{did_you_mean(family, known)} '
        f"Install it, or use {DEFAULT_FAMILY}."
    )


def families_with(characters: str) -> list[str]:
    """Return the installed families that have all of these characters, with sans-serif ones first."""
    faces = (face for _, face in _faces(_installed()))
    able = (face for face in faces if all(map(hb.Font(face).get_nominal_glyph, map(ord, characters))))
    return sorted(
        {min(_families(face), key=len, default="") for face in able} - {""}, key=lambda n: ("Sans" not in n, n)
    )


def _bundled() -> Iterable[Path]:
    psychopy = find_spec("psychopy")
    return Path(psychopy.origin).parent.glob("assets/fonts/*.ttf") if psychopy and psychopy.origin else ()


def _installed() -> Iterable[Path]:
    """Matplotlib's own list of fonts is kept on disk and never renewed, so only its search is used."""
    from matplotlib.font_manager import findSystemFonts

    return [*map(Path, findSystemFonts()), *Path.home().glob(".psychopy3/fonts/*.[ot]tf")]


def _faces(paths: Iterable[Path]) -> Iterator[tuple[FontFile, hb.Face]]:
    for path in paths:
        try:
            blob = hb.Blob.from_file_path(path)
        except hb.HarfBuzzError:
            continue
        for index in range(hb.Face(blob).count):
            yield FontFile(path, index), hb.Face(blob, index)


def _families(face: hb.Face) -> set[str]:
    """Return a face's family names in every language."""
    kinds = (hb.OTNameIdPredefined.FONT_FAMILY, hb.OTNameIdPredefined.TYPOGRAPHIC_FAMILY)
    return {name for kind, language in face.list_names() if kind in kinds and (name := face.get_name(kind, language))}


def _distance_from_regular(face: hb.Face) -> tuple[float, ...]:
    style = hb.Font(face).get_style_value
    slant = style(hb.StyleTag.ITALIC) or abs(style(hb.StyleTag.SLANT_ANGLE))
    return slant, abs(style(hb.StyleTag.WIDTH) - REGULAR_WIDTH), abs(style(hb.StyleTag.WEIGHT) - REGULAR_WEIGHT)
