"""From a fitted model and its data to a `Summary`, refusing where the figures would not hold."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..data.dense import Dense
from ..data.loading import Table
from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..kernels import threads
from ..objective.logistic import Objective, Point
from ..objective.penalty import Penalty
from ..solvers import costs, identification
from ..solvers.firth import Profile, firth_objective
from ..solvers.problem import Problem, Settings
from .covariance import Covariance, inverse_root, sandwich_root
from .effects import marginal_effects
from .estimates import Estimates, wald
from .intervals import Intervals
from .summary import Summary

# The squared distance from the optimum, in standard errors, beyond which the rows are not the
# fitted ones. A converged fit is within 1e-6.
OFF_THE_OPTIMUM = 1e-5
NOT_THE_DATA = (
    "so these are not the rows that the model was fitted on. Pass summary the same X, y, "
    "sample_weight, offset and trials as fit."
)


class Fitted(NamedTuple):
    """A model's coefficients, and how they were fitted."""

    theta: Array
    strategy: str
    converged: bool
    penalised: bool
    at_bounds: bool
    class_weight: bool
    fit_intercept: bool
    firth: bool
    total_weight: float

    def check(self, sandwich: bool) -> None:
        if self.penalised:
            what = "a penalised model, which is biased on purpose (the default C=1 is a penalty)"
            remedy = "Refit with C=np.inf, adding firth=True if the classes are separated"
        elif self.class_weight:
            what = "a model with class_weight, which distorts the likelihood"
            remedy = "Refit without it, and move the decision threshold instead"
        elif self.at_bounds:
            what = "coefficients at their bounds"
            remedy = "Refit without bounds, or without those columns"
        elif self.strategy != "multinomial" and self.theta.shape[1] > 1:
            what = f"multi_class={self.strategy!r}, which has no joint likelihood"
            remedy = "Refit with multi_class='multinomial'"
        elif not self.converged:
            what, remedy = "a fit that did not converge", "Refit with max_iter=None"
        elif self.firth and sandwich:
            what, remedy = "firth=True with robust or clustered errors", "Leave one of them out"
        else:
            return
        raise ValueError(f"There are no valid standard errors for {what}. {remedy}.")


def _constants(rows: LocalRows) -> tuple[float, float, float]:
    """The observations, the saturated model's loss, and the log of the binomial coefficients."""
    if rows.trials is None:
        return rows.shape[0] if rows.weights is None else rows.weights.sum(), 0.0, 0.0
    y, n, repeats = rows.y, rows.trials, rows.repeats
    saturated = (rows.weights * (special.entr(y) + special.entr(1 - y))).sum()
    ways = special.gammaln(n + 1) - special.gammaln(y * n + 1) - special.gammaln((1 - y) * n + 1)
    return repeats.sum(), saturated, (repeats * ways).sum()


def _without_columns(rows: LocalRows) -> LocalRows:
    return rows.with_matrix(Dense(np.zeros((rows.shape[0], 1))))


def _null_loss(rows: Rows, fit_intercept: bool) -> float:
    totals = rows.class_totals
    if not rows.has_offset:
        shares = totals / totals.sum() if fit_intercept else 1 / len(totals)
        return float(-special.xlogy(totals, shares).sum())
    empty = rows.transformed(_without_columns)
    return empty.evaluate(
        Problem(empty, Settings(fit_intercept, 1e-12)).solve(Penalty(l2=1.0)).theta
    )[0]


def _determined(
    objective: Objective, point: Point, H: Array, firth: bool
) -> tuple[Array, Array, int]:
    """Bases of the directions that the data do and do not determine, and the design's rank."""
    width, n_blocks = objective.shape[0], len(H) // objective.shape[0]
    moving = np.tile(np.arange(width) < width - (not objective.fit_intercept), n_blocks)
    if identification.is_clearly_determined(objective, H[moving][:, moving]):
        return np.eye(len(H))[:, moving], np.zeros((len(H), 0)), int(moving.sum())
    if not firth and identification.is_complete(objective, point):
        raise ValueError(
            "There are no valid standard errors under complete separation: the likelihood has no "
            "maximum. Refit with firth=True."
        )
    plain = identification.plain_gram(objective, point.theta, None)
    rank = n_blocks * (identification.split(plain)[1].shape[1] - (not objective.fit_intercept))
    live = plain if firth else identification.live_gram(objective, point.theta, None)
    parts = identification.split(live[moving][:, moving])
    null, basis = (np.eye(len(H))[:, moving] @ part for part in parts[:2])
    return basis, np.linalg.qr(null)[0], rank


