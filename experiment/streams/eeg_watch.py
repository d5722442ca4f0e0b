"""The live watch: whether the EEG that is arriving now is usable, as `study.usable_eeg` defines it."""

import random
from collections import deque
from collections.abc import Iterable

import numpy as np

from experiment.streams.announcement import Amplifier
from experiment.streams.clock_watch import ClockWatch
from experiment.streams.eeg_stream import SIMULATED_STREAM
from experiment.streams.layout import Layout
from study.arrays import Flags, Floats
from study.errors import first_few
from study.settings import Settings
from study.usable_eeg import (
    BLOCK_SECONDS,
    PLAUSIBLE_MICROVOLTS,
    dead_blocks,
    is_one_signal,
    noisy_channels,
    signal_is_dead,
)

DEAD_BLOCKS, ALIVE_BLOCKS = 5, 10
KEPT_SECONDS, WRONG_SIZE_SECONDS = 10, 3
MOST_DROPOUTS, DROPOUT_SECONDS, STEADY_SECONDS = 2, 20.0, 8.0
SMOOTHING_SECONDS = 0.02
DROPOUT_MEND = "Bring a wireless amplifier nearer to its receiver, charge it, and close other programs."


def uneven(seconds: float) -> float:
    """Return about that long a wait. Reading in step with an amplifier's chunks would make them all seem late."""
    return seconds * random.uniform(0.5, 1.5)


