"""`LogisticRegression`: scikit-learn's estimator, at the optimum by default."""

import math
from typing import Any, Self

import numpy as np

from .. import parameters
from ..data.loading import Table, load
from ..data.matrix import Array
from ..kernels import threads
from ..progress import Progress
from ..solvers import firth
from . import multiclass, options
from .fitting import Fit, fit_along, report
from .optimum import OptimumClassifier


class LogisticRegression(OptimumClassifier):
    """Logistic regression whose objective is within 1e-6, relative, of the optimum.

    It minimises the summed, weighted log loss plus
    (l1_ratio·|w|₁ + (1 - l1_ratio)·|w|² / 2) / C, with a free intercept. Columns need no scaling,
    and the method is chosen from the shape of the data.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to choose: "l1" and "l2" override `l1_ratio`, and None overrides `C`.
    C : float, default=1.0
        The inverse strength of the penalty; `np.inf` for none.
    l1_ratio : float, default=0.0
        From 0, ridge, to 1, the lasso.
    tol : float, default=1e-4
        The relative gap to reach is min(tol, 1e-4) / 100.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies `sample_weight`.
    max_iter : int, optional
        The most outer steps. None takes as many as the gap needs.
    verbose : int, default=0
        Whether to show a progress bar.
    warm_start : bool, default=False
        Start from the last fit's coefficients.
    n_jobs : int, optional
        Threads; None uses all that are permitted. The result does not depend on it.
    multi_class : {"multinomial", "ovr", "ovo"}, default="multinomial"
    penalty_factor : array-like or dict, optional
        A weight on the penalty for each input column, or by name; 0 leaves a column free.
    bounds : (lower, upper) or dict, optional
        Limits on the coefficients. Each side is None, a number, one for each input column, or a
        dict by name; or give a dict of pairs by name.
    standardize : bool, default=False
        Penalise the coefficients of standardised columns. `coef_` is in the original units.
    firth : bool, default=False
        Firth's bias-reduced estimate, finite even under separation. It needs `C=np.inf`.
    solver, dual, intercept_scaling, random_state
        Accepted for scikit-learn's sake. They do not change the result.
    alpha : float, optional
        In place of `C`, its inverse.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_coefs) or (n_classes, n_coefs)
        One-vs-one has a row for each pair.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    coef_names_ : ndarray of shape (n_coefs,)
    n_iter_ : ndarray of shape (1,)
        Outer steps over all the rows; an entry for each problem under "ovr" and "ovo".
    converged_ : bool
    gap_ : float
        The estimated relative distance from the optimum's objective.
    n_features_in_, feature_names_in_
        Of the input columns.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        multi_class: str = "multinomial",
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
        firth: bool = False,
        alpha: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.multi_class = multi_class
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize
        self.firth = firth
        self.alpha = alpha

    def _strength(self) -> tuple[float, float]:
        name = parameters.choice(
            "penalty", self.penalty, ("l1", "l2", "elasticnet", None, "deprecated")
        )
        C = parameters.positive("C", self.C, or_infinite=True)
        if self.alpha is not None:
            if C != 1:
                raise options.refuse_both("C", "alpha")
            alpha = parameters.non_negative("alpha", self.alpha)
            C = parameters.positive("1 / alpha", 1 / alpha if alpha else math.inf, or_infinite=True)
        if name == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        ratio = 0.0 if self.l1_ratio is None else parameters.fraction("l1_ratio", self.l1_ratio)
        return math.inf if name is None else C, {"l1": 1.0, "l2": 0.0}.get(name, ratio)

    def _start(self, table: Table, strategy: str) -> Array | None:
        """The last fit's θ, if it is wanted and has the shape of this one's."""
        if not (parameters.flag("warm_start", self.warm_start) and "coef_" in vars(self)):
            return None
        coef, intercept = self._coefficients()
        shape = multiclass.n_problems(table.rows.n_scores, strategy), table.rows.shape[1]
        if coef.shape != shape:
            return None
        theta = np.vstack((coef.T, intercept), dtype=float).copy(order="C")
        return theta if np.isfinite(theta).all() else None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, trials: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame, memory-mapped array or Dask collection
        y : array-like of shape (n_samples,)
            Labels; with `trials`, the numbers of successes.
        sample_weight : array-like of shape (n_samples,), optional
        offset : array-like of shape (n_samples,) or str, optional
            Added to the scores of a two-class model. Prediction then needs an offset too, unless
            this is the name of a column of X.
        trials : array-like of shape (n_samples,), optional
            For grouped counts. `classes_` is then [0, 1].
        """
        (C, l1_ratio), strategy = self._strength(), options.strategy(self.multi_class)
        settings = options.settings(self.fit_intercept, self.tol, self.max_iter)
        options.check_unused(self)
        if (is_firth := parameters.flag("firth", self.firth)) and (
            math.inf > C or self.bounds is not None
        ):
            raise ValueError("firth=True is a penalty of its own: it needs C=np.inf and no bounds.")
        verbose = parameters.verbose(self.verbose)
        with threads.limit(parameters.n_jobs(self.n_jobs)), Progress(verbose, "step") as progress:
            table = load(X, y, sample_weight, offset, trials, reference=math.inf == C)
            multiclass.check_size(table.rows, strategy)
            shape = options.penalty(
                table.design, self.penalty_factor, self.bounds, self.standardize
            )
            penalty, settings = shape.at(C, l1_ratio), settings._replace(progress=progress)
            rows = options.weighted(table.rows, options.class_weights(self.class_weight, table))
            if not is_firth:
                (fit,) = fit_along(
                    rows, [penalty], settings, strategy, self._start(table, strategy)
                )
            elif rows.n_scores > 1:
                raise ValueError(f"firth=True needs two classes, but y has {rows.n_scores}.")
            else:
                solution = firth.solve(rows, settings)
                fit = Fit(solution.theta, None, [solution])
        report(fit.solutions, fit.columns, table.design, settings)
        self._store(table, strategy, **self._describe(fit, table, penalty, is_firth))
        return self