def _by_profile(profile: Profile, table: Estimates, objective: Objective, z: float) -> Estimates:
    """The table with intervals and p-values from the penalised likelihood."""
    functions = np.roll(objective.original(np.eye(objective.shape[0])), 1, axis=0)
    conf_int, p_values = table.conf_int.copy(), table.p_values.copy()
    for j in np.flatnonzero(table.estimable):
        row = functions[j + (not objective.fit_intercept)]
        conf_int[j] = profile.limit(row, -z), profile.limit(row, z)
        p_values[j] = special.chdtrc(1, profile.test(row[None]))
    return dataclasses.replace(table, conf_int=conf_int, p_values=p_values)


def analyse(fitted: Fitted, table: Table, robust: bool, clustered: bool, level: float) -> Summary:
    rows, theta, fit_intercept = table.rows, fitted.theta, fitted.fit_intercept
    costs.require_hessian(rows, "summary")
    if not rows.class_totals.all():
        raise ValueError(
            "There are no valid standard errors while a class has no weight. Drop its rows."
        )
    if not math.isclose(rows.class_totals.sum(), fitted.total_weight, rel_tol=1e-9):
        raise ValueError(
            f"The rows' total weight is {rows.class_totals.sum():g}, not {fitted.total_weight:g}, "
            f"{NOT_THE_DATA}"
        )
    with threads.serial_blas(), np.errstate(over="ignore"):
        objective = Objective(rows, Penalty(), fit_intercept)
        H = identification.against_first_class(objective.hessian(theta))
        point = objective.evaluate(objective.scaled(theta), theta)
        basis, null, rank = _determined(objective, point, H, fitted.firth)
        root = inverse_root(H, basis) / math.sqrt(objective.weight)
        profile = Profile(firth_objective(rows, fit_intercept)[0], theta) if fitted.firth else None
        gradient = (
            (profile.best if profile else point).gradient.T[-max(rows.n_scores - 1, 1) :].ravel()
        )
        distance = np.square(objective.weight * gradient @ root).sum()
        if (
            not distance
            <= OFF_THE_OPTIMUM * min(objective.weight / rows.shape[0], 1) + 1e-18 * objective.weight
        ):
            raise ValueError(
                f"The gradient does not vanish at the fitted coefficients, {NOT_THE_DATA}"
            )
        n_obs, saturated, ways = rows.total(_constants)
        n_clusters = None
        if robust or clustered:
            root, n_clusters = sandwich_root(objective, theta, root, clustered, n_obs)
        covariance = Covariance(objective, root, null)
        coef = theta.T if rows.n_scores == 1 else theta.T[1:] - theta.T[0]
        estimates, effects, matrix = _tables(objective, table, theta, coef, covariance, level)
        loss, null_loss = point.loss * objective.weight, _null_loss(rows, fit_intercept)
        df, statistic = rank - fit_intercept * len(coef), 2 * max(null_loss - loss, 0.0)
        if profile:
            estimates = _by_profile(profile, estimates, objective, special.ndtri((1 + level) / 2))
            statistic = profile.test_columns() if df else 0.0
    kind = "cluster-robust" if clustered else "robust" if robust else "model-based"
    return Summary(
        **vars(estimates),
        covariance=matrix,
        marginal_effects=effects,
        reference_class=table.classes.tolist()[0],
        errors=kind,
        firth=fitted.firth,
        n_obs=float(n_obs),
        n_clusters=n_clusters,
        n_params=rank,
        log_likelihood=float(ways - loss),
        null_log_likelihood=float(ways - null_loss),
        deviance=float(2 * (loss - saturated)),
        null_deviance=float(2 * (null_loss - saturated)),
        lr_statistic=float(statistic),
        lr_df=df,
        _intervals=Intervals(table.design, theta, covariance, level, rows.has_offset),
    )


def _tables(
    objective: Objective,
    table: Table,
    theta: Array,
    coef: Array,
    covariance: Covariance,
    level: float,
) -> tuple[Estimates, Estimates, Array]:
    """The coefficients and their covariance, intercepts first, and the marginal effects."""
    width, binary, classes = objective.shape[0], len(coef) == 1, table.classes.tolist()
    order = np.arange(-1 if objective.fit_intercept else 0, width - 1)
    names, known = table.design.coef_names(), covariance.estimable()
    root = np.where(known[:, :, None], covariance.root, np.nan)[:, order]
    listed, row = ["intercept", *names] if objective.fit_intercept else names, 0 if binary else ...
    errors = np.hypot.reduce(root, axis=2)
    estimates = wald(
        listed, classes[1:], coef[:, order][row], errors[row], known[:, order][row], level
    )
    effects, errors = marginal_effects(objective, theta, coef, covariance)
    known = np.broadcast_to(known[:, :-1].all(axis=0), effects.shape)
    outcomes, row = (classes[1:], 1) if binary else (classes, ...)
    margins = wald(names, outcomes, effects[row], errors[row], known[row], level)
    root = root.reshape(-1, root.shape[2])
    return estimates, margins, root @ root.T
