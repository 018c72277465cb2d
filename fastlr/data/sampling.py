"""Samples of the rows: one to start a fit from, and the chances of entering a Hessian."""

import numpy as np

from ..kernels.gram import ALONE
from .matrix import Array

LEAST_STRIDE = 8
FEWEST_ROWS = 1000  # a smaller sample is not worth a fit of its own
SAMPLE_BYTES = 2**24  # a sample is a copy, so its size is bounded
RARE_CLASS = 100  # a class with fewer rows than this in a sample goes into it whole
SLAB = 2**18  # factors handled at a time
# Shares of the sample that go by curvature, by curvature × squared length, and by squared length.
# The last two find the few rows that set a rare column, even once they are fitted almost exactly.
SHARES = np.array([0.4, 0.4, 0.2])


def stride_for(n_values: int, n_bytes: int = SAMPLE_BYTES) -> int:
    return max(LEAST_STRIDE, 8 * n_values // n_bytes)


def draw(y: Array, class_totals: Array, stride: int) -> tuple[Array, Array]:
    """One row at random from each run of `stride` and all those of rare classes, with weights."""
    n, starts = len(y), np.arange(0, len(y), stride)
    rows = np.minimum(starts + np.random.default_rng(0).integers(stride, size=len(starts)), n - 1)
    counts = class_totals / (class_totals.sum() or 1) * n
    rare, whole = counts < min(RARE_CLASS * stride, n / stride / len(counts)), rows[:0]
    if rare.any():
        is_rare = rare[y.round().astype(np.intp)]
        if np.count_nonzero(is_rare) <= len(rows):
            rows, whole = rows[~is_rare[rows]], np.flatnonzero(is_rare)
    return np.r_[rows, whole], np.repeat((float(stride), 1.0), (len(rows), len(whole)))


def rates(factors: Array, weights: Array, lengths: Array, terms: Array, n_used: int) -> Array:
    """The `rates` of `kernels.gram.Grams` that draw about `n_used` rows for each term."""
    used = slice(terms[:, 0].min(), terms.max() + 1)
    a, b = terms.T - used.start
    alone, step = terms[0, 1] == ALONE, max(SLAB // (used.stop - used.start), 1)
    totals = np.zeros((len(terms), 3))
    for start in range(0, factors.shape[1], step):
        rows = slice(start, start + step)
        plain = factors[used, rows]
        weighted = plain * weights[rows] if len(weights) else plain
        for kind in range(2 if len(lengths) else 1):
            part = weighted * lengths[rows] if kind else weighted
            if alone:
                totals[:, kind] += part.sum(axis=1)[a]
            elif a[0] == b[0]:
                totals[:, kind] += np.einsum("ki,ki->k", part, 1 - plain)[a]
            else:
                totals[:, kind] += (part @ plain.T)[a, b]
    totals[:, 2] = lengths.sum(dtype=float)
    return n_used * (SHARES if len(lengths) else np.eye(3)[0]) / np.maximum(totals, 1e-250)
