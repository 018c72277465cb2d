"""`path`: the coefficients along a range of C."""

import dataclasses
from typing import Any

import numpy as np

from .. import parameters
from ..data import memory
from ..data.inputs import as_numbers
from ..data.loading import load
from ..data.local import without_empty_columns
from ..data.matrix import Array
from ..data.rows import Rows
from ..kernels import threads
from ..objective.logistic import Objective
from ..objective.penalty import Penalty
from ..progress import Progress
from ..solvers.problem import Settings
from . import multiclass, options
from .fitting import fit_along, report

SPAN, WIDE_SPAN = 1e4, 1e2  # the last C over the first
OVERWHELMING = 1e100


@dataclasses.dataclass(frozen=True)
class Path:
    """A regularisation path. `coefs[i]` and `intercepts[i]` are `LogisticRegression`'s at `Cs[i]`.

    Attributes
    ----------
    Cs : ndarray of shape (n_Cs,)
    coefs : ndarray of shape (n_Cs, 1 or n_classes, n_coefs)
    intercepts : ndarray of shape (n_Cs, 1 or n_classes)
    classes : ndarray of shape (n_classes,)
    names : list of str or None
        Of the coefficients, if X was a data frame.
    """

    Cs: Array
    coefs: Array
    intercepts: Array
    classes: Array
    names: list[str] | None


def given_Cs(Cs: Any) -> Array:
    values = as_numbers(Cs, "Cs").astype(float)
    if values.ndim != 1 or not len(values) or not (values > 0).all():
        raise parameters.refuse("Cs", Cs, "a count, or a list of positive numbers")
    return values


def _first_C(rows: Rows, shape: Penalty, l1_ratio: float, settings: Settings) -> float:
    """The largest C at which every penalised coefficient is 0."""
    rows, columns = without_empty_columns(rows)
    shape = shape if columns is None else shape.on(columns)
    unit = Objective(rows, shape.at(1.0, 1.0), settings.fit_intercept)
    theta = None
    if rows.has_offset or shape.bounds is not None or len(unit.penalty.free_columns(rows.shape[1])):
        null = shape.at(1 / OVERWHELMING, 1.0)
        theta = next(fit_along(rows, [null], settings._replace(target=1e-14))).theta
    free = Objective(rows, shape, settings.fit_intercept)
    pull = np.abs(free.steepest(free.evaluate(*free.start(theta)))[0])
    strongest = (pull / np.where(unit.l1 > 0, unit.l1, np.inf)).max()
    if not strongest > 0:
        raise ValueError("No penalised column would enter the model at any C. Pass explicit Cs.")
    return l1_ratio / float(strongest)


def path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    Cs: Any = 100,
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    offset: Any = None,
    trials: Any = None,
    fit_intercept: bool = True,
    penalty_factor: Any = None,
    bounds: Any = None,
    standardize: bool = False,
    tol: float = 1e-4,
    max_iter: int | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Path:
    """Fit along a range of C, each fit starting from the last and as exact as a fit by itself.

    Parameters
    ----------
    Cs : int or array-like, default=100
        A count spaces that many evenly in the logarithm, from the C at which the first column
        enters to 10,000 times that, or 100 times if X has more columns than rows. With
        `l1_ratio=0` every column is always in, so list the values.

    The other parameters are those of `LogisticRegression` and its `fit`.
    """
    l1_ratio = parameters.fraction("l1_ratio", l1_ratio)
    settings, verbose = options.settings(fit_intercept, tol, max_iter), parameters.verbose(verbose)
    grid = given_Cs(Cs) if np.ndim(Cs) else None
    count = parameters.count("Cs", Cs, least=1) if grid is None else len(grid)
    if grid is None and l1_ratio == 0:
        raise ValueError("With l1_ratio=0 no C removes every column. Pass explicit Cs, as a list.")
    with threads.limit(parameters.n_jobs(n_jobs)), Progress(verbose, "C", count) as progress:
        table = load(X, y, sample_weight, offset, trials)
        multiclass.check_size(table.rows, "multinomial")
        (n, p), k = table.rows.shape, table.rows.n_scores
        memory.require(
            8.0 * count * k * p, f"A path of {count:,} Cs on {p:,} columns", "Use fewer Cs."
        )
        shape = options.penalty(table.design, penalty_factor, bounds, standardize)
        rows = options.weighted(table.rows, options.class_weights(class_weight, table))
        with threads.serial_blas((n, p * k)):
            if grid is None:
                first = _first_C(rows, shape, l1_ratio, settings) * (1 - 1e-10)
                grid = first * np.geomspace(1, WIDE_SPAN if p > n else SPAN, count)
            order, solutions = np.argsort(grid, kind="stable"), []
            coefs, intercepts = np.zeros((count, k, p)), np.zeros((count, k))
            penalties = [shape.at(C, l1_ratio) for C in grid[order].tolist()]
            for place, fit in zip(
                order, fit_along(rows, penalties, settings, tick=progress), strict=True
            ):
                fit.coef(shape, p, coefs[place])
                intercepts[place] = fit.intercept
                solutions += fit.outcomes
    report(solutions, fit.columns, table.design, settings)
    names = None if table.design.names is None else table.design.coef_names()
    return Path(grid, coefs, intercepts, table.classes, names)
