"""Which trigger belongs to which trial, from their codes and the intervals between them.

A trigger is tried against every trial with its code. Each guess fixes the offset between the two clocks, and is
followed through the log in both directions for as long as it keeps predicting triggers. The best guess is taken
only if it is far ahead of the next. A pause ends such a chain, and the next trigger starts another.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel

from study.arrays import Floats, Indices

MAX_DRIFT = 2e-4
LOOSE_SECONDS = 0.025  # a frame and a half, for logs that were not stamped at the flip
TIGHT_SECONDS = 0.003
FOUND, LOST, WRONG_CODE = 1, -1, -8
GIVE_UP = 24  # a guess ends once its score has fallen this far
MIN_SCORE, MIN_LEAD, SURE_LEAD = 8, 6, 24
STEP = 16
MAX_LOOK_UPS = 5e7  # a few seconds, after which what is still unmatched stays so
MIN_RUNS, MIN_BITS, NEAR_TRIALS = 4, 20, 8
Pairs = tuple[Indices, Indices]
NO_PAIRS: Pairs = (np.empty(0, np.intp), np.empty(0, np.intp))


@dataclass(frozen=True)
class Events:
    """Trials or triggers: rising times in seconds, and integer codes."""

    times: Floats
    codes: Indices

    def __len__(self) -> int:
        return len(self.times)


def match(trials: Events, triggers: Events, rate: float) -> Pairs:
    """Return the indices of the trials and of their triggers. What is in doubt is left out."""
    best = NO_PAIRS
    if len(trials) and len(triggers):
        spacing = float(np.median(np.diff(trials.times))) if len(trials) > 1 else np.inf
        for slack in (TIGHT_SECONDS, LOOSE_SECONDS):
            pairs = _Matcher(trials, triggers, min(slack + 1 / rate, spacing / 3), slack == LOOSE_SECONDS).pairs()
            best = max(best, pairs, key=lambda found: len(found[0]))
            if len(best[0]) == min(len(trials), len(triggers)):
                break
    return best


def match_by_order(trial_codes: Indices, trigger_codes: Indices) -> Pairs:
    """Match a log that has no times. Only whole runs of one code count, in stretches that occur once on each side."""
    if np.array_equal(trial_codes, trigger_codes):
        return np.arange(len(trial_codes)), np.arange(len(trial_codes))
    symbols: dict[tuple[int, int], str] = {}
    edges, texts = [], []
    for codes in (trial_codes, trigger_codes):
        edges.append(np.flatnonzero(np.diff(codes, prepend=-1, append=-1)))
        runs = zip(codes[edges[-1][:-1]].tolist(), np.diff(edges[-1]).tolist(), strict=True)
        texts.append("".join(symbols.setdefault(run, chr(0x10000 + len(symbols))) for run in runs))

    def runs_of(codes: Indices) -> str:
        wanted = set(codes.tolist())
        return "".join(symbol for (code, _), symbol in symbols.items() if code in wanted)

    pairs, bits = [NO_PAIRS], {run: np.log2(len(texts[0]) / count) for run, count in Counter(texts[0]).items()}
    for block in Indel.opcodes(*texts).as_matching_blocks():
        start, stop = block.a, block.a + block.size
        stretch = texts[0][start:stop]
        # Beside a loss, a run could as well be its twin on the loss's other side, or have merged with its own code.
        first, last = edges[0][start], edges[0][stop]
        before = texts[0][max(start - MIN_RUNS, 0) : start] + runs_of(trial_codes[max(first - NEAR_TRIALS, 0) : first])
        after = texts[0][stop : stop + MIN_RUNS] + runs_of(trial_codes[last : last + NEAR_TRIALS])
        start, stop = stop - len(stretch.lstrip(before)), start + len(stretch.rstrip(after))
        telling = sum(bits[run] for run in stretch) >= MIN_BITS
        if stop - start >= MIN_RUNS and telling and all(text.find(stretch) == text.rfind(stretch) for text in texts):
            trials = np.arange(edges[0][start], edges[0][stop])
            pairs.append((trials, trials - edges[0][block.a] + edges[1][block.b]))
    return _joined(pairs)


@dataclass(frozen=True)
class _Chain:
    """One guess's pairs. `reach` is every trigger that it would explain, those past its ends included."""

    pairs: Pairs
    reach: Pairs
    sure: bool


