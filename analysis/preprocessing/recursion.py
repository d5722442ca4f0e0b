"""SciPy's `sosfiltfilt` without its padding, computed a block of samples at a time.

A recursive filter waits for each sample before it can start on the next. Split into its poles, it needs only one step
of recursion for each block, and the rest is a matrix product, which is several times as fast.
"""

from typing import Any

import numpy as np
from scipy import signal

from study.arrays import Floats, Samples

BLOCK = 64
PART = 2**9  # blocks that fit in the processor's cache
MOST_GAIN = 100  # poles that nearly coincide have large parts that cancel, which single precision cannot hold


class ZeroPhaseFilter:
    """A Butterworth filter that runs forwards and then backwards."""

    def __init__(self, sections: Floats) -> None:
        poles, residues = _partial_fractions(sections)
        gains = abs(residues * poles)
        is_sound = len(poles) > 2 * len(sections) - 2 and gains.max() < MOST_GAIN
        self._plain = None if is_sound else sections
        self._passes_offset = abs(signal.freqz_sos(sections, [0.0])[1][0]) > 0.5
        kept = poles.imag >= 0  # one of each conjugate pair stands for both
        residues[poles.imag > 0] *= 2
        poles, residues = poles[kept], residues[kept]
        powers = poles ** np.arange(BLOCK)[:, None]
        # One pass takes a block to its share of the poles' states, and a block and the states before it to its output.
        shares, onward = residues * powers[::-1], np.conj(poles * powers)
        gather, spread = shares.view(float), onward.view(float).T
        responses = signal.sosfilt(sections, np.eye(BLOCK))
        forwards = np.vstack([responses, spread])
        turned, both_ways = forwards @ gather[::-1], forwards @ responses.T
        self._decays, self._at_rest, self._last = poles**BLOCK, residues / (1 - poles), forwards[:, -1]
        self._gather, self._turn = np.hstack([gather, turned[:BLOCK]], dtype=np.float32), turned[BLOCK:]
        self._output = np.vstack([both_ways, spread[:, ::-1]], dtype=np.float32)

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
        shares = [part @ self._gather for part in parts]
        ahead, behind = np.hsplit(np.vstack(shares), 2)
        before = self._states(np.zeros_like(self._decays), ahead)
        end = np.concatenate([parts[-1][-1], before[-1]]) @ self._last
        behind = behind + before @ self._turn
        after = self._states(end * self._at_rest, behind[::-1])[::-1]
        states, first = np.hstack([before, after], dtype=np.float32), 0
        for part in parts:
            within, beyond = part @ self._output[:BLOCK], states[first : first + len(part)] @ self._output[BLOCK:]
            np.add(within, beyond, out=part)
            first += len(part)
        values[:ragged] = head[BLOCK - ragged :]
        if self._passes_offset:
            values += offset

    def _states(self, first: Any, shares: Any) -> Floats:
        """Return the state of each pole before each block, as its real and its imaginary part."""
        states = np.vstack([first.view(float), shares[:-1]])
        for column, decay in zip(states.view(complex).T, self._decays, strict=True):
            column[:] = signal.lfilter([1], [1, -decay], column)
        return states


def _partial_fractions(sections: Floats) -> tuple[Any, Any]:
    """Return the complex poles, and each one's residue. SciPy's `residuez` would merge those near 0 Hz."""
    roots = [np.roots(np.trim_zeros(section[3:], "b")) for section in sections]
    poles: Any = np.concatenate(roots, dtype=complex)
    residues = 1 / (1 - poles / poles[:, None] + np.eye(len(poles))).prod(axis=1)
    for first, second, third in sections[:, :3].tolist():
        residues *= first + second / poles + third / poles**2
    return poles, residues
