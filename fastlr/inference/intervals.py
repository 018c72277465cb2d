"""Confidence intervals for the probabilities of new rows."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..data.design import Design
from ..data.inputs import is_dask
from ..data.matrix import Array, Matrix
from ..kernels.passes import LOGARITHMS
from ..solvers.identification import INVOLVED
from .covariance import Covariance


class ProbabilityInterval(NamedTuple):
    """Of the second class, as (rows,), or with more than two, of each, as (rows, classes)."""

    probability: Array
    lower: Array
    upper: Array


def _scores(X: Matrix, directions: Array) -> Array:
    """(rows, classes, directions): how far each direction moves each class's score."""
    out = np.zeros((X.shape[0], len(directions) + 1, directions.shape[2]))
    for k, block in enumerate(directions if directions.size else ()):
        out[:, k + 1] = X.predict(block[:-1].T, block[-1])
    return out


@dataclasses.dataclass(frozen=True)
class Intervals:
    design: Design
    theta: Array
    covariance: Covariance
    level: float
    has_offset: bool

    def _of_slab(self, X: Matrix, offset: Array | None) -> Array:
        """Normal intervals for each class's log-odds against all the others."""
        logs = X.predict(self.theta[:-1].T, self.theta[-1], offset, LOGARITHMS)
        moves, out = _scores(X, self.covariance.root), np.empty((3, *logs.shape))
        margins = special.ndtri((1 + self.level) / 2) * np.array([0, -1, 1])[:, None]
        for k in range(logs.shape[1]):
            others = np.where(np.arange(logs.shape[1]) == k, -np.inf, logs)
            rest = special.logsumexp(others, axis=1)
            change = moves[:, k] - np.einsum("ik,ikr->ir", np.exp(others - rest[:, None]), moves)
            out[:, :, k] = special.expit(
                logs[:, k] - rest + margins * np.linalg.norm(change, axis=1)
            )
        unknown = (
            np.abs(_scores(X, self.covariance.null)).max(axis=(1, 2), initial=0) > 10 * INVOLVED
        )
        out[1:, unknown] = np.nan
        return out

    def _on_block(self, number: int, X: Any, offset: Any) -> Array:
        matrix, offset = self.design.read(X, offset)
        slabs = matrix.slabs(self.covariance.root.shape[2] * (len(self.covariance.root) + 1))
        parts = [
            self._of_slab(slab, None if offset is None else offset[rows]) for rows, slab in slabs
        ]
        return np.concatenate(parts, axis=1).swapaxes(0, 1)

    def __call__(self, X: Any, offset: Any) -> ProbabilityInterval:
        self.design.check(X, "The model")
        n_classes = len(self.covariance.root) + 1
        offset = self.design.check_offset(offset, self.has_offset, n_classes)
        if is_dask(X):
            from ..data.blocks import Blocks

            out = Blocks(X, {"offset": offset}).lazy(np.empty((0, 3, n_classes)), self._on_block)
        else:
            out = self._on_block(0, X, offset)
        return ProbabilityInterval(
            *(out[:, part, 1] if n_classes == 2 else out[:, part] for part in range(3))
        )
