"""Cholesky factors of matrices that rounding may have left just short of positive definite."""

import numpy as np
from scipy.linalg import blas, lapack

from ..data.matrix import Array

# The diagonal is raised by this share of itself: a little over the rounding of a Gram matrix.
RIDGES = {np.dtype(np.float64): 1e-14, np.dtype(np.float32): 1e-6}
FLOORS = {np.dtype(np.float64): 1e-200, np.dtype(np.float32): 1e-25}
_POTRF = {np.dtype(np.float64): lapack.dpotrf, np.dtype(np.float32): lapack.spotrf}
_PACK = {np.dtype(np.float64): lapack.dtrttp, np.dtype(np.float32): lapack.strttp}
_PPTRS = {np.dtype(np.float64): lapack.dpptrs, np.dtype(np.float32): lapack.spptrs}
_TRSV = {np.dtype(np.float64): blas.dtrsv, np.dtype(np.float32): blas.strsv}


class Factor:
    """H + ridge·diag(H) = LLᵀ, with the least ridge that works."""

    def __init__(self, H: Array) -> None:
        self.ridge, self.diagonal = RIDGES[H.dtype], np.abs(H.diagonal()) + FLOORS[H.dtype]
        while True:
            raised = H.copy()
            raised.reshape(-1)[:: len(H) + 1] = self.diagonal * (1 + self.ridge)
            self.L, failed = _POTRF[H.dtype](raised.T, 1, 0, 1)
            if not failed:
                return
            if self.ridge > 1e10:
                raise FloatingPointError("The Hessian is not finite: rescale X or the weights.")
            self.ridge *= 30

    @property
    def leans_on_ridge(self) -> bool:
        """Whether some direction owes much of its curvature to the ridge."""
        probe = np.sqrt(self.diagonal) * np.cos(np.arange(len(self.diagonal)) ** 2)
        step = self.solve(probe)  # one inverse iteration brings out the weakest directions
        return self.ridge_part(step) > 0.02 * float(probe.dot(step))

    def ridge_part(self, step: Array) -> float:
        """The ridge's share of step·H·step."""
        return self.ridge * float(np.square(step, dtype=float).dot(self.diagonal))

    def solve(self, vector: Array) -> Array:
        trsv = _TRSV[self.L.dtype]
        return trsv(self.L, trsv(self.L, vector, 1, 0, 1), 1, 0, 1, 1, 0, 1)


class PackedFactor(Factor):
    """Keeps only the triangle: half the memory to hold, and to read in each of many solves."""

    def __init__(self, H: Array) -> None:
        super().__init__(H)
        self.L = _PACK[H.dtype](self.L, "L")[0]

    def solve(self, vector: Array) -> Array:
        return _PPTRS[self.L.dtype](len(vector), self.L, vector[:, None], 1)[0][:, 0]
