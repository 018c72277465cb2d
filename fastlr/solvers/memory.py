"""What L-BFGS remembers: recent steps with their changes in gradient, and recent values."""

import math
from collections.abc import Callable

import numpy as np

from ..data.matrix import Array
from ..kernels.algebra import for_pairs
from ..kernels.policy import NO_VECTOR
from ..objective.logistic import Point, dot

MOST_PAIRS, FEWEST_PAIRS = 20, 3
PAIR_WORK = 6  # of using one pair, in values read for each coefficient
SINGLE_FROM = 10_000  # coefficients; pairs then leave the cache, and a direction needs few digits


class Memory:
    def __init__(self, size: int, work: float) -> None:
        """For `size` coefficients, with as many pairs as cost less than half a pass of `work`."""
        self.dtype = np.float32 if size >= SINGLE_FROM else np.float64
        length = int(min(max(work / 2 / (PAIR_WORK * size), FEWEST_PAIRS), MOST_PAIRS))
        self.pairs, self.rho = np.empty((2 * length, size), self.dtype), np.empty(length)
        self.order: list[int] = []  # places in `pairs`, oldest first
        self.values: list[float] = []

    def __bool__(self) -> bool:
        return bool(self.order)

    def forget(self) -> None:
        self.order = []

    def add(self, old: Point, new: Point, mask: Array = NO_VECTOR) -> None:
        is_full = len(self.order) == len(self.rho)
        place = self.order.pop(0) if is_full else min({*range(len(self.rho))} - {*self.order})
        vectors = (each.ravel() for each in (old.t, new.t, old.gradient, new.gradient, mask))
        curvature = for_pairs(self.dtype)[0](*vectors, self.pairs[2 * place : 2 * place + 2])
        if 1e-290 < curvature < math.inf:
            self.rho[place] = 1 / curvature
            self.order.append(place)

    def solve(self, gradient: Array, metric: Callable[[Array], Array], rescale: bool) -> Array:
        """H⁻¹g by the two-loop recursion from `metric`, scaled to the last step if `rescale`."""
        if not self.order:
            return metric(gradient)
        recurse = for_pairs(self.dtype)[1]
        q, order, alpha = gradient.copy(), np.array(self.order), np.empty(len(self.rho))
        recurse(self.pairs, order[::-1].copy(), self.rho, alpha, q.ravel(), 0)
        if rescale:
            y = self.pairs[2 * order[-1] + 1].reshape(q.shape).astype(float, copy=False)
            q *= 1 / max(self.rho[order[-1]] * dot(y, metric(y)), 1e-100)
        r = np.ascontiguousarray(metric(q))
        recurse(self.pairs, order, self.rho, alpha, r.ravel(), 1)
        return r

    def recent_gain(self, fewest: int) -> float:
        """The fall in value over the last fifth of the steps, and at least the last `fewest`.

        At any steady rate that has gained six digits, this exceeds all that remains to gain.
        """
        window = max(fewest, len(self.values) // 5)
        if len(self.values) <= window:
            return math.inf
        return abs(self.values[-window - 1] - self.values[-1])
