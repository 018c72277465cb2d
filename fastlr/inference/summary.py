"""What `summary` returns."""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy import special

from ..data.matrix import Array
from .estimates import Estimates
from .intervals import Intervals, ProbabilityInterval


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Summary(Estimates):
    """The coefficients as `Estimates`, intercept first, and the measures of the whole fit.

    With more than two classes, each row compares one class with `reference_class`, the first.

    Attributes
    ----------
    covariance : ndarray
        Of `coef.ravel()`.
    marginal_effects : Estimates
        The mean derivative of the probability with respect to each column.
    errors : {"model-based", "robust", "cluster-robust"}
    n_obs : float
        The rows, each counted by its sample weight.
    n_params : int
        The coefficients, less those that redundant columns duplicate.
    log_likelihood, deviance : float
    null_log_likelihood, null_deviance : float
        With the intercept and the offset alone.
    lr_statistic, lr_df
        Of the likelihood-ratio test against that model.
    """

    covariance: Array
    marginal_effects: Estimates
    reference_class: Any
    errors: str
    firth: bool
    n_obs: float
    n_clusters: int | None
    n_params: int
    log_likelihood: float
    null_log_likelihood: float
    deviance: float
    null_deviance: float
    lr_statistic: float
    lr_df: int
    _intervals: Intervals

    @property
    def odds_ratios(self) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def odds_ratio_conf_int(self) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(self.conf_int)

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.n_obs) * self.n_params - 2 * self.log_likelihood

    @property
    def pseudo_r2(self) -> float:
        """McFadden's: 1 - log-likelihood / null log-likelihood."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    @property
    def lr_p_value(self) -> float:
        """NaN beside robust errors, whose use says that the likelihood is not trusted."""
        valid = self.lr_df and self.errors == "model-based"
        return float(special.chdtrc(self.lr_df, self.lr_statistic)) if valid else math.nan

    def predict_interval(self, X: Any, *, offset: Any = None) -> ProbabilityInterval:
        """The probabilities of new rows, with normal intervals on the scale of the log-odds.

        The limits are NaN for a row that depends on a coefficient that is not estimable.
        """
        return self._intervals(X, offset)

    def _columns(self) -> dict[str, Array]:
        return super()._columns() | {"odds_ratio": self.odds_ratios}

    def _heading(self) -> list[str]:
        outcome = self.classes[0] if len(self.classes) == 1 else "each class"
        method = "Firth's logistic regression" if self.firth else "Logistic regression"
        clusters = f" ({self.n_clusters:,} clusters)" if self.n_clusters else ""
        lines = [
            f"{method}: log-odds of {outcome} against {self.reference_class}",
            f"Observations {self.n_obs:,.10g}, parameters {self.n_params}, "
            f"{self.errors} errors{clusters}",
            f"Log-likelihood {self.log_likelihood:.2f}, deviance {self.deviance:.2f}, "
            f"null deviance {self.null_deviance:.2f}",
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}, McFadden's pseudo-R2 {self.pseudo_r2:.4f}",
        ]
        if not math.isnan(p := self.lr_p_value):
            chance = "< 1e-300" if p < 1e-300 else f"= {p:.3g}"
            lines.append(
                f"Likelihood-ratio test: {self.lr_statistic:.2f} on {self.lr_df} df, p {chance}"
            )
        return lines

    def _notes(self) -> list[str]:
        profiled = ["Intervals and p-values are from the profile penalised likelihood."]
        return super()._notes() + profiled * self.firth
