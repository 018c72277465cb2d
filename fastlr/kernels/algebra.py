"""A solver's arithmetic on whole vectors of coefficients, fused.

With millions of coefficients, NumPy's temporaries would cost more than the pass over X. With a
few, so would its calls.
"""

import math
from typing import Any

import numpy as np
from numba import types

from .policy import (
    REORDER,
    Float,
    Matrix,
    MatrixOut,
    VectorOut,
    array,
    build,
    kernel,
    once,
    subroutine,
)

# Rows of the table that describes each column, and last the intercept, to the objective.
UNIT, CENTRE, L1, L2, VARIANCE, REACH, MOVES = range(7)


@kernel(fastmath=REORDER)
def to_original(t: Matrix, table: Matrix, theta: MatrixOut) -> None:
    """θⱼ = tⱼ·unitⱼ, and the intercept loses Σ tⱼ·centreⱼ."""
    last, unit, centre = len(t) - 1, table[UNIT], table[CENTRE]
    theta[last, :] = 0.0
    if t.shape[1] == 1:
        shift = 0.0
        for j in range(last):
            theta.flat[j] = t.flat[j] * unit[j]
            shift += t.flat[j] * centre[j]
        theta[last, 0] = shift
    else:
        for j in range(last):
            for k in range(t.shape[1]):
                theta[j, k] = t[j, k] * unit[j]
                theta[last, k] += t[j, k] * centre[j]
    for k in range(t.shape[1]):
        theta[last, k] = t[last, k] - theta[last, k]


@subroutine(fastmath=REORDER)
def _scaled(table: Any, j: int, t: float, raw: float, along: float, share: float) -> Any:
    pull = table[L2, j] * t
    slope = (raw * table[UNIT, j] - table[CENTRE, j] * along) * share + pull
    return slope * table[MOVES, j], 0.5 * pull * t + table[L1, j] * abs(t)


@kernel(fastmath=REORDER)
def penalise(
    t: Matrix, raw: Matrix, table: Matrix, share: Float, gradient: MatrixOut
) -> tuple[float, float]:
    """Set the smooth part's gradient from `share` times that of the loss in θ.

    Returns the penalty at t, and Σ |centreⱼ|·‖tⱼ‖, the size of what cancels in a score.
    """
    last, penalty, cancelled = len(t) - 1, 0.0, 0.0
    if t.shape[1] == 1:
        along = raw[last, 0]
        for j in range(len(t)):
            gradient.flat[j], term = _scaled(table, j, t.flat[j], raw.flat[j], along, share)
            penalty, cancelled = penalty + term, cancelled + abs(table[CENTRE, j] * t.flat[j])
    else:
        for j in range(len(t)):
            squares = 0.0
            for k in range(t.shape[1]):
                gradient[j, k], term = _scaled(table, j, t[j, k], raw[j, k], raw[last, k], share)
                penalty, squares = penalty + term, squares + t[j, k] * t[j, k]
            cancelled += abs(table[CENTRE, j]) * math.sqrt(squares)
    return penalty, cancelled


def _differences(t: Any, new_t: Any, g: Any, new_g: Any, mask: Any, pair: Any) -> float:
    """pair = (s, y), the changes in t and in the gradient where `mask` allows. Returns s·y."""
    s, y, total = pair[0], pair[1], 0.0
    for i in range(len(t)):
        s[i], y[i] = new_t[i] - t[i], (new_g[i] - g[i]) * (mask[i] if len(mask) else 1.0)
        total += np.float64(s[i]) * y[i]
    return total


def _recurse(pairs: Any, order: Any, rho: Any, alpha: Any, q: Any, second: int) -> None:
    """One of L-BFGS's two loops, each update of q sharing a sweep with the next inner product.

    Rows 2i and 2i + 1 of `pairs` are sᵢ and yᵢ. The first loop takes αᵢ = ρᵢ·sᵢ·q and
    q -= αᵢ·yᵢ; the second, q += (αᵢ - ρᵢ·yᵢ·q)·sᵢ.
    """
    factor, added = 0.0, pairs[2 * order[0] + second]
    for pair in order:
        probe, product = pairs[2 * pair + second], 0.0
        for i in range(len(q)):
            q[i] += factor * added[i]
            product += q[i] * probe[i]
        if not second:
            alpha[pair] = rho[pair] * product
        factor = alpha[pair] - rho[pair] * product if second else -alpha[pair]
        added = pairs[2 * pair + 1 - second]
    for i in range(len(q)):
        q[i] += factor * added[i]


@once
def for_pairs(dtype: Any) -> tuple[Any, Any]:
    """`_differences` and `_recurse`, compiled for pairs of this number type."""
    vector, out = array(np.float64, 1), array(np.float64, 1, writable=True)
    pairs, order = array(dtype, 2, writable=True), array(np.int64, 1)
    return (
        build(_differences, (*[vector] * 5, pairs), fastmath=REORDER),
        build(_recurse, (pairs, order, vector, out, out, types.int64), fastmath=REORDER),
    )


@kernel()
def least_slopes(
    t: Matrix, gradient: Matrix, table: Matrix, limits: Matrix, least: MatrixOut, urgency: VectorOut
) -> None:
    """The smallest subgradient that the L1 penalty and the limits, if any, allow.

    A column's urgency is infinite if it is in use, and otherwise |gradient| / l1, which is over 1
    if it should enter.
    """
    for j in range(len(t)):
        l1, most = table[L1, j], 0.0
        for k in range(t.shape[1]):
            x, g = t[j, k], gradient[j, k]
            slope = g - min(max(g, -l1), l1) if x == 0 else g + l1 if x > 0 else g - l1
            pull = abs(g) / (l1 + 1e-200)
            if len(limits) and (x <= limits[0, j] if slope > 0 else x >= limits[1, j]):
                slope, pull = 0.0, 0.0
            least[j, k], most = slope * table[MOVES, j], max(most, math.inf if x != 0 else pull)
        urgency[j] = most
