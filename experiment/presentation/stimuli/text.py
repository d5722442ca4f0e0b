"""A word on the screen, perhaps in visual noise."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from experiment.presentation.stimuli.stimulus import Stimulus
from stimuli.media.pictures import GREY, with_noise
from study.errors import InputError
from study.plans import Cue
from study.settings.session import DisplaySettings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

SMALLEST_PIXELS = 8


class Text(Stimulus):
    """Noise fills a box that fits the widest word, so that the box tells nothing of the word in it."""

    def __init__(self, screen: "Screen", display: DisplaySettings) -> None:
        self._screen, self._display = screen, display
        self._box = (0, 0)

    def check(self, cues: Sequence[Cue]) -> str:
        screen, display = self._screen, self._display
        widths = {word: screen.width_of(word) for word in {cue.text: None for cue in cues}}
        widest = max(widths, key=widths.__getitem__)
        mend = "Check display.width_cm and display.distance_cm, which are in centimetres, and display.text_height_deg."
        if widths[widest] > screen.size[0]:
            raise InputError(f'"{widest}" is wider than the screen. {mend}')
        if screen.text_pixels < SMALLEST_PIXELS:
            raise InputError(f"The text would be only {screen.text_pixels} pixels high. {mend}")
        screen.warm_up("".join(sorted(set("".join(widths)))))
        self._box = (2 * round((widths[widest] + screen.text_pixels) / 2), 2 * screen.text_pixels)
        least, most = screen.degrees(min(widths.values())), screen.degrees(widths[widest])
        return (
            f"{display.font}, words {least:.1f} to {most:.1f}° wide, if the picture is {display.width_cm:g} cm wide "
            f"and {display.distance_cm:g} cm away"
        )

    def prepare(self, cue: Cue) -> bool:
        screen = self._screen
        if not cue.noise:
            screen.set_word(cue.text)
            return True
        ink, box = Image.fromarray(screen.typesetter.ink(cue.text, screen.text_pixels)), Image.new("L", self._box, GREY)
        box.paste(0, ((box.width - ink.width) // 2, (box.height - ink.height) // 2), ink)
        screen.set_word_image(with_noise(box, cue.noise, screen.grain, cue.trial).convert("RGBA"))
        return True

    def draw(self) -> None:
        self._screen.draw_word()
