"""The penalty and the bounds, in the columns' own units."""

import dataclasses

import numpy as np

from ..data.matrix import Array


@dataclasses.dataclass(frozen=True)
class Penalty:
    """Σⱼ l1ⱼ·|wⱼ| + l2ⱼ·wⱼ² / 2 with lowerⱼ ≤ wⱼ ≤ upperⱼ, beside a summed loss.

    l1ⱼ is `l1` times the column's factor and its size, and l2ⱼ is `l2` times the factor and the
    size squared. The size is 1, or with `standardize` the column's standard deviation.
    """

    l1: float = 0.0
    l2: float = 0.0
    factors: Array | None = None
    bounds: Array | None = None  # (2, columns)
    standardize: bool = False

    def at(self, C: float, l1_ratio: float) -> "Penalty":
        return Penalty(
            l1_ratio / C, (1 - l1_ratio) / C, self.factors, self.bounds, self.standardize
        )

    def on(self, columns: Array) -> "Penalty":
        factors = None if self.factors is None else self.factors[columns]
        bounds = None if self.bounds is None else self.bounds[:, columns]
        return Penalty(self.l1, self.l2, factors, bounds, self.standardize)

    @property
    def is_smooth(self) -> bool:
        return self.l1 == 0 and self.bounds is None

    def free_columns(self, n_columns: int) -> Array:
        """The columns that no penalty holds back."""
        if self.l1 == self.l2 == 0:
            return np.arange(n_columns)
        return np.arange(0) if self.factors is None else np.flatnonzero(self.factors == 0)
