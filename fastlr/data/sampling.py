"""Each row's chance of entering a sampled Hessian."""

import numpy as np

from ..kernels.gram import ALONE
from .matrix import Array

SLAB = 2**18  # factors handled at a time
# Shares of the sample that go by curvature, by curvature × squared length, and by squared length.
# The last two find the few rows that set a rare column, even once they are fitted almost exactly.
SHARES = np.array([0.4, 0.4, 0.2])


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
