"""Choose the method from the shape of the data, and run it to the promised gap."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..kernels import threads
from ..objective.logistic import Objective, Point
from ..objective.penalty import Penalty
from ..progress import SILENT, Progress
from . import costs, head_start, reductions, screening
from .identification import Identification, identify, is_clearly_determined
from .loop import Goal, Outcome, minimise
from .proximal import TIE, Proximal
from .quasi_newton import DIAGONAL, WHOLE, QuasiNewton

ROUNDING = 1e-18  # the least relative gap to ask for
ONE_STEP_FROM_ROUNDING = 1e-10  # an exact Newton step squares the gap
SMALLEST_TARGET = 1e-14  # a gap that can still be vouched for
# Without a penalty, in units of the summed loss. It leaves each coefficient within 1e-4 of its
# standard error, and drives separated rows far enough to be recognised.
STANDARD_ERROR_GAP = 1e-8
# A fit on a sample of n rows: the most ridge that it adds and the least, times n, and the share of
# its own statistical error at which it stops.
SAMPLE_RIDGE, LEAST_RIDGE, SAMPLE_GAP = 30, 0.1, 0.2


class Settings(NamedTuple):
    fit_intercept: bool = True
    target: float = 1e-6  # the relative gap
    max_iter: float = math.inf
    progress: Progress = SILENT


class Solution(NamedTuple):
    theta: Array
    n_iter: int
    gap: float  # relative
    converged: bool
    stalled: bool
    identification: Identification | None = None


class Problem:
    """Rows to be fitted under one penalty, or under one strength of it after another."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.rows, self.settings = rows, settings
        self.theta: Array | None = None  # where the next fit starts
        self.objective: Objective | None = None
        self.model: Any = None
        self.smaller: Problem | None = None
        self.columns = np.arange(0)

    def _objective(self, penalty: Penalty) -> Objective:
        last, fit_intercept = self.objective, self.settings.fit_intercept
        self.objective = last.at(penalty) if last else Objective(self.rows, penalty, fit_intercept)
        return self.objective

    def _goal(self, penalty: Penalty, objective: Objective) -> Goal:
        target = relative = max(self.settings.target, ROUNDING)
        if costs.is_tiny(self.rows):
            relative = min(target, ONE_STEP_FROM_ROUNDING)
        if not len(penalty.free_columns(self.rows.shape[1])):
            return Goal(relative)
        gap = STANDARD_ERROR_GAP / max(objective.weight, self.rows.shape[0])
        return Goal(relative, gap, gap * min(target, 1e-6) * 1e4)

    def _from_sample(self, objective: Objective) -> tuple[Array | None, int]:
        """A start from a loose fit on a sample, itself started likewise, and the metric it used."""
        sample = self.rows.sample()
        if sample is None:
            return None, DIAGONAL
        n = sample.shape[0]
        rough = Objective(sample, objective.penalty, objective.fit_intercept)
        # What few rows cannot determine stays near 0, and separation in the sample does no harm.
        rough.add_ridge(np.minimum(7 * rough.l2, SAMPLE_RIDGE / n) + LEAST_RIDGE / n)
        problem = Problem(sample, self.settings._replace(max_iter=30, progress=SILENT))
        noise = math.prod(objective.shape) / n  # about what the sample's own optimum is off by
        outcome = problem._minimise(rough, Goal(math.inf, SAMPLE_GAP * noise))
        return outcome.point.theta, getattr(problem.model, "rung", DIAGONAL)

    def _minimise(self, objective: Objective, goal: Goal, spent: int = 0) -> Outcome:
        theta, rung = self.theta, getattr(self.model, "rung", DIAGONAL)
        if theta is None:
            theta, rung = self._from_sample(objective)
        may_hurry = self.settings.max_iter - spent > head_start.MOST_PASSES
        if objective.penalty.is_smooth:
            self.model = QuasiNewton(objective, rung)
        elif isinstance(self.model, Proximal):
            self.model.retarget(objective)
        else:
            self.model = Proximal(objective, may_hurry)
        start = objective.start(theta)
        if may_hurry and objective.penalty.is_smooth and head_start.applies(objective):
            t, _, n_steps = head_start.advance(objective, start[0], objective.frame)
            start, spent = (t, objective.original(t)), spent + n_steps
        self.model.prepare(*start)
        point = objective.evaluate(*start)
        if theta is not None and not point.value < math.log(max(self.rows.n_scores, 2)) + 1:
            plain = objective.evaluate(*objective.start())
            if not point.value < plain.value:
                point = plain
                self.model.prepare(point.t, point.theta)
        left = self.settings.max_iter - spent
        outcome = minimise(objective, point, self.model, goal, left, self.settings.progress)
        self.theta = outcome.point.theta
        return outcome._replace(n_iter=outcome.n_iter + spent)

    def _reduced(self, objective: Objective, goal: Goal, reduction: Any) -> Outcome:
        assert isinstance(self.rows, LocalRows)
        penalty, fit_intercept = objective.penalty, objective.fit_intercept
        if self.smaller is None:
            self.space = reduction(self.rows, penalty, fit_intercept)
            self.smaller = Problem(self.space.rows, self.settings)
        small = Objective(self.space.rows, self.space.penalty.at(1 / penalty.l2, 0), fit_intercept)
        outcome = self.smaller._minimise(small, goal)
        self.theta = self.space.expand(outcome.point.theta)
        point = objective.evaluate(*objective.start(self.theta))
        lost = abs(point.value - outcome.point.value)  # to rounding in K
        if lost <= 1e-3 * self.settings.target * point.value:
            return outcome._replace(point=point, gap=outcome.gap + lost, step=None)
        return self._minimise(objective, goal, outcome.n_iter)

    def _screened(self, objective: Objective, goal: Goal) -> Outcome:
        assert isinstance(self.rows, LocalRows)
        point, outcome = objective.evaluate(*objective.start(self.theta)), None
        # The first guess at the columns is seldom complete, so it is solved only roughly.
        aim = Goal(screening.ROUGH) if self.smaller is None else goal
        while True:
            urgencies = objective.steepest(point)[1]
            wanted = urgencies > 1 + TIE
            missing = np.count_nonzero(wanted) - np.count_nonzero(wanted[self.columns])
            if outcome and (
                (aim is goal and not missing) or outcome.n_iter >= self.settings.max_iter
            ):
                gap = math.inf if missing else outcome.gap
                return outcome._replace(point=point, gap=gap, step=None)
            if missing or self.smaller is None:
                columns = screening.candidates(objective, urgencies)
                grows = outcome and aim is goal
                self.columns = np.union1d(columns, self.columns) if grows else columns
                self.smaller = Problem(self.rows.take_columns(self.columns), self.settings)
                self.smaller.theta = point.theta[np.append(self.columns, -1)]
            aim = goal if outcome else aim
            small = self.smaller._objective(objective.penalty.on(self.columns))
            outcome = self.smaller._minimise(small, aim, outcome.n_iter if outcome else 0)
            self.theta = np.zeros(objective.shape)
            self.theta[np.append(self.columns, -1)] = outcome.point.theta
            point = objective.evaluate(*objective.start(self.theta))

    def _identify(self, objective: Objective, point: Point) -> tuple[Array, Identification | None]:
        free = objective.penalty.free_columns(self.rows.shape[1])
        whole = getattr(self.model, "rung", None) == WHOLE and self.model.metric is not None
        if not len(free) or (whole and is_clearly_determined(objective, self.model.metric.H)):
            return point.theta, None
        found = identify(objective, point, free)
        if found.flat is not None and found.flat.size and objective.lower is None:
            least = objective.evaluate(point.t - found.flat @ (found.flat.T @ point.t))
            if least.value <= point.value + 1e-3 * self.settings.target * point.value:
                point = least
        return point.theta, found

    def solve(self, penalty: Penalty) -> Solution:
        rows, settings = self.rows, self.settings
        with threads.serial_blas((rows.shape[0], rows.shape[1] * rows.n_scores)):
            objective = self._objective(penalty)
            goal = self._goal(penalty, objective)
            if screening.applies(rows, penalty):
                outcome = self._screened(objective, goal)
            elif reduction := reductions.choose(rows, penalty):
                outcome = self._reduced(objective, goal, reduction)
            else:
                outcome = self._minimise(objective, goal)
            point, step = outcome.point, outcome.step
            if step and outcome.gap <= goal.at(point.value) and costs.is_tiny(rows):
                t = objective.clip(point.t + step.direction)  # too short a step to need checking
                point = point._replace(t=t, theta=objective.original(t))
            promised = goal._replace(
                relative=max(settings.target, SMALLEST_TARGET), absolute=50 * goal.absolute
            )
            converged = outcome.gap <= promised.at(point.value)
            theta, found = self._identify(objective, point)
            if found and outcome.stalled and found.separated.any():  # no optimum to get closer to
                converged = outcome.gap <= promised.relative * point.value
        if penalty.bounds is not None:
            theta = objective.on_bounds(point.t, theta)
        gap = outcome.gap / max(abs(point.value), 1e-300)
        return Solution(theta, outcome.n_iter, gap, converged, outcome.stalled, found)
