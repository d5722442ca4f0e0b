"""Words that go wrong without shaping, and a comparison of two renderings."""

import numpy as np
import pytest
from scipy import ndimage, signal

from stimuli.text.typesetting import Typesetter
from study.errors import InputError

WORDS = [
    ("Noto Sans Hebrew", "צִפּוֹר"),
    ("Noto Sans Arabic", "السلام"),
    ("Noto Sans Devanagari", "गिद्ध"),
    ("WenQuanYi Micro Hei", "麻雀"),
    ("Noto Sans", "Löffelstraße"),
]


def typesetter_for(family):
    try:
        return Typesetter(family)
    except InputError:
        pytest.skip(f"needs the font {family}")


def likeness(first, second):
    """Return the correlation of two pictures of ink where they fit best, which is 1 for the same."""
    first, second = (ndimage.gaussian_filter(np.pad(ink, 4).astype(float), 1) for ink in (first, second))
    return signal.fftconvolve(first, second[::-1, ::-1]).max() / np.linalg.norm(first) / np.linalg.norm(second)
