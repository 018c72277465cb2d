"""Fixed-step gradient descent on one or several two-class problems over the same rows."""

import dataclasses
import time
from typing import Any, NamedTuple

import numpy as np

from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..data.sweeps import Sweep
from ..kernels import descent as compiled
from ..kernels import threads
from ..kernels.descent import CONVERGED, ETA, NOT_FINITE, RECORDED, RUNNING, STATUS, UPDATES
from ..kernels.jobs import WORK_PER_CALL
from ..progress import SILENT, Progress

TEXTBOOK_ETA = 0.01
TOO_SOON = 10  # if epsilon stops the textbook run within this many updates, it barely moved
CALL_SECONDS = 0.1  # compiled code returns this often, so that Ctrl-C is noticed
STEP_WORK = 2_000  # the fixed cost of an iteration, in values read


@dataclasses.dataclass(frozen=True)
class Descent:
    """The outcome of gradient descent.

    Attributes
    ----------
    theta : ndarray of shape (n_features + 1,)
        The intercept, then the coefficients.
    n_iter : int
        The number of updates made.
    converged : bool
        Whether the epsilon test stopped the run.
    costs : ndarray of shape (n_iter + 1,)
        J at the start and after each update.
    """

    theta: Array
    n_iter: int
    converged: bool
    costs: Array


class Run(NamedTuple):
    descent: Descent
    status: int
    eta: float
    rescaled: bool


class _State(NamedTuple):
    """A row for each problem that is still running; see `kernels.descent.step`."""

    theta: Array
    direction: Array
    counts: Array
    numbers: Array


def _sweep_once(rows: LocalRows, positive: Any, unit: float, coef: Array, intercept: Array) -> Any:
    sweep = Sweep(rows, positive, unit)
    sweep.coef[:], sweep.intercept[:] = coef, intercept
    sweep.run()
    return sweep.totals.copy(), sweep.gradient.copy()


def _stepper(rows: Rows, positive: Any, state: _State, frame: Array, *settings: Any) -> Any:
    """A function that takes up to so many steps, recording J in the array it is given."""
    unit = 1 / rows.class_totals.sum()
    point = state.theta - state.numbers[:, ETA, None] * state.direction
    shared = state.theta, state.direction, frame, state.counts, state.numbers
    if isinstance(rows, LocalRows):
        sweep = Sweep(rows, positive, unit)
        sweep.coef[:], sweep.intercept[:] = point[:, 1:], point[:, 0]
        job, parts = sweep.job, (sweep.arguments.sums, sweep.arguments.totals)
        views = sweep.gradient, sweep.coef, sweep.intercept

        def in_one_call(n_passes: int, costs: Array) -> None:
            if job.work > WORK_PER_CALL:  # even one pass must come up for air
                sweep.run()
                compiled.step(sweep.totals, *views, *shared, costs, *settings)
                return
            arguments = *job.addresses, n_passes, *parts, *views, *shared, costs, *settings
            threads.call(compiled.advance, job.n_threads, *arguments)

        return in_one_call

    coef, intercept = point[:, 1:], point[:, 0].copy()

    def over_partitions(n_passes: int, costs: Array) -> None:
        totals, gradient = rows.total(_sweep_once, positive, unit, coef, intercept)
        compiled.step(totals, gradient, coef, intercept, *shared, costs, *settings)

    return over_partitions


def _run(
    rows: Rows,
    positive: Array | None,
    eta: float,
    n_iters: int,
    epsilon: float,
    policy: int,
    progress: Progress,
) -> list[Run]:
    count, p = 1 if positive is None else len(positive), rows.shape[1]
    frame = np.zeros((2, p))
    frame[1] = 1.0
    if policy == compiled.HALVE:
        frame[0], spread = rows.moments[:2]
        frame[1] = 1 / np.where(spread > 0, spread, np.inf)
    state = _State(
        np.zeros((count, p + 1)),
        np.zeros((count, p + 1)),
        np.zeros((count, 3), np.int64),
        np.zeros((count, 3)),
    )
    state.counts[:, UPDATES], state.numbers[:, ETA] = -1, eta
    running = list(range(count))
    history: list[list[Array]] = [[] for _ in running]
    n_passes, runs, shown = int(WORK_PER_CALL / 4 / (rows.work + STEP_WORK)) + 1, {}, 0
    while running:
        labels = None if positive is None else positive[running]
        advance = _stepper(rows, labels, state, frame, n_iters, epsilon, policy)
        while not state.counts[:, STATUS].any():
            n_passes = min(n_passes, n_iters + 1)
            costs, state.counts[:, RECORDED] = np.empty((len(running), n_passes)), 0
            started = time.perf_counter()
            advance(n_passes, costs)
            took = time.perf_counter() - started
            n_passes = (
                int(n_passes * min(CALL_SECONDS / max(took, 1e-9), 2 if costs.size < 2**18 else 1))
                + 1
            )
            for row, problem in enumerate(running):
                history[problem].append(costs[row, : state.counts[row, RECORDED]].copy())
            done = int(state.counts[0, UPDATES])
            progress(max(done - shown, 0), J=state.numbers[0, compiled.COST])
            shown = max(done, shown)
        for row, problem in enumerate(running):
            status, n_iter, _ = state.counts[row].tolist()
            if status != RUNNING:
                theta, costs = state.theta[row].copy(), np.concatenate(history[problem])
                descent = Descent(theta, n_iter, status == CONVERGED, costs)
                last_eta = float(state.numbers[row, ETA])
                runs[problem] = Run(descent, status, last_eta, policy == compiled.HALVE)
        going = state.counts[:, STATUS] == RUNNING
        running = [problem for problem in running if problem not in runs]
        if running:
            state = _State(*(part[going] for part in state))
    return [runs[problem] for problem in range(count)]


def _check_finite(rows: LocalRows) -> bool:
    rows.X.check_finite()
    return True


def descend(
    rows: Rows,
    positive: Array | None,
    eta: float | None,
    n_iters: int,
    epsilon: float,
    progress: Progress = SILENT,
) -> list[Run]:
    """Descend on the rows' own targets, or on each class in `positive` against the rest.

    With no `eta`, problems on which the textbook step fails start again on standardised columns.
    """
    policy = compiled.GIVE_UP if eta is None else compiled.FOLLOW
    runs = _run(rows, positive, eta or TEXTBOOK_ETA, n_iters, epsilon, policy, progress)
    failed = [
        problem
        for problem, (descent, status, *_) in enumerate(runs)
        if status in (compiled.ROSE, NOT_FINITE)
        or (descent.converged and descent.n_iter <= TOO_SOON)
    ]
    if eta is None and failed:
        labels = None if positive is None else positive[failed]
        again = _run(rows, labels, 1.0, n_iters, epsilon, compiled.HALVE, progress)
        for problem, run in zip(failed, again, strict=True):
            runs[problem] = run
    if any(run.status == NOT_FINITE for run in runs):
        rows.apply(_check_finite)
        raise ValueError("The scores overflowed during descent. Use a smaller eta, or rescale X.")
    return runs


def safe_eta(rows: Rows) -> float:
    """A step that cannot raise J, whose curvature is at most the mean of |[1, x]|² / 4."""
    mean, spread, *_ = rows.moments
    with np.errstate(over="ignore"):
        return float(4 / (1 + (mean**2 + spread**2).sum()))
