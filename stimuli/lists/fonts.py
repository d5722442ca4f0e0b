"""What a font can show and how wide, read from its file with no window."""

import math
from importlib.util import find_spec
from pathlib import Path

from fontTools.ttLib import TTFont

from study.errors import InputError
from study.settings.session import DisplaySettings


class Font:
    """The display's font at the display's size."""

    def __init__(self, display: DisplaySettings) -> None:
        self._distance_cm = display.distance_cm
        size_cm = 2 * display.distance_cm * math.tan(math.radians(display.text_height_deg) / 2)
        with TTFont(_font_file(display.font), fontNumber=0, lazy=True) as font:
            scale, metrics = size_cm / font["head"].unitsPerEm, font["hmtx"].metrics
            self._advances = {chr(code): metrics[name][0] * scale for code, name in (font.getBestCmap() or {}).items()}

    def missing(self, text: str) -> list[str]:
        """Return the characters that the font lacks."""
        return [character for character in dict.fromkeys(text) if character not in self._advances]

    def width_cm(self, text: str) -> float:
        return sum(self._advances.get(character, 0) for character in text)

    def width_degrees(self, text: str) -> float:
        return math.degrees(2 * math.atan(self.width_cm(text) / 2 / self._distance_cm))


def _font_file(family: str) -> Path:
    """Return a family's regular face, from PsychoPy's own fonts or else the system's."""
    psychopy = find_spec("psychopy")
    bundled = Path(psychopy.origin).parent.glob("assets/fonts/*.ttf") if psychopy and psychopy.origin else ()
    for path in sorted(bundled, key=lambda path: ("Regular" not in path.name, "Italic" in path.name, path.name)):
        with TTFont(path, lazy=True) as font:
            if font["name"].getBestFamilyName().casefold() == family.casefold():
                return path
    from matplotlib.font_manager import FontProperties, findfont

    try:
        return Path(findfont(FontProperties(family=[family]), fallback_to_default=False))
    except ValueError:
        raise InputError(f'display.font "{family}" is not on this computer. Install it, or use Noto Sans.') from None
