"""The kinds of stimulus that the presenter can play: text, pictures and sounds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from experiment.equipment.speakers import open_speaker
from experiment.presentation.stimuli.sound import Sound
from experiment.presentation.stimuli.stimulus import Stimulus
from experiment.presentation.stimuli.text import Text
from stimuli.media.files import MediaFile
from study.plans import Medium
from study.settings import Settings

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen


def open_stimulus(
    medium: Medium, screen: "Screen", files: Mapping[str, MediaFile], settings: Settings, *, simulate: bool = False
) -> Stimulus:
    """Return what presents one medium. A simulated session does without a sound card if there is none."""
    if medium == "picture":
        from experiment.presentation.stimuli.picture import Picture  # OpenGL needs a display

        return Picture(screen, files, settings.display.picture_deg)
    if medium == "sound":
        return Sound(screen, files, open_speaker(settings.sound.device, optional=simulate))
    return Text(screen, settings.display)
