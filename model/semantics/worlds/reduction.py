"""From many observations to the few that a network's output layer can hold."""

import numpy as np

from model.semantics.worlds.space import score_of
from study.arrays import Flags, Floats, Indices
from study.errors import InputError, option
from study.reporting import progress

PASSES, MOST_PASSES = 4, 12
CANDIDATES = 200
NEEDS_SERVED, ROWS_FOR_A_NEED = 6, 16
OCCURRENCES = 2
COMPETITIVE_EPOCHS = 20
# Of more propositions or meanings than this, a random choice stands for all in the matching of inferences.
MOST_SCORED = 250
# What an empty meaning or a merged pair costs, in units of one false certainty between two propositions.
FAULT = 1e6


def inference_scores(matrix: np.ndarray) -> Floats:
    """Return the comprehension score of each proposition (rows) given each other (columns)."""
    together = _cooccurrences(matrix, matrix)
    totals = matrix.sum(axis=0, dtype=np.float64)
    np.fill_diagonal(together, totals)
    return _scores(together, totals[:, None], totals, len(matrix))


def agreement(full: np.ndarray, reduced: np.ndarray) -> float:
    """Return Pearson's r between two spaces' comprehension scores."""
    a, b = inference_scores(full).ravel(), inference_scores(reduced).ravel()
    return float(np.corrcoef(a, b)[0, 1]) if a.std() and b.std() else float(np.allclose(a, b))


def select_observations(matrix: Flags, meanings: Flags, keep: int, rng: np.random.Generator) -> Indices:
    """Return `keep` rows that hold the matrix's inferences, and keep different `meanings` different and not empty.

    Starting from a random choice, each row in turn gives way to the best of some candidates.
    """
    selection = _Selection(matrix, meanings, keep, rng)
    for done in range(1, MOST_PASSES + 1):
        for place in progress(rng.permutation(keep), f"Choosing observations, pass {done}"):
            selection.improve(int(place))
        if done >= PASSES and selection.is_faithful():
            return np.sort(selection.rows)
    raise InputError(
        f"{keep} observations are too few to keep {len(selection.meanings):,} meanings apart and not empty. "
        f"Raise {option('keep')}."
    )


def competitive_layer(matrix: np.ndarray, keep: int, rng: np.random.Generator) -> Floats:
    """Return `keep` real-valued prototypes of the observations, after Frank, Haselager & van Rooij (2009)."""
    prototypes, bias = np.full((keep, matrix.shape[1]), 0.5), np.ones(keep)
    for epoch in progress(range(COMPETITIVE_EPOCHS), "Finding prototypes"):
        # The biases grow as much in an epoch as they do over 10,000 rows, or with few rows some units never win.
        rate, bias_rate = 0.1 * 0.9**epoch, 0.8 / len(matrix) * 0.9**epoch
        for row in rng.permutation(matrix):
            winner = (np.abs(prototypes - row).sum(axis=1) - bias).argmin()
            prototypes[winner] += rate * (row - prototypes[winner])
            bias[winner] -= bias_rate * bias[winner] ** 2 / (1 + bias_rate)
            bias *= 1 + bias_rate
    return prototypes


def _cooccurrences(a: np.ndarray, b: np.ndarray) -> Floats:
    together = np.zeros((a.shape[1], b.shape[1]))
    for start in range(0, len(a), 4096):
        together += a[start : start + 4096].T.astype(np.float64) @ b[start : start + 4096].astype(np.float64)
    return together


def _scores(together: Floats, counts: Floats, given_counts: Floats, observations: int) -> Floats:
    prior = counts / observations
    return score_of(np.where(given_counts > 0, together / np.maximum(given_counts, 1e-300), prior), prior)


