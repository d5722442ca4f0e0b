"""SciPy's `sosfiltfilt` without its padding, computed a block of samples at a time.

A recursive filter waits for each sample before it can start on the next. Split into its poles, it needs only one step
of recursion for each block, and the rest is a matrix product, which is several times as fast.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from study.arrays import Floats, Samples

BLOCK = 64
PART = 2**9  # blocks that fit in the processor's cache
MOST_GAIN = 100  # poles that nearly coincide have large parts that cancel, which single precision cannot hold


class ZeroPhaseFilter:
    """A Butterworth filter that runs forwards and then backwards."""

    def __init__(self, sections: Floats) -> None:
        poles = np.concatenate([np.roots(np.trim_zeros(section[3:], "b")) for section in sections]).astype(complex)
        numerator = np.prod([np.polyval(section[2::-1], 1 / poles) for section in sections], axis=0)
        residues = numerator / (1 - poles / poles[:, None] + np.eye(len(poles))).prod(axis=1)
        is_sound = len(poles) > 2 * len(sections) - 2 and abs(residues * poles).max() < MOST_GAIN
        self._plain = None if is_sound else sections
        kept = poles.imag >= 0  # one of each conjugate pair stands for both
        poles, residues, steps = poles[kept], (residues * (1 + (poles.imag > 0)))[kept], np.arange(BLOCK)[:, None]
        # One pass takes a block to its share of the poles' states, and a block and the states before it to its output.
        gather, spread = (residues * poles ** steps[::-1]).view(float), (poles ** (steps + 1)).conj().view(float).T
        forwards = np.vstack([signal.sosfilt(sections, np.eye(BLOCK)), spread])
        backwards = forwards[:BLOCK, ::-1][::-1]
        self._decays, self._at_rest, self._last = poles**BLOCK, residues / (1 - poles), forwards[:, -1]
        turned = forwards @ gather[::-1]
        self._gather, self._turn = np.hstack([gather, turned[:BLOCK]]).astype(np.float32), turned[BLOCK:]
        self._output = np.vstack([forwards @ backwards, spread[:, ::-1]]).astype(np.float32)
        self._passes_offset = bool(np.prod(sections[:, :3].sum(axis=1) / sections[:, 3:].sum(axis=1)) > 0.5)

    def apply(self, values: Samples) -> None:
        """Filter one channel in place. Each pass starts as if its first value had always been there."""
        if self._plain is not None:
            values[:] = signal.sosfiltfilt(self._plain, values.astype(float), padtype=None)
            return
        offset, ragged = values[0], len(values) % BLOCK
        values -= offset
        head = np.pad(values[:ragged], (BLOCK - ragged, 0))
        body = values[ragged:].reshape(-1, BLOCK)
        parts = [head[None], *(body[start : start + PART] for start in range(0, len(body), PART))]
        ahead, behind = np.hsplit(np.vstack([part @ self._gather for part in parts]), 2)
        before = self._states(np.zeros_like(self._decays), ahead)
        end = np.concatenate([parts[-1][-1], before[-1]]) @ self._last
        after = self._states(end * self._at_rest, (behind + before @ self._turn)[::-1])[::-1]
        states, first = np.hstack([before, after], dtype=np.float32), 0
        for part in parts:
            np.add(part @ self._output[:BLOCK], states[first : first + len(part)] @ self._output[BLOCK:], out=part)
            first += len(part)
        values[:ragged] = head[BLOCK - ragged :]
        if self._passes_offset:
            values += offset

    def _states(self, first: NDArray[np.complex128], shares: NDArray[np.floating]) -> Floats:
        """Return the state of each pole before each block, as its real and its imaginary part."""
        states = np.vstack([first.view(float), shares[:-1]])
        for column, decay in zip(states.view(complex).T, self._decays, strict=True):
            column[:] = signal.lfilter([1], [1, -decay], column)
        return states
