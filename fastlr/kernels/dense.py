"""Row operations of the dense layouts, for any number type."""

import math
from typing import Any, NamedTuple

from .policy import VECTOR_BYTES, subroutine
from .tiles import BREADTH, combinations, dots
from .vectors import (
    LANES,
    Value,
    Variable,
    View,
    first_lanes,
    full,
    loop,
    maximum,
    minimum,
    strips,
    vectorized,
    where,
)

WIDTH = 2 * LANES
STREAMS = 8  # columns read side by side: few enough for the processor to fetch ahead in each


class _Moments:
    """Running Σw·d, Σw·d² and max |d| over the rows of positive weight."""

    def __init__(self) -> None:
        self.first, self.second, self.reach = (Variable(full(0.0, WIDTH)) for _ in range(3))

    def add(self, d: Value, weight: Value) -> None:
        self.first.value += d * weight
        self.second.value += d * weight * d
        self.reach.value = maximum(self.reach.value, where(weight > 0.0, abs(d), 0.0))


@vectorized
def _moments_down(X: View, weights: View, frame: View, sums: View) -> None:
    for j, mask in strips(X.shape[1], WIDTH):
        shift, unit = (frame.load(row, j, mask=mask, lanes=WIDTH) for row in range(2))
        moments = _Moments()
        for i in loop(0, X.shape[0]):
            X.prefetch(i, j, ahead=X.shape[0] * X.strides[0])
            moments.add((X.load(i, j, mask=mask, lanes=WIDTH) - shift) * unit, weights[i])
        sums.add(moments.first.value, 0, j, mask=mask)
        sums.add(moments.second.value, 1, j, mask=mask)
        reach = sums.load(2, j, mask=mask, lanes=WIDTH)
        sums.store(maximum(reach, moments.reach.value), 2, j, mask=mask)


@vectorized
def _moments_along(X: View, weights: View, frame: View, sums: View) -> None:
    for j in loop(0, X.shape[0]):
        moments = _Moments()
        for i, mask in strips(X.shape[1], WIDTH):
            d = (X.load(j, i, mask=mask, lanes=WIDTH) - frame[0, j]) * frame[1, j]
            moments.add(d, weights.load(i, mask=mask, lanes=WIDTH))
        sums[0, j] += moments.first.value.reduce()
        sums[1, j] += moments.second.value.reduce()
        sums[2, j] = maximum(sums[2, j], moments.reach.value.reduce(maximum))


def _standardised(X: View, i: Value, j: Value, mask: Any, frame: View) -> Value:
    x, shift, unit = (
        view.load(row, j, mask=mask, lanes=WIDTH) for view, row in ((X, i), (frame, 0), (frame, 1))
    )
    return (x - shift) * unit


@vectorized
def _lengths_along(X: View, frame: View, out: View) -> None:
    for i in loop(0, X.shape[0]):
        total = Variable(full(0.0, WIDTH))
        for j, mask in strips(X.shape[1], WIDTH):
            d = _standardised(X, i, j, mask, frame)
            total.value += d * d
        out[i] = total.value.reduce()


@vectorized
def _lengths_down(X: View, frame: View, out: View) -> None:
    for j in loop(0, X.shape[0]):
        for i, mask in strips(X.shape[1], WIDTH):
            d = (X.load(j, i, mask=mask, lanes=WIDTH) - frame[0, j]) * frame[1, j]
            out.add((d * d).to(out.element), i, mask=mask)


@vectorized
def _pack_rows(X: View, rows: View, roots: View, frame: View, row_shift: View, Z: View) -> None:
    """Z[r] = roots[r]·(X[rows[r]] - row_shift[r] - frame[0])·frame[1]"""
    count = rows.shape[0]
    for r in loop(0, count):
        upcoming = rows[where(r + 4 < count, r + 4, r)]  # sampled rows are far apart
        for j, mask in strips(X.shape[1], WIDTH):
            for line in range(0, WIDTH * X.itemsize, 64):
                X.prefetch(upcoming, j, ahead=line)
            shift, unit = (frame.load(row, j, mask=mask, lanes=WIDTH) for row in range(2))
            x = X.load(rows[r], j, mask=mask, lanes=WIDTH) - row_shift[r]
            Z.store((x - shift) * unit * roots[r], r, j, mask=mask)


