"""Firth's bias-reducing penalty: minus half the log-determinant of the Fisher information."""

import math

import numpy as np
from scipy.linalg import lapack

from ..data.matrix import Array
from ..data.rows import LocalRows, Rows
from ..kernels.passes import PROBABILITIES
from .logistic import Objective, Point
from .penalty import Penalty


def _leverage_gradient(rows: LocalRows, theta: Array, root: Array) -> tuple[Array]:
    """Σ h·(p - ½)·[x, 1], where a row's leverage h is its curvature times |[x, 1]·root|²."""
    factors = rows.X.squared_norms(root) * rows.curvatures(theta)
    factors *= rows.scores(theta, PROBABILITIES)[:, 1] - 0.5
    return (np.append(rows.X.transposed_product(factors), factors.sum()),)


class FirthObjective(Objective):
    """For two classes. `basis` spans the directions of t that change any score."""

    def __init__(self, rows: Rows, fit_intercept: bool, basis: Array) -> None:
        super().__init__(rows, Penalty(), fit_intercept)
        self.basis = basis
        self.root = basis  # root·rootᵀ inverts the mean information at the last point evaluated

    def loss(self, theta: Array) -> tuple[float, Array]:
        information = self.basis.T @ self.hessian(theta)[0, :, 0] @ self.basis
        loss, gradient = self.rows.evaluate(theta)
        L, failed = lapack.dpotrf(information, 1)
        if failed or not math.isfinite(loss):
            return math.inf, gradient
        self.root = self.basis @ lapack.dtrtri(L, 1)[0].T
        root = self.original(self.root) / math.sqrt(self.weight)
        (pull,) = self.rows.total(_leverage_gradient, theta, root)
        return loss - float(np.log(L.diagonal()).sum()), gradient + pull[:, None]

    def noise(self, point: Point) -> float:
        return super().noise(point) + 1e-13 * len(self.basis) / self.weight
