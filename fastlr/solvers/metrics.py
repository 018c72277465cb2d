"""Approximations of the Hessian that are cheap to solve with, from the cheapest to the best."""

import numpy as np

from ..data.matrix import Array
from ..objective.logistic import Objective, Point, dot
from .costs import Plan
from .factor import Factor, PackedFactor

# With more columns than rows can determine, many directions have the penalty's curvature alone.
# Scaling columns fully would spread that one eigenvalue out.
DATA_SHARE = 0.5
COUPLING = 0.1  # the square of a column's curvature-weighted mean, as a share of its variance


def typical_curvature(objective: Objective, loss: float) -> float:
    """A row's p(1 - p), on average and for one score, follows the loss."""
    return min(max(abs(loss) / 3, 1e-100), 0.25) / max(objective.shape[1] / 2, 1)


class Diagonal:
    """The columns' variances and the penalty. It needs no pass."""

    def __init__(self, objective: Objective, point: Point, data_share: float = DATA_SHARE) -> None:
        self.objective, self.curvature = objective, typical_curvature(objective, point.loss)
        diagonal = data_share * self.curvature * objective.variance + objective.l2
        diagonal[-1] = self.curvature
        self.inverse = objective.moves / np.maximum(diagonal, 1e-200)

    def solve(self, gradient: Array) -> Array:
        return gradient * self.inverse

    def bound(self, gradient: Array) -> float:
        """The gap is at most Σ g² / (2·l2), since the penalty alone curves that much.

        That holds at the best intercept. Going there adds a gain, and changes each slope.
        """
        l2, along = np.maximum(self.objective.l2[:-1], 1e-200), dot(gradient[-1], gradient[-1])
        coupling = (
            COUPLING * float((self.objective.variance[:-1] / l2).sum()) + 100 / self.curvature
        )
        return (dot(gradient[:-1], gradient[:-1] / l2) + along * coupling) / 2


class ByClass:
    """The softmax Hessian without the blocks that couple classes."""

    def __init__(self, objective: Objective, theta: Array, plan: Plan) -> None:
        blocks = objective.class_hessians(theta, plan.share, plan.dtype)
        self.factors = [PackedFactor(objective.regularise(block)) for block in blocks]

    def solve(self, gradient: Array) -> Array:
        step = np.empty(gradient.shape)
        for k, factor in enumerate(self.factors):
            step[:, k] = factor.solve(gradient[:, k])
        step -= step.mean(axis=1, keepdims=True)  # moving all classes alike changes no probability
        return step


class Whole:
    """The Hessian."""

    def __init__(self, objective: Objective, theta: Array, plan: Plan) -> None:
        H = objective.hessian(theta, plan.share, plan.dtype)
        if (k := len(H)) > 1:  # stiffen the direction that moves all classes alike
            H += (np.einsum("aiaj->ij", H) / k**2)[:, None]
        self.H = objective.regularise(H)
        self.factors = [Factor(self.H)]

    def solve(self, gradient: Array) -> Array:
        step = self.factors[0].solve(gradient.T.ravel())
        return np.ascontiguousarray(step.reshape(gradient.shape[::-1]).T, dtype=float)
