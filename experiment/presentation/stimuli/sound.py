"""A sound that begins with a flip, while the cross stays on the screen."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from experiment.equipment.speakers import LEAD_SECONDS, Speaker
from experiment.presentation.stimuli.stimulus import Loader, Stimulus
from stimuli.media.files import MediaFile
from stimuli.media.sounds import for_playing
from study.errors import InputError, counted
from study.log import Record
from study.plans import Cue

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

PATIENCE_SECONDS = 3.0


class Sound(Stimulus):
    """The log gets `sound_onset`: the seconds from the flip to the start that the sound card reports."""

    lead = LEAD_SECONDS

    def __init__(self, screen: "Screen", files: Mapping[str, MediaFile], speaker: Speaker) -> None:
        self._screen, self._files, self.speaker = screen, files, speaker
        self._loader = Loader(lambda cue: for_playing(files[cue.file].unchanged_path(), speaker.rate))
        self._flip = self._ends = self._seconds = 0.0

    def check(self, cues: Sequence[Cue]) -> str:
        lengths = {cue.file: self._files[cue.file].seconds for cue in cues}
        self._loader.load(cues[0]).result()  # the first time is slow
        return (
            f"{counted(len(lengths), 'file')} of {min(lengths.values()):.2f} to {max(lengths.values()):.2f} s, "
            f"{self.speaker.check()}"
        )

    def foresee(self, cue: Cue) -> None:
        self._loader.load(cue)

    def prepare(self, cue: Cue) -> bool:
        if self.speaker.is_playing():
            if self._screen.last_flip > self._ends + PATIENCE_SECONDS:
                raise self._lost()
            return False
        if not (job := self._loader.load(cue)).done():
            return False
        self.speaker.fill(job.result())
        self._seconds = len(job.result()) / self.speaker.rate
        return True

    def schedule(self, flip: float) -> None:
        self.speaker.play_at(flip)
        self._ends = flip + self._seconds

    def draw(self) -> None:
        self._screen.draw_cross()

    def start(self, flip: float) -> None:
        self._flip = flip

    def outcome(self) -> Record:
        if (onset := self.speaker.onset()) is None:
            raise self._lost()
        return {"sound_onset": onset - self._flip}

    def close(self) -> None:
        self._loader.close()
        self.speaker.close()

    @staticmethod
    def _lost() -> InputError:
        return InputError("The sound card has stopped playing. Check its cable, and close other programs that use it.")
