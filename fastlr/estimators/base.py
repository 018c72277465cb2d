"""What the estimators share: prediction, and replacing the fitted state in one go."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from ..data import frames
from ..data.dense import predict_few
from ..data.design import Design
from ..data.inputs import NATIVE, as_compressed, as_numbers, as_vector, check_shape, is_dask, is_sparse
from ..data.loading import Table
from ..data.matrix import Array
from ..kernels import threads
from ..kernels.passes import LOGARITHMS, ONE_VS_REST, PROBABILITIES, SCORES
from . import multiclass

LABELS = -1  # beside the kinds of `passes.predict`
FEW_VALUES = 4096  # an X this small is predicted in one direct call


@dataclasses.dataclass(frozen=True)
class Predictor:
    """A fitted model reduced to what prediction needs. It is all that travels to Dask workers."""

    coef: Array
    intercept: Array
    classes: Array
    strategy: str
    design: Design
    ties_are_positive: bool

    def _kernel(self, X: Any, offset: Any, kind: int) -> Array:
        if type(X) is not np.ndarray and is_sparse(X) and X.format == "csc":
            from ..data.sparse import predict_by_column

            offset = None if offset is None else as_vector(offset, X.shape[0], "offset")
            return predict_by_column(as_compressed(X), self.coef, self.intercept, offset, kind)
        matrix, from_column = self.design.read(X)
        if matrix.shape[1] != self.coef.shape[1] or self.intercept.shape != self.coef.shape[:1]:
            raise ValueError(
                f"coef_ {self.coef.shape} and intercept_ {self.intercept.shape} do not match "
                f"the {matrix.shape[1]} columns of the model."
            )
        offset = offset if from_column is None else from_column
        offset = None if offset is None else as_vector(offset, matrix.shape[0], "offset")
        return matrix.predict(self.coef, self.intercept, offset, kind)

    def __call__(self, X: Any, offset: Any, kind: int) -> Array:
        if kind > SCORES:
            return self._kernel(X, offset, kind | ONE_VS_REST * (self.strategy == "ovr"))
        scores = self._kernel(X, offset, SCORES)
        return _from_scores(scores, kind, self.classes, self.strategy, self.ties_are_positive)


def _from_scores(scores: Array, kind: int, classes: Array, strategy: str, ties: bool) -> Array:
    """The decision function, or the labels."""
    if scores.shape[1] == 1:
        if kind == SCORES:
            return scores[:, 0]
        return classes.take((scores[:, 0] >= 0 if ties else scores[:, 0] > 0).view(np.uint8))
    if strategy == "ovo":
        scores = multiclass.votes(scores, len(classes))
    return scores if kind == SCORES else classes.take(scores.argmax(axis=1))


def _gives_probabilities(model: "LinearClassifier") -> bool:
    if vars(model).get("_strategy", getattr(model, "multi_class", None)) == "ovo":
        raise AttributeError("multi_class='ovo' gives votes, not probabilities: use decision_function.")
    return True


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Prediction from `coef_` and `intercept_`."""

    _ties_are_positive = False
    # What a model has if its coefficients were set by hand.
    _design: Design | None = None
    _strategy = "multinomial"
    _needs_offset = False

    coef_: Any
    intercept_: Any
    classes_: Array
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _store(self, table: Table, strategy: str, **fitted: Any) -> None:
        """Replace all fitted state at once: a failed or interrupted fit changes nothing."""
        design = table.design
        fitted |= {"classes_": table.classes, "n_features_in_": design.n_inputs}
        fitted |= {"_design": design, "_strategy": strategy}
        fitted["_needs_offset"] = table.rows.has_offset and design.offset is None
        if design.has_text_names:
            fitted["feature_names_in_"] = np.array(design.names, dtype=object)
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted

    def _check_fitted(self) -> None:
        if "coef_" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    @property
    def coef_names_(self) -> Array:
        """The name of each column of `coef_`; `column=level` for a level."""
        return np.array(self._predictor().design.coef_names(), dtype=object)

    def _predictor(self) -> Predictor:
        self._check_fitted()
        coef = np.atleast_2d(self.coef_.toarray() if is_sparse(self.coef_) else self.coef_)
        intercept = np.atleast_1d(self.intercept_)
        if len(intercept) == 1 and len(coef) > 1:
            intercept = np.repeat(intercept, len(coef))
        design, classes = self._design or Design(coef.shape[1]), np.asarray(self.classes_)
        return Predictor(coef, intercept, classes, self._strategy, design, self._ties_are_positive)

    def _check_offset(self, design: Design, offset: Any) -> Any:
        if design.offset is not None:
            name = design.input_name(design.offset)
            if offset is not None and not (isinstance(offset, str) and offset == name):
                raise ValueError(f"This model takes its offset from column {name!r} of X.")
            return None
        if offset is None and self._needs_offset:
            raise ValueError(
                "This model was fitted with an offset: pass offset= for these rows (0 for none), "
                "or fit with the name of a column of X, which the model remembers."
            )
        if offset is not None and len(self.classes_) > 2:
            raise ValueError("An offset needs two classes.")
        return offset

    def _predict_few(self, X: Array, kind: int) -> Array | None:
        """The short cut for a few rows of a plain array, where Python's overhead is the cost."""
        design = self._design
        if design is None or design.names is not None or self._needs_offset:
            return None
        coef, intercept = self.coef_, self.intercept_
        if type(coef) is not np.ndarray or X.dtype not in NATIVE:
            return None
        if coef.ndim == 1:
            coef, intercept = coef[None], np.array((intercept,))
        if kind > SCORES:
            return predict_few(X, coef, intercept, kind | ONE_VS_REST * (self._strategy == "ovr"))
        scores = predict_few(X, coef, intercept, SCORES)
        return None if scores is None else _from_scores(scores, kind, self.classes_, self._strategy, self._ties_are_positive)

    def _predict(self, X: Any, offset: Any, kind: int) -> Any:
        if type(X) is np.ndarray and offset is None and 0 < X.size <= FEW_VALUES and X.ndim == 2:
            if (out := self._predict_few(X, kind)) is not None:
                return out
        predictor = self._predictor()
        offset = self._check_offset(predictor.design, offset)
        if is_dask(X):
            from ..data.lazy import map_rows

            return map_rows(predictor, X, offset, kind, type(self).__name__)
        if not (is_sparse(X) or frames.is_frame(X) or isinstance(X, np.memmap)):
            X = as_numbers(X, "X")
        check_shape(X.shape)
        predictor.design.check(X, X.shape[1], type(self).__name__)
        with threads.limit(self.n_jobs):
            return predictor(X, offset, kind)

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """The scores: one for each row with two classes, else one for each row and class.

        One-vs-one gives each class's votes, plus a fraction for its confidence.
        """
        return self._predict(X, offset, SCORES)

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """The most probable class of each row."""
        return self._predict(X, offset, LABELS)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The probability of each class, in the order of `classes_`."""
        return self._predict(X, offset, PROBABILITIES)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The logarithms of the probabilities, finite even where those round to 0."""
        return self._predict(X, offset, LOGARITHMS)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The accuracy."""
        if is_dask(X):
            from ..data.lazy import accuracy

            predictor = self._predictor()
            predictor.design.check(X._meta, X.shape[1], type(self).__name__)
            return accuracy(predictor, X, y, sample_weight, self._check_offset(predictor.design, offset))
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))
