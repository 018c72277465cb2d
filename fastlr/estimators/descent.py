"""`GDClassifier`: fixed-step gradient descent as a scikit-learn estimator."""

import warnings
from collections.abc import Sized
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_squared_error
from sklearn.utils.metadata_routing import UNUSED

from .. import parameters
from ..data.loading import load
from ..data.local import without_empty_columns
from ..data.matrix import Array
from ..data.rows import Rows
from ..kernels import threads
from ..kernels.descent import ROUNDING
from ..kernels.passes import PROBABILITIES
from ..progress import Progress
from ..solvers.descent import Run, descend, safe_eta
from . import multiclass
from .base import LinearClassifier


class GDClassifier(LinearClassifier):
    """Logistic regression by the textbook's gradient descent, compiled.

    Parameters
    ----------
    eta : float or None, default=None
        The step, followed exactly. None takes 0.01 where that works. Where a step would raise J,
        or `epsilon` stops the run within ten updates, it starts again on centred and scaled
        columns with a step of 1, halved as needed.
    n_iters : int or float, default=10_000
        The most updates to make.
    epsilon : float, default=1e-4
        Stop when J changes by less than this. 0 makes all the updates.
    multi_class : {"ovr", "ovo"}, default="ovr"
        One-vs-rest, or one-vs-one, which gives no probabilities.
    n_jobs : int or None, default=None
        Threads; None uses all that are permitted. The result does not depend on it.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_features,) or (n_problems, n_features)
        With more than two classes, a row for each class or each pair. The attributes below then
        have an entry for each too.
    intercept_ : float
    n_iter_ : int
        The updates made.
    costs_ : ndarray of shape (n_iter_ + 1,)
        J at the start and after each update.
    converged_ : bool
        Whether `epsilon` stopped the run.
    rescaled_ : bool
        Whether the run started again on standardised columns. `coef_` is in the original units.
    eta_ : float
        The last step used.
    """

    _ties_are_positive = True
    __metadata_request__fit = dict.fromkeys(("eta", "n_iters", "epsilon"), UNUSED)

    def __init__(
        self,
        eta: float | None = None,
        n_iters: float = 10_000,
        epsilon: float = 1e-4,
        *,
        multi_class: str = "ovr",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.eta = eta
        self.n_iters = n_iters
        self.epsilon = epsilon
        self.multi_class = multi_class
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        eta: float | None = None,
        n_iters: float | None = None,
        epsilon: float | None = None,
        *,
        sample_weight: Any = None,
    ) -> Self:
        """Fit the model. `eta`, `n_iters` and `epsilon` override the constructor's this once."""
        if isinstance(eta, Sized) and not isinstance(eta, str):
            raise TypeError(
                "The third argument of fit is eta, a number, but an array was given. "
                "Pass weights by name: fit(X, y, sample_weight=...)."
            )
        eta = self.eta if eta is None else eta
        eta = None if eta is None else parameters.positive("eta", eta)
        n_iters = parameters.count("n_iters", self.n_iters if n_iters is None else n_iters)
        epsilon = parameters.non_negative("epsilon", self.epsilon if epsilon is None else epsilon)
        strategy = parameters.choice("multi_class", self.multi_class, ("ovr", "ovo"))
        verbose = parameters.verbose(self.verbose)
        with threads.limit(parameters.n_jobs(self.n_jobs)):
            table = load(X, y, sample_weight)
            multiclass.check_size(table.rows, strategy)
            (rows, columns), runs = without_empty_columns(table.rows), []
            by_pair = strategy == "ovo" and rows.n_scores > 1
            positive = None if by_pair or rows.n_scores == 1 else np.arange(float(rows.n_scores))
            safe = np.inf
            with Progress(verbose, "update", None if by_pair else n_iters) as progress:
                for part in multiclass.against_each_other(rows) if by_pair else [rows]:
                    runs += (new := descend(part, positive, eta, n_iters, epsilon, progress))
                    if any(map(_ended_higher, new)):
                        safe = min(safe, safe_eta(part))
        _warn(runs, safe, n_iters, epsilon)
        self._store(table, strategy, **_attributes(runs, table.rows, columns))
        return self

    @property
    def _theta(self) -> Array:
        """The intercept, then the coefficients."""
        self._check_fitted()
        return np.concatenate((np.asarray(self.intercept_)[..., None], self.coef_), axis=-1)

    @property
    def interept_(self) -> Any:
        """`intercept_`, as the hand-written class of the courses spells it."""
        self._check_fitted()
        return self.intercept_

    def predict_probability(self, X: Any) -> Any:
        """The probability of the second class, or of each class if there are more than two."""
        self._check_fitted()
        if len(self.classes_) == 2:
            return self._predict(X, None, PROBABILITIES)[:, 1]
        return self.predict_proba(X)

    def mse(self, X: Any, y: Any) -> float:
        """The mean squared error of the predicted labels, which must be numbers."""
        predicted = np.asarray(self.predict(X))
        if predicted.dtype.kind not in "biuf":
            raise TypeError("mse needs labels that are numbers. Use score for the accuracy.")
        return float(mean_squared_error(np.asarray(y, float), predicted.astype(float)))


def _ended_higher(run: Run) -> bool:
    return bool(run.descent.costs[-1] > run.descent.costs[0] * (1 + ROUNDING))


def _warn(runs: list[Run], safe: float, n_iters: int, epsilon: float) -> None:
    if safe < np.inf:
        costs = next(filter(_ended_higher, runs)).descent.costs
        message = (
            f"J rose from {costs[0]:.4g} to {costs[-1]:.4g}: eta is too large for this data. "
            f"eta={0.95 * safe:.2g} is safe; eta=None rescales the columns and is much faster."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    elif epsilon > 0 and not all(run.descent.converged for run in runs):
        message = (
            f"Descent made all n_iters={n_iters} updates before J changed by less than "
            f"epsilon={epsilon:g}. Raise n_iters, or use LogisticRegression for the optimum."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _attributes(runs: list[Run], rows: Rows, columns: Array | None) -> dict[str, Any]:
    coef = np.zeros((len(runs), rows.shape[1]), order="F" if rows.is_sparse else "C")
    coef[:, slice(None) if columns is None else columns] = [run.descent.theta[1:] for run in runs]
    each = [
        {
            "intercept_": float(run.descent.theta[0]),
            "n_iter_": run.descent.n_iter,
            "costs_": run.descent.costs,
            "converged_": run.descent.converged,
            "rescaled_": run.rescaled,
            "eta_": run.eta,
        }
        for run in runs
    ]
    if rows.n_scores == 1:
        return each[0] | {"coef_": coef[0]}
    lists = {name: [attributes[name] for attributes in each] for name in each[0]}
    arrays = {name: np.array(values) for name, values in lists.items() if name != "costs_"}
    return arrays | {"coef_": coef, "costs_": lists["costs_"]}
