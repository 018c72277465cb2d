"""The model for the lasso and for bounds.

Proximal Newton on the Hessian of a working set of columns, where that is affordable. Otherwise
L-BFGS within the current orthant, which needs nothing but the same parallel passes.
"""

import math
from typing import Any

import numpy as np

from ..data.matrix import Array
from ..objective.logistic import Objective, Point, dot
from . import costs, head_start
from .loop import Step
from .memory import Memory
from .metrics import Diagonal
from .quadratic import Quadratic
from .quasi_newton import AFFORDABLE, DOUBT, PATIENCE, SAMPLING_MARGIN, STALE_AFTER

VIOLATION = 0.03  # of the optimality conditions, as a share of the L1 penalty
ALL_COLUMNS = 40  # with this few, choosing a working set costs more than it saves
FEWEST_ENTERING = 30
WINDOW = 5  # steps whose total gain stands for the gap, where no Hessian is at hand; half as many
# once L-BFGS knows the curvature well, as it does along a path
ROUGH = 1e-2  # a relative gain at which to leave a set of columns that must still grow
MOST_SWEPT = 80  # columns in a head start; with more, its sweeps crawl where exact steps do not
ALONG = 8.0  # passes for a Hessian between near strengths, where L-BFGS keeps what it has learnt
FLAT_RIDGE = 1e-13  # moving a column's classes alike has no curvature, but for rounding
FAR = 0.8  # of the last strength along a path
BLOCKED = 1e-3  # a step cut this short has met a kink that the remembered curvature leads across
TIE = 1e-9  # a gradient within this share of the penalty does not bring a column in


def count_used_and_wanted(urgencies: Array) -> tuple[int, int]:
    """The columns in use, and those together with the ones that should enter."""
    return int(np.count_nonzero(urgencies == np.inf)), int(np.count_nonzero(urgencies > 1 + TIE))


def most_urgent(urgencies: Array, count: int) -> Array:
    if count >= len(urgencies):
        return np.arange(len(urgencies))
    return np.sort(np.argpartition(-urgencies, count)[:count])


