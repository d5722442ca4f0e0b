"""Simulated EEG in µV: a background, blinks, and a response to each word whose N400 has a planted size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from study.arrays import Floats, Samples

BLOCK_SECONDS = 4
BLINK_SECONDS = 0.3
BLINK_MICROVOLTS = (120, 220)
# The P1, N1 and P2 of seeing a word: peak time and width in seconds, and size in µV.
VISUAL_PEAKS = ((0.1, 0.08, 3.0), (0.16, 0.1, -4.0), (0.23, 0.12, 3.0))


@dataclass(frozen=True)
class Cap:
    """How strongly each source shows in each channel."""

    n400: Floats
    visual: Floats
    blink: Floats
    mixing: Floats
    """Background sources x channels."""


class SimulatedEeg:
    """An endless recording that is read piece by piece, while words are added to what is still to come.

    `background` yields blocks of samples x sources. Times are seconds from the first sample.
    """

    def __init__(
        self,
        cap: Cap,
        background: Iterator[Samples],
        *,
        rate: int,
        window: tuple[float, float],
        blinks_per_minute: float,
        rng: np.random.Generator,
    ) -> None:
        self.rate = rate
        self.samples_read = 0
        self._cap, self._background, self._window, self._rng = cap, background, window, rng
        self._mixing = cap.mixing.astype(np.float32)
        self._unread = np.empty((0, len(cap.n400)), np.float32)
        self._blink_rate = blinks_per_minute / 60
        self._bumps: list[tuple[float, float, Floats]] = []  # peak time, width, size in each channel

    def add_word(self, onset: float, amplitude: float) -> None:
        """Add the response to a stimulus. Its N400 has a mean of `amplitude` µV over the ROI and window."""
        self._bumps += [(onset + peak, width, size * self._cap.visual) for peak, width, size in VISUAL_PEAKS]
        start, stop = self._window
        width = max(1.5 * (stop - start), 0.3)
        window_mean = 0.5 + 0.5 * np.sinc((stop - start) / width)
        self._bumps.append((onset + (start + stop) / 2, width, amplitude / window_mean * self._cap.n400))

    def read(self, count: int) -> Samples:
        """Return the next `count` samples x channels."""
        while len(self._unread) < count:
            self._extend()
        samples, self._unread = self._unread[:count], self._unread[count:]
        times = (self.samples_read + np.arange(count)) / self.rate
        self.samples_read += count
        for peak, width, sizes in self._bumps:
            during = slice(*np.searchsorted(times, [peak - width / 2, peak + width / 2]))
            samples[during] += np.outer(np.cos(np.pi * (times[during] - peak) / width) ** 2, sizes)
        self._bumps = [bump for bump in self._bumps if bump[0] + bump[1] / 2 > self.samples_read / self.rate]
        return samples

    def _extend(self) -> None:
        block = next(self._background) @ self._mixing
        start, seconds = (self.samples_read + len(self._unread)) / self.rate, len(block) / self.rate
        for onset in start + seconds * self._rng.random(self._rng.poisson(self._blink_rate * seconds)):
            size = self._rng.uniform(*BLINK_MICROVOLTS)
            self._bumps.append((onset + BLINK_SECONDS / 2, BLINK_SECONDS, size * self._cap.blink))
        self._unread = np.concatenate([self._unread, block])


def pink_noise(sources: int, rate: int, rng: np.random.Generator) -> Iterator[Samples]:
    """Yield blocks of independent sources with unit variance, whose power falls as 1/f up to 100 Hz."""
    half = BLOCK_SECONDS * rate
    frequencies = fft.rfftfreq(2 * half, 1 / rate)[1:-1]
    power = 1 / frequencies[frequencies <= 100]
    gain = np.concatenate([[0], half * np.sqrt(power / power.sum())]).astype(np.float32)
    # Stretches fade into each other at constant power, so that the noise has no seams.
    fade = np.sin(np.pi * (np.arange(2 * half) + 0.5) / (2 * half)).astype(np.float32)

    def stretch() -> Samples:
        spectrum = rng.standard_normal((sources, 2 * len(gain)), np.float32).view(np.complex64)
        return (fft.irfft(spectrum * gain, 2 * half) * fade).T

    earlier = stretch()
    while True:
        later = stretch()
        yield earlier[half:] + later[:half]
        earlier = later


def replayed(recording: Samples, rate: int, rng: np.random.Generator) -> Iterator[Samples]:
    """Yield blocks of a recording (samples x channels) from a random start, forwards then backwards for ever."""
    period = 2 * len(recording)
    indices = rng.integers(period) + np.arange(BLOCK_SECONDS * rate)
    while True:
        indices %= period
        yield recording[np.minimum(indices, period - 1 - indices)]
        indices += len(indices)
