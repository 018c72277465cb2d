"""Average marginal effects, and their errors by the delta method."""

import itertools

import numpy as np

from ..data.local import LocalRows
from ..data.matrix import Array
from ..kernels.passes import PROBABILITIES
from ..objective.logistic import Objective
from .covariance import Covariance


def _triple_products(rows: LocalRows, theta: Array) -> tuple[Array]:
    """Σ w·pₐp_bp_c·[x, 1]. Since the p sum to 1, all the lower products follow from these."""
    k = max(rows.n_scores, 2)
    triples = np.array(list(itertools.combinations_with_replacement(range(k), 3)))
    sums = np.zeros((len(triples), len(theta)))
    for part, slab in rows.X.slabs(len(triples)):
        offset = None if rows.offset is None else rows.offset[part]
        p = np.ascontiguousarray(slab.predict(theta[:-1].T, theta[-1], offset, PROBABILITIES).T)
        factors = p[triples[:, 0]] * p[triples[:, 1]] * p[triples[:, 2]]
        if rows.weights is not None:
            factors *= rows.weights[part]
        sums[:, :-1] += slab.transposed_product(factors)
        sums[:, -1] += factors.sum(axis=1)
    products = np.zeros((k, k, k, len(theta)))
    for order in itertools.permutations(range(3)):
        products[tuple(triples.T[list(order)])] = sums
    return (products,)


def marginal_effects(
    objective: Objective, theta: Array, coef: Array, covariance: Covariance
) -> tuple[Array, Array]:
    """The mean of ∂pₐ/∂xⱼ = Σ_b pₐ([a = b] - p_b)·β_bj and its error, as (classes, columns).

    `coef` is (classes - 1, columns + 1), against the first class.
    """
    triple = objective.rows.total(_triple_products, theta)[0] / objective.weight
    pair = triple.sum(axis=2)
    single, eye = pair.sum(axis=1), np.eye(len(pair))
    slope = eye * single[:, -1] - pair[:, :, -1]
    # bend[a, b, c] is the mean of ∂slope[a, b]/∂z_c times [x, 1].
    bend = 2 * triple - np.einsum("ac,abx->abcx", eye, pair) - np.einsum("bc,abx->abcx", eye, pair)
    bend += np.einsum("ab,acx->abcx", eye, eye[:, :, None] * single - pair)
    beta, root = coef[:, :-1], covariance.root
    through_scores = np.tensordot(bend[:, 1:, 1:], root, 2)
    errors = [
        np.hypot.reduce(np.tensordot(row[1:], root[:, :-1], 1) + beta.T @ through, axis=1)
        for row, through in zip(slope, through_scores, strict=True)
    ]
    return slope[:, 1:] @ beta, np.array(errors)
