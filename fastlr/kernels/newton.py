"""Newton steps in one compiled call, for problems so small that Python would be most of the cost.

They only bring a solver near the optimum. Whether it has arrived is for the solver to judge.
"""

import math

from .algebra import L1, L2, MOVES, penalise, to_original
from .coordinates import sweep_coordinates
from .jobs import call_by_address, run_serial
from .passes import add_chunks
from .policy import (
    Float,
    Indices,
    Int,
    IntMatrix,
    Ints,
    Matrix,
    MatrixOut,
    StackOut,
    VectorOut,
    kernel,
)

DAMPING = 1e-10  # of the Hessian's diagonal: collinear columns then get no long step
SWEEPS, ENOUGH = 60, 1e-4
LOWER = ord("L") * 0x01010101  # LAPACK reads the first byte, whatever the byte order


@kernel()
def newton_steps(
    jobs: IntMatrix,
    posv: Int,
    coef: VectorOut,
    intercept: VectorOut,
    sums: StackOut,
    totals: StackOut,
    grams: StackOut,
    table: Matrix,
    share: Float,
    places: Ints,
    points: StackOut,
    H: MatrixOut,
    vectors: MatrixOut,
    words: Indices,
    most: Int,
    enough: Float,
) -> tuple[float, int]:
    """Move the entries `places` of t = points[0], halving any step that does not descend.

    The two `jobs` are a sweep and the Gram matrix of those places; the arrays from `points` on are
    scratch. The last step, which promises under `enough` times the value, goes unchecked. Returns
    the fall in value before that one, and the number of steps.
    """
    t, theta, raw, gradient = points[0], points[1], points[2], points[3]
    start, x, slope, l1 = vectors[0], vectors[1], vectors[2], vectors[3]
    first, best, length, n_steps, is_lasso, is_last = math.inf, math.inf, 1.0, 0, False, False
    for a in range(len(H)):
        start[a] = x[a] = t[places[a], 0]
        l1[a], vectors[4, a], vectors[5, a] = table[L1, places[a]], -math.inf, math.inf
        is_lasso |= l1[a] > 0
    while True:
        length = length if most or is_last else 0.0
        for a in range(len(H)):
            t[places[a], 0] = start[a] + length * (x[a] - start[a])
        if is_last or not length:
            return first - best, n_steps - (not is_last)
        most -= 1
        to_original(t, table, theta)
        for j in range(len(coef)):
            coef[j] = theta[j, 0]
        intercept[0] = theta[-1, 0]
        run_serial(jobs[0, 0], jobs[0, 1], jobs[0, 2], 0, len(sums))
        add_chunks(sums, totals)
        for j in range(len(coef)):
            raw[j, 0] = sums[0, 0, j]
        raw[-1, 0] = totals[0, 1, 0]
        value = totals[0, 0, 0] * share + penalise(t, raw, table, share, gradient)[0]
        if n_steps and not value < best:
            length /= 2
            continue
        first, best, n_steps, gain = first if n_steps else value, value, n_steps + 1, 0.0
        run_serial(jobs[1, 0], jobs[1, 1], jobs[1, 2], 0, len(grams))
        for a in range(len(H)):
            j = places[a]
            start[a], x[a], slope[a] = t[j, 0], t[j, 0], gradient[j, 0]
            for b in range(len(H)):
                total = 0.0
                for split in range(len(grams)):
                    total += grams[split, a, b]
                H[a, b] = total * share * table[MOVES, j] * table[MOVES, places[b]]
            H[a, a] += DAMPING * H[a, a] + table[L2, j] + (1 - table[MOVES, j]) + 1e-200
        if is_lasso:
            gain, _ = sweep_coordinates(H, slope, x, l1, vectors[4], vectors[5], SWEEPS, ENOUGH)
        else:
            words[0], words[1], words[2] = LOWER, len(H), 1
            at, A, B = words.ctypes.data, H.ctypes.data, slope.ctypes.data
            call_by_address(posv, (at, at + 4, at + 8, A, at + 4, B, at + 4, at + 12))
            for a in range(0 if words[3] else len(H)):
                x[a], gain = x[a] - slope[a], gain + slope[a] * gradient[places[a], 0] / 2
        if not 0 < gain < 10 * value:  # no loss is negative, so such a model is no guide
            x[:], most = 0.0, 0
        length, is_last = 1.0, 0 < gain < enough * value
