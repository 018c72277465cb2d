"""What L-BFGS remembers: recent steps with their changes in gradient, and recent values."""

import math
from collections import deque
from collections.abc import Callable

from scipy.linalg.blas import daxpy

from ..data.matrix import Array
from ..objective.logistic import Point, dot

MOST_PAIRS, FEWEST_PAIRS = 20, 4
PAIR_WORK = 8  # of using one pair, in values read for each coefficient


class Memory:
    def __init__(self, size: int, work: float) -> None:
        """For `size` coefficients, with as many pairs as cost less than a pass of `work`."""
        length = int(min(max(work / 2 / (PAIR_WORK * size), FEWEST_PAIRS), MOST_PAIRS))
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=length)
        self.values: list[float] = []

    def add(self, old: Point, new: Point, mask: Array | None = None) -> None:
        s, y = new.t - old.t, new.gradient - old.gradient
        if mask is not None:
            y *= mask
        if (curvature := dot(s, y)) > 1e-290:
            self.pairs.append((s.ravel(), y.ravel(), 1 / curvature))

    def solve(self, gradient: Array, metric: Callable[[Array], Array], rescale: bool) -> Array:
        """H⁻¹g by the two-loop recursion from `metric`, scaled to the last step if `rescale`."""
        if not self.pairs:
            return metric(gradient)
        q, alphas = gradient.flatten(), []
        for s, y, rho in reversed(self.pairs):
            alphas.append(rho * s.dot(q))
            daxpy(y, q, len(q), -alphas[-1])
        r = metric(q.reshape(gradient.shape)).ravel()
        if rescale:
            _, y, rho = self.pairs[-1]
            r *= 1 / (rho * dot(y, metric(y.reshape(gradient.shape))))
        for (s, y, rho), alpha in zip(self.pairs, reversed(alphas), strict=True):
            daxpy(s, r, len(r), alpha - rho * y.dot(r))
        return r.reshape(gradient.shape)

    def recent_gain(self, fewest: int) -> float:
        """The fall in value over the last fifth of the steps, and at least the last `fewest`.

        At any steady rate that has gained six digits, this exceeds all that remains to gain.
        """
        window = max(fewest, len(self.values) // 5)
        return (
            abs(self.values[-window - 1] - self.values[-1])
            if len(self.values) > window
            else math.inf
        )
