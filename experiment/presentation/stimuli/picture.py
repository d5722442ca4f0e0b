"""A picture in the middle of the screen."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyglet import gl, image

from experiment.presentation.stimuli.stimulus import Loader, Stimulus
from stimuli.media.files import MediaFile
from stimuli.media.pictures import read_picture, scaled, with_noise
from study.errors import InputError, counted
from study.plans import Cue

if TYPE_CHECKING:
    from experiment.presentation.screen import Screen

STRIP_ROWS = 32
TEST_COLOUR = (200, 100, 50)
UPLOAD_SECONDS = 0.0006  # of each frame


@dataclass
class _Pixels:
    size: tuple[int, int]
    strips: list[tuple[int, int, bytes]]
    """Each has its first row from the bottom, its number of rows, and their RGBA values."""


class Picture(Stimulus):
    """Another thread reads the file, and its pixels go into one texture a few strips a frame.

    PsychoPy's own ImageStim would read and upload a picture within one frame, and that frame would be late.
    """

    def __init__(self, screen: "Screen", files: Mapping[str, MediaFile], degrees: float | None) -> None:
        self._screen, self._files = screen, files
        self._side = None if degrees is None else max(round(screen.pixels(degrees)), 1)
        self._loader = Loader(self._read)
        self._size = (0, 0)

    def check(self, cues: Sequence[Cue]) -> str:
        screen, sizes = self._screen, {cue.file: self._size_of(cue.file) for cue in cues}
        for name, (width, height) in sizes.items():
            if width > screen.size[0] or height > screen.size[1]:
                raise InputError(
                    f"{name} would be {width} x {height} pixels, on a screen of {screen.size[0]} x {screen.size[1]}. "
                    "Give display.picture_deg a smaller value, and check display.width_cm and display.distance_cm."
                )
        widths, heights = zip(*sizes.values(), strict=True)
        self._texture = image.Texture.create(
            max(widths), max(heights), min_filter=gl.GL_NEAREST, mag_filter=gl.GL_NEAREST
        )
        self._try_drawing((max(widths), max(heights)))
        largest = f"{screen.degrees(max(widths)):.1f} x {screen.degrees(max(heights)):.1f}°"
        return f"{counted(len(sizes), 'file')}, up to {largest}"

    def foresee(self, cue: Cue) -> None:
        self._loader.load(cue)

    def prepare(self, cue: Cue) -> bool:
        if not (job := self._loader.load(cue)).done():
            return False
        return self._upload(job.result(), time.perf_counter() + UPLOAD_SECONDS)

    def draw(self) -> None:
        width, height = self._size
        # PsychoPy's shapes leave the second texture unit active, and pyglet draws with the first.
        gl.glUseProgram(0)
        gl.glActiveTexture(gl.GL_TEXTURE1)
        gl.glDisable(gl.GL_TEXTURE_2D)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glPushMatrix()
        self._screen.window.setScale("pix")
        gl.glColor4f(1, 1, 1, 1)
        self._texture.get_region(0, 0, width, height).blit(-(width // 2), -(height // 2))
        gl.glPopMatrix()

    def close(self) -> None:
        self._loader.close()

    def _upload(self, pixels: _Pixels, deadline: float) -> bool:
        """Put at least one strip into the texture, and say whether all are there."""
        self._size, target = pixels.size, self._texture.target
        gl.glBindTexture(target, self._texture.id)
        while pixels.strips:
            bottom, rows, values = pixels.strips.pop()
            gl.glTexSubImage2D(target, 0, 0, bottom, pixels.size[0], rows, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, values)
            if time.perf_counter() > deadline:
                break
        gl.glBindTexture(target, 0)
        return not pixels.strips

    def _try_drawing(self, size: tuple[int, int]) -> None:
        """Draw a colour unseen and read it back, since OpenGL says nothing when it draws wrongly."""
        window = self._screen.window
        self._screen.draw_cross()
        self._upload(_Pixels(size, [(0, size[1], bytes([*TEST_COLOUR, 255]) * math.prod(size))]), math.inf)
        self.draw()
        shot = window.getMovieFrame("back").convert("RGB")
        window.movieFrames.clear()
        window.clearBuffer()
        if min(size) > 2 and math.dist(shot.getpixel((shot.width // 2, shot.height // 2)), TEST_COLOUR) > 20:
            raise InputError("This computer's graphics driver does not draw pictures correctly. Update the driver.")

    def _size_of(self, name: str) -> tuple[int, int]:
        """A rehearsal's small window shows a picture as large as it can."""
        size = scaled(self._files[name].pixels, self._side)
        return scaled(size, min(max(size), *self._screen.size)) if self._screen.rehearsal else size

    def _read(self, cue: Cue) -> _Pixels:
        picture = read_picture(self._files[cue.file].unchanged_path(), self._size_of(cue.file))
        if cue.noise:
            picture = with_noise(picture, cue.noise, self._screen.grain, cue.trial)
        picture, strips = picture.convert("RGBA"), []
        for top in range(0, picture.height, STRIP_ROWS):
            strip = picture.crop((0, top, picture.width, min(top + STRIP_ROWS, picture.height)))
            strips.append((picture.height - top - strip.height, strip.height, strip.tobytes("raw", "RGBA", 0, -1)))
            time.sleep(0)  # lets the presenter's thread have the interpreter
        return _Pixels(picture.size, strips)
