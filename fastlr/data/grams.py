"""The job that forms Gram matrices, bound to its buffers."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import gram, threads
from ..kernels.jobs import WORK_PER_CALL, Job, Record, power_of_two
from ..kernels.policy import NO_MATRIX, NO_VECTOR, VECTOR_BYTES
from . import memory

if TYPE_CHECKING:
    from .matrix import Matrix

Array = NDArray[Any]

MOST_CHUNKS = 16
SPLIT_WORK = 150_000  # the fewest values worth a further split of one term's rows
ENTRY_WORK = 30  # of clearing, mirroring and adding up one entry of a split's own matrix
NO_LENGTHS = np.empty(0, np.float32)


class Frame(NamedTuple):
    """Columns of X, each taken as (x - shift)·unit."""

    columns: Array
    shift: Array
    unit: Array


class Grams:
    """Σ w·zzᵀ for each term, where z is a row in the frame and then a 1; see `gram.Grams`.

    `sample` holds the number of rows to expect for each term, the rates and the row lengths.
    Each `run` reads `factors` anew, and may overwrite the last result.
    """

    def __init__(
        self,
        X: "Matrix",
        frame: Frame,
        terms: Array,
        factors: Array,
        weights: Array = NO_VECTOR,
        sample: tuple[int, Array, Array] | None = None,
        dtype: Any = np.float64,
        row_shift: Array = NO_VECTOR,
    ) -> None:
        n, width = X.shape[0], len(frame.columns) + 1
        n_used, rates, lengths = sample or (n, NO_MATRIX, NO_LENGTHS)
        each = n_used * X.gram_cost(width) + 4 * n
        work, splits = len(terms) * each, 1
        if work >= threads.PARALLEL_WORK:
            most = min(MOST_CHUNKS / len(terms), each / (ENTRY_WORK * width**2 + SPLIT_WORK))
            room = max(X.size * X.values.dtype.itemsize / 10, 2**22) / np.dtype(dtype).itemsize
            splits = max(power_of_two(min(most, room / width**2)), 2 if len(terms) == 1 else 1)
        n_chunks, dtype = len(terms) * splits, np.dtype(dtype)
        n_workers, lanes = threads.for_work(work, n_chunks), VECTOR_BYTES // dtype.itemsize
        padded, scratch = -(-width // lanes) * lanes, (n_workers, max(gram.SCAN_ROWS, width) + 16)
        out = memory.zeros((n_chunks, width, padded), dtype)
        arguments = gram.Grams(
            terms,
            factors,
            weights,
            rates,
            lengths,
            np.empty(X.shape[1] if X.is_sparse else width - 1, np.int64),
            np.empty((2, width - 1)),
            row_shift,
            np.array((0, n)),
            splits,
            np.empty((n_workers, gram.SCAN_ROWS), np.int64),
            np.empty((n_workers, 3, gram.SCAN_ROWS)),
            np.empty(scratch, np.int64),
            np.empty(scratch),
            memory.zeros((n_workers, 0 if X.is_sparse else gram.SCAN_ROWS, padded), dtype),
            out,
        )
        record = Record(arguments, *[(dtype, 3, "C", True)] * 2)
        # No chunk may run so long at a stretch that Ctrl-C goes unnoticed.
        stages = min(math.ceil(each / splits / (4 * WORK_PER_CALL)), n)
        self.spans = [(n * stage // stages, n * (stage + 1) // stages) for stage in range(stages)]
        self.arguments, self.work = arguments, work
        self.job = Job(gram.grams, X.record, record, n_chunks, n_workers, work / stages)
        self.parts = out.reshape(len(terms), splits, width, padded)[..., :width]
        self.X = X
        self.frame: Frame | None = None
        self.in_frame(frame)

    def in_frame(self, frame: Frame) -> "Grams":
        """Itself, turned to another frame of as many columns."""
        if frame is not self.frame:
            stored, bound = self.X.stored_frame(frame), self.arguments
            bound.columns[:], bound.frame[0], bound.frame[1] = stored
            self.frame, self.rest = frame, None
            if stored is not frame:
                self.rest = np.append((frame.shift - stored.shift) * frame.unit, 0.0)
        return self

    def run(self) -> Array:
        for span in self.spans:
            self.arguments.span[:] = span
            self.job.run()
        grams = self.parts[:, 0] if self.parts.shape[1] == 1 else self.parts.sum(axis=1)
        if self.rest is not None:  # the centring that a sparse layout could not apply
            pull = grams[:, -1] - grams[:, -1, -1:] * self.rest / 2
            correction = self.rest[:, None] * pull[:, None, :]
            grams -= correction
            grams -= correction.swapaxes(1, 2)
        return grams
