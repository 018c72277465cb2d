"""The parameters that the optimising estimators and `path` share, checked and put to work."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import parameters
from ..data.design import Design
from ..data.inputs import as_numbers
from ..data.loading import Table, check_weighted_classes
from ..data.matrix import Array
from ..data.rows import Rows
from ..objective.penalty import Penalty
from ..solvers.problem import Settings

SOLVERS = ("auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
STRATEGIES = ("multinomial", "ovr", "ovo", "auto")


def settings(fit_intercept: Any, tol: Any, max_iter: Any) -> Settings:
    return Settings(
        parameters.flag("fit_intercept", fit_intercept),
        min(parameters.non_negative("tol", tol), 1e-4) / 100,
        math.inf if max_iter is None else parameters.count("max_iter", max_iter),
    )


def check_unused(model: Any) -> None:
    """scikit-learn's choices of method. They are checked, but every one gives the optimum."""
    parameters.choice("solver", model.solver, SOLVERS)
    parameters.flag("dual", model.dual)
    parameters.positive("intercept_scaling", model.intercept_scaling)
    if not (model.random_state is None or isinstance(model.random_state, np.random.RandomState)):
        parameters.count("random_state", model.random_state)


def refuse_both(name: str, other: str) -> ValueError:
    return ValueError(f"Give {name} or {other}, not both: one is the inverse of the other.")


def strategy(multi_class: Any) -> str:
    chosen = parameters.choice("multi_class", multi_class, STRATEGIES)
    return "multinomial" if chosen == "auto" else chosen


def _by_column(name: str, given: Any, design: Design, default: float) -> Array:
    """A value for each coefficient, from one number, one for each input column, or a mapping."""
    if hasattr(given, "to_dict") and all(isinstance(key, str) for key in given.to_dict()):
        given = given.to_dict()  # a pandas Series goes by its index
    if isinstance(given, Mapping):
        places = {design.input_name(place): place for place in range(design.n_inputs)}
        if unknown := [key for key in given if str(key) not in places]:
            raise ValueError(f"{name} names columns that are not in X: {unknown}.")
        listed = [default] * design.n_inputs
        for key, value in given.items():
            listed[places[str(key)]] = value
        given = listed
    if isinstance(given, list | tuple):
        given = [default if value is None else value for value in given]
    values = as_numbers(default if given is None else given, name).astype(float)
    if values.shape not in ((), (design.n_inputs,)):
        raise ValueError(
            f"{name} needs one value for each of the {design.n_inputs} columns of X, "
            f"but has shape {values.shape}."
        )
    if np.isnan(values).any():
        raise ValueError(f"{name} contains NaN.")
    return np.repeat(np.broadcast_to(values, design.n_inputs), design.widths())


def _bounds(given: Any, design: Design) -> Array | None:
    def is_pair(value: Any) -> bool:
        return isinstance(value, list | tuple | np.ndarray) and len(value) == 2

    if isinstance(given, Mapping) and all(map(is_pair, given.values())):
        given = [{name: pair[side] for name, pair in given.items()} for side in range(2)]
    if not is_pair(given):
        raise parameters.refuse(
            "bounds", given, "(lower, upper), or a dict of such pairs by column"
        )
    lower = _by_column("bounds", given[0], design, -np.inf)
    upper = _by_column("bounds", given[1], design, np.inf)
    if (empty := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        place = empty.argmax()
        raise ValueError(
            f"bounds leave no value for {design.coef_names()[place]!r}: "
            f"lower is {lower[place]:g} and upper is {upper[place]:g}."
        )
    both = np.array((lower, upper))
    return both if np.isfinite(both).any() else None


def penalty(design: Design, penalty_factor: Any, bounds: Any, standardize: Any) -> Penalty:
    """The penalty's shape; `Penalty.at` gives it a strength."""
    factors = None
    if penalty_factor is not None:
        factors = _by_column("penalty_factor", penalty_factor, design, 1.0)
        if not ((factors >= 0) & (factors < np.inf)).all():
            raise ValueError("penalty_factor must be finite and not negative.")
    limits = None if bounds is None else _bounds(bounds, design)
    return Penalty(0.0, 0.0, factors, limits, parameters.flag("standardize", standardize))


def class_weights(class_weight: Any, table: Table) -> Array | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = table.rows.class_totals
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise parameters.refuse("class_weight", class_weight, "None, 'balanced' or a dict")
    classes = table.classes.tolist()
    unknown = [label for label in class_weight if label not in classes]
    if unknown and any(label not in class_weight for label in classes):  # likely a misspelling
        raise ValueError(f"class_weight has {unknown}, which are not among the classes {classes}.")
    weights = (class_weight.get(label, 1.0) for label in classes)
    return np.array([parameters.non_negative("class_weight", weight) for weight in weights])


def weighted(rows: Rows, factors: Array | None) -> Rows:
    """The rows with each class's weights multiplied by its factor."""
    if factors is not None:
        rows = rows.relabelled(np.arange(len(factors)), factors, rows.n_scores)
        check_weighted_classes(rows)
    return rows
