"""Learners for which a word is a vector, not one of a few boxes. They forget as the categorical learner does.

Each starts as if it had long been reading the table's average word. A belief that started empty would sharpen over
a session's first words, whatever they are, and those few large values would govern the fitted slope and tau.
"""

import math
from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from model.learners.beliefs import Dirichlet, decayed_sums
from model.learners.learner import UNKNOWN, Words
from study.arrays import Floats
from study.errors import InputError, did_you_mean
from study.formats.punctuation import bare

# A long session is taken in pieces of this many numbers, which fit in the processor's cache.
PIECE = 2**16
LONG_SESSION = 100
LONGEST_MEMORY = 10_000  # words; with larger counts, rounding would swamp one word's effect


class Vocabulary:
    """Finds words' rows in a table: as written, else in any case where one row fits, else without the marks around."""

    def __init__(self, words: Sequence[str], source: str) -> None:
        self.source = source
        self.rows = {word: row for row, word in enumerate(words)}
        self.folded: dict[str, int] = {}
        for word, row in self.rows.items():
            self.folded[word.casefold()] = UNKNOWN if word.casefold() in self.folded else row

    def find(self, words: Words) -> NDArray[np.intp]:
        """Return each word's row, or UNKNOWN for a trial whose word could not be identified."""
        texts = words.text[identified := words.identified].tolist()
        found = {text: self._row(text) for text in dict.fromkeys(texts)}
        if missing := [text for text, row in found.items() if row == UNKNOWN]:
            raise InputError(self._complaint(missing))
        rows = np.full(len(words), UNKNOWN)
        rows[identified] = [found[text] for text in texts]
        return rows

    def _row(self, text: str) -> int:
        for form in (text, bare(text) or text):
            if (row := self.rows.get(form, self.folded.get(form.casefold(), UNKNOWN))) != UNKNOWN:
                return row
        return UNKNOWN

    def _complaint(self, missing: list[str]) -> str:
        if "" in missing:
            return f"{self.source} needs each trial's word, and some have only a category. Give the words as `item`."
        listed = ", ".join(f'"{word}"' for word in missing[:5]) + (
            f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        )
        return f"{self.source} has no row for {listed}.{did_you_mean(missing[0], self.rows)} Add a row for each word."


class FeatureLearner:
    """Holds a Beta belief about each feature, with counts of x and of 1 - x. Features lie between 0 and 1."""

    measures = MappingProxyType({"feature_surprise": True})

    def __init__(self, vocabulary: Vocabulary, features: Floats, *, tau: float, prior: float) -> None:
        self.vocabulary, self.prior = vocabulary, prior
        self.features, self.copies = np.unique(features, axis=1, return_counts=True)
        self.average = self.features.mean(axis=0)
        self.reset(tau)

    def reset(self, tau: float) -> None:
        self.tau = tau
        self.counts = _steady_count(tau) * np.column_stack([self.average, 1 - self.average])

    def observe(self, words: Words) -> dict[str, Floats]:
        rows = self.vocabulary.find(words)
        columns, stand_in = self._distinct_features(rows)
        copies, counts = np.bincount(stand_in, self.copies), self.counts[columns]
        surprise = np.empty(len(rows))
        for piece in _pieces(len(rows), counts.size):
            present = self.features[rows[piece, None], columns]
            evidence = np.stack([present, 1 - present], axis=-1)
            evidence[rows[piece] == UNKNOWN] = 0
            sums = decayed_sums(counts, evidence, self.tau)
            surprise[piece] = Dirichlet(self.prior + sums).successive_divergences() @ copies
            counts = sums[-1]
        self.counts = counts[stand_in]
        return {"feature_surprise": np.where(rows == UNKNOWN, np.nan, surprise)}

    def _distinct_features(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the features that differ over these words, and which of them stands for each feature.

        Norms list thousands of features, most of which no word of one study has.
        """
        if len(rows) < LONG_SESSION:
            return (np.arange(len(self.copies)),) * 2
        histories = np.column_stack([self.counts, self.features[np.unique(rows)].T])
        numbers: dict[bytes, int] = {}
        stand_in = np.array([numbers.setdefault(history.tobytes(), len(numbers)) for history in histories])
        return np.unique(stand_in, return_index=True)[1], stand_in


class EmbeddingLearner:
    """Holds a Gaussian belief about the mean of the recent words' embeddings.

    The embeddings are centred, and scaled as a whole to a variance of 1. The prior is then N(0, 1) on each
    dimension, and `noise` is the variance of a word around the mean.
    """

    measures = MappingProxyType({"embedding_surprise": True})

    def __init__(self, vocabulary: Vocabulary, embeddings: Floats, *, tau: float, noise: float) -> None:
        self.vocabulary = vocabulary
        centred = embeddings - embeddings.mean(axis=0)
        # What a word adds to the belief's precision, and to its precision times its mean. UNKNOWN's row adds nothing.
        self.evidence = np.zeros((len(centred) + 1, centred.shape[1] + 1))
        self.evidence[:-1, 0], self.evidence[:-1, 1:] = 1 / noise, centred / (centred.std() * noise)
        self.reset(tau)

    def reset(self, tau: float) -> None:
        self.tau = tau
        self.sums = np.zeros(self.evidence.shape[1])
        self.sums[0] = _steady_count(tau) * self.evidence[0, 0]

    def observe(self, words: Words) -> dict[str, Floats]:
        rows = self.vocabulary.find(words)
        surprise = np.empty(len(rows))
        for piece in _pieces(len(rows), self.sums.size):
            sums = decayed_sums(self.sums, self.evidence[rows[piece]], self.tau)
            precision = 1 + sums[:, 0]
            mean = sums[:, 1:] / precision[:, None]
            shift, growth = mean[1:] - mean[:-1], precision[1:] / precision[:-1] - 1
            spread = mean.shape[1] * (growth - np.log1p(growth))
            surprise[piece] = (spread + precision[1:] * np.einsum("td,td->t", shift, shift)) / 2
            self.sums = sums[-1]
        return {"embedding_surprise": np.where(rows == UNKNOWN, np.nan, surprise)}


def _steady_count(tau: float) -> float:
    """Return the number of words in memory after a long time."""
    return -1 / math.expm1(-1 / min(tau, LONGEST_MEMORY))


def _pieces(words: int, width: int) -> list[slice]:
    length = max(PIECE // width, 32)
    return [slice(start, start + length) for start in range(0, words, length)]
