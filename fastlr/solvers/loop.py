"""The outer loop of every solver but descent: a model proposes a step, and a search shortens it."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import blas

from ..data.matrix import Array
from ..objective.logistic import Objective, Point
from ..progress import Progress

ARMIJO = 1e-4
MOST_TRIALS = 40
IDLE_STEPS = 4  # steps in a row that gain nothing above rounding, before that counts as a stall
CRAWL_STEPS = 500  # so many that gain under a hundredth of the goal are a stall too
MOST_STEPS = 100_000  # and so are this many, whatever they gain
NOTHING = 1e-150  # a smaller gap would need curvatures that float64 cannot multiply
ROUGH = 1e-3  # a looser relative goal is only for a start
UNSETTLED = 1e-8  # of the goal: a gap this small is believed whatever the step
LONGEST_STEP = 20.0  # no coordinate grows by more than this times (1 + the largest) at once


class Step(NamedTuple):
    direction: Array
    slope: float  # the change in the objective that a whole step promises, to first order
    gap: float  # an estimate, on the safe side, of the distance in value to the optimum
    project: Callable[[Array], Array] | None = None
    formed_at: Array | None = None  # where the Hessian behind it was formed


class Model(Protocol):
    """A local model of the objective."""

    def propose(self, point: Point, goal: float) -> Step:
        """The next step. A gap within `goal` ends the fit, so the model must be sure of it."""

    def learn(self, old: Point, new: Point, length: float) -> None:
        """Take note of a step that was made."""

    def improve(self) -> bool:
        """After a stall, start afresh. True if that is with a more exact model."""


class Goal(NamedTuple):
    """Stop at a gap of `relative` times the value, and of at most `absolute`."""

    relative: float
    absolute: float = math.inf
    floor: float = 0.0  # but never ask for less than this

    def at(self, value: float) -> float:
        return max(min(self.relative * abs(value), self.absolute), self.floor, NOTHING)


class Outcome(NamedTuple):
    point: Point
    n_iter: int
    gap: float  # absolute
    stalled: bool = False
    step: Step | None = None  # the one that would have come next


def _largest(values: Array) -> float:
    flat = values.ravel()
    return abs(float(flat[blas.idamax(flat)]))


def search(objective: Objective, point: Point, step: Step) -> tuple[Point | None, float]:
    """Backtrack until the value falls by a share of what the slope promises."""
    length, longest = 1.0, _largest(step.direction)
    if longest > LONGEST_STEP:
        length = min(1.0, LONGEST_STEP * (1 + _largest(point.t)) / longest)
    for _ in range(MOST_TRIALS if step.slope < 0 and longest < math.inf else 0):
        t = point.t + (step.direction if length == 1 else length * step.direction)
        new = objective.evaluate(t if step.project is None else step.project(t))
        rise, promised = new.value - point.value, length * step.slope
        if rise <= ARMIJO * promised or max(rise, -promised) <= objective.noise(point):
            return new, length
        parabola = promised / (2 * (promised - rise)) if rise < math.inf else 0.0
        length *= min(max(parabola, 0.1), 0.5)
    return None, 0.0


def _is_settled(objective: Objective, point: Point, step: Step, goal: Goal) -> bool:
    """Whether the gap can be believed.

    A model holds only while its step barely moves the scores. A far outlier's curvature can hide
    a large gain in the other rows, until steps of about 1 in its score have saturated it.
    """
    if (
        goal.relative > ROUGH
        or goal.absolute < math.inf
        or step.gap <= UNSETTLED * goal.at(point.value)
    ):
        return True
    moves = np.abs(step.direction * objective.reach)
    if step.formed_at is not None:  # an outlier's curvature may have fallen by this much since
        moves *= np.exp(np.minimum(np.abs((point.t - step.formed_at) * objective.reach), 50))
    return float(moves.max()) < 0.5


def minimise(
    objective: Objective,
    point: Point,
    model: Model,
    goal: Goal,
    max_iter: float,
    progress: Progress,
) -> Outcome:
    """Step until the gap is within the goal, `max_iter` steps are made, or rounding takes over."""
    n_iter, idle, best_gap, milestone, retried = 0, 0, math.inf, math.inf, False
    while True:
        wanted = goal.at(point.value)
        step = model.propose(point, wanted)
        if n_iter >= max_iter or (step.gap <= wanted and _is_settled(objective, point, step, goal)):
            return Outcome(point, n_iter, step.gap, step=step)
        new, length = search(objective, point, step) if idle < IDLE_STEPS else (None, 0.0)
        if new is None:
            if step.gap <= wanted:
                return Outcome(point, n_iter, step.gap)
            if not model.improve():
                if retried:
                    return Outcome(point, n_iter, step.gap, stalled=True)
                retried = True
            idle = 0
            continue
        if n_iter % CRAWL_STEPS == 0:
            is_crawling, milestone = milestone - new.value < wanted / 100, new.value
            is_stuck = is_crawling and step.gap > wanted and not model.improve()
            if is_stuck or n_iter >= MOST_STEPS:
                return Outcome(new, n_iter + 1, step.gap, stalled=True)
        if step.gap < best_gap / 2 or point.value - new.value > objective.noise(new):
            idle, best_gap, retried = 0, min(best_gap, step.gap), False
        else:
            idle += 1
        model.learn(point, new, length)
        point, n_iter = new, n_iter + 1
        progress(gap=step.gap / max(abs(point.value), 1e-300))
