"""An EEG stream's time stamps, held against each other and against the time at which its samples arrive.

A busy computer makes samples late, but never early and never all equally late. So a verdict rests on the earliest
arrivals, or on the stamps alone.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from study.arrays import Floats
from study.stamps import SETTLING_SECONDS, stretches, true_rate

RATE_TOLERANCE = 0.02
WINDOW_SECONDS, JUDGE_SECONDS = 8.0, 0.5
DRIFT_SECONDS = 30.0
CALM_SECONDS = 3.0
USUAL_SPREAD_SECONDS = 0.15  # of the ages on a computer that keeps up, which the length of a chunk sets
RESTART = "Restart the amplifier's LSL program."


def least_delay(ages: Sequence[float]) -> float:
    """Return how long samples take to arrive at the very least, given how much the computer's load makes it vary."""
    least, low, high = np.quantile(ages, [0, 0.1, 0.9])
    return float(least - 2 * (low - least) - 4 * max(high - least - USUAL_SPREAD_SECONDS, 0))


class ClockWatch:
    """Follows one connection. `delay` is the least age that its samples had at the preflight."""

    def __init__(self, rate: float, delay: float, max_jitter: float) -> None:
        self.breaks: deque[int] = deque(maxlen=100)
        """The latest samples at which the stream broke."""
        self.doubt_edges: list[int] = []
        """The samples at which doubt begins and ends, in turn."""
        self.confirmed = False
        """Whether a sample has come on time. A program that was restarted may have another clock."""
        self._rate, self._delay, self._jitter = rate, delay, max_jitter
        self._stamps, self._count, self._judged = np.empty(0), 0, 0
        self._ages: deque[tuple[int, float]] = deque()
        self._on_time = 0
        self._ahead_until = 0
        self._step_back: tuple[int, float] | None = None
        self._wrong_rate_since: int | None = None
        self._faults: dict[str, str] = {}

    @property
    def problem(self) -> str | None:
        return next(iter(self._faults.values()), None)

    def add(self, stamps: Floats, age: float) -> None:
        """Take new stamps, and how many seconds old the last of them was when it had been read."""
        before, self._count = self._count, self._count + len(stamps)
        self._stamps = np.concatenate([self._stamps[-self._samples(WINDOW_SECONDS) :], stamps])
        self._ages.append((self._count, age))
        while self._ages[0][0] < self._count - self._samples(DRIFT_SECONDS):
            self._ages.popleft()
        if self._count - self._judged > self._samples(SETTLING_SECONDS + JUDGE_SECONDS):
            self._judge(self._count - self._samples(SETTLING_SECONDS))
        self._watch_ahead(age, before)
        self._watch_behind(age)

    def finish(self) -> None:
        """Judge the last stamps, which no more will follow."""
        if self._count:
            self._judge(self._count)

    def _judge(self, until: int) -> None:
        origin, parts = self._count - len(self._stamps), stretches(self._stamps, self._rate)
        for start, _, jump in parts[1:]:
            if self._judged <= (sample := origin + start) < until:
                self.breaks.append(sample)
                if -jump > self._jitter and not self._step_back:
                    self._step_back = (sample, -jump)
        self._judged = until
        self._watch_step()
        rate = true_rate(self._stamps, parts, self._rate)
        if abs(rate / self._rate - 1) <= RATE_TOLERANCE:
            self._wrong_rate_since = None
            self._end("rate")
        elif self._wrong_rate_since is None:
            self._wrong_rate_since = self._count
        elif self._count - self._wrong_rate_since > self._samples(WINDOW_SECONDS):
            first = self._wrong_rate_since - self._samples(WINDOW_SECONDS)
            self._begin("rate", first, f"The EEG claims {self._rate:g} Hz but now sends {rate:.0f}.")

    def _watch_step(self) -> None:
        """Doubt what follows a step back, until samples come as promptly as they did before it."""
        if self._step_back:
            sample, size = self._step_back
            if any(count > sample and age < self._delay + size / 2 for count, age in self._ages):
                self._step_back = None
                self._end("step")
            else:
                self._begin("step", sample, f"The EEG's time stamps have stepped back by {1000 * size:,.0f} ms.")

    def _watch_ahead(self, age: float, before: int) -> None:
        if age < min(self._delay, 0) - self._jitter:
            self._ahead_until = self._count + self._samples(CALM_SECONDS)
            origin = self._count - len(self._stamps)
            if "ahead" not in self._faults:
                jumps = [origin + part.start for part in stretches(self._stamps, self._rate) if part.jump > 0]
                text = f"The EEG's time stamps lie {-1000 * age:,.0f} ms in the future."
                self._begin("ahead", min([before, *jumps[-1:]]), text)
        elif self._count > self._ahead_until:
            self._end("ahead")

    def _watch_behind(self, age: float) -> None:
        limit = self._delay + 2 * self._jitter
        patience = self._samples(DRIFT_SECONDS if self.confirmed else CALM_SECONDS)
        self.confirmed |= bool(age <= limit)
        if age <= self._delay + self._jitter:
            self._on_time = self._count
            self._end("behind")
        elif self._count - self._on_time > patience:
            if (least := least_delay([age for _, age in self._ages])) > limit:
                text = f"The EEG's time stamps have fallen {1000 * (least - self._delay):,.0f} ms behind the clock."
                self._begin("behind", self._on_time, text)
            else:
                self.confirmed = True

    def _begin(self, kind: str, sample: int, text: str) -> None:
        if not self._faults:
            self.doubt_edges.append(max(sample, 0, *self.doubt_edges[-1:]))
        self._faults.setdefault(kind, f"{text} {RESTART}")

    def _end(self, kind: str) -> None:
        if self._faults.pop(kind, None) and not self._faults:
            self.doubt_edges.append(self._count)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self._rate)
