"""A fitted model reduced to what prediction needs."""

import dataclasses
from typing import Any

import numpy as np

from ..data.design import Design
from ..data.inputs import as_compressed, as_vector, is_sparse
from ..data.matrix import Array
from ..kernels.passes import BEST, ONE_VS_REST, SCORES
from . import multiclass

LABELS = -1  # beside the kinds of `passes.predict`


@dataclasses.dataclass(frozen=True)
class Predictor:
    """All that travels to Dask workers."""

    coef: Array
    intercept: Array
    classes: Array
    strategy: str
    design: Design
    ties_are_positive: bool

    def __post_init__(self) -> None:
        """Users may set `coef_` by hand, and the kernels trust its shape."""
        k = len(self.classes)
        n_rows = multiclass.n_problems(k if k > 2 else 1, self.strategy)
        shape = (
            n_rows,
            self.design.n_inputs if self.design.is_plain else int(self.design.widths().sum()),
        )
        if self.coef.shape != shape or self.intercept.shape != shape[:1]:
            raise ValueError(
                f"coef_ and intercept_ must have the shapes {shape} and {shape[:1]}, "
                f"but have {self.coef.shape} and {self.intercept.shape}."
            )

    def _kernel(self, X: Any, offset: Any, kind: int) -> Array:
        if type(X) is not np.ndarray and is_sparse(X) and X.format == "csc":
            from ..data.sparse import predict_by_column

            offset = None if offset is None else as_vector(offset, X.shape[0], "offset")
            return predict_by_column(as_compressed(X), self.coef, self.intercept, offset, kind)
        matrix, offset = self.design.read(X, offset)
        return matrix.predict(self.coef, self.intercept, offset, kind)

    def coded(self) -> "Predictor":
        """The same model, with each class's place for its label."""
        return dataclasses.replace(self, classes=np.arange(len(self.classes)))

    def on_block(self, number: int, X: Any, offset: Any, kind: int) -> Array:
        return self(X, offset, kind)

    def empty(self, kind: int) -> Array:
        """The result for no rows."""
        if kind > SCORES:
            return np.empty((0, len(self.classes)))
        return from_scores(np.empty((0, len(self.coef))), kind, self.classes, self.strategy, False)

    def __call__(self, X: Any, offset: Any, kind: int) -> Array:
        if kind > SCORES:
            return self._kernel(X, offset, kind | ONE_VS_REST * (self.strategy == "ovr"))
        if kind == LABELS and len(self.coef) > 1 and self.strategy != "ovo":
            return self.classes.take(self._kernel(X, offset, BEST)[:, 0].astype(np.intp))
        scores = self._kernel(X, offset, SCORES)
        return from_scores(scores, kind, self.classes, self.strategy, self.ties_are_positive)


def from_scores(scores: Array, kind: int, classes: Array, strategy: str, ties: bool) -> Array:
    """The decision function, or the labels."""
    if scores.shape[1] == 1:
        if kind == SCORES:
            return scores[:, 0]
        return classes.take((scores[:, 0] >= 0 if ties else scores[:, 0] > 0).view(np.uint8))
    if strategy == "ovo":
        scores = multiclass.votes(scores, len(classes))
    return scores if kind == SCORES else classes.take(scores.argmax(axis=1))
