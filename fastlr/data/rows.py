"""Labelled rows: everything that an objective may ask of the data."""

import abc
import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from ..kernels import passes
from ..kernels.gram import ALONE
from ..kernels.jobs import Job
from ..kernels.policy import NO_MATRIX, NO_VECTOR
from .grams import NO_LENGTHS, Frame, Grams
from .matrix import Array, Matrix
from .moments import Moments
from .sampling import rates

SAMPLE_STRIDE = 8
SAMPLE_BYTES = 2**24  # a sample is a copy, so its size is bounded
RARE_CLASS = 100  # a class with fewer rows than this in a sample goes into it whole
TAME_REACH = 14  # standard deviations; columns within this need no weighting by row length
REUSED_BELOW = 1e7  # values read: setting up so small a Gram job is a good part of its cost
SATURATED = 1e-6  # a fitted probability below this, of a class not observed, counts as 0
BINARY_TERM = np.array([[0, ALONE]])

CURVATURE, LIVE_ROWS, ALL_ROWS = range(3)


class GramRequest(NamedTuple):
    """Which Gram matrices to form, and from which rows.

    For softmax scores a term (a, b) weighs rows by pₐp_b, and (a, a) by pₐ(1 - pₐ). `weighting`
    may replace those curvatures by 1, in every row or in those that are not saturated.
    """

    frame: Frame
    terms: Array = BINARY_TERM
    share: float = 1.0  # of the rows, for each term
    dtype: Any = np.float64
    weighting: int = CURVATURE


