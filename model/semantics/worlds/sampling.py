"""The inference-based sampler: draw a proposition, infer what the constraints then force, and go on.

All observations of a batch advance together. A set of observations is a Python integer with a bit for each.
"""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from model.semantics.worlds.logic import TRUE, Ground, junction, literals
from model.semantics.worlds.world import DEFAULT_PROBABILITY, World
from study.errors import InputError

MAX_CELLS = 10**8
BATCH = 2**14
SMALLEST_BATCH = 2**11
LOWEST_YIELD = 0.005
ROUNDS = 16
TRIAL_BATCH, TRIAL_ROUNDS = 512, 2
SHORT_CLAUSE = 8
# A formula to enforce, and the text of the constraint that it comes from.
Duty = tuple[Ground, str]


def sample(world: World, observations: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return observations x propositions truth values, each row of which obeys every constraint."""
    most = MAX_CELLS // len(world.rules)
    if not 1 <= observations <= most:
        raise InputError(f"this world can have 1 to {most:,} observations, not {observations:,}. Ask for fewer.")
    duties = _duties(world)
    _Batch(world, duties, TRIAL_BATCH).draw(TRIAL_ROUNDS, np.random.default_rng(0))  # a hopeless world fails early
    found: list[NDArray[np.bool_]] = []
    missing = observations
    while missing > 0:
        size = BATCH if found else min(max(int(1.05 * missing), SMALLEST_BATCH), BATCH)
        found.append(_Batch(world, duties, size).draw(ROUNDS, rng)[:missing])
        missing -= len(found[-1])
    return np.asfortranarray(np.concatenate(found))


def _duties(world: World) -> list[list[Duty]]:
    """Return, for each proposition and negation, what must be looked at again once it is set."""
    duties: list[list[Duty]] = [[] for _ in range(2 * len(world.rules))]
    for formula, text in world.constraints.items():
        parts = () if isinstance(formula, int) or len(formula.parts) > SHORT_CLAUSE else formula.parts
        for literal in sorted(literals(formula)):
            rest = junction(False, (part for part in parts if part != literal)) if literal in parts else formula
            duties[~literal].append((rest, text))
    return duties


def _bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class _Batch:
    def __init__(self, world: World, duties: list[list[Duty]], size: int) -> None:
        self.world, self.duties, self.size = world, duties, size
        self.alive = (1 << size) - 1
        # known[i] holds the observations in which proposition i is true, and known[~i] those in which it is false.
        self.known = [0] * (2 * len(world.rules))
        self.blame: Counter[str] = Counter()
        self.pending: deque[int] = deque()
        self.fresh: dict[int, int] = {}
        self.trail: list[tuple[int, int]] = []
        self.broken = 0

    def draw(self, turns: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Return the observations that were completed.

        Each gives every proposition a random round, and a round takes its propositions in a random order, which the
        next reverses. So each observation has a uniform shuffle, at a cost that is linear in the world's size.
        """
        count = len(self.world.rules)
        rounds = rng.integers(turns, size=(count, self.size), dtype=np.uint8)
        coins = [self._coins(rules | {TRUE: rules.get(TRUE, DEFAULT_PROBABILITY)}, rng) for rules in self.world.rules]
        self._enforce(self.world.constraints.items(), self.alive)
        self._infer()
        self.alive &= ~self.broken
        order = np.arange(count)
        for turn in range(turns):
            order = order[::-1] if turn % 2 else rng.permutation(count)
            for index in order.tolist():
                rows = _bits(rounds[index] == turn) & self.alive & ~(self.known[index] | self.known[~index])
                if rows:
                    self._decide(index, rows, self._toss(coins[index], rows))
        table = np.array([self._flags(rows) for rows in self.known[:count]]).T
        completed = table[self._flags(self.alive) & (self.world.allow_empty | table.any(axis=1))]
        if len(completed) < LOWEST_YIELD * self.size:
            raise InputError(self._complaint(len(completed)))
        return completed

    def _complaint(self, completed: int) -> str:
        """Say why too few observations were completed."""
        if self.alive.bit_count() >= LOWEST_YIELD * self.size:
            return "next to nothing is ever true in this world. Raise a probability, or set `allow_empty: true`."
        culprit = self.blame.most_common(1)[0][0]
        return (
            f"the constraints cannot be satisfied, or only by rare luck: {completed} of {self.size:,} attempts "
            f'succeeded. Most failed at "{culprit}". Loosen that one, or one that contradicts it.'
        )

    def _coins(self, rules: dict[Ground, float], rng: np.random.Generator) -> list[tuple[Ground, int]]:
        chance = rng.random(self.size)
        heads = {probability: _bits(chance < probability) for probability in set(rules.values())}
        return [(condition, heads[probability]) for condition, probability in rules.items()]

    def _flags(self, rows: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(rows.to_bytes(-(-self.size // 8), "little"), dtype=np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").astype(bool)

    def _toss(self, coins: list[tuple[Ground, int]], rows: int) -> int:
        """Return the rows in which the coin of the first rule that applies says true."""
        true = 0
        for condition, heads in coins:
            applies = self._holds(condition, rows)
            true, rows = true | (applies & heads), rows ^ applies
        return true

    def _holds(self, condition: Ground, rows: int) -> int:
        """Return the rows in which a condition holds, with all that is still open taken as false."""
        if isinstance(condition, int):
            return rows & (self.known[condition] if condition >= 0 else ~self.known[~condition])
        undecided = rows
        for part in condition.parts:
            held = self._holds(part, undecided)
            undecided = held if condition.every else undecided ^ held
        return undecided if condition.every else rows ^ undecided

    def _decide(self, index: int, rows: int, true: int) -> None:
        """Set a proposition as tossed, or else the other way. A row in which both fail is given up."""
        for _ in range(2):
            self.trail, self.broken = [], 0
            self._force(index, rows & true)
            self._force(~index, rows & ~true)
            self._infer()
            if not self.broken:
                return
            for literal, added in self.trail:
                self.known[literal] ^= added & self.broken
            rows, true = self.broken, ~true
        self.alive ^= rows

    def _infer(self) -> None:
        while self.pending:
            literal = self.pending.popleft()
            self._enforce(self.duties[literal], self.fresh.pop(literal) & ~self.broken)

    def _enforce(self, duties: Iterable[Duty], rows: int) -> None:
        for formula, text in duties if rows else ():
            before = self.broken
            self._force(formula, rows)
            if self.broken is not before:
                self.blame[text] += (self.broken ^ before).bit_count()

    def _force(self, formula: Ground, rows: int) -> None:
        """Set whatever must be set for a formula to hold in these rows, and note those in which it cannot."""
        if not rows:
            return
        if isinstance(formula, int):
            self._set(formula, rows)
        elif formula.every:
            for part in formula.parts:
                self._force(part, rows)
        else:
            options, one, several = [], 0, 0
            for part in formula.parts:
                options.append(option := rows ^ self._refuted(part, rows))
                one, several = one | option, several | (one & option)
                if several == rows:
                    return
            if one != rows:
                self.broken |= rows ^ one
            if single := one ^ several:
                for part, option in zip(formula.parts, options, strict=True):
                    self._force(part, option & single)

    def _set(self, literal: int, rows: int) -> None:
        if not (rows := rows ^ (rows & self.known[literal])):
            return
        if clash := rows & self.known[~literal]:
            self.broken |= clash
        if rows := rows ^ clash:
            self.known[literal] |= rows
            self.trail.append((literal, rows))
            if literal not in self.fresh:
                self.pending.append(literal)
            self.fresh[literal] = self.fresh.get(literal, 0) | rows

    def _refuted(self, formula: Ground, rows: int) -> int:
        """Return the rows in which a formula is false, however the open propositions turn out."""
        if isinstance(formula, int):
            return rows & self.known[~formula]
        undecided = rows
        for part in formula.parts:
            refuted = self._refuted(part, undecided)
            undecided = undecided ^ refuted if formula.every else refuted
        return rows ^ undecided if formula.every else undecided
