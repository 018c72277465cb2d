"""Logistic regression as textbooks write it, in plain NumPy.

This is the oracle for the tests and the baseline for the benchmarks. It shares no code with the
rest of the package, checks nothing, and overflows where the textbook formulas do.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Descent:
    theta: Array
    n_iter: int
    converged: bool
    costs: Array


def sigmoid(z: ArrayLike) -> Any:
    """1 / (1 + e⁻ᶻ)"""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-np.asarray(z, dtype=float)))


def _with_ones(X: ArrayLike) -> Array:
    X = np.asarray(X, dtype=float)
    return np.hstack([np.ones((len(X), 1)), X])


def _J(theta: Array, X_b: Array, y: Array) -> float:
    h = sigmoid(X_b @ theta)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(-np.sum(y * np.log(h) + (1 - y) * np.log(1 - h)) / len(y))


def _dJ(theta: Array, X_b: Array, y: Array) -> Array:
    return X_b.T @ (sigmoid(X_b @ theta) - y) / len(y)


def cost(theta: ArrayLike, X: ArrayLike, y: ArrayLike) -> float:
    """J, the mean log loss."""
    return _J(np.asarray(theta, dtype=float), _with_ones(X), np.asarray(y, dtype=float))


def gradient(theta: ArrayLike, X: ArrayLike, y: ArrayLike) -> Array:
    """dJ, the mean of (h - y)·[1, x]."""
    return _dJ(np.asarray(theta, dtype=float), _with_ones(X), np.asarray(y, dtype=float))


def descend(
    X: ArrayLike, y: ArrayLike, eta: float = 0.01, n_iters: float = 10_000, epsilon: float = 1e-4
) -> Descent:
    """θ ← θ - eta·dJ from θ = 0, until J changes by less than `epsilon`."""
    X_b, y = _with_ones(X), np.asarray(y, dtype=float)
    theta = np.zeros(X_b.shape[1])
    costs, converged = [_J(theta, X_b, y)], False
    while len(costs) <= n_iters and not converged:
        last_theta = theta
        theta = theta - eta * _dJ(theta, X_b, y)
        costs.append(_J(theta, X_b, y))
        converged = abs(costs[-1] - _J(last_theta, X_b, y)) < epsilon
    return Descent(theta, len(costs) - 1, converged, np.array(costs))
