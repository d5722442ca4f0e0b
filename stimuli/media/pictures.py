"""A picture's file as pixels, and visual noise."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from study.errors import InputError

GREY = 128  # the screen's background
MAX_PIXELS = 50_000_000


def read_picture(path: Path, size: tuple[int, int] | None = None) -> Image.Image:
    """Return a picture upright and on the screen's grey, at its own size or the given one."""
    try:
        with Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if file.format != "MPO" and getattr(file, "n_frames", 1) > 1:  # a camera's JPEG may hold a preview
                raise InputError(f"{path} holds several pictures. Save the one to show as a PNG.")
            picture = _as_eight_bits(ImageOps.exif_transpose(file), path)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MAX_PIXELS // 10**6} million pixels. Save it smaller.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise InputError(f"{path} cannot be read as a picture. Open it, and save it again as a PNG.") from None
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, (GREY,) * 3), picture.convert("RGBA"))
    return picture.convert("RGB").resize(size or picture.size, Image.Resampling.LANCZOS, reducing_gap=3)


def scaled(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    """Return a width and height in the same proportion, of which the larger is `side`."""
    width, height = (max(round(pixels * (side or max(size)) / max(size)), 1) for pixels in size)
    return width, height


def with_noise(picture: Image.Image, share: float, grain: int, seed: int) -> Image.Image:
    """Return a picture in which that share of the squares, `grain` pixels wide, are black or white at random."""
    draws = np.random.default_rng(seed).random((-(-picture.height // grain), -(-picture.width // grain)), np.float32)
    noise, mask = (
        Image.fromarray(chosen).resize((draws.shape[1] * grain, len(draws) * grain)).crop((0, 0, *picture.size))
        for chosen in (draws < share / 2, draws < share)
    )
    return Image.composite(noise.convert(picture.mode), picture, mask)


def _as_eight_bits(picture: Image.Image, path: Path) -> Image.Image:
    """Pillow would clip deeper greys to white."""
    if picture.mode.startswith("I;16"):
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode in ("I", "F"):
        raise InputError(f"{path} has 32-bit values, which do not say what white is. Save it as a PNG.")
    return picture
