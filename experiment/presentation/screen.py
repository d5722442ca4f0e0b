"""The participant's PsychoPy window."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, Literal

from PIL import Image
from psychopy import logging, monitors, visual
from psychtoolbox import hid
from pylsl import local_clock

from experiment.equipment.displays import VIRTUAL_RATE, Refresh
from stimuli.text.typesetting import Ink, Typesetter
from study.errors import InputError
from study.settings.session import DisplaySettings

Scene = Literal["stimulus", "blank", "fixation", "message"]
BACKGROUND, INK = "#808080", "black"
WARM_UP_FRAMES, MEASURED_FRAMES = 30, 120
PATCH_CM = 2.0
MESSAGE_LINES = 28  # the screen's height over the size of a message's font
SMALLEST_PIXELS = 8
GRAIN_DEGREES = 0.1


class Screen:
    """Shows one scene a frame. Times are on LSL's clock, taken at the flip.

    A virtual display (Xvfb, known by its keyboard) has no refresh, so its frames are `paced` by the clock. So are
    those of a `rehearsal`, which runs in a small window.
    """

    def __init__(self, settings: DisplaySettings, *, language: str | None = None, rehearsal: bool = False) -> None:
        logging.console.setLevel(logging.ERROR)
        self.virtual = sys.platform == "linux" and "Xvfb keyboard" in hid.get_keyboard_indices()[1]
        self.rehearsal = rehearsal
        self.paced = self.virtual or rehearsal
        self.period = 1 / VIRTUAL_RATE
        self.late_frames = 0
        self._settings = settings
        self.typesetter = Typesetter(settings.font, language)
        self.window = _open_window(settings, fullscreen=not rehearsal)
        width, _ = self.size = tuple(int(pixels) for pixels in self.window.clientSize)
        self._pixels_per_cm = width / settings.width_cm
        self.text_pixels = max(round(self.pixels(settings.text_height_deg)), 1)
        self.grain = max(round(self.pixels(GRAIN_DEGREES)), 1)
        """The side of a square of visual noise, in pixels."""
        self._word, self._message = self._image(), self._image()
        arm, stroke = max(self.text_pixels // 2, 6), max(self.text_pixels // 16, 2)
        self._cross = [self._bar((arm, stroke), INK), self._bar((stroke, arm), INK)]
        self._lit, self._dark = self._patch("white"), self._patch("black")
        self.draw_stimulus: Callable[[], None] = self.draw_word
        """What the scene "stimulus" shows."""
        self._showing: Scene | None = None
        self._grid_start = self.last_flip = local_clock()

    def set_word(self, text: str) -> None:
        self._write(self._word, self.typesetter.ink(text, self.text_pixels))

    def set_word_image(self, picture: Image.Image) -> None:
        self._word.image, self._word.size = picture, picture.size

    def set_message(self, text: str) -> None:
        """Set a message, in smaller letters if it would not fit on the screen."""
        (width, height), pixels = self.size, self.size[1] // MESSAGE_LINES
        while len(ink := self.typesetter.ink(text, pixels, 0.8 * width)) > height and pixels > SMALLEST_PIXELS:
            pixels = int(0.85 * pixels)
        self._write(self._message, ink)
        self._showing = None

    def flip(self, scene: Scene, on_flip: Callable[[float], object] | None = None) -> float:
        """Show a scene on the next frame, call `on_flip` with that moment as soon as it is there, and return it."""
        # A virtual display keeps its picture, and drawing it again in software would cost most of a core.
        redraw = not (self.virtual and scene == self._showing)
        if redraw:
            self.draw(scene)
        if self.paced:
            time.sleep(self.period - (local_clock() - self._grid_start) % self.period)
        if redraw:
            self.window.callOnFlip(self._stamp, on_flip)
            self.window.flip()
        else:
            self._stamp(on_flip)
        self._showing = scene
        return self.last_flip

    def draw(self, scene: Scene) -> None:
        if scene == "stimulus":
            self.draw_stimulus()
        elif scene == "fixation":
            self.draw_cross()
        elif scene == "message":
            self._message.draw()
        for patch in self._lit if scene == "stimulus" else self._dark:
            patch.draw()

    def draw_word(self) -> None:
        self._word.draw()

    def draw_cross(self) -> None:
        for bar in self._cross:
            bar.draw()

    def measure_refresh(self) -> Refresh:
        """Measure the screen's own rate, by which durations are then counted."""
        times = [self.flip("fixation") for _ in range(WARM_UP_FRAMES + MEASURED_FRAMES)]
        refresh = Refresh.measure(times[WARM_UP_FRAMES:])
        self.period = 1 / refresh.rate
        return refresh

    def warm_up(self, characters: str) -> None:
        """Draw each character once, unseen, since the first time is slow."""
        for character in characters:
            self.set_word(character)
        self.draw_word()
        self.window.clearBuffer()

    def width_of(self, text: str) -> float:
        """Return a text's width in pixels."""
        return self.text_pixels * self.typesetter.width(text)

    def degrees(self, pixels: float) -> float:
        return math.degrees(2 * math.atan(pixels / self._pixels_per_cm / 2 / self._settings.distance_cm))

    def pixels(self, degrees: float) -> float:
        return 2 * self._settings.distance_cm * math.tan(math.radians(degrees) / 2) * self._pixels_per_cm

    def close(self) -> None:
        self.window.close()

    def _stamp(self, on_flip: Callable[[float], object] | None) -> None:
        now = local_clock()
        if on_flip:
            on_flip(now)
        self.late_frames += max(round((now - self.last_flip) / self.period) - 1, 0)
        self.last_flip = now

    def _image(self) -> Any:
        return visual.ImageStim(self.window, interpolate=False, autoLog=False)

    def _write(self, image: Any, ink: Ink) -> None:
        picture = Image.new("RGBA", ink.shape[::-1], INK)
        picture.putalpha(Image.fromarray(ink))
        image.image, image.size = picture, picture.size

    def _bar(self, size: tuple[float, float], colour: str, position: tuple[float, float] = (0, 0)) -> Any:
        return visual.Rect(self.window, size=size, pos=position, fillColor=colour, lineColor=None, autoLog=False)

    def _patch(self, colour: str) -> list[Any]:
        if not (self._settings.photodiode or self._settings.photodiode_channel):
            return []
        side = PATCH_CM * self._pixels_per_cm
        return [self._bar((side, side), colour, ((side - self.size[0]) / 2, (self.size[1] - side) / 2))]


def _open_window(settings: DisplaySettings, *, fullscreen: bool) -> Any:
    import pyglet

    count = len(pyglet.canvas.get_display().get_screens())
    if fullscreen and settings.screen >= count:
        raise InputError(
            f"display.screen is {settings.screen}, but this computer has {count} screen(s), counted from 0. "
            "Connect the participant's screen, or change the setting."
        )
    return visual.Window(
        size=(800, 600),
        fullscr=fullscreen,
        screen=settings.screen if fullscreen else 0,
        monitor=monitors.Monitor("n400lab", width=settings.width_cm, distance=settings.distance_cm),
        units="pix",
        color=BACKGROUND,
        allowGUI=not fullscreen,
        checkTiming=False,
        title="n400lab" if fullscreen else "n400lab (simulated)",
        autoLog=False,
    )
