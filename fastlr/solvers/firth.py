"""Firth's estimate, and the profile of its penalised likelihood."""

import math

import numpy as np

from ..data.matrix import Array
from ..data.rows import Rows
from ..kernels import threads
from ..objective.firth import FirthObjective
from ..objective.logistic import Objective, Point, dot
from ..objective.penalty import Penalty
from ..progress import SILENT
from . import costs, head_start
from .identification import Identification, plain_gram, split
from .loop import Goal, Outcome, Step, minimise
from .memory import Memory
from .problem import STANDARD_ERROR_GAP, Problem, Settings, Solution

MOST_PROFILE_STEPS = 60
PULL = 0.1  # for each coefficient. Near 0, Firth's penalty is a ridge of 1/4; further out, less
PROFILE_GAP = 1e-7  # in log-likelihood


def _towards(inverse: Array, held: Array) -> Array:
    """The steps that change each entry of `held @ t` by 1 at the least cost in information."""
    steps = inverse.dot(held.T)
    cross = held.dot(steps)
    return steps / cross if len(held) == 1 else np.linalg.solve(cross, steps.T).T


class Scoring:
    """L-BFGS from the Fisher information, which each evaluation yields anyway.

    Steps leave `held @ t` as it is.
    """

    def __init__(self, objective: FirthObjective, held: Array | None = None) -> None:
        self.objective, self.held = objective, held
        self.memory = Memory(objective.shape[0], math.inf)
        self.root = objective.root

    def propose(self, point: Point, goal: float) -> Step:
        inverse = self.root.dot(self.root.T)
        if self.held is not None:
            inverse -= _towards(inverse, self.held).dot(self.held.dot(inverse))
        direction = -self.memory.solve(point.gradient, inverse.dot, False)
        slope = dot(point.gradient, direction)
        return Step(direction, slope, abs(slope))

    def learn(self, old: Point, new: Point, length: float) -> None:
        self.root = self.objective.root
        if old.value - new.value > 1 / self.objective.weight:  # too far apart to share a curvature
            self.memory.forget()
        else:
            self.memory.add(old, new)

    def improve(self) -> bool:
        self.memory.forget()
        return False


def firth_objective(rows: Rows, fit_intercept: bool) -> tuple[FirthObjective, Identification]:
    costs.require_hessian(rows, "Firth's method")
    objective = FirthObjective(rows, Penalty(), fit_intercept)
    gram = plain_gram(objective, np.zeros(objective.shape), None)
    flat, basis, redundant = split(gram)
    if not fit_intercept:  # `plain_gram` sets the intercept apart; leave it out of the basis too
        basis = split(gram[:-1, :-1])[1]
        basis = np.vstack((basis, np.zeros(basis.shape[1])))
    found = Identification(redundant, np.zeros_like(redundant), False, flat)
    objective.basis = objective.root = basis
    return objective, found


def _near(rows: Rows, settings: Settings) -> Array:
    """θ under a ridge that pulls about as Firth's penalty does. Its steps are far cheaper."""
    ridge = Penalty(l2=PULL * (rows.shape[1] + 1), standardize=True)
    objective = Objective(rows, ridge, settings.fit_intercept)
    if head_start.applies(objective):
        return objective.original(
            head_start.advance(objective, objective.start()[0], objective.frame)[0]
        )
    return Problem(rows, settings._replace(max_iter=50, progress=SILENT)).solve(ridge).theta


def solve(rows: Rows, settings: Settings) -> Solution:
    with threads.serial_blas(rows.shape):
        objective, found = firth_objective(rows, settings.fit_intercept)
        theta = _near(rows, settings)
        gap = STANDARD_ERROR_GAP * settings.target * 1e5 / max(objective.weight, rows.shape[0])
        point, goal = objective.evaluate(*objective.start(theta)), Goal(0.0, floor=max(gap, 1e-24))
        if point.value == math.inf:
            point = objective.evaluate(*objective.start())
        outcome = minimise(
            objective, point, Scoring(objective), goal, settings.max_iter, settings.progress
        )
    converged = outcome.gap <= 50 * STANDARD_ERROR_GAP / objective.weight
    gap = outcome.gap / max(abs(outcome.point.value), 1e-300)
    return Solution(outcome.point.theta, outcome.n_iter, gap, converged, outcome.stalled, found)


def _held_at(
    objective: FirthObjective, start: Point, held: Array, values: Array, root: Array
) -> Outcome:
    """The least objective where held @ t = values, reached from `start` in as few hops as work."""
    steps, goal = _towards(root.dot(root.T), held), Goal(0.0, floor=PROFILE_GAP / objective.weight)
    for _ in range(MOST_PROFILE_STEPS):
        move, length = steps.dot(values - held.dot(start.t)), 1.0
        while (point := objective.evaluate(start.t + length * move)).value == math.inf:
            length /= 2
        outcome = minimise(objective, point, Scoring(objective, held), goal, 500, SILENT)
        if length == 1:
            return outcome
        start = outcome.point
    return outcome._replace(gap=math.inf)


class Profile:
    """Penalised likelihood-ratio tests and intervals, for linear functions of t."""

    def __init__(self, objective: FirthObjective, theta: Array) -> None:
        self.objective, self.best = objective, objective.evaluate(*objective.start(theta))
        self.root = objective.root

    def _statistic(self, outcome: Outcome) -> float:
        if outcome.gap * self.objective.weight > 1e-6:
            return math.nan
        return max(2 * self.objective.weight * (outcome.point.value - self.best.value), 0.0)

    def test(self, held: Array) -> float:
        """Twice the penalised log-likelihood that is lost by setting held @ t to 0."""
        return self._statistic(
            _held_at(self.objective, self.best, held, np.zeros((len(held), 1)), self.root)
        )

    def test_columns(self) -> float:
        """The same, for setting every coefficient but the intercept to 0."""
        basis = self.objective.basis
        if self.objective.fit_intercept:  # centred columns are orthogonal to the intercept
            basis = basis.copy()
            basis[-1] = 0
        directions, sizes, _ = np.linalg.svd(basis, full_matrices=False)
        return self.test(directions[:, sizes > 1e-8].T)

    def limit(self, row: Array, z: float) -> float:
        """The value of row @ t at which the signed root of the statistic is z, by Newton steps."""
        held, estimate = row[None], dot(row, self.best.t)
        error = float(np.linalg.norm(row @ self.root)) / math.sqrt(self.objective.weight)
        point, distance, low, high = self.best, abs(z), 0.0, math.inf
        side, root = math.copysign(error, z), self.root
        for _ in range(MOST_PROFILE_STEPS):
            outcome = _held_at(
                self.objective, point, held, np.array([[estimate + distance * side]]), root
            )
            point, reached, root = (
                outcome.point,
                math.sqrt(self._statistic(outcome)),
                self.objective.root,
            )
            low, high = (distance, high) if reached < abs(z) else (low, distance)
            along = dot(point.gradient, _towards(root.dot(root.T), held))
            slope = self.objective.weight * along * side / reached if reached else 0.0
            step = (abs(z) - reached) / slope if slope > 0 else math.inf
            if abs(step) < 1e-3:  # what then remains is of the order of its square
                return estimate + (distance + step) * side
            inside = low < distance + step < min(high, 4 * distance)
            distance = distance + step if inside else min((low + high) / 2, 4 * distance)
        return math.nan
