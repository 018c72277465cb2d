"""Minimise a quadratic with an L1 penalty and bounds: the inner problem of proximal Newton."""

from typing import NamedTuple

import numpy as np

from ..data.matrix import Array
from ..kernels.coordinates import sweep_coordinates
from .factor import Factor

ENOUGH = 1e-6  # a sweep that gains under this share of the total ends the sweeps
MOST_ROUNDS = 50
SWEEP_WORK = 2e8  # entries of H between returns to Python


class Quadratic(NamedTuple):
    """g·(x - x₀) + (x - x₀)·H(x - x₀) / 2 + l1·|x| within bounds. `x` and `gradient` are updated."""

    H: Array
    gradient: Array
    x: Array
    l1: Array
    lower: Array
    upper: Array

    def _newton(self) -> tuple[float, bool]:
        """Solve exactly for the coordinates that are neither 0 nor at a bound, keeping signs.

        Returns the gain, and whether the step was whole.
        """
        H, gradient, x, l1, lower, upper = self
        free = np.flatnonzero(((x != 0) | (l1 == 0)) & (x > lower) & (x < upper))
        if not len(free):
            return 0.0, True
        rows, start, weights = H.take(free, axis=0), x[free], l1[free]
        slope = gradient[free] + np.copysign(weights, start)
        step = -Factor(rows.take(free, axis=1)).solve(slope)
        ends = np.where(step > 0, upper[free], lower[free])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ends = np.where(
                (weights > 0) & (start * step < 0) & (ends * np.sign(step) >= 0), 0.0, ends
            )
            room = np.abs((ends - start) / step)
        length = float(np.fmin.reduce(room, initial=1.0))
        x[free] = np.where(room <= length, ends, start + length * step)
        change = (x[free] - start).dot(rows)
        gradient += change
        return -float((slope + change[free] / 2).dot(x[free] - start)), length == 1

    def solve(self, negligible: float) -> float:
        """Returns the gain.

        Sweeps find the zeros, but crawl along nearly collinear columns, where they may also seem
        to have finished. So a gain that is `negligible` is confirmed by exact steps.
        """
        size, total, exact = len(self.x), 0.0, False
        most = int(min(max(40, size / 4), SWEEP_WORK / size**2 + 1))
        for _ in range(MOST_ROUNDS):
            gain, last = sweep_coordinates(*self, most, ENOUGH)
            total += gain
            if exact and gain <= max(100 * ENOUGH * total, ENOUGH * negligible):
                break
            if total > negligible and last <= ENOUGH * total:
                break
            gain, exact = self._newton()
            total += gain
        return total
