"""Minimise a quadratic with an L1 penalty and bounds: the inner problem of proximal Newton."""

import math
from typing import NamedTuple

import numpy as np

from ..data.matrix import Array
from ..kernels.coordinates import gather_free, step_to_edge, sweep_coordinates
from .factor import Factor

ENOUGH = 1e-6  # a sweep that gains under this share of the total ends the sweeps
FEWEST_SWEEPS = 4  # before an exact step, which costs more as the problem grows
MOST_ROUNDS = 50
MOST_HELD = 30  # coordinates stopped at an edge before the factor is formed anew
SWEEP_WORK = 2e8  # entries of H between returns to Python


class Quadratic(NamedTuple):
    """g·(x - x₀) + (x - x₀)·H(x - x₀) / 2 + l1·|x| within bounds. `x` and `gradient` move."""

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
        size = len(self.x)
        free, slope, block = np.empty(size, np.int64), np.empty(size), np.empty(size * size)
        if not (count := gather_free(*self, free, slope, block)):
            return 0.0, True
        factor = Factor(block[: count * count].reshape(count, count))
        step, total = factor.solve(slope[:count]), 0.0
        stopped: list[int] = []
        held = np.empty((min(MOST_HELD, count), count))
        while True:
            gain, stopper = step_to_edge(*self, free[:count], step)
            total += gain
            if stopper < 0 or len(stopped) == len(held):
                return total, stopper < 0
            # Hold that coordinate too: a rank-one change to the inverse, not a new factor.
            pick, earlier = np.zeros(count), held[: len(stopped)]
            pick[stopper] = 1
            column = factor.solve(pick) - earlier[:, stopper].dot(earlier)
            if not column[stopper] > 0:
                return total, False
            step -= column * (step[stopper] / column[stopper])
            held[len(stopped)] = column / math.sqrt(column[stopper])
            stopped.append(stopper)
            step[stopped] = 0.0

    def solve(self, negligible: float) -> tuple[float, bool]:
        """Returns the gain, and whether that is known to be all of it.

        Sweeps find the zeros, but crawl along nearly collinear columns, where they may also seem
        to have finished. So a gain that is `negligible` is confirmed by exact steps.
        """
        size, total, exact = len(self.x), 0.0, False
        most = int(min(FEWEST_SWEEPS + size / 32, SWEEP_WORK / size**2 + 1))
        for _ in range(MOST_ROUNDS):
            gain, last = sweep_coordinates(*self, most, ENOUGH)
            total += gain
            if exact and gain <= max(100 * ENOUGH * total, ENOUGH * negligible):
                return total, True
            if total > negligible and last <= ENOUGH * total:
                break
            for _ in range(size):
                gain, exact = self._newton()
                total += gain
                if exact:
                    break
        return total, False
