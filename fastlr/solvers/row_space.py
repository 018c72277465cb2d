"""Wide dense data under an L2 penalty. The optimum is a combination of the rows, so n numbers do.

With K = X Λ⁻¹ Xᵀ = LLᵀ, a fit on the n columns of L has the same scores and the same penalty.
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ..data.dense import Dense
from ..data.matrix import Array
from ..data.rows import LocalRows, Rows
from ..objective.penalty import Penalty

MOST_ROWS = 1200  # beyond this, forming K costs more than the passes that it saves
DOMINANT = 1e6  # a column this much stronger than most would drown them in K, and stays apart


def applies(rows: Rows, penalty: Penalty) -> bool:
    n, p = rows.shape
    dense = isinstance(rows, LocalRows) and not rows.is_sparse
    few_free = len(penalty.free_columns(p)) < min(n, p / 2)
    return dense and penalty.is_smooth and few_free and n <= MOST_ROWS and p >= max(1.5 * n, 64)


class RowSpace:
    """The smaller problem, as `rows` and `penalty`, and the way back from it."""

    def __init__(self, rows: LocalRows, penalty: Penalty, fit_intercept: bool) -> None:
        assert isinstance(rows.X, Dense)
        self.X, (mean, spread, *_) = rows.X, rows.moments
        self.centre = mean if fit_intercept else np.zeros_like(mean)
        with np.errstate(all="ignore"):
            factors = np.ones_like(mean) if penalty.factors is None else penalty.factors
            factors = factors * spread**2 if penalty.standardize else factors
            size = spread if fit_intercept else np.hypot(spread, mean)
            strength = np.where(size > 0, size**2 / factors, 0.0)
            typical = np.median(strength[size > 0][:: len(size) // 256 + 1]) if size.any() else 0
            apart = ~(strength <= DOMINANT * min(typical, 1e200))
            self.weights = np.where(apart | (size == 0), 0.0, 1 / factors)
        self.apart = np.flatnonzero(apart)
        factor, order, rank, _ = lapack.dpstrf(
            self.X.row_products(self.centre, self.weights), lower=1
        )
        L = np.tril(factor[:, :rank])
        self.pivots, self.triangle = order[:rank] - 1, L[:rank]
        columns = np.zeros((len(L), max(rank + len(self.apart), 1)))
        columns[order - 1, :rank] = L
        columns[:, rank : rank + len(self.apart)] = self.X.values[:, self.apart]
        self.rows = rows.with_matrix(Dense(columns))
        reduced = np.ones(columns.shape[1])
        reduced[rank : rank + len(self.apart)] = factors[self.apart]
        self.penalty = Penalty(factors=reduced)

    def expand(self, small: Array) -> Array:
        """θ for X, from θ for the smaller problem."""
        rank, alpha = len(self.pivots), np.zeros((self.X.shape[0], small.shape[1]))
        if rank:
            alpha[self.pivots] = solve_triangular(
                self.triangle, small[:rank], "T", lower=True, check_finite=False
            )
        products = self.X.transposed_product(alpha.T).T - self.centre[:, None] * alpha.sum(axis=0)
        coef = self.weights[:, None] * products
        intercept = small[-1] - self.centre.dot(coef)
        coef[self.apart] = small[rank : rank + len(self.apart)]
        return np.vstack((coef, intercept))
