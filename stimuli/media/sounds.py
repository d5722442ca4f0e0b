"""A sound's file as samples."""

from pathlib import Path

import numpy as np

from study.arrays import Samples
from study.errors import InputError
from study.plans import MAX_ISI

AUDIBLE = 0.02  # of a sound's own peak


def read_sound(path: Path) -> tuple[Samples, int]:
    """Return a sound's samples x channels, from -1 to 1, and their rate."""
    import soundfile

    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            if sound.frames > MAX_ISI * sound.samplerate:
                raise InputError(f"{path} is longer than {MAX_ISI} seconds. Cut it into one file for each trial.")
            samples, rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    except (OSError, RuntimeError):
        raise InputError(f"{path} cannot be read as a sound. Open it, and save it again as a WAV.") from None
    if samples.shape[1] > 2:
        raise InputError(f"{path} has {samples.shape[1]} channels. Save it as mono or stereo.")
    if not samples.size:
        raise InputError(f"{path} holds no sound. Save it again.")
    if not abs(samples).max() <= 1 and path.suffix.lower() not in (".mp3", ".ogg"):  # their decoders overshoot
        raise InputError(f"{path} has samples beyond full scale, which would be distorted. Normalise it.")
    return samples, rate


def for_playing(path: Path, rate: int) -> Samples:
    """Return a sound in stereo at a sound card's rate."""
    samples, own_rate = read_sound(path)
    if own_rate != rate:
        from scipy.signal import resample_poly

        samples = resample_poly(samples, rate, own_rate)
    return np.ascontiguousarray(np.broadcast_to(samples.clip(-1, 1), (len(samples), 2)), np.float32)


def silence_before(samples: Samples, rate: int) -> float:
    """Return the seconds from a file's start to the start of its sound."""
    level = abs(samples).max(axis=1)
    return int(np.argmax(level >= AUDIBLE * level.max())) / rate
