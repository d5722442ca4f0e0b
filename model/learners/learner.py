"""The one interface between a stream of words and its regressors, live and offline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from study.arrays import Floats

UNKNOWN = -1


@dataclass(frozen=True)
class Words:
    """Words in the order of showing, without non-words and practice. Each array has an entry for each word."""

    text: NDArray[np.object_]
    category: NDArray[np.intp]
    """An index below `n_categories`, or UNKNOWN for a word that cannot be identified."""
    position: NDArray[np.intp]
    """The place in its run or sentence, from 1; 0 where that is not known."""
    n_categories: int
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Each word's `onset` in seconds, and every column of the user's own. A missing value is NaN."""

    @property
    def onset(self) -> Floats:
        """The seconds from the session's start; NaN where the trials do not say."""
        return self.columns.get("onset", np.full(len(self), np.nan))

    @property
    def identified(self) -> NDArray[np.bool_]:
        """Whether it is known what each trial showed. Sentences have no categories, so there the text decides."""
        return self.category != UNKNOWN if self.n_categories else self.text != ""

    def part(self, rows: slice) -> "Words":
        """Return some of the words as a copy, so that a learner that changes its input cannot change another's."""
        text, category, position = self.text[rows].copy(), self.category[rows].copy(), self.position[rows].copy()
        columns = {name: values[rows].copy() for name, values in self.columns.items()}
        return Words(text, category, position, self.n_categories, columns)

    def __len__(self) -> int:
        return len(self.category)


class Learner(Protocol):
    """Turns words into named regressors."""

    @property
    def measures(self) -> Mapping[str, bool]:
        """Each regressor's name, and whether it depends on tau."""

    def reset(self, tau: float) -> None:
        """Forget everything, as at the start of a session."""

    def observe(self, words: Words) -> Mapping[str, Floats]:
        """Go on from the last call, and return each measure for each of these words.

        The live companion passes one word at a time and the analysis a whole session; both must give the same.
        """
