"""Labelled rows in this process."""

import functools
from typing import Any

import numpy as np

from ..kernels import passes
from ..kernels.policy import NO_VECTOR
from . import sampling
from .grams import NO_LENGTHS, Frame, Grams
from .matrix import Array, Matrix
from .moments import Moments
from .rows import ALL_ROWS, CURVATURE, SATURATED, GramRequest, Rows
from .sweeps import LeverageSweep, Sweep

TAME_REACH = 14  # standard deviations; columns within this need no weighting by row length
REUSED_BELOW = 1e7  # values read: setting up so small a Gram job is a good part of its cost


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
        self._leverage: LeverageSweep | None = None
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
        curvatures = self.curvatures(theta)[0]
        if self._leverage is None or self._leverage.rank != root.shape[1]:
            self._leverage = LeverageSweep(self, curvatures, root.shape[1])
        return (self._leverage.run(theta, root),)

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
        live = live[:1] & live[1:] if self.n_scores == 1 else live
        return np.ascontiguousarray(live, float), weights

    def grams(self, theta: Array, request: GramRequest) -> Array:
        return self._bind(request, *self._factors(theta, request.weighting)).run()

    def _bind(self, request: GramRequest, factors: Array, weights: Array) -> Grams:
        if self._bound is not None:
            bound, grams = self._bound
            same = request.terms is bound.terms and request[2:] == bound[2:]
            if same and len(request.frame.columns) == len(bound.frame.columns):
                return grams.in_frame(request.frame)
        sample = None
        if request.share < 1:
            n_used, lengths = int(request.share * self.shape[0]) + 1, self._lengths
            sample = (
                n_used,
                sampling.rates(factors, weights, lengths, request.terms, n_used),
                lengths,
            )
        grams = Grams(self.X, request.frame, request.terms, factors, weights, sample, request.dtype)
        if request.weighting == CURVATURE and not sample and grams.work < REUSED_BELOW:
            self._bound = request, grams
        return grams

    def lend_passes(self, frame: Frame) -> tuple[Sweep, Grams]:
        """The sweep of one score and the exact Gram matrix after it, for a compiled loop to run."""
        self._evaluated, sweep = None, self._sweep
        return sweep, self._bind(GramRequest(frame), sweep.arguments.kept, NO_VECTOR)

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

    def relabelled(self, targets: Array, factors: Array, n_scores: int) -> "LocalRows":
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

    def thinned(self, n_bytes: int = sampling.SAMPLE_BYTES) -> "LocalRows":
        """A weighted sample of about so many bytes, or fewer."""
        stride = sampling.stride_for(self.X.size, n_bytes)
        return self.take(*sampling.draw(self.y, self.class_totals, stride))

    def sample(self) -> "LocalRows | None":
        n, p = self.shape
        enough = max(sampling.FEWEST_ROWS, 3 * p, 50 * self.n_scores)
        return self.thinned() if n >= enough * sampling.stride_for(self.X.size) else None


def without_empty_columns(rows: Rows) -> tuple[Rows, Array | None]:
    """Hashed features leave most columns empty. Without them, cost follows the entries alone."""
    if not (isinstance(rows, LocalRows) and rows.is_sparse):
        return rows, None
    if rows.shape[1] > max(rows.X.size / 8, 10_000):
        stored = np.zeros(rows.shape[1], bool)
        stored[rows.X.values.indices[: rows.X.size]] = True
        if 0 < len(columns := np.flatnonzero(stored)) < 0.8 * rows.shape[1]:
            return rows.take_columns(columns), columns
    return rows, None
