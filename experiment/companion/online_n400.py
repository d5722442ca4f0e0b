"""The N400 from EEG as it comes in. It uses only the past, so it is a guide: the offline fit is the result."""

from dataclasses import dataclass

import numpy as np
from scipy import signal, stats

from study.arrays import Floats
from study.settings import Settings
from study.settings.preprocessing import PreprocessingSettings

EPOCH_START, EPOCH_STOP, EPOCH_RATE = -0.1, 0.8, 128
KEPT_SECONDS = 10.0
GAP_SECONDS = 0.1
LOOSE_MICROVOLTS = 1000.0
QUIET_EYES_MICROVOLTS = 20.0
MIN_SLOPE_TRIALS, TRIALS_A_TERM = 10, 5


@dataclass(frozen=True)
class Epoch:
    """One trial's mean over the ROI, in µV from its baseline."""

    course: Floats
    amplitude: float
    rejected: bool


def course_times(settings: Settings) -> Floats:
    """Return the times of a live epoch's course."""
    start, stop = settings.analysis.window
    return np.arange(min(EPOCH_START, start), max(EPOCH_STOP, stop), 1 / EPOCH_RATE, dtype=float)


class OnlineN400:
    """Filters the ROI's and the eyes' channels causally, and cuts epochs with the eyes regressed out."""

    def __init__(self, rate: float, settings: Settings) -> None:
        start, stop = settings.analysis.window
        self.times = course_times(settings)
        self._window = np.arange(start, stop + 1e-9, 0.25 / EPOCH_RATE)
        self._roi, eyes = len(settings.analysis.roi), len(settings.preprocessing.eog)
        self._max_amplitude, self._rate = settings.analysis.max_amplitude, rate
        self._max_voltage = settings.preprocessing.max_voltage or np.inf
        self._sections = _butterworth(settings.preprocessing, rate)
        self._state: Floats | None = None
        self._stamps, self._filtered = np.empty(0), np.empty((0, self._roi + eyes))
        # One epoch of quiet eyes is assumed, so that the regression does not fit noise before the first blink.
        self._eyes_by_eyes = len(self.times) * QUIET_EYES_MICROVOLTS**2 * np.eye(eyes)
        self._eyes_by_roi = np.zeros((eyes, self._roi))
        self._mean, self._count = np.zeros((len(self.times), self._roi + eyes)), 0

    def add(self, samples: Floats, stamps: Floats) -> None:
        """Take samples x channels in µV. After a gap or a broken sample, the filter starts afresh."""
        steps = np.diff(stamps, prepend=self._stamps[-1] if len(self._stamps) else stamps[0])
        breaks = np.flatnonzero((abs(steps) > GAP_SECONDS) | ~np.isfinite(samples).all(axis=1))
        if len(breaks):
            self.restart()
            samples, stamps = samples[breaks[-1] + 1 :], stamps[breaks[-1] + 1 :]
        if not len(stamps):
            return
        if self._state is None:
            self._state = signal.sosfilt_zi(self._sections)[:, :, None] * samples[0]
        filtered, self._state = signal.sosfilt(self._sections, samples, axis=0, zi=self._state)
        step = max(int(self._rate // (2 * EPOCH_RATE)), 1)
        kept = np.searchsorted(self._stamps, stamps[-1] - KEPT_SECONDS)
        self._stamps = np.concatenate([self._stamps[kept:], stamps[::step]])
        self._filtered = np.concatenate([self._filtered[kept:], filtered[::step]])

    def restart(self) -> None:
        """Forget the EEG so far, so that no epoch reaches back into it."""
        self._state, self._stamps, self._filtered = None, self._stamps[:0], self._filtered[:0]

    def has_passed(self, onset: float) -> bool:
        return bool(len(self._stamps) and self._stamps[-1] >= onset + self.times[-1])

    def epoch(self, onset: float) -> Epoch | None:
        """Return the epoch of a word that `has_passed`, or None if the EEG does not cover it."""
        if self._stamps[0] > onset + self.times[0]:
            return None
        raw = np.column_stack([np.interp(onset + self.times, self._stamps, column) for column in self._filtered.T])
        raw -= raw[self.times < 0].mean(axis=0)
        roi = raw[:, : self._roi] - raw[:, self._roi :] @ self._learn_from_eyes(raw)
        course = roi.mean(axis=1)
        amplitude = float(np.interp(self._window, self.times, course).mean())
        rejected = abs(roi).max() > self._max_voltage or abs(amplitude) > self._max_amplitude
        return Epoch(course, amplitude, bool(rejected))

    def _learn_from_eyes(self, epoch: Floats) -> Floats:
        """Update and return how much of each eye channel is in each ROI channel, apart from the evoked response."""
        if abs(epoch).max() < LOOSE_MICROVOLTS:  # a loose electrode would spoil the estimate for good
            residual = epoch - self._mean
            self._count += 1
            self._mean += residual / self._count
            residual -= residual.mean(axis=0)
            roi, eyes = residual[:, : self._roi], residual[:, self._roi :]
            self._eyes_by_eyes += eyes.T @ eyes
            self._eyes_by_roi += eyes.T @ roi
        return np.linalg.solve(self._eyes_by_eyes, self._eyes_by_roi).astype(float)


def surprise_slope(surprise: Floats, amplitudes: Floats, terms: Floats) -> dict[str, float] | None:
    """Return the µV from the least to the most surprising word, with a 95% interval; None with too few trials.

    It is adjusted for the columns of `terms`, the first ones first, as far as there are trials to spare for them.
    """
    if len(surprise) < MIN_SLOPE_TRIALS or not np.ptp(surprise) or not np.ptp(amplitudes):
        return None
    varied = terms[:, np.ptp(terms, axis=0) > 0][:, : len(surprise) // TRIALS_A_TERM - 1]
    others = np.column_stack([np.ones(len(surprise)), varied])
    both = np.column_stack([(surprise - surprise.min()) / np.ptp(surprise), amplitudes])
    weights, _, rank, _ = np.linalg.lstsq(others, both, rcond=1e-9)
    x, y = (both - others @ weights).T
    if x @ x < 1e-9:
        return None
    slope, df = float(x @ y / (x @ x)), len(surprise) - int(rank) - 1
    margin = float(np.sqrt(np.sum((y - slope * x) ** 2) / df / (x @ x)) * stats.t.ppf(0.975, df))
    return {"estimate": slope, "low": slope - margin, "high": slope + margin, "trials": len(surprise)}


def _butterworth(settings: PreprocessingSettings, rate: float) -> Floats:
    sections = [np.array([[1.0, 0, 0, 1, 0, 0]])]
    for edge, kind in zip(settings.band, ("highpass", "lowpass"), strict=False):
        if 0 < edge < rate / 2:
            sections.append(signal.butter(settings.filter_order, edge, kind, fs=rate, output="sos"))
    return np.vstack(sections)
