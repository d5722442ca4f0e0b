"""The cross-products of a batch of models: all that a fit needs to know of the trials."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.mixed.effects import RandomEffects, Rows
from study.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """For each model, with M = [X y]: Z'M and M'M. The moments of separate rows add up with `+`."""

    random_by_data: Floats
    data_by_data: Floats
    n: int

    @classmethod
    def of(
        cls,
        random: RandomEffects,
        fixed: ArrayLike,
        responses: ArrayLike,
        regressors: ArrayLike | None = None,
        *,
        rows: Rows = slice(None),
    ) -> Self:
        """Return the moments of one model for each column of `responses`, or of `regressors`, or of both in pairs.

        All models share the columns of `fixed`; a regressor is its model's last fixed column. Where `rows` picks
        some of the rows of `random`, the arrays hold those rows alone.
        """
        shared = _columns(fixed)
        parts = [*shared.T[:, :, None], *(_columns(own) for own in (regressors, responses) if own is not None)]
        if random.factors:
            transposed = random.transposed(rows)
        batch = max(part.shape[1] for part in parts)
        random_by_data = np.empty((batch, random.size, len(parts)))
        data_by_data = np.empty((batch, len(parts), len(parts)))
        count = shared.shape[1]
        data_by_data[:, :count, :count] = shared.T @ shared
        for i, part in enumerate(parts):
            if random.factors:
                random_by_data[:, :, i] = (transposed @ part).T
            if i >= count:
                data_by_data[:, i, :count] = data_by_data[:, :count, i] = part.T @ shared
                for j in range(count, i + 1):
                    data_by_data[:, i, j] = data_by_data[:, j, i] = _paired_products(part, parts[j])
        return cls(random_by_data, data_by_data, len(shared))

    def __len__(self) -> int:
        return len(self.data_by_data)

    def __getitem__(self, models: Any) -> Self:
        return type(self)(self.random_by_data[models], self.data_by_data[models], self.n)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.random_by_data + other.random_by_data, self.data_by_data + other.data_by_data, self.n + other.n
        )


def _columns(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    return array[:, None] if array.ndim == 1 else array


def _paired_products(left: Floats, right: Floats) -> Floats:
    return np.einsum("nb,nb->b", left, right) if left.shape == right.shape else (left.T @ right).ravel()