@dataclass
class _Matcher:
    trials: Events
    triggers: Events
    tolerance: float
    cautious: bool
    look_ups: int = 0

    def pairs(self) -> Pairs:
        if self._is_one_to_one():
            return np.arange(len(self.trials)), np.arange(len(self.trials))
        chains, seed, failures = [], 0, 0
        while seed < len(self.triggers) and self.look_ups < MAX_LOOK_UPS:
            chain = self._best_chain(seed)
            chains += [chain] if chain.sure else []
            failures = 0 if chain.sure else failures + 1
            settled = chain.sure or len(chain.pairs[1]) >= len(self.triggers) / 4
            seed = 1 + max(seed + failures**2 // 100, chain.pairs[1].max(initial=0) if settled else 0)
        return _in_order(chains)

    def _is_one_to_one(self) -> bool:
        if not np.array_equal(self.trials.codes, self.triggers.codes):
            return False
        intervals = np.diff(self.trials.times)
        return bool((abs(np.diff(self.triggers.times) - intervals) <= self.tolerance + MAX_DRIFT * intervals).all())

    def _best_chain(self, seed: int) -> _Chain:
        guesses = np.flatnonzero(self.trials.codes == self.triggers.codes[seed])
        if not len(guesses):
            return _Chain(NO_PAIRS, NO_PAIRS, sure=False)
        scores = FOUND + self._follow(guesses, seed, -1)[0] + self._follow(guesses, seed, 1)[0]
        winner, best = guesses[[scores.argmax()]], scores.max()
        rival = np.sort(scores)[-2] if len(guesses) > 1 else 0
        sure = best >= MIN_SCORE and best - rival >= np.clip(rival / 2, MIN_LEAD, SURE_LEAD)
        sure = bool(sure) and self.look_ups < MAX_LOOK_UPS
        (_, *before), (_, *after) = (self._follow(winner, seed, direction) for direction in (-1, 1))
        pairs, reach = (_joined([(winner, np.array([seed])), *sides]) for sides in zip(before, after, strict=True))
        return _Chain(self._trimmed(pairs, int(rival)) if sure and self.cautious else pairs, reach, sure)

    def _trimmed(self, pairs: Pairs, count: int) -> Pairs:
        """Drop as many pairs as chance gave the rival, from each end at which a chain may have overrun a pause."""
        trials, triggers = map(np.sort, pairs)
        count = min(count, SURE_LEAD, len(trials) // 3)
        stop = len(trials) - count * (triggers[-1] < len(self.triggers) - 1)
        return trials[count * (triggers[0] > 0) : stop], triggers[count * (triggers[0] > 0) : stop]

    def _follow(self, guesses: Indices, seed: int, direction: int) -> tuple[Floats, Pairs, Pairs]:
        """Return each guess's top score on one side of the seed; for a lone guess, its pairs up to there, and all."""
        times = self.trials.times
        offsets, anchors = self.triggers.times[seed] - times[guesses], times[guesses]
        scores, peaks = np.zeros(len(guesses)), np.zeros(len(guesses))
        alive, steps, trail = np.arange(len(guesses)), np.arange(1, STEP + 1), list[list[np.ndarray]]()
        while len(alive) and (len(alive) == 1 or not trail or self.look_ups < MAX_LOOK_UPS):
            wanted = guesses[alive, None] + direction * steps
            rows = wanted.clip(0, len(times) - 1)
            slack = self.tolerance + MAX_DRIFT * abs(times[rows] - anchors[alive, None]).clip(max=1000)
            nearest, errors, points = self._look_up(rows, times[rows] + offsets[alive, None], slack)
            points[rows != wanted] = -GIVE_UP
            running = scores[alive, None] + points.cumsum(axis=1)
            scores[alive], peaks[alive] = running[:, -1], np.maximum(peaks[alive], running.max(axis=1))
            found = points == FOUND
            counts = found.sum(axis=1)
            offsets[alive] += (errors * found).sum(axis=1) / counts.clip(1)
            anchors[alive] += ((times[rows] - anchors[alive, None]) * found).sum(axis=1) / counts.clip(1)
            trail.append([values[0].copy() for values in (rows, nearest, found, running)])
            alive, steps = alive[scores[alive] > peaks[alive] - GIVE_UP], steps + STEP
            self.look_ups += rows.size
        rows, nearest, found, running = map(np.concatenate, zip(*trail, strict=True))
        rising = found & (np.arange(len(found)) <= running.argmax()) & (running.max() > 0)
        return peaks, (rows[rising], nearest[rising]), (rows[found], nearest[found])

    def _look_up(self, rows: Indices, expected: Floats, slack: Floats) -> tuple[Indices, Floats, Indices]:
        """Return the better of the two triggers around each expected time, its error and the points for it."""
        after = np.searchsorted(self.triggers.times, expected)
        around = np.stack([after - 1, after]).clip(0, len(self.triggers) - 1)
        errors = self.triggers.times[around] - expected
        near = abs(errors) <= slack
        fits = near & (self.triggers.codes[around] == self.trials.codes[rows])
        later = fits[1] & ~(fits[0] & (-errors[0] <= errors[1]))
        points = np.where(fits.any(axis=0), FOUND, np.where(near.any(axis=0), WRONG_CODE, LOST))
        return np.where(later, around[1], around[0]), np.where(later, errors[1], errors[0]), points


def _in_order(chains: list[_Chain]) -> Pairs:
    """Join chains, longest first. Drop one that mostly contradicts those before it, and any pair in dispute."""
    kept = reach = NO_PAIRS
    for chain in sorted(chains, key=lambda chain: -len(chain.pairs[0])):
        trials, triggers = chain.pairs
        first, last = (np.searchsorted(np.sort(kept[1]), triggers, side) for side in ("left", "right"))
        bounds = np.concatenate([[-1], np.sort(kept[0]), [np.inf]])
        if np.mean((first == last) & (bounds[first] < trials) & (trials < bounds[first + 1])) > 0.5:
            kept = _joined([kept, chain.pairs])
        reach = _joined([reach, chain.reach])
    triggers, trials = np.unique(np.stack(kept[::-1]), axis=1)
    explained, ways = np.unique(np.unique(np.stack(reach), axis=1)[1], return_counts=True)
    sound = ~np.isin(triggers, explained[ways > 1])
    for indices in (trials, triggers):
        sound[1:] &= indices[1:] > np.maximum.accumulate(indices)[:-1]
        sound[:-1] &= indices[:-1] < np.minimum.accumulate(indices[::-1])[::-1][1:]
    return trials[sound], triggers[sound]


def _joined(pairs: list[Pairs]) -> Pairs:
    trials, triggers = map(np.concatenate, zip(*pairs, strict=True))
    return trials, triggers