class Proximal:
    def __init__(self, objective: Objective, may_hurry: bool) -> None:
        self.may_hurry = may_hurry  # by a head start
        self.objective, self.care, self.budget = objective, 1.0, AFFORDABLE
        self.memory = Memory(math.prod(objective.shape), costs.step_work(objective.rows))
        self.is_tiny = costs.is_tiny(objective.rows)  # then every step has its own Hessian
        self.H: Any = None
        self.columns = np.arange(0)
        self.plan = costs.Plan(1.0, np.float64, 0.0)
        self.age, self.free = 0, np.empty(0)
        self.is_far = True  # from the optimum, unlike at the next of a path's many Cs
        self.solved: Array | None = None  # the columns of the last head start

    def retarget(self, objective: Objective) -> None:
        """Go on to another strength of the same penalty, keeping what still holds."""
        old, new = self.objective.penalty, objective.penalty
        if (old.l1, old.l2) == (new.l1, new.l2):
            return
        if new.l2 != old.l2:
            self.H = None
            self.memory.forget()
        self.is_far, self.solved = new.l1 < FAR * old.l1, None
        self.budget = AFFORDABLE if self.is_far else ALONG
        self.objective, self.age = objective, min(self.age, 1)
        self.memory.values.clear()

    def prepare(self, t: Array, theta: Array) -> None:
        """The working set is not known before the gradient."""

    def improve(self) -> bool:
        was_exact = self.budget == math.inf and (self.plan.share == 1 or self.H is None)
        self.budget, self.care, self.H = math.inf, min(self.care * 4, 1e12), None
        self.memory.forget()
        del self.memory.values[: -WINDOW - 1]  # gains from before a stall say nothing of the gap
        return not was_exact

    def _form(self, point: Point, columns: Array, plan: costs.Plan) -> None:
        objective, k = self.objective, self.objective.shape[1]
        some = columns if len(columns) < objective.shape[0] - 1 else None
        H = objective.regularise(objective.hessian(point.theta, plan.share, np.float64, some), some)
        diagonal = H.reshape(-1)[:: len(H) + 1]
        if k > 1:  # stiffen the direction that moves all the intercepts alike
            last = slice(len(columns), None, len(columns) + 1)
            H[last, last] += diagonal[last].mean() / k
            diagonal *= 1 + FLAT_RIDGE
        diagonal += 1e-200
        self.H, self.columns, self.plan, self.age = H, columns, plan, 0
        self.formed_at, self.formed_loss = point.t, point.loss
        self.rows = np.append(columns, -1)
        self.limits: tuple[Array, ...] = np.full(len(H), -np.inf), np.full(len(H), np.inf)
        if objective.lower is not None:
            self.limits = tuple(
                np.tile(b[self.rows, 0], k) for b in (objective.lower, objective.upper)
            )

    def _head_start(self, point: Point, wanted: Array, columns: Array) -> Step | None:
        """One step that all but solves a tiny working set, unless that has just been done."""
        objective, solved = self.objective, self.solved
        is_new = solved is None or np.count_nonzero(wanted[solved]) < np.count_nonzero(wanted)
        is_small = len(columns) <= MOST_SWEPT and head_start.applies(objective, len(columns))
        if not (is_new and self.is_far and is_small):
            return None
        self.solved, self.H = columns, None
        is_complete = np.count_nonzero(wanted[columns]) == np.count_nonzero(wanted)
        near = head_start.NEAR if is_complete else ROUGH
        t, gain, _ = head_start.advance(objective, point.t, objective.frame_of(columns), near=near)
        return Step(t - point.t, -gain, math.inf) if gain > 0 else None

    def _is_stale(self, point: Point, wanted: Array) -> bool:
        if self.H is None or np.count_nonzero(wanted[self.columns]) < np.count_nonzero(wanted):
            return True
        if self.age and self.is_tiny:
            return True
        moved = abs(point.loss - self.formed_loss) > STALE_AFTER * point.loss
        if self.age >= PATIENCE and not moved:
            self.care *= 4
        return self.age >= PATIENCE or (moved and self.age >= self.plan.passes / 4)

    def _newton_step(self, point: Point, goal: float, complete: bool) -> Step:
        objective, k, rows = self.objective, self.objective.shape[1], self.rows
        start, gradient = point.t[rows].T.ravel(), point.gradient[rows].T.ravel()
        l1 = objective.l1[rows, 0] if k == 1 else np.tile(objective.l1[rows, 0], k)
        margin = 2 if self.plan.share == 1 else SAMPLING_MARGIN
        problem = Quadratic(self.H, gradient.copy(), start.copy(), l1, *self.limits)
        (gain, finished), change = problem.solve(goal / margin), problem.x - start
        direction = np.zeros(objective.shape)
        direction[rows] = change.reshape(k, -1).T
        slope = gradient.dot(change) + l1.dot(np.abs(problem.x) - np.abs(start))
        gap = margin * abs(gain) if complete else math.inf
        if gap <= goal and not finished:
            gap = DOUBT * gap
        project = None if objective.lower is None else objective.clip
        return Step(direction, slope, gap, project, self.formed_at)

    def _orthant_step(self, point: Point, steepest: Array, goal: float) -> Step:
        objective, t = self.objective, point.t
        self.H, self.free = None, ((steepest != 0) | ((t != 0) & self._inside(t))).astype(float)
        metric = Diagonal(objective, point, 1.0)
        inverse = metric.inverse * self.free
        direction = (
            -self.memory.solve(steepest, lambda g: g * inverse + 1e-30 * g * metric.inverse, True)
            * self.free
        )
        # A coordinate at a kink or a bound may only leave it downhill.
        at_edge = ((t == 0) & (objective.l1 > 0)) | ~self._inside(t)
        direction[at_edge & (direction * steepest > 0)] = 0.0
        sign = np.where(t == 0, -steepest, t) * (objective.l1 > 0)
        slope = dot(steepest, direction)
        if slope >= 0 and self.memory:
            self.memory.forget()
            return self._orthant_step(point, steepest, goal)
        window = WINDOW if len(self.memory.order) < 3 * WINDOW else WINDOW // 2
        gap = max(-4 * slope, self.memory.recent_gain(window) if slope else 0.0)
        return Step(
            direction, slope, gap, lambda new: objective.clip(np.where(new * sign < 0, 0.0, new))
        )

    def _is_nearly_dual_feasible(self, steepest: Array, goal: float) -> bool:
        """Whether the penalty leaves no room for a large gain that L-BFGS has not yet noticed.

        Such a gain needs a long move along nearly collinear columns, which the penalty forbids
        unless it is weak beside their slopes.
        """
        excess = np.maximum(np.abs(steepest[:-1]) - VIOLATION * self.objective.l1[:-1], 0.0)
        return dot(excess, excess / np.maximum(self.objective.l2[:-1], 1e-200)) / 2 <= goal

    def _inside(self, t: Array) -> Any:
        lower, upper = self.objective.lower, self.objective.upper
        return np.True_ if lower is None else (t > lower) & (t < upper)

    def propose(self, point: Point, goal: float) -> Step:
        objective = self.objective
        steepest, urgencies = objective.steepest(point)
        wanted = urgencies > 1 + TIE
        while True:
            complete = True
            if self._is_stale(point, wanted):
                used, n_wanted = count_used_and_wanted(urgencies)
                count = min(n_wanted + n_wanted // 4 + 5, 2 * used + FEWEST_ENTERING)
                if not self.is_far:  # as many as last time may serve the next C as well
                    count = max(count, min(len(self.columns), 2 * count))
                count |= 7  # with the intercept, whole vectors
                count = len(wanted) if len(wanted) <= ALL_COLUMNS else min(count, len(wanted))
                plan = costs.plan(objective.rows, count + 1, care=self.care)
                if not plan.passes < max(self.budget, len(self.memory.values) / 2):
                    step = self._orthant_step(point, steepest, goal)
                    is_dear = plan.passes > 2 * len(self.memory.values)  # to confirm the gap
                    if step.gap > goal or (
                        is_dear and self._is_nearly_dual_feasible(steepest, goal)
                    ):
                        return step
                    if plan.passes == math.inf or len(self.memory.values) < plan.passes / 4:
                        return step._replace(gap=DOUBT * step.gap)
                    self.budget = math.inf
                columns = most_urgent(urgencies, count)
                if self.may_hurry and (leap := self._head_start(point, wanted, columns)):
                    return leap
                self._form(point, columns, plan)
                complete = count >= n_wanted
            step = self._newton_step(point, goal, complete)
            if step.gap > goal or point.t is self.formed_at:
                return step
            drift = objective.drift(point.t, self.formed_at)
            if drift < 50 and step.gap * math.exp(drift) <= goal:
                return step
            self.H = None

    def learn(self, old: Point, new: Point, length: float) -> None:
        self.age += 1
        self.memory.values.append(new.value)
        if self.H is None and len(self.free):
            if length < BLOCKED:
                self.memory.forget()
            self.memory.add(old, new, self.free)
