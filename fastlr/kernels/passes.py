"""The fused passes. Each reads a block of rows once and does all its work while it is in cache."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .dense import RowMajor
from .layouts import add_gradient, add_moments, add_scores, set_lengths
from .losses import (
    best_class,
    firth_residuals,
    logistic_loss,
    logistic_predictions,
    sigmoid,
    softmax_loss,
    softmax_predictions,
)
from .policy import (
    Float,
    Int,
    Ints,
    Matrix,
    MatrixOut,
    Singles,
    StackOut,
    Vector,
    VectorOut,
    array,
    build,
    kernel,
    once,
    subroutine,
)
from .vectors import Value, Variable, View, full, loop, strips, vectorized, when

# What `predict` writes. BEST is the place of the top score; ONE_VS_REST may be added to the two
# before it.
BEST, SCORES, PROBABILITIES, LOGARITHMS, ONE_VS_REST = -2, 0, 1, 2, 4


def output_width(n_scores: int, kind: int) -> int:
    return 1 if kind == BEST else n_scores if kind == SCORES else max(n_scores, 2)


@vectorized
def _start_scores(block: View, intercept: View, offset: View) -> None:
    for k in loop(0, block.shape[0]):
        for i, mask in strips(block.shape[1]):
            block.store(full(intercept[k]), k, i, mask=mask)
    with when(offset.shape[0] > 0):
        for i, mask in strips(block.shape[1]):
            block.add(offset.load(i, mask=mask), 0, i, mask=mask)


@vectorized
def _nan_unless_finite(block: View) -> Value:
    total = Variable(full(0.0))
    for k in loop(0, block.shape[0]):
        for i, mask in strips(block.shape[1]):
            total.value += block.load(k, i, mask=mask) * 0.0
    return total.value.reduce()


class Sweep(NamedTuple):
    """Arguments of `sweep`. Optional arrays are empty when absent."""

    coef: Matrix
    intercept: Vector
    y: Vector
    positive: Vector  # the label that each one-vs-rest row of `coef` stands for
    weights: Vector
    unit: Float  # multiplies every weight
    offset: Vector
    softmax: Int
    edges: Ints  # the first row of each chunk, and the end
    block_rows: Int
    scratch: StackOut  # (workers, classes, block_rows), padded
    sums: StackOut  # the gradient of each chunk, shaped as `coef`
    totals: StackOut  # (chunks, 2, classes): losses, and the intercepts' gradient
    kept: MatrixOut  # (classes, rows): curvatures, or softmax probabilities


@subroutine()
def sweep(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """Σ w·loss(z) and its gradient Σ w·loss′(z)·[x, 1], at z = coef·x + intercept + offset."""
    X, job = matrix[0], arguments[0]
    sums, totals, last = job.sums[chunk], job.totals[chunk], job.edges[chunk + 1]
    for i in range(sums.size):
        sums.flat[i] = 0.0
    for i in range(totals.size):
        totals.flat[i] = 0.0
    for start in range(job.edges[chunk], last, job.block_rows):
        stop = min(start + job.block_rows, last)
        block = job.scratch[worker, : len(job.intercept), : stop - start]
        y, weights, kept = job.y[start:stop], job.weights[start:stop], job.kept[:, start:stop]
        _start_scores(block, job.intercept, job.offset[start:stop])
        add_scores(X, start, stop, job.coef, block)
        if job.softmax:
            softmax_loss(block, y, weights, job.unit, kept, totals)
        else:
            logistic_loss(block, y, job.positive, weights, job.unit, kept, totals)
        add_gradient(X, start, stop, block, sums)


def _sweep_few(X: Any, y: Any, theta: Any, block_rows: int, out: Any) -> bool:
    n, p = X.shape
    valid, none, edges = len(y) == n and len(theta) == p + 1, theta[:0], np.empty(2, np.int64)
    for value in y:
        valid &= 0 <= value <= 1
    for value in theta:
        valid &= value * 0.0 == 0
    if not valid:
        return False
    edges[0], edges[1] = 0, n
    scratch, sums, totals = np.empty((1, 1, block_rows)), np.empty((1, 1, p)), np.empty((1, 2, 1))
    point, kept = (theta[None, 1:], theta[:1]), np.empty((0, 0))
    job = Sweep(
        *point, y, none, none, 1 / n, none, 0, edges, block_rows, scratch, sums, totals, kept
    )
    sweep(0, 0, (RowMajor(X),), (job,))
    out[0], out[1] = totals[0, 0, 0], totals[0, 1, 0]
    for j in range(p):
        out[j + 2] = sums[0, 0, j]
    return (out[0] + out[1]) * 0.0 == 0


@once
def sweep_few(dtype: Any) -> Any:
    """out = [J, dJ] for one small contiguous block in a single call. False if the input is bad."""
    vector, out = array(np.float64, 1), array(np.float64, 1, writable=True)
    return build(_sweep_few, (array(dtype, 2), vector, vector, types.int64, out), _nrt=True)


@kernel()
def add_chunks(sums: StackOut, totals: StackOut) -> None:
    """Add every chunk's results to those of the first, in order."""
    for parts in (sums, totals):
        total = parts[0]
        for chunk in range(1, len(parts)):
            part = parts[chunk]
            for i in range(total.size):
                total.flat[i] += part.flat[i]


