"""The objective that solvers see: a value, a gradient and curvature, never X."""

import copy
import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..data.grams import Frame
from ..data.matrix import Array
from ..data.rows import BINARY_TERM, CURVATURE, GramRequest, Rows
from ..kernels.algebra import L1, least_slopes, penalise, to_original
from ..kernels.policy import NO_MATRIX
from .penalty import Penalty

EPS = np.finfo(float).eps
BLOCK_ENTRIES = 2**20  # of the classes' Hessians that are formed together
# A spread like this may come from outliers, which drag the mean far from all the other rows.
# Such a column stays uncentred if 0 is within a spread of its mean, which costs nothing.
HUGE_SPREAD = 1e3


class Point(NamedTuple):
    """Coefficients, with the objective there. Arrays are (columns + 1, scores), intercepts last."""

    t: Array  # for the centred, scaled columns
    theta: Array  # in the columns' own units
    value: float
    loss: float
    gradient: Array  # of the smooth part, with respect to t
    cancelled: float  # how much the columns' means add to a score, for the intercept to take away


@functools.cache
def _pairs(n_classes: int) -> Array:
    return np.array(list(itertools.combinations(range(n_classes), 2)))


def dot(a: Array, b: Array) -> float:
    return float(a.ravel().dot(b.ravel()))


