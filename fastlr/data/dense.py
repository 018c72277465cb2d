"""Dense matrices: NumPy arrays and memory-mapped files, read where they lie."""

import numpy as np

from ..kernels import passes
from ..kernels.dense import ColumnMajor, RowMajor, Strided
from ..kernels.jobs import Record
from ..kernels.threads import PARALLEL_WORK
from .grams import Frame, Grams
from .matrix import GRAM_COST, LINK_COST, SLAB, Array, Matrix
from .moments import Moments, safe_units

# A block of rows and the one being fetched share the first-level cache.
BLOCK_BYTES = 16_384
COLUMN_RUN = 1024  # rows of each column read in one go: long runs keep memory streaming
STRIDED_SCORES = 4  # with more, a contiguous copy repays its cost


def is_strided(values: Array) -> bool:
    """Whether neither rows nor columns are contiguous."""
    return values.itemsize not in values.strides and values.shape[1] > 1


def _rows_in_cache(values: Array, n_scores: int) -> int:
    row_bytes = values.shape[1] * values.itemsize
    rows = BLOCK_BYTES // row_bytes
    # Rows too long for that are read again from the second level, where more of them fit.
    fewest = 32 if n_scores > 1 else 16 if BLOCK_BYTES / 5 < row_bytes <= BLOCK_BYTES else 8
    return max(min(rows - rows % 16, 128), fewest)


class Dense(Matrix):
    """A two-dimensional array. One that `is_strided` can only predict."""

    is_sparse = False

    def __init__(self, values: Array) -> None:
        self.values, self.shape, self.size = values, values.shape, values.size
        by_row = values.strides[1] == values.itemsize or values.shape[1] == 1
        self.by_column = not by_row and values.strides[0] == values.itemsize
        layout = RowMajor if by_row else ColumnMajor if self.by_column else Strided
        self.record = Record(layout(values.T if self.by_column else values), (values.dtype, 2, "A"))

    def block_rows(self, n_scores: int) -> int:
        if self.by_column:
            return COLUMN_RUN if n_scores <= 16 else COLUMN_RUN // 4
        return _rows_in_cache(self.values, n_scores)

    def take(self, rows: Array) -> "Dense":
        if self.values.flags.c_contiguous:  # np.take is quicker, but would copy any other input
            return Dense(self.values.take(rows, axis=0))
        if self.values.flags.f_contiguous:
            return Dense(self.values.T.take(rows, axis=1).T)
        return Dense(np.ascontiguousarray(self.values[rows]))

    def take_columns(self, columns: Array) -> "Dense":
        if self.values.flags.c_contiguous:
            return Dense(self.values.take(columns, axis=1))
        return Dense(np.ascontiguousarray(self.values[:, columns]))

    def _find_not_finite(self) -> tuple[int, int, float] | None:
        step = max(SLAB // self.shape[1], 1)
        for start in range(0, self.shape[0], step):
            bad = ~np.isfinite(self.values[start : start + step])
            if bad.any():
                row, column = divmod(int(bad.argmax()), self.shape[1])
                return start + row, column, self.values[start + row, column]
        return None

    def _most_partial_sums(self) -> float:
        return self.shape[0] / 400

    def gram_cost(self, width: int) -> float:
        return 100 + 3 * width + GRAM_COST * width * (width + 32) / 2

    def moments(self, weights: Array | None) -> Moments:
        # Measuring from a row that counts keeps a large mean from cancelling a small spread.
        frame = np.ones((2, self.shape[1]))
        frame[0] = self.values[0 if weights is None else weights.argmax()]
        sums = self._moment_sums(weights, frame)
        if (units := safe_units(sums[2])) is not None:
            frame[1] = units
            sums = self._moment_sums(weights, frame)
        self._check_sums(sums)
        total = self.shape[0] if weights is None else weights.sum()
        return Moments.from_sums(sums, frame[0], frame[1], total)

    def predict(
        self, coef: Array, intercept: Array, offset: Array | None = None, kind: int = passes.SCORES
    ) -> Array:
        if len(coef) > STRIDED_SCORES and is_strided(self.values):
            return Dense(np.ascontiguousarray(self.values)).predict(coef, intercept, offset, kind)
        return super().predict(coef, intercept, offset, kind)

    def row_products(self, centre: Array, weights: Array) -> Array:
        """(X - centre) diag(weights) (X - centre)ᵀ"""
        n = self.shape[0]
        frame, term = Frame(np.arange(n), np.zeros(n), np.ones(n)), np.array([[0, -1]])
        grams = Grams(Dense(self.values.T), frame, term, weights[None], row_shift=centre).run()
        return grams[0, :n, :n]


def sigmoids(scores: Array) -> Array:
    """Of each entry of a contiguous float64 vector."""
    work, out = len(scores) * LINK_COST / 2, np.empty(len(scores))
    if work < PARALLEL_WORK:
        passes.sigmoid_few(scores[None], out)
    else:
        X = Dense(scores[:, None])
        X.job(passes.sigmoids, passes.Sigmoids(X.edges(work, summing=False), out), work).run()
    return out


def sweep_few(X: Array, y: Array, theta: Array) -> Array | None:
    """[J, dJ] for a small C-ordered array; None if the full path must have a look."""
    if X.ndim != 2 or not 0 < X.size < PARALLEL_WORK - LINK_COST * len(X):
        return None
    out, compiled = np.empty(X.shape[1] + 2), passes.sweep_few(X.dtype)
    try:
        return out if compiled(X, y.astype(float), theta, _rows_in_cache(X, 1), out) else None
    except TypeError:  # another order or number of dimensions, or theta is not float64
        return None


def predict_few(X: Array, coef: Array, intercept: Array, kind: int) -> Array | None:
    """`Matrix.predict` for a small C-ordered array; None if the full path must have a look."""
    out = np.empty((len(X), passes.output_width(len(coef), kind)))
    try:
        return out if passes.predict_few(X.dtype)(X, coef, intercept, kind, out) else None
    except TypeError:  # X is not C-ordered, or the coefficients are not float64 either
        return None
