"""The model for smooth objectives: L-BFGS on exact gradients, from the best affordable metric.

With a cheap exact Hessian this is Newton's method. The metric never moves the optimum, but it
decides when to stop, so it is brought up to date before a small gap is believed.
"""

import math
from typing import Any

import numpy as np

from ..data.matrix import Array
from ..objective.logistic import Objective, Point, dot
from . import costs
from .loop import Step
from .memory import Memory
from .metrics import ByClass, Diagonal, Whole

DIAGONAL, BY_CLASS, WHOLE = range(3)
AFFORDABLE = 20.0  # passes; a metric this cheap is used from the start
STALE_AFTER = 0.02  # a relative change in the loss
SAMPLING_MARGIN = 8  # by which a sampled Hessian's gap is raised; an exact one's is doubled
FALLING_SHORT = 0.56  # a step's gain over its slope; on a quadratic, Newton's is 0.5
QUICK = 60  # steps; blocks that get there in fewer evidently model the objective well
SLOW_MARGIN = 100  # by which the recent gain is raised otherwise, to stand for the gap
DOUBT = 1e4  # multiplies a gap that could not be confirmed
PROBE = 0.1  # of a diagonal's first step, which correlated columns would make far too long
PATIENCE = 8  # steps on one metric, beyond those that it cost


