"""Row operations of compressed sparse rows. Indices must have been checked to be in range."""

from typing import Any, NamedTuple

import numpy as np

from .policy import Indices, IntMatrixOut, Ints, IntsOut, VectorOut
from .vectors import (
    LANES,
    Value,
    Variable,
    View,
    first_lanes,
    full,
    loop,
    minimum,
    vectorized,
    when,
)

# Classes taken together, and how many entries ahead to fetch their coefficients.
WIDTH, AHEAD = 3 * LANES, 20


def _entries(indices: View, indptr: View, i: Value, target: View, k: Value) -> Any:
    for e in loop(indptr[i], indptr[i + 1]):
        upcoming = indices[minimum(e + AHEAD, indices.shape[0] - 1)]
        for line in range(0, WIDTH * 8, 64):
            target.prefetch(upcoming, k, ahead=line)
        yield e


def _unrolled(data: View, indices: View, indptr: View, i: Value) -> Any:
    """(entry, its place among four) for row i. Meanwhile fetch from the next block."""
    first, last = indptr[i], indptr[i + 1]
    whole, ahead = last - (last - first) % 4, indptr[indptr.shape[0] - 1] - indptr[0]
    for e in loop(first, whole, 4):
        data.prefetch(e + ahead)
        indices.prefetch(e + ahead)
        yield from ((e + way, way) for way in range(4))
    for e in loop(whole, last):
        yield e, 0


@vectorized
def _scores(data: View, indices: View, indptr: View, coef: View, block: View) -> None:
    n_classes, n_rows = block.shape
    with when(n_classes.equals(1)):
        for i in loop(0, n_rows):
            # Four sums, so that each addition need not wait for the last.
            parts = [Variable(full(0.0).lane(0)) for _ in range(4)]
            for e, way in _unrolled(data, indices, indptr, i):
                parts[way].value += data.real(e) * coef.flat(indices[e])
            block[0, i] += (parts[0].value + parts[1].value) + (parts[2].value + parts[3].value)
    with when(n_classes > 1):
        for i in loop(0, n_rows):
            for k in loop(0, n_classes, WIDTH):
                total, mask = Variable(full(0.0, WIDTH)), first_lanes(n_classes - k, WIDTH)
                for e in _entries(indices, indptr, i, coef, k):
                    total.value += coef.load(indices[e], k, mask=mask) * data.real(e)
                for lane in loop(0, minimum(n_classes - k, WIDTH)):
                    block[k + lane, i] += total.value.lane(lane)


@vectorized
def _gradient(data: View, indices: View, indptr: View, block: View, sums: View) -> None:
    n_classes, n_rows = block.shape
    with when(n_classes.equals(1)):
        for i in loop(0, n_rows):
            residual = block[0, i]
            for e, _ in _unrolled(data, indices, indptr, i):
                sums.add_flat(indices[e], data.real(e) * residual)
    with when(n_classes > 1):
        for i in loop(0, n_rows):
            for k in loop(0, n_classes, WIDTH):
                residuals, mask = Variable(full(0.0, WIDTH)), first_lanes(n_classes - k, WIDTH)
                for lane in loop(0, minimum(n_classes - k, WIDTH)):
                    residuals.value = residuals.value.with_lane(lane, block[k + lane, i])
                for e in _entries(indices, indptr, i, sums, k):
                    sums.add(residuals.value * data.real(e), indices[e], k, mask=mask)


class Compressed(NamedTuple):
    """CSR arrays. The indices are unsigned, which spares Numba's test for negative ones."""

    data: Any
    indices: Any
    indptr: Any

    def add_scores(X, start: int, stop: int, coef: Any, block: Any) -> None:
        _scores(X.data, X.indices, X.indptr[start : stop + 1], coef, block)

    def add_gradient(X, start: int, stop: int, block: Any, sums: Any) -> None:
        _gradient(X.data, X.indices, X.indptr[start : stop + 1], block, sums)

    def add_moments(X, start: int, stop: int, weights: Any, frame: Any, sums: Any) -> None:
        for i in range(start, stop):
            weight = weights[i - start]
            for e in range(X.indptr[i], X.indptr[i + 1]):
                j = X.indices[e]
                d = np.float64(X.data[e])
                if len(frame):
                    d = (d - frame[0, j]) * frame[1, j]
                sums[j, 0] += weight * d
                sums[j, 1] += weight * d * d
                sums[j, 2] = max(sums[j, 2], abs(d) if weight > 0 else 0.0)
                sums[j, 3] += weight

    def set_lengths(X, start: int, stop: int, frame: Any, out: Any) -> None:
        for i in range(start, stop):
            total = 0.0
            for e in range(X.indptr[i], X.indptr[i + 1]):
                j = X.indices[e]
                total += ((X.data[e] - frame[0, j]) * frame[1, j]) ** 2
            out[i - start] = total

    def add_gram(X, rows: Any, weights: Any, job: Any, worker: int, gram: Any) -> None:
        slots, values = job.slots[worker], job.values[worker]
        for r in range(len(rows)):
            count = 0
            for e in range(X.indptr[rows[r]], X.indptr[rows[r] + 1]):
                slot = job.columns[X.indices[e]]
                if slot >= 0:
                    slots[count] = slot
                    values[count] = (X.data[e] - job.frame[0, slot]) * job.frame[1, slot]
                    count += 1
            slots[count], values[count] = len(gram) - 1, 1.0
            for a in range(count + 1):
                slot, weighted = np.uint64(slots[a]), weights[r] * values[a]
                for b in range(a, count + 1):
                    other = np.uint64(slots[b])
                    gram[min(slot, other), max(slot, other)] += weighted * values[b]


class Repeats(NamedTuple):
    edges: IntsOut
    last_row: IntMatrixOut  # (workers, columns), zero on entry
    found: IntsOut


def find_repeats(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """Whether any row stores a column twice."""
    X, job = matrix[0], arguments[0]
    for i in range(job.edges[chunk], job.edges[chunk + 1]):
        row = X.indices[X.indptr[i] : X.indptr[i + 1]]
        disorder = 0
        for e in range(len(row) - 1):
            disorder += row[e] >= row[e + 1]
        if disorder:
            for j in row:
                if job.last_row[worker, j] == i + 1:
                    job.found[chunk] = 1
                job.last_row[worker, j] = i + 1


class Selection(NamedTuple):
    edges: Ints
    slots: Ints  # each column's new index, or -1
    indptr: IntsOut
    data: VectorOut
    indices: Indices


def select_columns(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """With no room for data, count each row's kept entries into `indptr`; else copy them."""
    X, job = matrix[0], arguments[0]
    for i in range(job.edges[chunk], job.edges[chunk + 1]):
        e, last = np.uint64(X.indptr[i]), np.uint64(X.indptr[i + 1])
        if not len(job.data):
            count = 0
            for j in X.indices[e:last]:
                count += job.slots[j] >= 0
            job.indptr[i + 1] = count
            continue
        to, end = np.uint64(job.indptr[i]), np.uint64(job.indptr[i + 1])
        while to < end:  # always write, and advance only if kept: a branch here would mispredict
            slot = job.slots[X.indices[e]]
            job.data[to], job.indices[to] = X.data[e], slot
            to, e = to + np.uint64(slot >= 0), e + np.uint64(1)
