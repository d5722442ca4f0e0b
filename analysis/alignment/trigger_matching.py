"""Which trigger belongs to which trial, from their codes and the intervals between them.

A trigger is tried against every trial with its code. Each guess fixes the offset between the two clocks, and is
followed through the log in both directions for as long as it keeps predicting triggers. The best guess is taken
only if it is far ahead of the next. A pause ends such a chain, and the next trigger starts another.
A chain can overrun a pause by chance, so those of its last triggers that also fit later trials are left out.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.arrays import Floats, Indices

MAX_DRIFT = 2e-4
LOOSE_SECONDS = 0.025  # a frame and a half, for logs that were not stamped at the flip
TIGHT_SECONDS = 0.003
FOUND, LOST, WRONG_CODE = 1, -1, -8
GIVE_UP = 24  # a guess ends once its score has fallen this far
MIN_SCORE, MIN_LEAD, SURE_LEAD = 8, 6, 24
STEP = 16
MAX_LOOK_UPS = 5e7  # a few seconds, after which what is still unmatched stays so
FEW_CODES, END_SEEDS = 2, 3
GRACE = 4  # lost triggers that a rival for a stretch's end may bridge
Pairs = tuple[Indices, Indices]
NO_PAIRS: Pairs = (np.empty(0, np.intp), np.empty(0, np.intp))


@dataclass(frozen=True)
class Events:
    """Trials or triggers: rising times in seconds, and integer codes."""

    times: Floats
    codes: Indices

    def __len__(self) -> int:
        return len(self.times)


def match(trials: Events, triggers: Events, rate: float, pauses: Sequence[float] | None = ()) -> Pairs:
    """Return the indices of the trials and of their triggers. What is in doubt is left out.

    `pauses` are those that the file shows. They are None where its clock runs on through any pause.
    """
    if not (len(trials) and len(triggers)):
        return NO_PAIRS
    spacing, tried = float(np.median(np.diff(trials.times))) if len(trials) > 1 else np.inf, []
    for slack in (TIGHT_SECONDS, LOOSE_SECONDS):
        matcher = _Matcher(trials, triggers, min(slack + 1 / rate, spacing / 3))
        tried.append((matcher, matcher.pairs()))
        if len(tried[-1][1][0]) == min(len(trials), len(triggers)):
            break
    matcher, pairs = max(tried, key=lambda one: len(one[1][0]))
    return pairs if pauses is None or not len(pairs[0]) else matcher.without_overruns(pairs, np.array(pauses))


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
            seed = 1 + max(seed + failures**2 // 100, int(chain.pairs[1].max(initial=0)) if settled else 0)
        return _in_order(chains)

    def without_overruns(self, pairs: Pairs, pauses: Floats) -> Pairs:
        """Drop the pairs in doubt at each end of a stretch, unless the file shows that it stops or pauses there."""
        lengths = np.diff([0, *self._jumps(pairs), len(pairs[0])])
        long_enough = np.repeat((lengths >= MIN_SCORE) | (len(lengths) == 1), lengths)
        trials, triggers = pairs[0][long_enough], pairs[1][long_enough]
        if not len(trials):
            return NO_PAIRS
        jumps = self._jumps((trials, triggers))
        piece, last = np.searchsorted(pauses, self.triggers.times), len(self.triggers) - 1
        hides_pauses = ((piece[triggers[jumps]] == piece[triggers[jumps - 1]]) & (np.diff(trials)[jumps - 1] > 1)).any()
        wary = hides_pauses or (len(np.unique(self.trials.codes)) <= FEW_CODES and not len(pauses))
        limits, sound = np.concatenate([[-1], trials, [len(self.trials)]]), np.ones(len(trials), bool)
        self.look_ups = 0
        for start, stop in itertools.pairwise([0, *jumps.tolist(), len(trials)]):
            for direction, limit in ((-1, limits[start]), (1, limits[stop + 1])):
                inwards = np.arange(start, stop)[::-direction]
                doubted = inwards[: self._overrun(trials[inwards], triggers[inwards], limit, direction)]
                end = triggers[inwards[0]]
                beyond = np.clip(end + 2 * direction, 0, last)  # the trigger right beside a pause may be in dispute
                is_shown = not 0 <= end + direction <= last or piece[beyond] != piece[end]
                if wary or not is_shown or len({*piece[triggers[inwards[: len(doubted) + 1]]]}) > 1:
                    sound[doubted] = False
        return trials[sound], triggers[sound]

    def _jumps(self, pairs: Pairs) -> Indices:
        """Return the pairs before which the two clocks moved by different amounts."""
        steps = np.diff(self.trials.times[pairs[0]])
        excess = abs(np.diff(self.triggers.times[pairs[1]]) - steps)
        return 1 + np.flatnonzero(excess > 2 * self.tolerance + MAX_DRIFT * steps)

    def _overrun(self, trials: Indices, triggers: Indices, limit: int, direction: int) -> int:
        """Return how many pairs, counted from a stretch's end, are in doubt.

        A wrong code near that end shows that the stretch may have ended before it, so the doubt starts again there.
        """
        count = self._also_fitting(trials, triggers, limit, direction)
        if not count or len(np.unique(self.trials.codes)) > FEW_CODES:
            return count
        for place in np.flatnonzero(abs(np.diff(trials)) > 1).tolist():
            if place >= count + 2 * GIVE_UP:
                break
            skipped = np.arange(*np.sort(trials[place : place + 2]))[1:]
            due = self.trials.times[skipped] + self.triggers.times[triggers[place]] - self.trials.times[trials[place]]
            if (self._look_up(skipped, due, np.full(len(due), self.tolerance))[2] == WRONG_CODE).any():
                rest = slice(place + 1, None)
                count = max(count, rest.start + self._also_fitting(trials[rest], triggers[rest], limit, direction))
        return count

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
        pairs, reach = (joined([(winner, np.array([seed])), *sides]) for sides in zip(before, after, strict=True))
        return _Chain(pairs, reach, sure)

    def _also_fitting(self, trials: Indices, triggers: Indices, limit: int, direction: int) -> int:
        """Return how many pairs, counted from a stretch's end, fit as well if moved towards the trial `limit`."""
        others = np.arange(trials[0] + direction, limit, direction)
        reached = 0
        for trigger in triggers[:END_SEEDS].tolist():  # the very last may be spurious
            guesses = others[self.trials.codes[others] == self.triggers.codes[trigger]]
            if len(guesses):
                best = guesses[[self._follow(guesses, trigger, -direction)[0].argmax()]]
                fitting = np.append(self._follow(best, trigger, -direction, GRACE)[1][1], trigger)
                reached = max(reached, int(np.count_nonzero(direction * triggers >= (direction * fitting).min())))
        return max(reached, min(len(others), 1))

    def _follow(self, guesses: Indices, seed: int, direction: int, grace: int = 0) -> tuple[Floats, Pairs, Pairs]:
        """Return each guess's top score on one side of the seed; for a lone guess, its pairs up to there, and all.

        With `grace`, the first pairs go on to where the score was last less than that far below its top.
        """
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
        top = np.flatnonzero(running > running.max() - grace)[-1] if grace else running.argmax()
        rising = found & (np.arange(len(found)) <= top) & (running.max() > -grace)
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
            kept = joined([kept, chain.pairs])
        reach = joined([reach, chain.reach])
    triggers, trials = np.unique(np.stack(kept[::-1]), axis=1)
    explained, ways = np.unique(np.unique(np.stack(reach), axis=1)[1], return_counts=True)
    sound = ~np.isin(triggers, explained[ways > 1])
    for indices in (trials, triggers):
        sound[1:] &= indices[1:] > np.maximum.accumulate(indices)[:-1]
        sound[:-1] &= indices[:-1] < np.minimum.accumulate(indices[::-1])[::-1][1:]
    return trials[sound], triggers[sound]


def joined(pairs: list[Pairs]) -> Pairs:
    trials, triggers = map(np.concatenate, zip(*pairs, strict=True))
    return trials, triggers
