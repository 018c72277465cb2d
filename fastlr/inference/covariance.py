"""The covariance of unpenalised estimates: from the information, or a sandwich around it."""

import itertools
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ..data import labels
from ..data.grams import Frame, Grams
from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import BINARY_TERM
from ..kernels.passes import PROBABILITIES
from ..objective.logistic import Objective
from ..solvers.identification import INVOLVED


class Covariance:
    """Of the coefficients of classes 1, 2, … against class 0, stacked, each intercept last.

    It is root·rootᵀ in the original units, over the directions that the data determine. `null`
    holds the others, in the same units, each of length 1 for standardised columns.
    """

    def __init__(self, objective: Objective, root: Array, null: Array) -> None:
        self.width = objective.shape[0]
        self.n_blocks = max(objective.shape[1] - 1, 1)
        self.root, self.null = (self._original(objective, each) for each in (root, null))
        self.scale, self.centre = 1 / objective.unit[:, 0], objective.centre[:, 0]

    def _original(self, objective: Objective, directions: Array) -> Array:
        blocks = directions.reshape(self.n_blocks, self.width, directions.shape[1])
        return np.array([objective.original(block) for block in blocks])

    def estimable(self) -> Array:
        """(blocks, width): whether no undetermined direction moves that coefficient."""
        movement = np.linalg.norm(self.null * self.scale[:, None], axis=2)
        movement[:, -1] /= 1 + INVOLVED * np.linalg.norm(self.centre)
        return movement <= INVOLVED


def inverse_root(H: Array, basis: Array) -> Array:
    """R with RRᵀ the inverse of H within the span of `basis`."""
    try:
        L = np.linalg.cholesky(basis.T @ H @ basis)
    except np.linalg.LinAlgError:
        raise ValueError(
            "The information matrix is singular to working precision, so there are no valid "
            "standard errors. Drop nearly collinear columns, or use firth=True."
        ) from None
    return linalg.solve_triangular(L, basis.T, lower=True, check_finite=False).T


def _residuals(rows: LocalRows, theta: Array) -> tuple[Array, Array]:
    """Of classes 1, 2, …, summed over a row's trials; and how many times each row counts."""
    p = rows.scores(theta, PROBABILITIES).T[1:]
    observed = rows.y if rows.n_scores == 1 else rows.y == np.arange(1, rows.n_scores)[:, None]
    return np.ascontiguousarray(p - observed) * (
        1 if rows.trials is None else rows.trials
    ), rows.repeats


def _row_meat(rows: LocalRows, theta: Array, frame: Frame) -> tuple[Array]:
    """Σ (r ⊗ z)(r ⊗ z)ᵀ. Weights must be positive, so 2rₐr_b = (rₐ + r_b)² - rₐ² - r_b²."""
    residuals, repeats = _residuals(rows, theta)

    def gram(residual: Array) -> Array:
        return Grams(rows.X, frame, BINARY_TERM, (residual**2 * repeats)[None]).run()[0]

    k, width = len(residuals), len(frame.columns) + 1
    meat = np.zeros((k, width, k, width))
    for a in range(k):
        meat[a, :, a] = gram(residuals[a])
    for a, b in itertools.combinations(range(k), 2):
        both = gram(residuals[a] + residuals[b])
        meat[a, :, b] = meat[b, :, a] = (both - meat[a, :, a] - meat[b, :, b]) / 2
    return (meat.reshape(k * width, -1),)


def _cluster_codes(clusters: Array) -> tuple[Array, Array]:
    try:
        names, codes = labels.encode(clusters)
    except ValueError:
        raise ValueError("clusters must be whole numbers or text, with none missing.") from None
    return names, codes.astype(np.intp)


def _cluster_sums(rows: LocalRows, theta: Array, frame: Frame) -> tuple[Array, Array]:
    """The clusters that have weight here, and Σ r ⊗ z over each."""
    assert rows.clusters is not None
    (names, codes), (residuals, repeats) = _cluster_codes(rows.clusters), _residuals(rows, theta)
    blocks, n = [], len(codes)
    for residual in residuals * repeats:
        members = sparse.csc_array((residual, codes, np.arange(n + 1)), shape=(len(names), n))
        sums, totals = members @ rows.X.values, members.sum(axis=1)[:, None]
        sums = sums.toarray() if sparse.issparse(sums) else sums
        blocks += [(sums - totals * frame.shift) * frame.unit, totals]
    counted = np.bincount(codes, repeats) > 0
    return names[counted], np.hstack(blocks)[counted]


def sandwich_root(
    objective: Objective, theta: Array, root: Array, clustered: bool, n_obs: float
) -> tuple[Array, Any]:
    """The root of a robust covariance from that of the model's, and the number of clusters."""
    n_clusters = None
    if clustered:
        names, sums = zip(*objective.rows.apply(_cluster_sums, theta, objective.frame), strict=True)
        distinct, codes = _cluster_codes(np.concatenate(names))
        n_clusters, merged = len(distinct), np.zeros((len(distinct), len(root)))
        if n_clusters < 2 or n_obs <= root.shape[1]:
            raise ValueError(
                "Cluster-robust errors need at least 2 clusters, and more rows than coefficients."
            )
        np.add.at(merged, codes, np.vstack(sums))
        correction = n_clusters / (n_clusters - 1) * (n_obs - 1) / (n_obs - root.shape[1])
        meat = correction * merged.T @ merged
    else:
        (meat,) = objective.rows.total(_row_meat, theta, objective.frame)
    values, vectors = np.linalg.eigh(root.T @ meat @ root)
    return root @ (vectors * np.sqrt(np.maximum(values, 0))), n_clusters
