"""Which unpenalised coefficients the data determine.

A direction that changes no row's scores is redundant. One that changes only rows whose outcome is
already certain, at the end of a fit, is a direction of separation: the optimum lies at infinity.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import ALL_ROWS, BINARY_TERM, LIVE_ROWS, SATURATED, GramRequest
from ..kernels import threads
from ..objective.logistic import Objective, Point
from . import costs

RANK_TOLERANCE = 1e-13  # of an eigenvalue of a correlation matrix, relative to the largest
SUSPECTS = 3  # columns examined under complete separation
INVOLVED = 1e-5  # of a column's part in a null direction of length 1


class Identification(NamedTuple):
    """Masks over the columns and the intercept, and the directions behind them, in t."""

    redundant: Array
    separated: Array
    complete: bool  # every row is classified with certainty
    flat: Array | None = None  # (columns + 1, directions) that change no score


def split(gram: Array) -> tuple[Array, Array, Array]:
    """Bases of the null space and of the rest, and which coordinates the null space involves."""
    size = np.sqrt(np.maximum(gram.diagonal(), 0))
    size[size <= 1e-12 * size.max()] = max(size.max(), 1e-150)
    correlations, eye = gram / size / size[:, None], np.eye(len(gram))
    if not lapack.dpotrf(correlations - 1e-9 * eye, 1, 0, 1)[1]:  # plainly of full rank
        return eye[:, :0], eye / size, np.zeros(len(gram), bool)
    with threads.serial_blas():  # LAPACK spreads even a small one
        values, vectors = np.linalg.eigh(correlations)
    null = values <= RANK_TOLERANCE * max(values[-1], 1.0)
    involved = np.linalg.norm(vectors[:, null], axis=1) > INVOLVED
    return vectors[:, null] / size[:, None], vectors[:, ~null] / size[:, None], involved


def against_first_class(H: Array) -> Array:
    """A softmax Hessian for the differences from the first class, as a square matrix."""
    H = H if len(H) == 1 else H[1:, :, 1:]
    return H.reshape(H.shape[0] * H.shape[1], -1).copy()


def plain_gram(objective: Objective, theta: Array, columns: Array | None) -> Array:
    """The mean of zzᵀ over all rows."""
    request = GramRequest(objective.frame_of(columns), BINARY_TERM, weighting=ALL_ROWS)
    return _intercept_apart(
        objective, objective.rows.grams(theta, request)[0] / objective.weight, 1
    )


def _intercept_apart(objective: Objective, gram: Array, n_blocks: int) -> Array:
    """An intercept that is not fitted takes part in no null direction."""
    if not objective.fit_intercept:
        width = len(gram) // n_blocks
        last = np.arange(width - 1, len(gram), width)
        gram[last], gram[:, last] = 0, 0
        gram[last, last] = 1
    return gram


def live_gram(objective: Objective, theta: Array, columns: Array | None) -> Array:
    """The Hessian that the rows still in doubt would have, were their curvatures all 1."""
    H = objective.hessian(theta, columns=columns, weighting=LIVE_ROWS)
    return _intercept_apart(objective, against_first_class(H), max(len(H) - 1, 1))


def _count_live(rows: LocalRows, theta: Array) -> int:
    in_doubt = rows.live(theta).sum(axis=0) > 1
    return int(np.count_nonzero(in_doubt & (rows.repeats > 0)))


def is_complete(objective: Objective, point: Point) -> bool:
    """Whether no row is left in doubt."""
    return point.loss < 100 * SATURATED and not sum(objective.rows.apply(_count_live, point.theta))


def is_clearly_determined(objective: Objective, H: Array) -> bool:
    """Whether a Hessian curves more, in every direction, than saturated rows could make it."""
    if not objective.moves[:-1].all():
        return False
    least = SATURATED if H.dtype == np.float64 else 1e-4 * H.diagonal().max()
    return not lapack.dpotrf(H - least * np.eye(len(H)), 1, 0, 1)[1]


def _one_sided(rows: LocalRows, theta: Array) -> Array:
    live = rows.live(theta).sum(axis=0) > 1
    if not live.any():
        return np.zeros(rows.shape[1], bool)
    mean, spread, *_ = rows.X.moments(live * (1.0 if rows.weights is None else rows.weights))
    return (spread > 0) | (mean != 0)


def _class_ranges(rows: LocalRows, columns: Array) -> Array:
    """The least value of each column, and of its negative, in each class: (2, 2 × columns)."""
    picks = np.zeros((len(columns), rows.shape[1]))
    picks[np.arange(len(columns)), columns] = 1
    values = rows.X.predict(np.vstack((picks, -picks)), np.zeros(2 * len(columns)))
    counted = rows.repeats > 0
    return np.array([values[counted & (rows.y == k)].min(axis=0, initial=np.inf) for k in range(2)])


def _lone_separators(objective: Objective, point: Point) -> Array:
    """Those of the strongest columns that split two classes by themselves."""
    if objective.shape[1] > 1:
        return np.arange(0)
    columns = np.argsort(-np.abs(point.t[:-1, 0]))[:SUSPECTS]
    first, second = np.min(objective.rows.apply(_class_ranges, columns), axis=0).reshape(2, 2, -1)
    return columns[(first + second[::-1] > 0).any(axis=0)]


def identify(objective: Objective, point: Point, columns: Array) -> Identification:
    """Examine the unpenalised `columns` at the end of a fit."""
    width, places = objective.shape[0], np.append(columns, -1)
    redundant, separated = np.zeros((2, width), bool)
    if is_complete(objective, point):
        separated[_lone_separators(objective, point)] = True
        return Identification(redundant, separated, True)
    if costs.plan(objective.rows, len(places)).passes == np.inf:  # too many: look at each alone
        used = np.any(objective.rows.apply(_one_sided, point.theta), axis=0)
        separated[columns] = (~used & (objective.moves[:-1, 0] > 0))[columns]
        return Identification(redundant, separated, False)
    flat, _, redundant[places] = split(plain_gram(objective, point.theta, columns))
    null = split(live_gram(objective, point.theta, columns))[0]
    flat, n_blocks = np.linalg.qr(flat)[0], len(null) // len(places)
    if null.shape[1] > n_blocks * flat.shape[1]:
        beyond = np.linalg.qr(null)[0].reshape(n_blocks, len(places), -1)
        beyond = beyond - flat @ (flat.T @ beyond)
        separated[places] = np.linalg.norm(beyond, axis=(0, 2)) > INVOLVED
    directions = np.zeros((width, flat.shape[1]))
    directions[places] = flat
    return Identification(redundant, separated, False, directions)
