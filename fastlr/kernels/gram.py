"""Weighted Gram matrices of centred, scaled rows: all of them, or a sample drawn on the way."""

from typing import Any, NamedTuple

import numpy as np

from .layouts import add_gram
from .policy import (
    Int,
    IntMatrix,
    IntMatrixOut,
    Ints,
    Matrix,
    MatrixOut,
    Singles,
    StackOut,
    Vector,
    subroutine,
)

SCAN_ROWS = 128  # weighed, and packed, at a time: a panel of them stays in the first-level cache
ALONE = -1  # as the second index of a term: its weight is the first factor alone


class Grams(NamedTuple):
    """Arguments of `grams`. Optional arrays are empty when absent.

    A term (a, b) weighs row i by weights[i]·factors[a, i]·factors[b, i]. Where b = a, the last
    factor is 1 - factors[a, i]. The vectors are z = [(x - row_shift - frame[0])·frame[1], 1].
    """

    terms: IntMatrix
    factors: Matrix
    weights: Vector
    rates: Matrix  # a row's chance is rates[term] · [weight, weight × length, length]
    lengths: Singles
    columns: Ints  # dense: the columns of z; sparse: each column's place in z, or -1
    frame: Matrix
    row_shift: Vector
    span: Ints  # the first row and the end. From row 0, `out` is cleared; else it is added to
    splits: Int  # chunks for each term
    picked: IntMatrixOut  # this and the next four are scratch, a row for each worker
    scan: StackOut  # (workers, 3, SCAN_ROWS)
    slots: IntMatrixOut
    values: MatrixOut
    packed: Any  # like `out`, float32 or float64
    out: Any  # (terms × splits, width, padded width)


@subroutine()
def _uniform(state: Any) -> Any:
    """The next state of a linear congruential generator, and a number in [0, 1) from it."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, (state >> np.uint64(11)) * 2.0**-53


@subroutine()
def _weigh(job: Any, term: int, start: int, weights: Any, chances: Any) -> None:
    """The weights and chances of the rows from `start` on, in loops that vectorise."""
    a, b, size = job.terms[term, 0], job.terms[term, 1], len(weights)
    first, second = job.factors[a][start:], job.factors[max(b, 0)][start:]
    base, slope = (1.0, 0.0) if b == ALONE else (1.0, -1.0) if b == a else (0.0, 1.0)
    second, given, lengths = (
        first if b == ALONE else second,
        job.weights[start:],
        job.lengths[start:],
    )
    for i in range(size):
        weights[i] = first[i] * (base + slope * second[i]) * (given[i] if len(given) else 1.0)
    if len(job.rates):
        by_weight, by_both, by_length = job.rates[term, 0], job.rates[term, 1], job.rates[term, 2]
        for i in range(size):
            length = lengths[i] if len(lengths) else 0.0
            chances[i] = weights[i] * (by_weight + by_both * length) + by_length * length


def grams(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """Σ w·zzᵀ for one term and one range of rows, each sampled row weighted by 1 / its chance.

    The chances are laid end to end, and one point is drawn in each unit of their length. The
    points are random, since a fixed stride could fall in step with a pattern in the rows.
    """
    job = arguments[0]
    term, split = chunk // job.splits, chunk % job.splits
    gram, rows, sampled = job.out[chunk], job.picked[worker], len(job.rates) > 0
    weights, scanned, chances = job.scan[worker, 0], job.scan[worker, 1], job.scan[worker, 2]
    first, n = job.span[0], job.span[1] - job.span[0]
    for i in range(0 if first else gram.size):
        gram.flat[i] = 0.0
    state, point = _uniform(np.uint64(chunk + first))
    covered, count, last = 0.0, 0, first + n * (split + 1) // job.splits
    for start in range(first + n * split // job.splits, last, SCAN_ROWS):
        size = min(SCAN_ROWS, last - start)
        _weigh(job, term, start, scanned[:size], chances[:size])
        for i in range(size):
            weight = scanned[i]
            if sampled and chances[i] < 1.0:
                covered += chances[i]
                if covered <= point:
                    continue
                hits = 0
                while covered > point:
                    state, fraction = _uniform(state)
                    point, hits = np.floor(point) + 1.0 + fraction, hits + 1
                weight *= hits / chances[i]
            rows[count], weights[count] = start + i, weight
            count += weight > 0.0
            if count == len(rows):
                add_gram(matrix[0], rows, weights, job, worker, gram)
                count = 0
    add_gram(matrix[0], rows[:count], weights[:count], job, worker, gram)
    for row in range(len(gram)):
        for column in range(row):
            gram[row, column] = gram[column, row]
