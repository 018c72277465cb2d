"""Coordinate descent on a quadratic with an L1 penalty and bounds."""

import math
from typing import Any

import numpy as np

from .policy import (
    REORDER,
    Float,
    Int,
    Ints,
    IntsOut,
    Matrix,
    Vector,
    VectorOut,
    kernel,
    subroutine,
)


@subroutine(fastmath=REORDER)
def _move(H: Any, gradient: Any, x: Any, l1: Any, j: int, new: float) -> float:
    """Set xⱼ, keeping the gradient up to date. Returns the gain."""
    change, row = new - x[j], H[j]
    gain = l1[j] * (abs(x[j]) - abs(new)) - change * (gradient[j] + 0.5 * row[j] * change)
    x[j] = new
    for i in range(len(x)):
        gradient[i] += change * row[i]
    return gain


@kernel(fastmath=REORDER)
def sweep_coordinates(
    H: Matrix,
    gradient: VectorOut,
    x: VectorOut,
    l1: Vector,
    lower: Vector,
    upper: Vector,
    most_sweeps: Int,
    enough: Float,
) -> tuple[float, float]:
    """xⱼ ← clip(soft(xⱼ - gⱼ / Hⱼⱼ, l1ⱼ / Hⱼⱼ)) for each j in turn.

    Stops once a sweep gains under `enough` times the total. Returns the total gain and the last.
    """
    total = gain = 0.0
    for _ in range(most_sweeps):
        gain = 0.0
        for j in range(len(x)):
            curvature, old = H[j, j], x[j]
            pull = old * curvature - gradient[j]
            shrunk = max(pull - l1[j], 0.0) + min(pull + l1[j], 0.0)
            new = min(max(shrunk / curvature, lower[j]), upper[j])
            if new != old:
                gain += _move(H, gradient, x, l1, j, new)
        total += gain
        if gain <= enough * total:
            break
    return total, gain


@kernel()
def gather_free(
    H: Matrix,
    gradient: Vector,
    x: Vector,
    l1: Vector,
    lower: Vector,
    upper: Vector,
    free: IntsOut,
    slope: VectorOut,
    block: VectorOut,
) -> int:
    """List the coordinates at neither a kink nor a bound, their slopes and their block of H."""
    count = 0
    for j in range(len(x)):
        if (x[j] != 0 or l1[j] == 0) and lower[j] < x[j] < upper[j]:
            free[count], slope[count] = j, gradient[j] + math.copysign(l1[j], x[j])
            count += 1
    for a in range(count):
        row, out = H[free[a]], block[a * count :]
        for b in range(count):
            out[b] = row[np.uint64(free[b])]
    return count


@kernel(fastmath=REORDER)
def step_to_edge(
    H: Matrix,
    gradient: VectorOut,
    x: VectorOut,
    l1: Vector,
    lower: Vector,
    upper: Vector,
    free: Ints,
    step: VectorOut,
) -> tuple[float, int]:
    """x[free] -= step, or as much of it as reaches the first kink or bound.

    Returns the gain, and the place in `free` of what stopped it, or -1. The rest stays in `step`.
    """
    length, stopper, edge, gain = 1.0, -1, 0.0, 0.0
    for a, j in enumerate(free):
        end = lower[j] if step[a] > 0 else upper[j]
        if l1[j] > 0 and x[j] * step[a] > 0 and not (end > 0 if x[j] > 0 else end < 0):
            end = 0.0
        if abs(end - x[j]) < length * abs(step[a]):
            length, stopper, edge = abs((end - x[j]) / step[a]), a, end
    for a, j in enumerate(free):
        gain += _move(H, gradient, x, l1, j, edge if a == stopper else x[j] - length * step[a])
        step[a] *= 1 - length
    return gain, stopper
