"""Labelled rows: everything that an objective may ask of the data."""

import abc
from typing import Any, NamedTuple

import numpy as np

from ..kernels.gram import ALONE
from .grams import Frame
from .matrix import Array
from .moments import Moments

SATURATED = 1e-6  # a fitted probability below this, of a class not observed, counts as 0
BINARY_TERM = np.array([[0, ALONE]])

CURVATURE, LIVE_ROWS, ALL_ROWS = range(3)


class GramRequest(NamedTuple):
    """Which Gram matrices to form, and from which rows.

    For softmax scores a term (a, b) weighs rows by pₐp_b, and (a, a) by pₐ(1 - pₐ). `weighting`
    may replace those curvatures by 1, in every row or in those that are not saturated.
    """

    frame: Frame
    terms: Array = BINARY_TERM
    share: float = 1.0  # of the rows, for each term
    dtype: Any = np.float64
    weighting: int = CURVATURE


class Rows(abc.ABC):
    """Rows with targets and weights, wherever they live.

    With one score, y is a proportion; with several, the code of a class. Coefficients `theta` and
    their gradients are (columns + 1, scores), the intercepts last. Losses are weighted sums.
    """

    shape: tuple[int, int]
    n_scores: int
    is_sparse: bool
    has_offset: bool
    trip_work = 0.0  # of asking anything of rows that live elsewhere, in values read

    @property
    @abc.abstractmethod
    def class_totals(self) -> Array:
        """The summed weight of each class."""

    @property
    @abc.abstractmethod
    def moments(self) -> Moments: ...

    @property
    @abc.abstractmethod
    def work(self) -> float:
        """The cost of a pass, in values read."""

    @abc.abstractmethod
    def gram_cost(self, width: int) -> float:
        """The work that one row adds to a Gram matrix."""

    @abc.abstractmethod
    def apply(self, function: Any, *arguments: Any) -> list[Any]:
        """`function(local_rows, *arguments)` for each part of the rows, where that part lives."""

    @abc.abstractmethod
    def total(self, function: Any, *arguments: Any) -> tuple[Any, ...]:
        """Like `apply`, for a function that returns a tuple of terms to add up."""

    @abc.abstractmethod
    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The loss and its gradient."""

    @abc.abstractmethod
    def grams(self, theta: Array, request: GramRequest) -> Array: ...

    @abc.abstractmethod
    def sample(self) -> "Rows | None":
        """A fraction of the rows in memory, weighted to stand for all; None if they are too few."""

    @abc.abstractmethod
    def transformed(self, function: Any, *arguments: Any) -> "Rows":
        """The rows that `function(local_rows, *arguments)` makes of each part."""

    @abc.abstractmethod
    def relabelled(self, targets: Array, factors: Array, n_scores: int) -> "Rows":
        """With class k recoded as targets[k], and its weights multiplied by factors[k]."""
