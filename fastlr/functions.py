"""The four textbook functions, on the compiled kernels. `theta[0]` is the intercept."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import parameters
from .data.dense import sigmoids, sweep_few
from .data.design import learn
from .data.inputs import NATIVE, as_numbers, as_vector
from .data.local import LocalRows
from .data.matrix import Array
from .data.sweeps import Sweep
from .solvers import descent
from .solvers.descent import Descent


def sigmoid(z: ArrayLike) -> Any:
    """1 / (1 + e⁻ᶻ) for a number or an array of any shape, without overflow."""
    scores = as_numbers(z, "z")
    flat = scores.astype(float, "C", copy=not scores.flags.aligned).ravel()
    return sigmoids(flat).reshape(scores.shape)[()]


def _rows(X: ArrayLike, y: ArrayLike) -> LocalRows:
    design, matrix, _ = learn(X)
    if design.levels:
        name = design.input_name(next(iter(design.levels)))
        raise TypeError(f"Column {name!r} is not numeric. GDClassifier takes categorical columns.")
    if np.ndim(y) == 0:
        raise ValueError(f"y must have a value for each row of X, but is {y!r}.")
    targets = as_vector(y, matrix.shape[0], "y")
    if targets.min() < 0 or targets.max() > 1:
        raise ValueError(
            f"y must lie in [0, 1], but runs from {targets.min():g} to {targets.max():g}. "
            "GDClassifier takes labels of any kind."
        )
    return LocalRows(matrix, targets)


def _cost_and_gradient(theta: Any, X: Any, y: Any) -> Array:
    plain = type(theta) is type(X) is type(y) is np.ndarray and X.dtype in NATIVE
    if plain and y.dtype.kind in "biuf" and (out := sweep_few(X, y, theta)) is not None:
        return out
    rows, values = _rows(X, y), as_numbers(theta, "theta")
    if values.shape != (rows.shape[1] + 1,):
        raise ValueError(
            f"theta must have shape ({rows.shape[1] + 1},), the intercept and then a coefficient "
            f"for each column of X, but has shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise ValueError("theta contains NaN or infinity.")
    sweep = Sweep(rows, unit=1 / rows.shape[0])
    sweep.intercept[0], sweep.coef[0] = values[0], values[1:]
    sweep.run()
    if not np.isfinite(sweep.totals).all():
        rows.X.check_finite()
        raise ValueError("The scores overflow: X or theta is too large.")
    return np.concatenate((sweep.totals[:, 0], sweep.gradient[0]))


def cost(theta: ArrayLike, X: ArrayLike, y: ArrayLike) -> float:
    """J, the mean log loss of h = sigmoid(theta[0] + X @ theta[1:]) against y in [0, 1]."""
    return float(_cost_and_gradient(theta, X, y)[0])


def gradient(theta: ArrayLike, X: ArrayLike, y: ArrayLike) -> Array:
    """dJ, the mean of (h - y)·[1, x]."""
    return _cost_and_gradient(theta, X, y)[1:]


def descend(
    X: ArrayLike, y: ArrayLike, eta: float = 0.01, n_iters: float = 10_000, epsilon: float = 1e-4
) -> Descent:
    """Gradient descent from θ = 0: θ ← θ - eta·dJ, until J changes by less than `epsilon`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Without a column of ones.
    y : array-like of shape (n_samples,)
        Targets in [0, 1].
    eta : float
        The step.
    n_iters : int or float
        The most updates to make.
    epsilon : float
        0 makes all `n_iters` updates.
    """
    settings = (
        parameters.positive("eta", eta),
        parameters.count("n_iters", n_iters),
        parameters.non_negative("epsilon", epsilon),
    )
    return descent.descend(_rows(X, y), None, *settings)[0].descent
