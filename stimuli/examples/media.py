"""The examples' pictures and tones, which are made anew for each study."""

import colorsys
import io
from collections.abc import Iterator

import numpy as np
import soundfile
from PIL import Image, ImageDraw

from study.arrays import Floats

Files = Iterator[tuple[str, bytes]]
"""Each file's path in the study, and its content."""

PER_CATEGORY, CATCHES = 6, 6
PIXELS, TILES, SMOOTHING = 400, 8, 2
# Each shape's number of corners, and how far out every other corner lies.
SHAPES = {"disc": (72, 1.0), "triangle": (3, 1.0), "square": (4, 1.0), "star": (10, 0.45), "sun": (32, 0.7)}
AREA = 0.15  # of the picture, for every shape
PITCHES = (400, 520, 680, 880, 1150)
RATE, SECONDS, RAMP_SECONDS, LEVEL = 48000, 0.1, 0.005, 0.08


def picture_files() -> Files:
    """Yield shapes in several colours and turns, scrambled ones, and the two lists."""
    rng, listed, scrambled = np.random.default_rng(1), ["word,category,file"], ["word,file"]
    for shape in SHAPES:
        for number in range(1, PER_CATEGORY + 1):
            listed.append(f"{shape} {number},{shape},{(name := f'stimuli/pictures/{shape}-{number}.png')}")
            yield name, _png(_shape(shape, number / PER_CATEGORY, rng))
    for number in range(1, CATCHES + 1):
        whole, side = _shape([*SHAPES][number % len(SHAPES)], number / CATCHES, rng), PIXELS // TILES
        tiles = np.asarray(whole).reshape(TILES, side, TILES, side, 4).swapaxes(1, 2).reshape(-1, side, side, 4)
        mixed = rng.permutation(tiles).reshape(TILES, TILES, side, side, 4).swapaxes(1, 2).reshape(PIXELS, PIXELS, 4)
        scrambled.append(f"scrambled {number},{(name := f'stimuli/pictures/scrambled-{number}.png')}")
        yield name, _png(Image.fromarray(mixed))
    yield "stimuli/pictures.csv", _lines(listed)
    yield "stimuli/scrambled.csv", _lines(scrambled)


def tone_files() -> Files:
    """Yield tones of each pitch with more and more overtones, bursts of noise, and the two lists."""
    rng, listed, noises = np.random.default_rng(1), ["word,category,file"], ["word,file"]
    times = np.arange(round(SECONDS * RATE)) / RATE
    for pitch in PITCHES:
        tone = np.zeros(len(times))
        for number in range(1, PER_CATEGORY + 1):
            tone += np.sin(2 * np.pi * number * pitch * times) / number
            listed.append(f"{pitch} Hz {number},{pitch} Hz,{(name := f'stimuli/sounds/{pitch}-{number}.wav')}")
            yield name, _wav(tone)
    for number in range(1, CATCHES + 1):
        noises.append(f"noise {number},{(name := f'stimuli/sounds/noise-{number}.wav')}")
        yield name, _wav(rng.uniform(-1, 1, len(times)))
    yield "stimuli/tones.csv", _lines(listed)
    yield "stimuli/noises.csv", _lines(noises)


def _shape(name: str, hue: float, rng: np.random.Generator) -> Image.Image:
    (corners, inner), side = SHAPES[name], SMOOTHING * PIXELS
    points = np.resize([1, inner], corners) * np.exp(2j * np.pi * (np.arange(corners) / corners + rng.random()))
    points *= side * np.sqrt(AREA / (corners * inner * np.sin(2 * np.pi / corners) / 2))
    picture, colour = Image.new("RGBA", (side, side)), colorsys.hsv_to_rgb(hue, 0.8, 0.9)
    outline = [(side / 2 + point.real, side / 2 + point.imag) for point in points]
    ImageDraw.Draw(picture).polygon(outline, tuple(round(255 * part) for part in colour))
    return picture.reduce(SMOOTHING)


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "png")
    return file.getvalue()


def _wav(sound: Floats) -> bytes:
    """All sounds get the same power, and ramps that keep them from clicking."""
    rising = np.minimum(np.arange(len(sound)) / (RAMP_SECONDS * RATE), 1)
    soundfile.write(file := io.BytesIO(), LEVEL * sound / sound.std() * rising * rising[::-1], RATE, format="wav")
    return file.getvalue()


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