class _Inferences:
    """What the kept rows say of each proposition, given another or given a meaning, against what all rows say."""

    def __init__(self, matrix: Flags, meanings: Flags, rows: Indices) -> None:
        self.matrix, self.keep = matrix, len(rows)
        self.givens = np.ascontiguousarray(np.hstack([matrix, meanings.T]))
        self.priors = matrix.mean(axis=0)
        totals = self.givens.sum(axis=0, dtype=np.float64)
        self.wanted = _scores(
            _cooccurrences(matrix, self.givens), totals[: len(self.priors), None], totals, len(matrix)
        )
        # Only between propositions is a false certainty charged: a rare meaning cannot avoid it.
        self.uncertain = (np.abs(self.wanted) < 1) & (np.arange(len(totals)) < len(self.priors))
        self.weights = np.concatenate([np.ones(len(self.priors)), meanings.mean(axis=1) ** 0.5])
        self.together = _cooccurrences(matrix[rows], self.givens[rows])
        self.counts = self.givens[rows].sum(axis=0, dtype=np.float64)

    def count(self, row: int, sign: int) -> None:
        self.together += sign * np.outer(self.matrix[row], self.givens[row])
        self.counts += sign * self.givens[row]

    def cost(self, candidates: Indices) -> Floats:
        """Return, up to a constant, the squared error in scores and priors with each candidate added.

        A score depends only on whether its proposition and its condition hold in the candidate: four cases in all.
        """
        counts, error = self.counts[: len(self.priors)], {}
        for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            scores = _scores(self.together + a * b, counts[:, None] + a, self.counts + b, self.keep)
            error[a, b] = self.weights * (scores - self.wanted) ** 2 + ((np.abs(scores) == 1) & self.uncertain)
        of_proposition = (error[1, 0] - error[0, 0]).sum(axis=1)
        of_proposition += self.weights.sum() * (2 * (counts / self.keep - self.priors) + 1 / self.keep) / self.keep
        of_condition = (error[0, 1] - error[0, 0]).sum(axis=0)
        of_both = error[1, 1] - error[1, 0] - error[0, 1] + error[0, 0]
        givens = self.givens[candidates].astype(np.float64)
        return givens @ of_condition + ((givens @ of_both.T + of_proposition) * givens[:, : len(counts)]).sum(axis=1)


class _Selection:
    def __init__(self, matrix: Flags, meanings: Flags, keep: int, rng: np.random.Generator) -> None:
        self.observations, self.rng = len(matrix), rng
        different = {np.packbits(meaning).tobytes(): number for number, meaning in enumerate(meanings)}
        self.meanings = meanings[list(different.values())]
        self.wanted_occurrences = np.minimum(self.meanings.sum(axis=1), OCCURRENCES)
        self.rows = rng.choice(len(matrix), keep, replace=False)
        scored = self.meanings[rng.permutation(len(self.meanings))[:MOST_SCORED]]
        if matrix.shape[1] > MOST_SCORED:
            matrix = matrix[:, rng.permutation(matrix.shape[1])[:MOST_SCORED]]
        self.inferences = _Inferences(matrix, scored, self.rows)
        self.occurrences = self.meanings[:, self.rows].sum(axis=1)
        # Meanings with the same sum of random keys are true in the same rows.
        self.keys = rng.integers(2**63 // keep, size=keep)
        self.sums = self.meanings[:, self.rows] @ self.keys

    def is_faithful(self) -> bool:
        return bool(self.occurrences.all()) and len(np.unique(self.sums)) == len(self.sums)

    def improve(self, place: int) -> None:
        self._count(place, -1)
        rare = np.flatnonzero(self.occurrences < self.wanted_occurrences)
        merged, starts = self._merged()
        offers = [self.rng.integers(self.observations, size=CANDIDATES), *self._helpers(rare, merged, starts)]
        candidates = np.union1d(np.setdiff1d(np.concatenate(offers), self.rows), self.rows[place])
        cost = self.inferences.cost(candidates)
        cost += np.where(self.occurrences[rare], 1, FAULT) @ ~self.meanings[np.ix_(rare, candidates)]
        if len(merged):
            true = np.add.reduceat(self.meanings[np.ix_(merged, candidates)], starts, dtype=np.intp)
            cost -= FAULT * (true * (np.diff(starts, append=len(merged))[:, None] - true)).sum(axis=0)
        self.rows[place] = candidates[cost.argmin()]
        self._count(place, +1)

    def _count(self, place: int, sign: int) -> None:
        true = self.meanings[:, self.rows[place]]
        self.inferences.count(int(self.rows[place]), sign)
        self.occurrences += sign * true
        self.sums += sign * self.keys[place] * true

    def _merged(self) -> tuple[Indices, Indices]:
        """Return the meanings that have become alike, group by group, and where each group starts."""
        _, group, sizes = np.unique(self.sums, return_inverse=True, return_counts=True)
        merged = np.flatnonzero(sizes[group] > 1)
        merged = merged[group[merged].argsort(kind="stable")]
        return merged, np.flatnonzero(np.diff(group[merged], prepend=-1))

    def _helpers(self, rare: Indices, merged: Indices, starts: Indices) -> list[Indices]:
        """Return rows in which a rare meaning is true, or two merged ones differ."""
        needs = [self.meanings[number] for number in self.rng.permutation(rare)[:NEEDS_SERVED]]
        for start in self.rng.permutation(starts)[:NEEDS_SERVED]:
            needs.append(self.meanings[merged[start]] ^ self.meanings[merged[start + 1]])
        return [self.rng.choice(np.flatnonzero(need), ROWS_FOR_A_NEED) for need in needs]
