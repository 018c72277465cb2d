"""What the two estimators that reach the optimum share."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from .. import parameters
from ..data.loading import Table
from ..kernels import threads
from ..objective.penalty import Penalty
from .base import LinearClassifier
from .fitting import Fit

if TYPE_CHECKING:
    from ..inference.summary import Summary


class OptimumClassifier(LinearClassifier):
    class_weight: Any
    fit_intercept: bool
    _fitted_with: dict[str, Any]

    def _describe(
        self, fit: Fit, table: Table, penalty: Penalty, firth: bool = False
    ) -> dict[str, Any]:
        """The fitted attributes, and what `summary` must know of the fit whatever is set later."""
        p = table.rows.shape[1]
        # In the order that the kernels read for this kind of X.
        room = np.zeros((fit.theta.shape[1], p), order="F" if table.rows.is_sparse else "C")
        coef = fit.coef(penalty, p, room)
        return {
            "coef_": coef,
            "intercept_": fit.intercept,
            "n_iter_": np.array([solution.n_iter for solution in fit.solutions], np.int32),
            "converged_": all(solution.converged for solution in fit.solutions),
            "gap_": float(max(solution.gap for solution in fit.solutions)),
            "_fitted_with": {
                "penalised": len(penalty.free_columns(p)) < p,
                "at_bounds": penalty.bounds is not None
                and bool((coef[:, None] == penalty.bounds).any()),
                "class_weight": self.class_weight is not None,
                "fit_intercept": bool(self.fit_intercept),
                "firth": firth,
                "total_weight": float(table.rows.class_totals.sum()),
            },
        }

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix."""
        self._check_fitted()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        self._check_fitted()
        self.coef_ = self._predictor().coef
        return self

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        robust: bool = False,
        clusters: Any = None,
        level: float = 0.95,
    ) -> "Summary":
        """Standard errors, tests and intervals of an unpenalised fit.

        Parameters
        ----------
        X, y, sample_weight, offset, trials
            As they were passed to `fit`. A weight counts repeats of its row.
        robust : bool, default=False
            Sandwich errors (HC0), which hold even if the model's form is wrong.
        clusters : array-like of shape (n_samples,), optional
            A label for each row. Errors are then robust to dependence within each cluster.
        level : float, default=0.95
            Of the confidence intervals.
        """
        from ..data.loading import load
        from ..inference.analysis import Fitted, analyse

        predictor = self._predictor()
        if not 0 < parameters.fraction("level", level) < 1:
            raise parameters.refuse("level", level, "between 0 and 1, such as 0.95")
        robust = parameters.flag("robust", robust)
        theta = np.vstack((predictor.coef.T, predictor.intercept), dtype=float).copy(order="C")
        fitted = Fitted(theta, self._strategy, self.converged_, **self._fitted_with)
        fitted.check(robust or clusters is not None)
        offset = self._check_offset(predictor.design, offset)
        predictor.design.check(X, type(self).__name__)
        with threads.limit(self.n_jobs):
            table = load(
                X, y, sample_weight, offset, trials, design=predictor.design, clusters=clusters
            )
            if table.classes.tolist() != predictor.classes.tolist():
                raise ValueError(
                    f"y has the classes {table.classes.tolist()}, but the model was fitted on "
                    f"{predictor.classes.tolist()}. Pass the data that it was fitted on."
                )
            return analyse(fitted, table, robust, clusters is not None, level)