class QuasiNewton:
    def __init__(self, objective: Objective, rung: int = DIAGONAL) -> None:
        self.objective, self.care, self.is_tiny = objective, 1.0, costs.is_tiny(objective.rows)
        self.memory = Memory(math.prod(objective.shape), costs.step_work(objective.rows))
        self.metric: Any = None
        self.age = self.steps_on_rung = 0
        self.formed_loss: float | None = None
        self.stretch, self.ridge_matters = 1.0, False
        for self.rung in (WHOLE, BY_CLASS, DIAGONAL):
            self.plan = self._plan(self.rung)
            if self.plan.passes <= AFFORDABLE or (
                self.rung <= rung and self.plan.passes < math.inf
            ):
                break

    @property
    def is_newton(self) -> bool:
        """Whether the exact Hessian is cheap enough to form at every step."""
        cheap = self.is_tiny or self.plan.passes < 1
        return cheap and self.rung == WHOLE and self.plan.share == 1 and not self.ridge_matters

    def _plan(self, rung: int) -> costs.Plan:
        width, k = self.objective.shape
        if rung == DIAGONAL or (rung == BY_CLASS and k == 1):
            return costs.Plan(1.0, np.float64, 0.0 if rung == DIAGONAL else math.inf)
        return costs.plan(self.objective.rows, width, rung == BY_CLASS, self.care)

    def _climb(self, budget: float) -> bool:
        """Move to the best metric that costs no more than `budget` passes."""
        for rung in range(WHOLE, self.rung, -1):
            if (plan := self._plan(rung)).passes < budget:
                self.rung, self.plan, self.metric, self.steps_on_rung = rung, plan, None, 0
                return True
        return False

    def _take_more_care(self) -> bool:
        if self.plan.share == 1 and self.plan.dtype == np.float64:
            return False
        self.care *= 4
        self.plan, self.metric = self._plan(self.rung), None
        return True

    def improve(self) -> bool:
        self.metric = None
        self.memory.forget()
        return self._climb(math.inf) or self._take_more_care()

    def prepare(self, t: Array, theta: Array) -> None:
        """Form the metric at a point before it is evaluated: on a cluster, one trip serves both."""
        if self.rung != DIAGONAL:
            self.metric = None  # free the old one first
            self.metric = (Whole if self.rung == WHOLE else ByClass)(
                self.objective, theta, self.plan
            )
            self.formed_at, self.formed_loss, self.age = t, None, 0
            if self.rung == WHOLE and not self.ridge_matters:
                self.memory.forget()

    def _refresh(self, point: Point) -> None:
        if self.rung == DIAGONAL:
            self.metric, self.formed_at, self.age = Diagonal(self.objective, point), point.t, 0
        self.prepare(point.t, point.theta)
        self.formed_loss = point.loss

    def _is_stale(self, point: Point) -> bool:
        if self.metric is None:
            return True
        if self.formed_loss is None:
            self.formed_loss = point.loss
        moved = abs(point.loss - self.formed_loss) / max(abs(point.loss), 1e-300)
        if self.rung == DIAGONAL:
            return moved > 0.2
        if self.is_newton:
            return self.age > 0
        if self.age >= PATIENCE + self.plan.passes * (1 if self.rung == WHOLE else 4):
            if self.rung == WHOLE and moved < STALE_AFTER:  # so the sample is what holds it back
                self._take_more_care()
            return True
        return moved > STALE_AFTER and self.age >= self.plan.passes

    def _gap(self, point: Point, direction: Array, decrement: float, goal: float) -> float:
        if self.rung == WHOLE:
            if self.memory and decrement <= goal:
                decrement = max(
                    decrement, dot(point.gradient, self.metric.solve(point.gradient)) / 2
                )
            gap = decrement * (2 if self.plan.share == 1 else SAMPLING_MARGIN)
            if gap <= goal and self.plan.dtype == np.float64:
                # Where the ridge stands in for the curvature, the true one may be far smaller.
                hidden = DOUBT * self.metric.factors[0].ridge_part(direction.T.ravel())
                self.ridge_matters |= hidden > goal
                gap = max(gap, hidden)
            return gap
        if decrement > goal:
            return decrement
        quick = self.rung == BY_CLASS and len(self.memory.values) < QUICK
        gain = max(self.memory.recent_gain(5 if quick else 10), decrement)
        bound = Diagonal(self.objective, point).bound(point.gradient)
        return min(bound, gain * (1 if quick else SLOW_MARGIN))

    def _is_sure(self, point: Point, gap: float, goal: float) -> bool:
        """Whether a gap within the goal can be believed. If not, the metric is discarded."""
        if self.rung != WHOLE:
            if Diagonal(self.objective, point).bound(point.gradient) <= goal:
                return True
            slow = self.rung == DIAGONAL or len(self.memory.values) >= QUICK
            if self._climb(math.inf if slow else 2 * AFFORDABLE) or self.rung == DIAGONAL:
                return self.metric is not None
        if self.plan.dtype == np.float32 and any(f.leans_on_ridge for f in self.metric.factors):
            self.plan, self.metric = self.plan._replace(dtype=np.float64), None
        elif self.age and self.rung == WHOLE:
            drift = self.objective.drift(point.t, self.formed_at)
            if drift > 50 or gap * math.exp(drift) > goal:
                self.metric = None
        return self.metric is not None

    def propose(self, point: Point, goal: float) -> Step:
        if self.rung != WHOLE:  # a dearer metric is due once the steps so far have cost as much
            self._climb(self.steps_on_rung * (1 if self.rung == DIAGONAL else 0.5))
        while True:
            if self._is_stale(point):
                self._refresh(point)
            direction = self.memory.solve(point.gradient, self.metric.solve, self.rung != WHOLE)
            decrement = dot(point.gradient, direction) / 2
            gap = self._gap(point, direction, abs(decrement), goal)
            if gap > goal or self._is_sure(point, gap, goal):
                break
        stretch = 1.0 if self.memory or gap <= goal else self.stretch
        if self.rung == DIAGONAL and not self.memory:
            stretch = PROBE
        direction *= -stretch
        self.slope, self.last_stretch = -2 * decrement * stretch, stretch
        return Step(
            direction, self.slope, gap, None, self.formed_at if self.rung == WHOLE else None
        )

    def learn(self, old: Point, new: Point, length: float) -> None:
        self.age, self.steps_on_rung = self.age + 1, self.steps_on_rung + 1
        self.memory.values.append(new.value)
        if not self.is_newton:
            self.memory.add(old, new)
        # Far out, the loss is exponential, and Newton's steps fall short by a steady factor.
        gained = (new.value - old.value) / (self.slope * length) * self.last_stretch
        short = (
            length == 1
            and gained > FALLING_SHORT
            and old.value - new.value > 1e-12 * abs(old.value)
        )
        self.stretch = min(1 + 5 * (gained - 0.5), 2.0) if short and self.rung == WHOLE else 1.0