class SignalWatch:
    """Follows which channels are dead or noisy. Those that are `given_up` do not count."""

    def __init__(self, layout: Layout, settings: Settings, given_up: Iterable[str]) -> None:
        self.scale: Floats | None = None
        """The µV in one of each column's values, once a second of the stream has been of the size of EEG."""
        self.size = 0.0
        self.deaths: deque[int] = deque(maxlen=100)
        """The latest samples at which the signal died."""
        self.count = 0
        self._layout, self._min_range, self._stated = layout, settings.preprocessing.min_range, layout.scales()[0]
        left_out = layout.columns_of(given_up)
        self._scalp = [column for column in layout.scalp_columns() if column not in left_out]
        self._eyes = [column for column in layout.columns_of(settings.preprocessing.eog) if column not in left_out]
        self._reference = np.isin(self._scalp, layout.columns_of(settings.preprocessing.reference))
        self._roi = np.isin(self._scalp, layout.columns_of(settings.analysis.roi))
        self._block = max(2, round(BLOCK_SECONDS * layout.rate))
        self._pending = np.empty((0, len(layout.labels)))
        self._second: list[Floats] = []
        self._dead: deque[Flags] = deque(maxlen=round(KEPT_SECONDS / BLOCK_SECONDS))
        self._sizes: deque[Floats] = deque(maxlen=KEPT_SECONDS)
        self._dead_blocks = self._alive_blocks = self._wrong_seconds = 0
        self._is_one_signal = False
        self._death: str | None = None

    @property
    def problem(self) -> str | None:
        if self._wrong_seconds >= WRONG_SIZE_SECONDS:
            return f"The signal is about {self.size:.2g} µV in size, which EEG never is. Check the cap and the unit."
        if self._is_one_signal:
            return (
                "Every channel carries the same signal, which EEG never does. Switch the amplifier's test or "
                "calibration signal off, and take any test box off its inputs."
            )
        return self._death

    def add(self, samples: Floats) -> bool:
        """Take samples x channels as they were sent, and say whether the signal was alive in them."""
        self._pending, alive = np.concatenate([self._pending, samples]), True
        while len(self._pending) >= self._block:
            block, self._pending = np.split(self._pending, [self._block])
            alive &= self._judge(block)
            self.count += self._block
            self._second.append(block)
            if len(self._second) * BLOCK_SECONDS >= 1:
                self._measure(np.concatenate(self._second))
                self._second = []
        return alive

    def bad_channels(self) -> dict[str, str]:
        """Return "flat" or "noisy" for each channel that has been so for most of the last ten seconds."""
        if not self._sizes:
            return {}
        flat, noisy = np.mean(self._dead, axis=0) > 0.5, np.zeros(len(self._layout.labels), bool)
        noisy[self._scalp] = noisy_channels(np.median(self._sizes, axis=0), ~flat[self._scalp])
        columns = [column for column in self._scalp + self._eyes if flat[column] or noisy[column]]
        return {self._layout.labels[column]: "flat" if flat[column] else "noisy" for column in columns}

    def in_microvolts(self, samples: Floats) -> Floats:
        return samples * (self._stated if self.scale is None else self.scale)

    def _judge(self, block: Floats) -> bool:
        if self.scale is None:
            self.scale = self._layout.fitting_scale(block)
        self._dead.append(dead_blocks(self.in_microvolts(block).T, self._block, self._min_range)[:, 0])
        dead = self._dead[-1][self._scalp]
        if alive := not (signal_is_dead(dead, self._reference) or 2 * dead[self._roi].sum() > self._roi.sum()):
            self._dead_blocks, self._alive_blocks = 0, self._alive_blocks + 1
            self._death = self._death if self._alive_blocks < ALIVE_BLOCKS else None
            return alive
        if not self._dead_blocks:
            self.deaths.append(self.count)
        self._dead_blocks, self._alive_blocks = self._dead_blocks + 1, 0
        if self._dead_blocks >= DEAD_BLOCKS:
            names = first_few(self._layout.labels[column] for column in np.compress(dead, self._scalp))
            self._death = (
                "The amplifier sends, but every channel is flat or empty. Check its battery, and its cable to the cap."
                if dead.all()
                else f"The EEG is flat or empty in {names}. Check those electrodes."
            )
        return alive

    def _measure(self, second: Floats) -> None:
        values = np.nan_to_num(self.in_microvolts(second), posinf=0, neginf=0)
        self.size, (low, high) = self._layout.typical_size(values), PLAUSIBLE_MICROVOLTS
        self._wrong_seconds = self._wrong_seconds + 1 if self.size and not low <= self.size <= high else 0
        dead = np.any([*self._dead][-len(self._second) :], axis=0)
        self._is_one_signal = is_one_signal(values[:, [column for column in self._scalp if not dead[column]]].T)
        # Means over 20 ms, less their trend, leave about the band that is analysed.
        width = max(1, round(SMOOTHING_SECONDS * self._layout.rate))
        smooth = np.add.reduceat(
            values[: len(values) // width * width, self._scalp], range(0, len(values) - width + 1, width)
        )
        line = np.vander(np.arange(len(smooth), dtype=float), 2)
        self._sizes.append((smooth - line @ (np.linalg.pinv(line) @ smooth)).std(axis=0) / width)


class EegWatch:
    """Follows one connection to the session's amplifier."""

    def __init__(self, layout: Layout, amplifier: Amplifier, settings: Settings) -> None:
        self.signal = SignalWatch(layout, settings, amplifier.given_up)
        self.clock = ClockWatch(layout.rate, amplifier.delay, settings.recording.max_jitter)
        self._rate, self._simulated = layout.rate, amplifier.name == SIMULATED_STREAM

    @property
    def problem(self) -> str | None:
        """Say why a trial that began now would be lost, and how to mend it. A simulation has nothing to mend."""
        return None if self._simulated else self.clock.problem or self.signal.problem or self._dropouts()

    @property
    def is_sound(self) -> bool:
        return self._simulated or (self.clock.confirmed and not self.problem)

    def add(self, samples: Floats, stamps: Floats, age: float) -> bool:
        """Take what has come, with the age of its last stamp in seconds, and say whether its signal was alive."""
        if not self._simulated:
            self.clock.add(stamps, age)
        return self.signal.add(samples) or self._simulated

    def _dropouts(self) -> str | None:
        ago = (self.signal.count - np.array([*self.clock.breaks, *self.signal.deaths])) / self._rate
        recent = count_dropouts(ago[ago < DROPOUT_SECONDS])
        if recent > MOST_DROPOUTS and ago.min() < STEADY_SECONDS:
            return f"The EEG keeps dropping out, and each dropout costs a trial. {DROPOUT_MEND}"
        return None


def count_dropouts(seconds: Floats) -> int:
    """Return how many dropouts these moments make. Those within half a second of the first are one."""
    count, until = 0, -np.inf
    for moment in np.sort(seconds):
        if moment > until:
            count, until = count + 1, moment + 0.5
    return count