@vectorized
def _pack_columns(
    X: View, rows: View, roots: View, frame: View, row_shift: View, Z: View, columns: View, j: Value
) -> None:
    """The same for STREAMS of the listed columns, from place j on."""
    mask = first_lanes(columns.shape[0] - j, STREAMS)
    shift, unit = (frame.load(row, j, mask=mask) for row in range(2))
    picked = [columns[minimum(j + lane, columns.shape[0] - 1)] for lane in range(STREAMS)]
    for r in loop(0, rows.shape[0]):
        x = full(0.0, STREAMS)
        for lane, column in enumerate(picked):
            x = x.with_lane(lane, X.real(rows[r], column))
        Z.store((x - row_shift[r] - shift) * unit * roots[r], r, j, mask=mask)


@subroutine()
def _add_dense_gram(X: Any, rows: Any, weights: Any, job: Any, worker: int, gram: Any) -> None:
    Z, width, row_shift = job.packed[worker, : len(rows)], len(gram), job.values[worker]
    for r in range(len(rows)):
        weights[r] = math.sqrt(weights[r])
        Z[r, width - 1] = weights[r]
        row_shift[r] = job.row_shift[rows[r]] if len(job.row_shift) else 0.0
    if len(job.columns) == X.shape[1] and X.strides[1] == X.itemsize:
        _pack_rows(X, rows, weights, job.frame, row_shift, Z)
    else:
        for first in range(0, width - 1, STREAMS):
            _pack_columns(X, rows, weights, job.frame, row_shift, Z, job.columns, first)
    panel = BREADTH * VECTOR_BYTES // Z.itemsize
    for j in range(0, width, panel):
        top = min(j + panel, width)
        combinations(gram[:top, j : j + panel], Z[:, :top].T, Z[:, j : j + panel], 0, 0)


class RowMajor(NamedTuple):
    """X with contiguous rows."""

    values: Any

    # Each product fetches half of the next block, so memory is never idle.
    def add_scores(X, start: int, stop: int, coef: Any, block: Any) -> None:
        dots(block, coef, X.values[start:stop], (stop - start) * X.values.strides[0], 1)

    def add_gradient(X, start: int, stop: int, block: Any, sums: Any) -> None:
        ahead = (stop - start) * X.values.strides[0] * 3 // 2
        combinations(sums, block, X.values[start:stop], ahead, 1)

    def add_moments(X, start: int, stop: int, weights: Any, frame: Any, sums: Any) -> None:
        _moments_down(X.values[start:stop], weights, frame, sums)

    def set_lengths(X, start: int, stop: int, frame: Any, out: Any) -> None:
        _lengths_along(X.values[start:stop], frame, out)

    def add_gram(X, rows: Any, weights: Any, job: Any, worker: int, gram: Any) -> None:
        _add_dense_gram(X.values, rows, weights, job, worker, gram)


class ColumnMajor(NamedTuple):
    """X with contiguous columns, held as its transpose."""

    values: Any

    def add_scores(X, start: int, stop: int, coef: Any, block: Any) -> None:
        for j in range(0, len(X.values), STREAMS):
            group = slice(j, j + STREAMS)
            combinations(block, coef[:, group], X.values[group, start:stop], 0, 0)

    def add_gradient(X, start: int, stop: int, block: Any, sums: Any) -> None:
        dots(sums, block, X.values[:, start:stop], 0, 0)

    def add_moments(X, start: int, stop: int, weights: Any, frame: Any, sums: Any) -> None:
        _moments_along(X.values[:, start:stop], weights, frame, sums)

    def set_lengths(X, start: int, stop: int, frame: Any, out: Any) -> None:
        out[:] = 0
        _lengths_down(X.values[:, start:stop], frame, out)

    def add_gram(X, rows: Any, weights: Any, job: Any, worker: int, gram: Any) -> None:
        _add_dense_gram(X.values.T, rows, weights, job, worker, gram)


class Strided(NamedTuple):
    """X with any strides, for predictions only: a copy would cost more than their one pass."""

    values: Any

    def add_scores(X, start: int, stop: int, coef: Any, block: Any) -> None:
        for k in range(len(coef)):
            for i in range(stop - start):
                row, total = X.values[start + i], 0.0
                for j in range(len(row)):
                    total += row[j] * coef[k, j]
                block[k, i] += total
