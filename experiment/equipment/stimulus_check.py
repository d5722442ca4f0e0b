"""The preflight's look at what the participant will be shown or played. None of it needs a window."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import pandas as pd

from experiment.equipment.speakers import LEAD_SECONDS
from experiment.presentation.texts import Texts
from stimuli.media.files import MediaFile
from stimuli.text.font_files import families_with
from stimuli.text.typesetting import Typesetter
from study.errors import InputError, first_few
from study.plans import Cue, files_of, questions_in
from study.settings import Settings

SOUND_GAP_SECONDS = LEAD_SECONDS + 0.05  # the sound card must first report that the last sound is over


def require_glyphs(plan: pd.DataFrame, texts: Texts, settings: Settings) -> None:
    """Refuse a font that cannot show a word, a question or the instructions."""
    typesetter = Typesetter(settings.display.font, settings.stimuli.language)
    lacking = {f'"{word}"': typesetter.missing(word) for word in plan.text[files_of(plan) == ""].unique()}
    lacking |= {f'"{question}"': typesetter.missing(question, borrow_letters=True) for question in questions_in(plan)}
    lacking["the instructions"] = typesetter.missing(texts.as_shown(settings.response.keys), borrow_letters=True)
    for place, characters in lacking.items():
        if characters:
            able = families_with("".join({character for each in lacking.values() for character in each}))
            mend = f"Set display.font to one that has it: {first_few(able, 4)}"
            raise InputError(
                f'The font "{settings.display.font}" lacks "{characters[0]}" (U+{ord(characters[0]):04X}) in {place}. '
                f"{mend if able else 'Install a font that has it, and name that in display.font'}."
            )


def require_playable(cues: Sequence[Cue], files: Mapping[str, MediaFile], settings: Settings) -> None:
    """Refuse questions that could not be answered, and sounds that could not start on time."""
    if any(cue.question for cue in cues) and len({*settings.response.keys}) < 2:
        raise InputError("response.keys names one key twice, but questions need one for yes and one for no.")
    for cue, following in pairwise(cues):
        if following.medium == "sound" and not cue.question:
            overhang = max(files[cue.file].seconds - cue.seconds, 0) if cue.medium == "sound" else 0
            if (gap := cue.isi - overhang) < SOUND_GAP_SECONDS - 1e-9:
                raise InputError(
                    f'Trial {following.trial} ("{following.text}") would begin {gap:.3f} seconds after "{cue.text}" '
                    f"ends, and a sound needs a gap of {SOUND_GAP_SECONDS:g} seconds before it. Lengthen timing.isi "
                    "or the plan's isi."
                )