class Objective:
    """(Σ w·loss + penalty) / Σ w, as a function of t = θ·scale with the columns' means removed.

    So its conditioning does not depend on the units of the columns, nor its size on the weights.
    """

    def __init__(self, rows: Rows, penalty: Penalty, fit_intercept: bool = True) -> None:
        self.rows, self.penalty, self.fit_intercept = rows, penalty, fit_intercept
        mean, spread, reach, self.weight = rows.moments
        self.shape = (len(mean) + 1, rows.n_scores)
        size = spread if penalty.standardize else 1.0
        if not fit_intercept:
            mean, spread, reach = np.zeros_like(mean), np.hypot(mean, spread), reach + np.abs(mean)
        elif spread.max() > HUGE_SPREAD:
            mean = np.where((spread > HUGE_SPREAD) & (np.abs(mean) < spread), 0.0, mean)
        strength = 1 / self.weight if penalty.factors is None else penalty.factors / self.weight
        root_l2 = np.sqrt(penalty.l2 * strength) * size
        # In the order of `kernels.algebra`: 1 / scale, mean / scale, and so on, all in t.
        table = np.zeros((7, self.shape[0], 1))
        self.unit, self.centre, self.l1, self.l2, self.variance, self.reach, self.moves = table
        varies, columns = spread > 0, table[:, :-1, 0]
        l1 = penalty.l1 * strength * size
        unit = 1 / np.where(varies, np.maximum(spread, root_l2 + 1e-100 * l1), 1.0)
        columns[:] = unit
        columns[1] *= mean
        columns[2] *= l1
        columns[3] = np.square(unit * root_l2)
        columns[4] = np.square(unit * spread)
        columns[5] *= reach
        columns[6] = varies
        table[:, -1, 0] = 1, 0, 0, 0, 1, 1, fit_intercept
        self.all_move = fit_intercept and bool(varies.all())
        self.frame = Frame(np.arange(len(mean)), mean, unit)
        self.table = table[:, :, 0]
        self.lower: Any = None
        self.upper: Any = None
        self.limits = NO_MATRIX
        if penalty.bounds is not None:
            self.limits = np.ascontiguousarray(np.c_[penalty.bounds / unit, (-np.inf, np.inf)])
            self.lower, self.upper = self.limits[:, :, None]

    def at(self, penalty: Penalty) -> "Objective":
        """Under another strength of the same penalty. Along a lasso path only l1 changes."""
        if penalty.l2 != self.penalty.l2 or not (penalty.l1 and self.penalty.l1):
            return Objective(self.rows, penalty, self.fit_intercept)
        other = copy.copy(self)
        other.penalty, other.table = penalty, self.table.copy()
        other.l1 = other.table[L1, :, None]
        other.l1 *= penalty.l1 / self.penalty.l1
        return other

    def add_ridge(self, l2: Array) -> None:
        """Add to the L2 penalty on t, sparing the intercept."""
        self.l2[:-1] += l2[:-1]

    def on_bounds(self, t: Array, theta: Array) -> Array:
        """θ with the coefficients whose t is at a bound set to exactly that bound."""
        assert self.penalty.bounds is not None
        (lower, upper), theta = self.penalty.bounds[:, :, None], theta.copy()
        inside = np.where((t >= self.upper)[:-1], upper, np.clip(theta[:-1], lower, upper))
        theta[:-1] = np.where((t <= self.lower)[:-1], lower, inside)
        return theta

    def original(self, t: Array) -> Array:
        """θ for t."""
        theta = np.empty(t.shape)
        to_original(np.ascontiguousarray(t), self.table, theta)
        return theta

    def scaled(self, theta: Array) -> Array:
        """t for θ."""
        t = theta / self.unit
        t[-1] += self.centre[:, 0].dot(t)
        return t

    def clip(self, t: Array) -> Array:
        return t if self.lower is None else np.clip(t, self.lower, self.upper)

    def start(self, theta: Array | None = None) -> tuple[Array, Array]:
        """A feasible t and θ: near the given θ, or else the model of the class shares alone."""
        if theta is not None:
            theta = np.ascontiguousarray(theta)
            t = self.scaled(theta)
            if self.lower is None and (self.all_move or not (t * (1 - self.moves)).any()):
                return t, theta
            t = self.clip(t * self.moves)
            return t, self.original(t)
        t = np.zeros(self.shape)
        if self.fit_intercept and not self.rows.has_offset:
            logs = np.log(np.maximum(self.rows.class_totals / self.weight, 1e-300))
            t[-1] = logs[1] - logs[0] if self.shape[1] == 1 else logs - logs.mean()
        t = self.clip(t)
        return t, self.original(t)

    def loss(self, theta: Array) -> tuple[float, Array]:
        return self.rows.evaluate(theta)

    def evaluate(self, t: Array, theta: Array | None = None) -> Point:
        theta = self.original(t) if theta is None else theta
        loss, raw = self.loss(theta)
        loss, gradient = loss / self.weight, np.empty(self.shape)
        penalty, cancelled = penalise(t, raw, self.table, 1 / self.weight, gradient)
        return Point(t, theta, loss + penalty, loss, gradient, cancelled)

    def noise(self, point: Point) -> float:
        """How much rounding may move the value: more, where large means cancel in the scores."""
        return EPS * (32 * abs(point.value) + point.cancelled * min(abs(point.loss), 1))

    def steepest(self, point: Point) -> tuple[Array, Array]:
        """The smallest subgradient, which is 0 at the optimum, and each column's urgency."""
        least, urgency = np.empty(self.shape), np.empty(self.shape[0])
        least_slopes(point.t, point.gradient, self.table, self.limits, least, urgency)
        return least, urgency[:-1]

    def drift(self, t: Array, other: Array) -> float:
        """A bound on how far the logarithm of any row's curvature differs between two points."""
        change = float(self.reach[:, 0].dot(np.abs(t - other)).max())
        return change if self.shape[1] == 1 else 4 * change

    def frame_of(self, columns: Array | None) -> Frame:
        if columns is None:
            return self.frame
        return Frame(columns, self.frame.shift[columns], self.frame.unit[columns])

    def hessian(
        self,
        theta: Array,
        share: float = 1.0,
        dtype: Any = np.float64,
        columns: Array | None = None,
        weighting: int = CURVATURE,
    ) -> Array:
        """Of the mean loss, as (scores, width, scores, width) over `columns` and the intercept.

        Softmax blocks are built from one Gram matrix for each pair of classes, weighted by pₐp_b.
        Nothing cancels that way, and each pair samples the rows where it is in doubt.
        """
        k = self.shape[1]
        terms = BINARY_TERM if k == 1 else _pairs(k)
        request = GramRequest(self.frame_of(columns), terms, share, dtype, weighting)
        grams = self.rows.grams(theta, request) * (1 / self.weight)
        if k == 1:
            return grams[:, :, None]
        (a, b), width = terms.T, grams.shape[1]
        H = np.zeros((k, width, k, width), dtype)
        H[a, :, b] = H[b, :, a] = -grams
        classes = np.arange(k)
        H[classes, :, classes] = -H.sum(axis=2)
        return H

    def class_hessians(self, theta: Array, share: float, dtype: Any) -> Iterator[Array]:
        """Each class's diagonal block, formed a few at a time unless that costs round trips."""
        width, k = self.shape
        step = k if self.rows.trip_work else max(BLOCK_ENTRIES // width**2, 1)
        for classes in np.split(np.arange(k), range(step, k, step)):
            request = GramRequest(self.frame, np.c_[classes, classes], share, dtype)
            yield from self.rows.grams(theta, request) * (1 / self.weight)

    def regularise(self, H: Array, columns: Array | None = None) -> Array:
        """A Hessian of the loss as a square matrix, plus the penalty. Fixed entries get a 1."""
        rows = slice(None) if columns is None else np.concatenate((columns, (-1,)))
        k, width = H.shape[:2] if H.ndim == 4 else (1, len(H))
        H, extra = H.reshape(k * width, -1), self.l2[rows, 0]
        if not self.all_move:
            moves = self.moves[rows, 0]
            fixed = np.flatnonzero(np.tile(moves, k) == 0)
            H[fixed], H[:, fixed], extra = 0, 0, extra + (1 - moves)
        H.reshape(-1)[:: len(H) + 1] += extra if k == 1 else np.tile(extra, k)
        return H
