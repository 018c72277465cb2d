"""The operations that a layout of X supplies. Each acts on rows `start` to `stop`.

A layout is a record class with a method of the same name for each; see `dense` and `sparse`.
Coefficients and their sums are (classes, columns) for dense layouts and the transpose for sparse.
"""

from typing import Any

from .policy import by_layout


@by_layout
def add_scores(X: Any, start: int, stop: int, coef: Any, block: Any) -> None:
    """block[k, i] += Σⱼ coef[k, j]·x[i, j]"""


@by_layout
def add_gradient(X: Any, start: int, stop: int, block: Any, sums: Any) -> None:
    """sums[k, j] += Σᵢ block[k, i]·x[i, j]"""


@by_layout
def add_moments(X: Any, start: int, stop: int, weights: Any, frame: Any, sums: Any) -> None:
    """Σw·d, Σw·d², max |d| and (sparse only) Σw for d = (x - frame[0])·frame[1], by column."""


@by_layout
def set_lengths(X: Any, start: int, stop: int, frame: Any, out: Any) -> None:
    """out[i] = Σⱼ ((x[i, j] - frame[0, j])·frame[1, j])²; sparse layouts skip absent entries."""


@by_layout
def add_gram(X: Any, rows: Any, weights: Any, job: Any, worker: int, gram: Any) -> None:
    """The upper triangle of `gram` += Σ w·zzᵀ over the listed rows; see `gram.Grams`."""
