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
    Vector,
    subroutine,
)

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
    n_rows: Int
    splits: Int  # chunks for each term
    picked: IntMatrixOut  # this and the next four are scratch, a row for each worker
    picked_weights: MatrixOut
    slots: IntMatrixOut
    values: MatrixOut
    packed: Any  # like `out`, float32 or float64
    out: Any  # (terms × splits, width, padded width), zero on entry


@subroutine()
def _uniform(state: Any) -> Any:
    """The next state of a linear congruential generator, and a number in [0, 1) from it."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, (state >> np.uint64(11)) * 2.0**-53


def grams(chunk: int, worker: int, matrix: Any, arguments: Any) -> None:
    """Σ w·zzᵀ for one term and one range of rows, each sampled row weighted by 1 / its chance.

    The chances are laid end to end, and one point is drawn in each unit of their length. The
    points are random, since a fixed stride could fall in step with a pattern in the rows.
    """
    job = arguments[0]
    term, split = chunk // job.splits, chunk % job.splits
    a, b, gram = job.terms[term, 0], job.terms[term, 1], job.out[chunk]
    rows, weights = job.picked[worker], job.picked_weights[worker]
    sampled = len(job.rates) > 0
    state, point = _uniform(np.uint64(chunk))
    covered, i, last = 0.0, job.n_rows * split // job.splits, job.n_rows * (split + 1) // job.splits
    while i < last:
        count = 0
        while i < last and count < len(rows):
            weight = job.factors[a, i] * (job.weights[i] if len(job.weights) else 1.0)
            if b != ALONE:
                weight *= 1.0 - job.factors[a, i] if b == a else job.factors[b, i]
            if sampled:
                length = job.lengths[i] if len(job.lengths) else 0.0
                chance = weight * (job.rates[term, 0] + job.rates[term, 1] * length)
                chance += job.rates[term, 2] * length
                if chance < 1.0:
                    covered, hits = covered + chance, 0
                    while covered > point:
                        state, fraction = _uniform(state)
                        point, hits = np.floor(point) + 1.0 + fraction, hits + 1
                    weight = weight * hits / chance if hits else 0.0
            rows[count], weights[count] = i, weight
            count, i = count + (weight > 0.0), i + 1
        add_gram(matrix[0], rows[:count], weights[:count], job, worker, gram)
    for row in range(len(gram)):
        for column in range(row):
            gram[row, column] = gram[column, row]
