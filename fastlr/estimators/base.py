"""What the estimators share: prediction, and replacing the fitted state in one go."""

import sys
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from ..data.dense import predict_few
from ..data.design import Design
from ..data.inputs import (
    NATIVE,
    is_dask,
    is_sparse,
)
from ..data.loading import Table
from ..data.matrix import Array
from ..kernels import threads
from ..kernels.passes import LOGARITHMS, ONE_VS_REST, PROBABILITIES, SCORES
from . import scoring
from .predictor import LABELS, Predictor, from_scores

FEW_VALUES = 40_000  # an X this small, times the scores, is predicted in one direct call


def _gives_probabilities(model: "LinearClassifier") -> bool:
    if vars(model).get("_strategy", getattr(model, "multi_class", None)) == "ovo":
        raise AttributeError(
            "multi_class='ovo' gives votes, not probabilities: use decision_function."
        )
    return True


class _Coefficients:
    """`coef_`, withheld from scikit-learn's selectors unless it has one entry for each column.

    They take its places for those of the input columns without checking, and offer no other hook.
    """

    def __get__(self, model: Any, owner: Any = None) -> Any:
        if model is None or "coef_" not in model.__dict__:
            raise AttributeError("coef_ is set by fit.")
        design = model._design
        if design is not None and not design.is_plain:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if caller.startswith("sklearn.feature_selection") and (design.widths() != 1).any():
                raise ValueError(
                    "This selector needs one coefficient for each column, but categorical columns "
                    "have one for each level, and an offset has none. Encode the frame first, or "
                    "use SequentialFeatureSelector."
                )
        return model.__dict__["coef_"]

    def __set__(self, model: Any, value: Any) -> None:
        model.__dict__["coef_"] = value

    def __delete__(self, model: Any) -> None:
        del model.__dict__["coef_"]


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Prediction from `coef_` and `intercept_`."""

    _ties_are_positive = False
    # What a model has if its coefficients were set by hand.
    _design: Design | None = None
    _strategy = "multinomial"
    _has_offset = False

    coef_: Any = _Coefficients()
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
        fitted["_has_offset"] = table.rows.has_offset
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

    def _coefficients(self) -> tuple[Array, Array]:
        coef = np.atleast_2d(self.coef_.toarray() if is_sparse(self.coef_) else self.coef_)
        intercept = np.atleast_1d(getattr(self, "intercept_", 0.0))
        return coef, np.repeat(intercept, len(coef)) if len(intercept) == 1 else intercept

    def _predictor(self) -> Predictor:
        self._check_fitted()
        coef, intercept = self._coefficients()
        design, classes = self._design or Design(coef.shape[1]), np.asarray(self.classes_)
        return Predictor(coef, intercept, classes, self._strategy, design, self._ties_are_positive)

    def _check_offset(self, design: Design, offset: Any) -> Any:
        return design.check_offset(offset, self._has_offset, len(self.classes_))

    def _predict_few(self, X: Array, kind: int) -> Array | None:
        """The short cut for a few rows of a plain array, where Python's overhead is the cost."""
        design = self._design
        if design is None or design.names is not None or self._has_offset:
            return None
        coef, intercept = self.coef_, self.intercept_
        if type(coef) is not np.ndarray or X.dtype not in NATIVE:
            return None
        if coef.ndim == 1:
            coef, intercept = coef[None], np.array((intercept,))
        if X.size * len(coef) > FEW_VALUES and len(X) > 1:
            return None
        if kind > SCORES:
            return predict_few(X, coef, intercept, kind | ONE_VS_REST * (self._strategy == "ovr"))
        scores = predict_few(X, coef, intercept, SCORES)
        return (
            None
            if scores is None
            else from_scores(scores, kind, self.classes_, self._strategy, self._ties_are_positive)
        )

    def _predict(self, X: Any, offset: Any, kind: int) -> Any:
        few = type(X) is np.ndarray and offset is None and 0 < X.size <= FEW_VALUES and X.ndim == 2
        if few and (out := self._predict_few(X, kind)) is not None:
            return out
        predictor = self._predictor()
        offset = self._check_offset(predictor.design, offset)
        predictor.design.check(X, type(self).__name__)
        if is_dask(X):
            from ..data.blocks import Blocks

            return Blocks(X, {"offset": offset}).lazy(
                predictor.empty(kind), predictor.on_block, kind
            )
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
        return self._average(scoring.hits, X, y, sample_weight, offset)

    def _average(self, measure: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> float:
        predictor = self._predictor()
        offset = self._check_offset(predictor.design, offset)
        predictor.design.check(X, type(self).__name__)
        if is_dask(X):
            from ..data.blocks import Blocks

            blocks = Blocks(X, {"y": y, "sample_weight": sample_weight, "offset": offset})
            total, weight = blocks.total(scoring.sums, measure, predictor)
        else:
            with threads.limit(self.n_jobs):
                total, weight = scoring.sums(0, X, y, sample_weight, offset, measure, predictor)
        if not weight:
            raise ValueError("Every row has zero weight: the weights must not all be zero.")
        return total / weight
