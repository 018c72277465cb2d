"""Fixed-step gradient descent: the step, its stopping test and the loop around them."""

from .jobs import run_parallel, run_serial
from .passes import add_chunks
from .policy import (
    REORDER,
    Float,
    Int,
    IntMatrixOut,
    Matrix,
    MatrixOut,
    StackOut,
    StridedOut,
    VectorOut,
    kernel,
)

# When a step would raise J: take it anyway, give up, or try half of it.
FOLLOW, GIVE_UP, HALVE = 0, 1, 2
RUNNING, CONVERGED, EXHAUSTED, ROSE, NOT_FINITE = 0, 1, 2, 3, 4
# Columns of `counts` and of `numbers`, which have a row for each class.
STATUS, UPDATES, RECORDED = 0, 1, 2
COST, ETA, SLOPE = 0, 1, 2

ROUNDING = 1e-12  # a smaller relative rise in J is noise
OVERSHOOT = 0.1  # a step that gains less than this share of its slope has jumped the valley


@kernel(fastmath=REORDER)
def step(
    totals: Matrix,
    gradient: StridedOut,
    coef: StridedOut,
    intercept: VectorOut,
    theta: MatrixOut,
    direction: MatrixOut,
    frame: Matrix,
    counts: IntMatrixOut,
    numbers: MatrixOut,
    costs: MatrixOut,
    n_iters: Int,
    epsilon: Float,
    policy: Int,
) -> bool:
    """Judge the point just evaluated, and set coef = θ - eta·dJ. True if any class has stopped.

    dJ is taken with respect to columns (x - frame[0])·frame[1], and θ kept in the original units.
    """
    p, stopped = coef.shape[1], False
    for k in range(len(theta)):
        cost, fall = totals[0, k], numbers[k, COST] - totals[0, k]
        first, rose = counts[k, UPDATES] < 0, not fall >= -ROUNDING * cost or cost * 0.0 != 0.0
        if not first and policy == HALVE:
            promised = OVERSHOOT * numbers[k, ETA] * numbers[k, SLOPE]
            rose |= fall < epsilon and fall + ROUNDING * cost < promised
        if rose and not first and policy == HALVE and numbers[k, ETA] > 0.0:
            numbers[k, ETA] /= 2
        elif rose and not first and policy == GIVE_UP:
            counts[k, STATUS] = ROSE
        else:
            along, slope, poison = totals[1, k], totals[1, k] ** 2, cost * 0.0
            for j in range(p):
                scaled = (gradient[k, j] - frame[0, j] * totals[1, k]) * frame[1, j]
                theta[k, j + 1], direction[k, j + 1] = coef[k, j], scaled * frame[1, j]
                along -= frame[0, j] * scaled * frame[1, j]
                slope, poison = slope + scaled * scaled, poison + scaled * 0.0
            theta[k, 0], direction[k, 0] = intercept[k], along
            numbers[k, COST], numbers[k, SLOPE] = cost, slope
            costs[k, counts[k, RECORDED]] = cost
            counts[k, RECORDED] += 1
            counts[k, UPDATES] += 1
            if poison != 0.0:
                counts[k, STATUS] = NOT_FINITE
            elif not first and abs(fall) < epsilon:
                counts[k, STATUS] = CONVERGED
            elif counts[k, UPDATES] >= n_iters:
                counts[k, STATUS] = EXHAUSTED
        stopped |= counts[k, STATUS] != RUNNING
        eta = numbers[k, ETA]
        intercept[k] = theta[k, 0] - eta * direction[k, 0]
        for j in range(p):
            coef[k, j] = theta[k, j + 1] - eta * direction[k, j + 1]
    return stopped


@kernel(spreads=True, _nrt=True)
def advance(
    n_threads: Int,
    task: Int,
    matrix: Int,
    job: Int,
    n_passes: Int,
    sums: StackOut,
    totals: StackOut,
    gradient: StridedOut,
    coef: StridedOut,
    intercept: VectorOut,
    theta: MatrixOut,
    direction: MatrixOut,
    frame: Matrix,
    counts: IntMatrixOut,
    numbers: MatrixOut,
    costs: MatrixOut,
    n_iters: Int,
    epsilon: Float,
    policy: Int,
) -> None:
    """Sweep and step up to `n_passes` times, or until a class stops. `gradient` views sums[0]."""
    for _ in range(n_passes):
        if n_threads > 1:
            run_parallel(n_threads, task, matrix, job, 0, len(sums))
        else:
            run_serial(task, matrix, job, 0, len(sums))
        add_chunks(sums, totals)
        state = (theta, direction, frame, counts, numbers, costs, n_iters, epsilon, policy)
        if step(totals[0], gradient, coef, intercept, *state):
            break
