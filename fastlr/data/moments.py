"""Column statistics, safe from cancellation and from overflow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Deviations within this range can be squared and summed.
SMALLEST, LARGEST = 1e-120, 1e120


class Moments(NamedTuple):
    """Weighted statistics of each column. A constant column has a spread of exactly 0."""

    mean: NDArray[Any]
    spread: NDArray[Any]  # the standard deviation
    reach: NDArray[Any]  # no value is further than this from the mean
    weight: float

    @classmethod
    def from_sums(cls, sums: Any, shift: Any, unit: Any, weight: float) -> "Moments":
        """From Σw·d, Σw·d² and max |d|, where d = (x - shift)·unit."""
        first, second = sums[0] / weight, sums[1] / weight
        spread = np.sqrt(np.maximum(second - first * first, 0.0))
        return cls(
            shift + first / unit, spread / unit, (sums[2] + np.abs(first)) / unit, float(weight)
        )

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        """The moments of several sets of rows taken together."""
        weights = np.array([part.weight for part in parts])
        shares = (weights / weights.sum())[:, None]
        means, spreads, reaches = (np.array([part[field] for part in parts]) for field in range(3))
        mean = means[0] + (shares * (means - means[0])).sum(axis=0)
        reach = (reaches + np.abs(means - mean)).max(axis=0)
        size = np.where(reach > 0, reach, 1.0)
        variance = (shares * ((spreads / size) ** 2 + ((means - mean) / size) ** 2)).sum(axis=0)
        return cls(mean, np.sqrt(variance) * size, reach, float(weights.sum()))


def safe_units(reach: NDArray[Any]) -> NDArray[Any] | None:
    """Factors that make each column's squares representable, or None if they already are."""
    if reach.min() >= SMALLEST and reach.max() <= LARGEST:
        return None
    extreme = ((reach > LARGEST) & (reach < 1e300)) | ((reach < SMALLEST) & (reach > 1e-300))
    return 1.0 / np.where(extreme, reach, 1.0) if extreme.any() else None