class Leverage(NamedTuple):
    coef: Matrix  # θ, then the columns of a root R of the inverse information
    intercept: Vector
    offset: Vector
    curvatures: Vector
    edges: Ints
    block_rows: Int
    scratch: StackOut
    sums: StackOut  # zero on entry
    totals: VectorOut


def leverage_gradient(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """Σ h·(p - ½)·[x, 1], with leverages h = curvature·|[x, 1]·R|²."""
    X, job = matrix[0], arguments[0]
    last, total = job.edges[chunk + 1], 0.0
    for start in range(job.edges[chunk], last, job.block_rows):
        stop = min(start + job.block_rows, last)
        block = job.scratch[worker, : len(job.intercept), : stop - start]
        _start_scores(block, job.intercept, job.offset[start:stop])
        add_scores(X, start, stop, job.coef, block)
        total += firth_residuals(block, job.curvatures[start:stop])
        add_gradient(X, start, stop, block[:1], job.sums[chunk])
    job.totals[chunk] = total


class Product(NamedTuple):
    factors: Matrix  # (classes, rows)
    edges: Ints
    block_rows: Int
    sums: StackOut  # zero on entry


def transposed_product(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """sums[k, j] = Σᵢ factors[k, i]·x[i, j]"""
    job = arguments[0]
    last = job.edges[chunk + 1]
    for start in range(job.edges[chunk], last, job.block_rows):
        stop = min(start + job.block_rows, last)
        add_gradient(matrix[0], start, stop, job.factors[:, start:stop], job.sums[chunk])


@subroutine()
def _predict_block(
    X: Any, start: int, coef: Any, intercept: Any, offset: Any, kind: int, block: Any, out: Any
) -> float:
    """Fill `out`, the rows from `start` on. Returns 0, or NaN if a score is not finite."""
    width, height = out.shape[1], max(out.shape[1], len(intercept))
    scores = block[height - len(intercept) : height, : len(out)]
    _start_scores(scores, intercept, offset[start:])
    add_scores(X, start, start + len(out), coef, scores)
    poison = _nan_unless_finite(scores)
    if kind == BEST:
        best_class(scores)
    elif kind != SCORES and len(intercept) == 1:
        logistic_predictions(block[:2, : len(out)], kind & LOGARITHMS != 0)
    elif kind != SCORES:
        softmax_predictions(scores, kind & LOGARITHMS != 0, kind & ONE_VS_REST != 0)
    for k in range(width):
        for i in range(len(out)):
            out[i, k] = block[k, i]
    return poison


class Prediction(NamedTuple):
    coef: Matrix
    intercept: Vector
    offset: Vector
    kind: Int
    edges: Ints
    block_rows: Int
    scratch: StackOut
    out: MatrixOut
    poison: VectorOut


def predict(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """out[i] = the scores, probabilities or log-probabilities of row i."""
    X, job = matrix[0], arguments[0]
    block, last, poison = job.scratch[worker], job.edges[chunk + 1], 0.0
    for start in range(job.edges[chunk], last, job.block_rows):
        out = job.out[start : min(start + job.block_rows, last)]
        poison += _predict_block(
            X, start, job.coef, job.intercept, job.offset, job.kind, block, out
        )
    job.poison[chunk] = poison


def _predict_few(X: Any, coef: Any, intercept: Any, kind: int, out: Any) -> bool:
    if X.shape[1] != coef.shape[1] or len(coef) != len(intercept):
        return False
    block = np.empty((len(coef) + 1, len(X)))
    return _predict_block(RowMajor(X), 0, coef, intercept, intercept[:0], kind, block, out) == 0


@once
def predict_few(dtype: Any) -> Any:
    """`predict` for one small contiguous block in a single call, without the cost of a job."""
    floats = [array(np.float64, ndim) for ndim in (2, 1)]
    out = array(np.float64, 2, writable=True)
    signature = (array(dtype, 2), *floats, types.int64, out)
    return build(_predict_few, signature, _nrt=True, nogil=False)


class Sigmoids(NamedTuple):
    edges: Ints
    out: VectorOut


def sigmoids(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """out[i] = σ(x[i, 0])"""
    job = arguments[0]
    start, stop = job.edges[chunk], job.edges[chunk + 1]
    sigmoid(matrix[0].values[start:stop].T, job.out[start:stop])


@kernel()
def sigmoid_few(row: Matrix, out: VectorOut) -> None:
    sigmoid(row, out)


class Moments(NamedTuple):
    weights: Vector  # one for each row, or just a block of ones
    weighted: Int
    frame: Matrix
    edges: Ints
    block_rows: Int
    sums: StackOut  # zero on entry


def moments(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """The weighted moments of each column; see `layouts.add_moments`."""
    job = arguments[0]
    last = job.edges[chunk + 1]
    for start in range(job.edges[chunk], last, job.block_rows):
        stop = min(start + job.block_rows, last)
        weights = job.weights[start * job.weighted :]
        add_moments(matrix[0], start, stop, weights, job.frame, job.sums[chunk])


class Lengths(NamedTuple):
    frame: Matrix
    edges: Ints
    block_rows: Int
    out: Singles


def lengths(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """The squared standardised length of each row; see `layouts.set_lengths`."""
    job = arguments[0]
    last = job.edges[chunk + 1]
    for start in range(job.edges[chunk], last, job.block_rows):
        stop = min(start + job.block_rows, last)
        set_lengths(matrix[0], start, stop, job.frame, job.out[start:stop])
