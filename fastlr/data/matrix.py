"""A matrix in this process's memory, and the passes over it."""

import abc
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import passes, threads
from ..kernels.jobs import Job, Record, power_of_two
from ..kernels.policy import NO_VECTOR
from . import memory
from .grams import Frame
from .moments import Moments

Array = NDArray[Any]

MOST_CHUNKS = 128
CHUNK_WORK = 30_000  # the fewest values worth a chunk of their own
CLASS_COST = 0.25  # of a further class in a pass, relative to reading the value
LINK_COST = 12  # of the link for one score, in values read
GRAM_COST = 0.15  # of one float64 product in a Gram matrix, in values read
SPACING = 4  # unused rows between two workers' scratch, so that they share no cache line
SLAB = 2**19  # entries that NumPy handles at a time, where a whole copy would be too much


class Matrix(abc.ABC):
    """What dense and sparse matrices share."""

    is_sparse: bool
    values: Any  # the NumPy or SciPy array
    record: Record
    shape: tuple[int, int]
    size: int  # stored entries
    is_mapped = False  # a file, which must not be copied into memory
    names: Sequence[Any] | None = None  # of the columns, for error messages

    @abc.abstractmethod
    def __init__(self, values: Any) -> None: ...

    @abc.abstractmethod
    def block_rows(self, n_scores: int) -> int:
        """Rows to take at a time."""

    @abc.abstractmethod
    def take(self, rows: Array) -> "Matrix":
        """A copy of the given rows."""

    @abc.abstractmethod
    def take_columns(self, columns: Array) -> "Matrix":
        """A copy of the given columns, which are in increasing order."""

    @abc.abstractmethod
    def _find_not_finite(self) -> tuple[int, int, float] | None:
        """The row, column and value of a NaN or an infinity."""

    @abc.abstractmethod
    def _most_partial_sums(self) -> float:
        """How many sums over all columns cost little beside reading the matrix."""

    @abc.abstractmethod
    def moments(self, weights: Array | None) -> Moments:
        """The weighted mean, spread and reach of each column."""

    @abc.abstractmethod
    def gram_cost(self, width: int) -> float:
        """The work that one row adds to a Gram matrix of that many columns."""

    def oriented(self, by_class: Array) -> Array:
        """Swap between (..., classes, columns) and the order in which the kernels hold them."""
        return by_class.swapaxes(-1, -2) if self.is_sparse else by_class

    def zeros(self, n_scores: int, *stack: int) -> Array:
        """Coefficients, or a stack of them, as the kernels hold them."""
        shape = (self.shape[1], n_scores) if self.is_sparse else (n_scores, self.shape[1])
        return memory.zeros(stack + shape)

    def work(self, n_scores: int) -> float:
        """The cost of a pass, in values read."""
        return self.size * (1 + CLASS_COST * (n_scores - 1)) + LINK_COST * self.shape[0] * n_scores

    def edges(self, work: float, summing: bool = True) -> Array:
        """Where chunks begin. It depends on the data alone, never on the number of threads."""
        n = self.shape[0]
        if work < threads.PARALLEL_WORK:
            return np.array((0, n))
        most = min(work / CHUNK_WORK, MOST_CHUNKS, n / 16)
        count = power_of_two(min(most, max(self._most_partial_sums(), 2)) if summing else most)
        step = 16 if n > 500 * count else 1  # whole vectors, unless that unbalances the chunks
        return np.minimum(np.arange(count + 1) * (-(-n // (step * count)) * step), n)

    def job(self, task: Callable[..., None], arguments: Any, work: float) -> Job:
        """`task` on each chunk that `arguments.edges` marks."""
        n_chunks = len(arguments.edges) - 1
        n_threads = threads.for_work(work, n_chunks)
        return Job(task, self.record, Record(arguments), n_chunks, n_threads, work)

    def scratch(self, work: float, edges: Array, n_scores: int, block_rows: int) -> Array:
        """A block of scores for each worker."""
        n_workers = threads.for_work(work, len(edges) - 1)
        return memory.zeros((n_workers, n_scores + SPACING * (n_workers > 1), block_rows))

    def check_finite(self) -> None:
        """Raise if X holds a NaN or an infinity. Passes notice them at no cost, then call this."""
        if found := self._find_not_finite():
            row, column, value = found
            name = column if self.names is None else repr(self.names[column])
            what = "NaN, a missing value," if np.isnan(value) else "infinity"
            raise ValueError(
                f"Input X contains {what} in column {name} (row {row}). "
                "Drop those rows or fill them in, for example with sklearn.impute.SimpleImputer."
            )

    def predict(
        self, coef: Array, intercept: Array, offset: Array | None = None, kind: int = passes.SCORES
    ) -> Array:
        """Scores, probabilities or their logarithms; `coef` is (classes, columns)."""
        width = passes.output_width(len(coef), kind)
        work, block_rows = self.work(len(coef)), self.block_rows(len(coef))
        edges, out = self.edges(work, summing=False), np.empty((self.shape[0], width))
        arguments = passes.Prediction(
            np.ascontiguousarray(self.oriented(coef), dtype=float),
            np.ascontiguousarray(intercept, dtype=float),
            NO_VECTOR if offset is None else offset,
            kind,
            edges,
            block_rows,
            self.scratch(work, edges, len(coef) + 1, block_rows),
            out,
            np.empty(len(edges) - 1),
        )
        self.job(passes.predict, arguments, work).run()
        if arguments.poison.any():
            self.check_finite()
            if kind == passes.BEST or np.isnan(out).any():
                raise ValueError("The scores overflow: X or the coefficients are too large.")
        return out

    def slabs(self, width: int) -> Iterator[tuple[slice, "Matrix"]]:
        """Ranges of rows so short that a result `width` wide stays in cache."""
        step = max(SLAB // width, 256)
        if step >= self.shape[0]:
            yield slice(None), self
            return
        for start in range(0, self.shape[0], step):
            rows = slice(start, start + step)
            yield rows, type(self)(self.values[rows])

    def transposed_product(self, factors: Array) -> Array:
        """factors @ X"""
        work, factors = self.work(len(factors)), np.ascontiguousarray(factors, dtype=float)
        edges = self.edges(work)
        sums = self.zeros(len(factors), len(edges) - 1)
        arguments = passes.Product(factors, edges, self.block_rows(len(factors)), sums)
        self.job(passes.transposed_product, arguments, work).run()
        return self.oriented(sums.sum(axis=0))

    def _moment_sums(self, weights: Array | None, frame: Array) -> Array:
        """Σw·d, Σw·d², max |d| and, if sparse, Σw over stored entries: (4, columns)."""
        work, block_rows = self.work(1), self.block_rows(1)
        edges = self.edges(work)
        given = np.ones(block_rows) if weights is None else weights
        parts = self.zeros(4, len(edges) - 1)
        arguments = passes.Moments(given, weights is not None, frame, edges, block_rows, parts)
        self.job(passes.moments, arguments, work).run()
        if len(parts) == 1:
            return self.oriented(parts[0])
        with np.errstate(all="ignore"):
            sums = self.oriented(parts.sum(axis=0))
        sums[2] = self.oriented(parts)[:, 2].max(axis=0)
        return sums

    def _check_sums(self, sums: Array) -> None:
        if not math.isfinite(sums[1].max()):
            self.check_finite()
            raise ValueError("X has values too large to sum; the limit is 1e300. Rescale them.")

    def lengths(self, frame: Frame) -> Array:
        """The squared length of each row in the frame of all columns."""
        work, out = self.work(1), np.empty(self.shape[0], np.float32)
        edges, pair = self.edges(work, summing=False), np.array((frame.shift, frame.unit))
        self.job(passes.lengths, passes.Lengths(pair, edges, self.block_rows(1), out), work).run()
        return out

    def stored_frame(self, frame: Frame) -> Frame:
        """The frame as this layout's Gram kernel takes it."""
        return frame
