"""Passes that a solver repeats, bound once to their buffers."""

from typing import TYPE_CHECKING

import numpy as np

from ..kernels import passes
from ..kernels.jobs import Job
from ..kernels.policy import NO_MATRIX, NO_VECTOR
from .matrix import Array

if TYPE_CHECKING:
    from .local import LocalRows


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


class LeverageSweep:
    """Firth's term of the gradient, for a root of `rank` columns: `passes.leverage_gradient`."""

    def __init__(self, rows: "LocalRows", curvatures: Array, rank: int) -> None:
        X, k, self.rank = rows.X, rank + 1, rank
        work, block_rows = X.work(k), X.block_rows(k)
        edges = X.edges(work)
        self.arguments = passes.Leverage(
            X.zeros(k),
            np.empty(k),
            NO_VECTOR if rows.offset is None else rows.offset,
            curvatures,
            edges,
            block_rows,
            X.scratch(work, edges, k, block_rows),
            X.zeros(1, len(edges) - 1),
            np.empty(len(edges) - 1),
        )
        self.job = X.job(passes.leverage_gradient, self.arguments, work)
        self.coef = X.oriented(self.arguments.coef)

    def run(self, theta: Array, root: Array) -> Array:
        both, bound = np.concatenate((theta, root), axis=1), self.arguments
        self.coef[:], bound.intercept[:] = both[:-1].T, both[-1]
        bound.sums.fill(0.0)
        self.job.run()
        return np.concatenate((bound.sums.sum(axis=0), bound.totals.sum()), axis=None)[:, None]
