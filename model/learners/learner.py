"""The one interface between a stream of words and its regressors, live and offline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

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
