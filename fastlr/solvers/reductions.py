"""Wide data under an L2 penalty, as a problem with fewer columns and the same optimum."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from ..data.dense import Dense
from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..data.sparse import Sparse
from ..objective.penalty import Penalty
from . import costs

FEWEST_COLUMNS = 64
MOST_ROWS = 1200  # beyond this, forming K costs more than the passes that it saves
DOMINANT = 1e6  # a column this much stronger than most would drown them in K, and stays apart


def choose(rows: Rows, penalty: Penalty) -> "type[RowSpace | MergedSingles] | None":
    """The reduction that pays, if any. Each offers `rows` and `penalty`, and `expand` for θ."""
    (n, p), n_free = rows.shape, len(penalty.free_columns(rows.shape[1]))
    if p < FEWEST_COLUMNS or not (isinstance(rows, LocalRows) and penalty.is_smooth):
        return None
    if rows.is_sparse:
        vectors_dominate = p > 2 * n and costs.step_work(rows) > max(1.5 * rows.work, 1e7)
        return MergedSingles if vectors_dominate and not (n_free or penalty.standardize) else None
    pays = n <= MOST_ROWS and p >= 1.5 * n and not costs.is_tiny(rows)
    return RowSpace if pays and n_free < min(n, p / 2) else None


class RowSpace:
    """For dense data. The optimum is a combination of the rows, so n numbers describe it.

    With K = X Λ⁻¹ Xᵀ = LLᵀ, a fit on the n columns of L has the same scores and the same penalty.
    """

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


class MergedSingles:
    """For sparse data. About half of the words of a corpus occur in one document only.

    The coefficients of a row's own columns are in proportion to its entries there, so one column
    can stand for them all.
    """

    def __init__(self, rows: LocalRows, penalty: Penalty, fit_intercept: bool) -> None:
        X, factors = rows.X, np.ones(rows.shape[1]) if penalty.factors is None else penalty.factors
        counts = np.bincount(X.values.indices[: X.size], minlength=X.shape[1])
        self.n_columns, self.shared = X.shape[1], np.flatnonzero(counts > 1)
        self.singles = np.flatnonzero(counts == 1)
        own, inverse = X.take_columns(self.singles).values, 1 / factors[self.singles]
        lengths = np.sqrt(own.power(2) @ inverse)
        used = np.flatnonzero(lengths)
        self.directions = (own[used] * inverse / lengths[used, None]).T.tocsr()
        merged = sparse.csr_array(sparse.diags_array(lengths))[:, used]
        parts = X.take_columns(self.shared).values, merged, sparse.csr_array((len(lengths), 1))
        self.rows = rows.with_matrix(Sparse(sparse.hstack(parts, "csr")))
        self.penalty = Penalty(factors=np.r_[factors[self.shared], np.ones(len(used) + 1)])

    def expand(self, small: Array) -> Array:
        theta = np.zeros((self.n_columns + 1, small.shape[1]))
        theta[self.shared], theta[-1] = small[: len(self.shared)], small[-1]
        theta[self.singles] = self.directions @ small[len(self.shared) : -2]
        return theta
