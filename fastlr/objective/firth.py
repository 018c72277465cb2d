"""Firth's bias-reducing penalty: minus half the log-determinant of the Fisher information."""

import math

from scipy.linalg import lapack

from ..data.local import LocalRows
from ..data.matrix import Array
from .logistic import Objective, Point


class FirthObjective(Objective):
    """For two classes, with no other penalty."""

    basis: Array  # spans the directions of t that change any score
    root: Array  # root·rootᵀ inverts the mean information at the last point evaluated

    def loss(self, theta: Array) -> tuple[float, Array]:
        information = self.basis.T.dot(self.hessian(theta)[0, :, 0]).dot(self.basis)
        loss, gradient = self.rows.evaluate(theta)
        L, failed = lapack.dpotrf(information, 1)
        if failed or not math.isfinite(loss):
            return math.inf, gradient
        self.root = self.basis.dot(lapack.dtrtri(L, 1)[0].T)
        (pull,) = self.rows.total(LocalRows.leverage_gradient, theta, self.original(self.root))
        half_log_determinant = sum(map(math.log, L.diagonal().tolist()))
        return loss - half_log_determinant, gradient + pull / self.weight

    def noise(self, point: Point) -> float:
        return super().noise(point) + 1e-13 * len(self.basis) / self.weight
