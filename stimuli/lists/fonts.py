"""What the display's font can show and how wide, with no window."""

import math

from stimuli.text.typesetting import Typesetter
from study.settings.session import DisplaySettings


class Font:
    """The display's font at the display's size."""

    def __init__(self, display: DisplaySettings, language: str | None = None) -> None:
        self._distance_cm = display.distance_cm
        self._size_cm = 2 * display.distance_cm * math.tan(math.radians(display.text_height_deg) / 2)
        self._typesetter = Typesetter(display.font, language)
        self._widths: dict[str, float] = {}

    def missing(self, text: str) -> list[str]:
        """Return the characters that the font lacks."""
        return self._typesetter.missing(text)

    def width_cm(self, text: str) -> float:
        if text not in self._widths:
            self._widths[text] = self._size_cm * self._typesetter.width(text)
        return self._widths[text]

    def width_degrees(self, text: str) -> float:
        return math.degrees(2 * math.atan(self.width_cm(text) / 2 / self._distance_cm))
