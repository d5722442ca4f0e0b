"""The preflight's look at what the participant will be shown."""

from typing import TYPE_CHECKING

import pandas as pd

from experiment.presentation.texts import Texts
from stimuli.text.font_files import families_with
from stimuli.text.typesetting import Typesetter
from study.errors import InputError, first_few
from study.settings import Settings
from study.settings.session import DisplaySettings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

SMALLEST_PIXELS = 8


def require_glyphs(plan: pd.DataFrame, texts: Texts, settings: Settings) -> None:
    """Refuse a font that cannot show a word or the instructions. This needs no window."""
    typesetter = Typesetter(settings.display.font, settings.stimuli.language)
    lacking = {f'"{word}"': typesetter.missing(word) for word in plan.text.unique()}
    lacking["the instructions"] = typesetter.missing(texts.as_shown(settings.response.keys), borrow_letters=True)
    for place, characters in lacking.items():
        if characters:
            able = families_with("".join({character for each in lacking.values() for character in each}))
            mend = f"Set display.font to one that has it: {first_few(able, 4)}"
            raise InputError(
                f'The font "{settings.display.font}" lacks "{characters[0]}" (U+{ord(characters[0]):04X}) in {place}. '
                f"{mend if able else 'Install a font that has it, and name that in display.font'}."
            )


def measure_text(screen: "Screen", plan: pd.DataFrame, display: DisplaySettings) -> str:
    """Refuse a geometry in which a word cannot be read, and return how wide the words are."""
    words = list(plan.text.unique())
    screen.warm_up("".join(sorted(set("".join(words)))))
    mend = "Check display.width_cm and display.distance_cm, which are in centimetres, and display.text_height_deg."
    widths = {word: screen.width_of(word) for word in words}
    widest = max(words, key=widths.__getitem__)
    if widths[widest] > screen.size[0]:
        raise InputError(f'"{widest}" is wider than the screen. {mend}')
    if screen.text_pixels < SMALLEST_PIXELS:
        raise InputError(f"The text would be only {screen.text_pixels} pixels high. {mend}")
    least, most = screen.degrees(min(widths.values())), screen.degrees(widths[widest])
    return (
        f"{display.font}, words {least:.1f} to {most:.1f}° wide, if the picture is {display.width_cm:g} cm wide and "
        f"{display.distance_cm:g} cm away"
    )
