"""Least-squares responses to overlapping events in continuous EEG.

The model is eeg[:, sample + lag] = the sum over events of predictors @ responses[:, :, lag]. Its matrix X, with a row
for each sample, is never formed. X'X is block-Toeplitz, since it depends only on the distances between events.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from study.arrays import Flags, Floats, Indices

EVENTS_AT_ONCE = 32
# Far too small to move an estimate, but it keeps a lone non-word and its key press from making X'X singular.
TINY_PENALTY = 1e-9


@dataclass(frozen=True)
class Events:
    """The events of one stretch of continuous EEG."""

    samples: Indices
    predictors: Floats
    """Events x predictors."""


@dataclass(frozen=True)
class NormalEquations:
    """X'X and X'y, with the predictors outside and the lags inside. Those of separate recordings add up."""

    products: Floats
    by_eeg: Floats
    """Predictors x channels x lags."""

    @classmethod
    def of(cls, eeg: np.ndarray, usable: Flags, events: Events, lags: Indices) -> "NormalEquations":
        """Take channels x samples, which of the samples count, and a run of consecutive lags."""
        order = events.samples.argsort(kind="stable")
        starts, predictors = events.samples[order] + lags[0], events.predictors[order]
        left_out = _rows_left_out(usable, starts, predictors, len(lags))
        products = _toeplitz_products(starts, predictors, len(lags)) - (left_out.T @ left_out).toarray()
        return cls(products, _products_with_eeg(eeg, usable, starts, predictors, len(lags)))

    def solve(self, penalty: float = TINY_PENALTY) -> Floats:
        """Return the responses as predictors x channels x lags."""
        count, channels, length = self.by_eeg.shape
        system = self.products + penalty * np.eye(len(self.products))
        solved = linalg.cho_solve(linalg.cho_factor(system), self.by_eeg.mT.reshape(-1, channels))
        return solved.reshape(count, length, channels).mT


def summed(parts: Sequence[NormalEquations]) -> NormalEquations:
    return NormalEquations(*(np.sum([getattr(part, name) for part in parts], axis=0) for name in vars(parts[0])))


def neighbours_share(events: Events, responses: Floats) -> np.ndarray:
    """Return events x channels x lags: what the other events' responses add to each event's epoch."""
    own = np.tensordot(events.predictors.astype(np.float32), responses.astype(np.float32), 1)
    starts, length = events.samples - events.samples.min(), responses.shape[-1]
    predicted = np.zeros((responses.shape[1], starts.max() + length), np.float32)
    for start, response in zip(starts, own, strict=True):
        predicted[:, start : start + length] += response
    for start, response in zip(starts, own, strict=True):
        np.subtract(predicted[:, start : start + length], response, out=response)
    return own


def _toeplitz_products(starts: Indices, predictors: Floats, length: int) -> Floats:
    """Return X'X for an endless recording, by summing the products of all pairs of events at each distance."""
    count = predictors.shape[1]
    by_distance = np.zeros((2 * length - 1, count, count))
    by_distance[length - 1] = predictors.T @ predictors
    for step in range(1, len(starts)):
        distances = starts[step:] - starts[:-step]
        if not (near := np.flatnonzero(distances < length)).size:
            break
        pairs = predictors[near, :, None] * predictors[near + step, None]
        np.add.at(by_distance, length - 1 + distances[near], pairs)
        np.add.at(by_distance, length - 1 - distances[near], pairs.mT)
    lag = np.arange(length)
    return by_distance[length - 1 + lag[:, None] - lag].transpose(2, 0, 3, 1).reshape(count * length, -1)


def _rows_left_out(usable: Flags, starts: Indices, predictors: Floats, length: int) -> sparse.csr_array:
    """Return the rows of X for the samples that are artefacts or lie outside the recording."""
    samples = starts[:, None] + np.arange(length)
    event, lag = np.nonzero(~np.take(usable, samples, mode="clip") | (samples < 0) | (samples >= len(usable)))
    distinct, row = np.unique(samples[event, lag], return_inverse=True)
    entry, predictor = predictors[event].nonzero()
    places = (row[entry], predictor * length + lag[entry])
    return sparse.csr_array(
        (predictors[event[entry], predictor], places), shape=(len(distinct), predictors.shape[1] * length)
    )


def _products_with_eeg(eeg: np.ndarray, usable: Flags, starts: Indices, predictors: Floats, length: int) -> Floats:
    total, windows = np.zeros((predictors.shape[1], len(eeg) * length)), np.empty((EVENTS_AT_ONCE, len(eeg), length))
    for first in range(0, len(starts), EVENTS_AT_ONCE):
        part = slice(first, first + EVENTS_AT_ONCE)
        for window, start in zip(windows, starts[part].tolist(), strict=False):
            low, high = (min(max(edge, 0), len(usable)) for edge in (start, start + length))
            if high - low == length and usable[low:high].all():
                window[:] = eeg[:, low:high]
            else:
                kept = low + np.flatnonzero(usable[low:high])
                window[:] = 0
                window[:, kept - start] = eeg[:, kept]
        total += predictors[part].T @ windows.reshape(EVENTS_AT_ONCE, -1)[: len(starts[part])]
    return total.reshape(-1, len(eeg), length)
