"""SciPy sparse matrices. The caller's arrays are read in place and never changed."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ..kernels import passes, threads
from ..kernels.jobs import Record
from ..kernels.policy import NO_MATRIX
from ..kernels.sparse import Compressed, Repeats, Selection, find_repeats, select_columns
from .dense import Dense
from .grams import Frame
from .matrix import Array, Matrix
from .moments import Moments, safe_units

ENTRY_COST = 3  # of a stored entry, in dense values read
# A column whose spread is under this share of its mean has no zeros, and is centred entry by entry.
NEARLY_CONSTANT = 1e-4


def _unsigned(indices: Array) -> Array:
    return np.ascontiguousarray(indices).view(f"u{indices.itemsize}")


def check_structure(X: Any) -> None:
    """Refuse CSR, CSC or BSR arrays that would send a kernel out of bounds."""
    rows, columns = np.floor_divide(X.shape, getattr(X, "blocksize", 1))
    n_major, n_minor = (columns, rows) if X.format == "csc" else (rows, columns)
    indptr, problem = X.indptr, None
    if X.indices.dtype.kind != "i" or indptr.dtype.kind != "i" or X.indices.ndim != 1:
        problem = "indices and indptr must be one-dimensional arrays of signed integers"
    elif indptr.shape != (n_major + 1,) or indptr[0] != 0 or (indptr[1:] < indptr[:-1]).any():
        problem = f"indptr must have {n_major + 1} entries, start at 0 and never decrease"
    elif indptr[-1] > min(len(X.indices), len(X.data)):
        problem = "indptr points past the end of indices or data"
    elif indptr[-1] and _unsigned(X.indices[: indptr[-1]]).max() >= n_minor:
        problem = f"indices must lie between 0 and {n_minor - 1}"
    if problem:
        raise ValueError(f"The sparse matrix X is corrupt: {problem}.")


class Sparse(Matrix):
    """A CSR matrix whose structure has been checked. Its rows need not be sorted."""

    is_sparse = True

    def __init__(self, values: Any) -> None:
        self.values, self.shape, self.size = values, values.shape, int(values.indptr[-1])
        data = np.ascontiguousarray(values.data)
        layout = Compressed(data, _unsigned(values.indices), _unsigned(values.indptr))
        self.record = Record(layout, *((part.dtype, 1) for part in layout))

    def without_repeats(self) -> "Sparse":
        """Itself, or if a row stores a column twice, a copy that holds their sum."""
        edges = self.edges(self.size, summing=False)
        n_workers = threads.for_work(self.size, len(edges) - 1)
        last_row = np.zeros((n_workers, self.shape[1]), np.int64)  # sorted rows never touch it
        arguments = Repeats(edges, last_row, np.zeros(len(edges), np.int64))
        self.job(find_repeats, arguments, self.size).run()
        if not arguments.found.any():
            return self
        old = self.values
        parts = old.data.astype(float), old.indices.copy(), old.indptr.copy()
        summed = sparse.csr_array(parts, shape=self.shape)
        summed.sum_duplicates()
        return Sparse(summed)

    def work(self, n_scores: int) -> float:
        return super().work(n_scores) + (ENTRY_COST - 1) * self.size * math.sqrt(n_scores)

    def block_rows(self, n_scores: int) -> int:
        return (
            16 if self.size > 60 * self.shape[0] else 32 if self.size > 20 * self.shape[0] else 128
        )

    def take(self, rows: Array) -> "Sparse":
        return Sparse(self.values[rows])

    def take_columns(self, columns: Array) -> "Sparse":
        edges, indptr = self.edges(self.size, summing=False), np.zeros(self.shape[0] + 1, np.int64)
        counting = Selection(
            edges, self._slots(columns), indptr, np.empty(0), np.empty(0, np.int32)
        )
        self.job(select_columns, counting, self.size).run()
        size = np.cumsum(indptr, out=indptr)[-1]
        copying = counting._replace(data=np.empty(size), indices=np.empty(size, np.int32))
        if size:
            self.job(select_columns, copying, self.size).run()
        parts = copying.data, copying.indices, indptr.astype(np.int32) if size < 2**31 else indptr
        return Sparse(sparse.csr_array(parts, shape=(self.shape[0], len(columns))))

    def _find_not_finite(self) -> tuple[int, int, float] | None:
        X = self.values
        bad = np.flatnonzero(~np.isfinite(X.data[: self.size]))
        if not len(bad):
            return None
        row = np.searchsorted(X.indptr, bad[0], side="right") - 1
        return int(row), int(X.indices[bad[0]]), X.data[bad[0]]

    def _most_partial_sums(self) -> float:
        return self.size / self.shape[1] / 20

    def gram_cost(self, width: int) -> float:
        stored = self.size / self.shape[0]
        return 100 + ENTRY_COST * (stored + (min(stored, width) + 1) ** 2 * (1 + width / 1000))

    def moments(self, weights: Array | None) -> Moments:
        total = self.shape[0] if weights is None else weights.sum()
        shift, unit = np.zeros(self.shape[1]), np.ones(self.shape[1])
        sums = self._moment_sums(weights, NO_MATRIX)
        if (units := safe_units(sums[2])) is not None:
            unit = units
            sums = self._moment_sums(weights, np.array((shift, unit)))
        self._check_sums(sums)
        found = Moments.from_sums(sums, shift, unit, total)
        flat = (sums[3] >= total * (1 - 1e-12)) & (found.spread < NEARLY_CONSTANT * abs(found.mean))
        if flat.any():
            row = self.values[[0 if weights is None else weights.argmax()]].toarray()[0]
            shift[flat] = row[flat]
            sums = self._moment_sums(weights, np.array((shift, unit)))
            found = Moments.from_sums(sums, shift, unit, total)
        return found

    def stored_frame(self, frame: Frame) -> Frame:
        """The part of the frame that can be applied to stored entries alone."""
        far = np.abs(frame.shift * frame.unit) > 1 / NEARLY_CONSTANT
        if far.any():
            counts = np.bincount(self.values.indices[: self.size], minlength=self.shape[1])
            far &= counts[frame.columns] == self.shape[0]
        return Frame(self._slots(frame.columns), np.where(far, frame.shift, 0.0), frame.unit)

    def _slots(self, columns: Array) -> Array:
        slots = np.full(self.shape[1], -1)
        slots[columns] = np.arange(len(columns))
        return slots


def predict_by_column(X: Any, coef: Array, intercept: Array, offset: Any, kind: int) -> Array:
    """`Matrix.predict` for a CSC matrix, whose transpose is CSR."""
    scores = Sparse(X.T).transposed_product(coef).T
    if not np.isfinite(scores).all():
        Sparse(X.tocsr()).check_finite()
    if kind == passes.SCORES:
        return scores + intercept + (0.0 if offset is None else offset[:, None])
    return Dense(scores).predict(np.eye(len(coef)), intercept, offset, kind)