class Rows(abc.ABC):
    """Rows with targets and weights, wherever they live.

    With one score, y is a proportion; with several, the code of a class. Coefficients `theta` and
    their gradients are (columns + 1, scores), the intercepts last. Losses are weighted sums.
    """

    shape: tuple[int, int]
    n_scores: int
    is_sparse: bool
    has_offset: bool
    trip_work = 0.0  # of asking anything of rows that live elsewhere, in values read

    @property
    @abc.abstractmethod
    def class_totals(self) -> Array:
        """The summed weight of each class."""

    @property
    @abc.abstractmethod
    def moments(self) -> Moments: ...

    @property
    @abc.abstractmethod
    def work(self) -> float:
        """The cost of a pass, in values read."""

    @abc.abstractmethod
    def gram_cost(self, width: int) -> float:
        """The work that one row adds to a Gram matrix."""

    @abc.abstractmethod
    def apply(self, function: Any, *arguments: Any) -> list[Any]:
        """`function(local_rows, *arguments)` for each part of the rows, where that part lives."""

    @abc.abstractmethod
    def total(self, function: Any, *arguments: Any) -> tuple[Any, ...]:
        """Like `apply`, for a function that returns a tuple of terms to add up."""

    @abc.abstractmethod
    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The loss and its gradient."""

    @abc.abstractmethod
    def grams(self, theta: Array, request: GramRequest) -> Array: ...

    @abc.abstractmethod
    def sample(self) -> "LocalRows | None":
        """A fraction of the rows in memory, weighted to stand for all; None if they are too few."""

    @abc.abstractmethod
    def transformed(self, function: Any, *arguments: Any) -> "Rows":
        """The rows that `function(local_rows, *arguments)` makes of each part."""

    def relabelled(self, targets: Array, factors: Array, n_scores: int) -> "Rows":
        """With class k recoded as targets[k], and its weights multiplied by factors[k]."""
        return self.transformed(LocalRows._relabelled, targets, factors, n_scores)


class Sweep:
    """The fused pass of some rows, bound to its buffers: set `coef` and `intercept`, then run."""

    def __init__(
        self,
        rows: "LocalRows",
        positive: Array | None = None,
        unit: float = 1.0,
        keep: bool = False,
    ) -> None:
        X, n_scores = rows.X, rows.n_scores if positive is None else len(positive)
        work, block_rows = X.work(n_scores), X.block_rows(n_scores)
        edges = X.edges(work)
        self.arguments = passes.Sweep(
            X.zeros(n_scores),
            np.zeros(n_scores),
            rows.y,
            NO_VECTOR if positive is None else positive,
            NO_VECTOR if rows.weights is None else rows.weights,
            unit,
            NO_VECTOR if rows.offset is None else rows.offset,
            positive is None and n_scores > 1,
            edges,
            block_rows,
            X.scratch(work, edges, n_scores, block_rows),
            X.zeros(n_scores, len(edges) - 1),
            np.empty((len(edges) - 1, 2, n_scores)),
            np.empty((n_scores, X.shape[0])) if keep else NO_MATRIX,
        )
        self.job: Job = X.job(passes.sweep, self.arguments, work)
        self.coef, self.intercept = X.oriented(self.arguments.coef), self.arguments.intercept
        self.gradient = X.oriented(self.arguments.sums[0])
        self.totals = self.arguments.totals[0]

    def run(self) -> None:
        """Leave in `gradient` and `totals` the sums over all the chunks."""
        self.job.run()
        if self.job.n_chunks > 1:
            passes.add_chunks(self.arguments.sums, self.arguments.totals)


class LocalRows(Rows):
    """Rows in this process: in memory, or in a memory-mapped file."""

    # Known only of the rows as they were loaded. `weights` already counts the trials.
    trials: Array | None = None
    clusters: Array | None = None
    part = 0  # which partition these are

    def __init__(
        self,
        X: Matrix,
        y: Array,
        n_scores: int = 1,
        weights: Array | None = None,
        offset: Array | None = None,
    ) -> None:
        self.X, self.y, self.n_scores, self.weights, self.offset = X, y, n_scores, weights, offset
        self.shape, self.is_sparse, self.has_offset = X.shape, X.is_sparse, offset is not None
        self._bound: tuple[GramRequest, Grams] | None = None
        self._leverage: tuple[passes.Leverage, Job] | None = None
        self._evaluated: tuple[Array, float, Array] | None = None

    @functools.cached_property
    def class_totals(self) -> Array:
        if self.n_scores > 1:
            return np.bincount(self.y.astype(np.intp), self.weights, self.n_scores).astype(float)
        if self.weights is None:
            ones = self.y.sum()
            return np.array((len(self.y) - ones, ones))
        return np.array([np.einsum("i,i", self.weights, t) for t in (1 - self.y, self.y)])

    @functools.cached_property
    def moments(self) -> Moments:
        return self.X.moments(self.weights)

    @property
    def repeats(self) -> Array:
        """The sample weights, without the trials."""
        weights = np.ones(self.shape[0]) if self.weights is None else self.weights
        return (
            weights if self.trials is None else weights / np.where(self.trials > 0, self.trials, 1)
        )

    @property
    def work(self) -> float:
        return self.X.work(self.n_scores)

    def gram_cost(self, width: int) -> float:
        return self.X.gram_cost(width)

    def apply(self, function: Any, *arguments: Any) -> list[Any]:
        return [function(self, *arguments)]

    def total(self, function: Any, *arguments: Any) -> tuple[Any, ...]:
        return function(self, *arguments)

    def transformed(self, function: Any, *arguments: Any) -> "LocalRows":
        return function(self, *arguments)

    @functools.cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self, keep=True)

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The result is remembered, by the identity of `theta`: change neither of them."""
        if self._evaluated is None or self._evaluated[0] is not theta:
            sweep, gradient, self._evaluated = self._sweep, np.empty(theta.shape), None
            sweep.coef[:], sweep.intercept[:] = theta[:-1].T, theta[-1]
            sweep.run()
            gradient[:-1], gradient[-1] = sweep.gradient.T, sweep.totals[1]
            self._evaluated = theta, float(sweep.totals[0, 0]), gradient
        return self._evaluated[1:]

    def curvatures(self, theta: Array) -> Array:
        """w·p(1 - p) for one score and p for several, as (scores, rows), until the next pass."""
        self.evaluate(theta)
        return self._sweep.arguments.kept

    def leverage_gradient(self, theta: Array, root: Array) -> tuple[Array]:
        """Σ h·(p - ½)·[x, 1], where a row's leverage h is its curvature times |[x, 1]·root|²."""
        X, k, curvatures = self.X, root.shape[1] + 1, self.curvatures(theta)[0]
        if self._leverage is None or len(self._leverage[0].intercept) != k:
            work, block_rows = X.work(k), X.block_rows(k)
            edges, offset = X.edges(work), NO_VECTOR if self.offset is None else self.offset
            scratch, sums = X.scratch(work, edges, k, block_rows), X.zeros(1, len(edges) - 1)
            bound = passes.Leverage(
                X.zeros(k),
                np.empty(k),
                offset,
                curvatures,
                edges,
                block_rows,
                scratch,
                sums,
                np.empty(len(sums)),
            )
            self._leverage = bound, X.job(passes.leverage_gradient, bound, work)
        bound, job = self._leverage
        both = np.concatenate((theta, root), axis=1)
        X.oriented(bound.coef)[:], bound.intercept[:] = both[:-1].T, both[-1]
        bound.sums.fill(0.0)
        job.run()
        gradient = np.empty(theta.shape)
        gradient[:-1, 0], gradient[-1] = bound.sums.sum(axis=0).ravel(), bound.totals.sum()
        return (gradient,)

    def scores(self, theta: Array, kind: int = passes.SCORES) -> Array:
        return self.X.predict(theta[:-1].T, theta[-1], self.offset, kind)

    def live(self, theta: Array) -> Array:
        """Whether each row gives each class a chance, or has observed it: (classes, rows)."""
        live = self.scores(theta, passes.PROBABILITIES).T > SATURATED
        if self.n_scores == 1:
            return live | (self.y < 1, self.y > 0)
        live[self.y.astype(np.intp), np.arange(len(self.y))] = True
        return live

    @functools.cached_property
    def _lengths(self) -> Array:
        mean, spread, reach, _ = self.moments
        if (reach <= TAME_REACH * spread).all():
            return NO_LENGTHS
        unit = 1 / np.where(spread > 0, spread, np.inf)
        return np.minimum(self.X.lengths(Frame(np.arange(len(mean)), mean, unit)), 1e20)

    def _factors(self, theta: Array, weighting: int) -> tuple[Array, Array]:
        weights = NO_VECTOR if self.weights is None else self.weights
        if weighting == CURVATURE:
            return self.curvatures(theta), weights if self.n_scores > 1 else NO_VECTOR
        if weighting == ALL_ROWS:
            return np.ones((1, self.shape[0])), weights
        live = self.live(theta)
        return np.ascontiguousarray(
            live[:1] & live[1:] if self.n_scores == 1 else live, float
        ), weights

    def grams(self, theta: Array, request: GramRequest) -> Array:
        factors, weights = self._factors(theta, request.weighting)
        if self._bound is not None and all(map(operator.is_, request, self._bound[0])):
            return self._bound[1].run()
        sample = None
        if request.share < 1:
            n_used, lengths = int(request.share * self.shape[0]) + 1, self._lengths
            sample = n_used, rates(factors, weights, lengths, request.terms, n_used), lengths
        grams = Grams(self.X, request.frame, request.terms, factors, weights, sample, request.dtype)
        if request.weighting == CURVATURE and not sample and grams.job.work < REUSED_BELOW:
            self._bound = request, grams
        return grams.run()

    def take(self, rows: Array, factors: Array | None = None) -> "LocalRows":
        weights, offset = (None if v is None else v[rows] for v in (self.weights, self.offset))
        if factors is not None:
            weights = factors if weights is None else weights * factors
        return LocalRows(self.X.take(rows), self.y[rows], self.n_scores, weights, offset)

    def take_columns(self, columns: Array) -> "LocalRows":
        part = self.with_matrix(self.X.take_columns(columns))
        if "moments" in vars(self):
            mean, spread, reach, weight = self.moments
            part.moments = Moments(mean[columns], spread[columns], reach[columns], weight)
        return part

    def with_matrix(self, X: Matrix) -> "LocalRows":
        other = LocalRows(X, self.y, self.n_scores, self.weights, self.offset)
        other.class_totals, other.trials = self.class_totals, self.trials
        return other

    def reweighted(self, factors: Array) -> "LocalRows":
        weights = factors if self.weights is None else self.weights * factors
        return LocalRows(self.X, self.y, self.n_scores, weights, self.offset)

    def _relabelled(self, targets: Array, factors: Array, n_scores: int) -> "LocalRows":
        if self.n_scores == 1:  # y may be a proportion, and the targets stay as they are
            scale = factors[0] * (1 - self.y) + factors[1] * self.y
            other = self.reweighted(scale)
            other.y = factors[1] * self.y / np.where(scale > 0, scale, 1.0)
            return other
        codes = self.y.astype(np.intp)
        other = LocalRows(self.X, targets.astype(float)[codes], n_scores, self.weights, self.offset)
        if (factors != 1).any():
            return other.reweighted(factors.astype(float)[codes])
        if "moments" in vars(self):
            other.moments = self.moments
        return other

    def without_unweighted(self) -> "LocalRows":
        """A copy of the rows that count, if they are under half of all and not in a file."""
        if self.weights is None or self.X.is_mapped:
            return self
        rows = np.flatnonzero(self.weights)
        return self.take(rows) if 0 < 2 * len(rows) < len(self.weights) else self

    def every(self, stride: int) -> "LocalRows":
        """One row at random from each run of `stride`, and all those of rare classes."""
        n, totals = self.shape[0], self.class_totals
        rows = np.arange(0, n, stride)
        rows = np.minimum(rows + np.random.default_rng(0).integers(stride, size=len(rows)), n - 1)
        factors = np.full(len(rows), float(stride))
        counts = totals / (totals.sum() or 1) * n
        rare = counts < min(RARE_CLASS * stride, n / stride / len(totals))
        if rare.any():
            is_rare = rare[self.y.round().astype(np.intp)]
            common, whole = rows[~is_rare[rows]], np.flatnonzero(is_rare)
            if len(whole) <= len(rows):
                rows, factors = (
                    np.r_[common, whole],
                    np.r_[factors[: len(common)], np.ones(len(whole))],
                )
        return self.take(rows, factors)

    def sample(self) -> "LocalRows | None":
        stride = max(SAMPLE_STRIDE, self.X.size * 8 // SAMPLE_BYTES)
        return self.every(stride) if is_worth_sampling(self, stride) else None


def is_worth_sampling(rows: Rows, stride: int) -> bool:
    n, p = rows.shape
    return n / stride >= max(1000, 3 * p, 50 * rows.n_scores)
