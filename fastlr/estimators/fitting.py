"""From labelled rows to coefficients, at one strength of the penalty or along several."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..data.design import Design
from ..data.local import without_empty_columns
from ..data.matrix import Array
from ..data.rows import Rows
from ..objective.penalty import Penalty
from ..solvers.problem import Problem, Settings, Solution
from . import multiclass

NEVER = -700.0  # the intercept of a class with no weight: its probability is 0 to any precision
NAMED = 12  # columns that a warning lists


class Fit(NamedTuple):
    """The solutions of a model's one or several problems, with their θ side by side."""

    theta: Array
    columns: Array | None  # of X, if θ covers only some
    solutions: list[Solution]

    def coef(self, penalty: Penalty, n_columns: int, out: Array | None = None) -> Array:
        if out is None:
            out = np.zeros((self.theta.shape[1], n_columns))
        if self.columns is not None and penalty.bounds is not None:
            out[:] = np.clip(0.0, *penalty.bounds)
        out[:, slice(None) if self.columns is None else self.columns] = self.theta[:-1].T
        return out

    @property
    def outcomes(self) -> list[Solution]:
        """The solutions without their θ, to keep for `report`."""
        return [solution._replace(theta=np.empty(0)) for solution in self.solutions]

    @property
    def intercept(self) -> Array:
        return self.theta[-1].copy()


def _solve(
    rows: Rows, penalties: Sequence[Penalty], settings: Settings, start: Any, tick: Any
) -> Iterator[Solution]:
    """One problem along the penalties. Classes with no weight are set aside."""
    present, k = rows.class_totals > 0, rows.n_scores
    if np.count_nonzero(present) < 2:  # in a fold, or in an ovr or ovo problem
        theta, never = np.zeros((rows.shape[1] + 1, k)), NEVER * ~present
        theta[-1] = never[1] - never[0] if k == 1 else never
        yield from [Solution(theta, 0, 0.0, True, False)] * len(penalties)
        return
    if not present.all():
        rows = rows.relabelled(
            np.maximum(np.cumsum(present) - 1, 0), np.ones(k), int(present.sum())
        )
        start = None
    problem = Problem(rows, settings)
    if start is not None:
        problem.theta = (
            start - start.mean(axis=1, keepdims=True) if k > 1 and penalties[0].is_smooth else start
        )
    for penalty in penalties:
        solution = problem.solve(penalty)
        if k > 1:
            theta = np.zeros((len(solution.theta), k))
            theta[-1], theta[:, present] = NEVER, solution.theta
            theta[-1, present] -= solution.theta[-1].mean()
            solution = solution._replace(theta=theta)
        tick()
        yield solution


def fit_along(
    rows: Rows,
    penalties: Sequence[Penalty],
    settings: Settings,
    strategy: str = "multinomial",
    start: Array | None = None,
    tick: Any = lambda: None,
) -> Iterator[Fit]:
    """A fit for each penalty in turn, each started from the last. `start` is a θ for the first."""
    rows, columns = without_empty_columns(rows)
    if columns is not None:
        penalties = [penalty.on(columns) for penalty in penalties]
        start = None if start is None else start[np.append(columns, -1)]
    if rows.n_scores == 1 or strategy == "multinomial":
        for solution in _solve(rows, penalties, settings, start, tick):
            yield Fit(solution.theta, columns, [solution])
        return
    parts = (
        multiclass.against_rest(rows) if strategy == "ovr" else multiclass.against_each_other(rows)
    )
    each = [
        list(
            _solve(
                part, penalties, settings, None if start is None else start[:, [k]], lambda: None
            )
        )
        for k, part in enumerate(parts)
    ]
    for solutions in zip(*each, strict=True):
        tick()
        yield Fit(np.hstack([solution.theta for solution in solutions]), columns, list(solutions))


class SeparationWarning(ConvergenceWarning):
    """Without a penalty, the likelihood has no finite maximum."""


def _names(design: Design, columns: Array | None, masks: list[Array]) -> str:
    places = np.flatnonzero(np.any(masks, axis=0)[:-1]) if masks else np.arange(0)
    if not len(places):
        return ""
    names = np.array(design.coef_names())[places if columns is None else columns[places]].tolist()
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(map(repr, names[:NAMED])) + more


def report(
    solutions: list[Solution], columns: Array | None, design: Design, settings: Settings
) -> None:
    """Warn of separation, of redundant columns, and of any fit that fell short."""
    found = [s.identification for s in solutions if s.identification is not None]
    remedy = "Use a finite C, or with two classes, firth=True."
    separated = _names(design, columns, [each.separated for each in found])
    if any(each.complete for each in found):
        by = f", for example by {separated}" if separated else ""
        message = (
            f"The classes are completely separated{by}, so without a penalty there is no finite "
            f"optimum: the coefficients split the classes, but their size is arbitrary. {remedy}"
        )
        warnings.warn(message, SeparationWarning, stacklevel=3)
    elif separated:
        message = (
            f"The classes are partly separated by {separated}: some rows are predicted with "
            f"certainty, and those coefficients have no finite optimum. The rest are fitted. "
            f"{remedy}"
        )
        warnings.warn(message, SeparationWarning, stacklevel=3)
    if redundant := _names(design, columns, [each.redundant for each in found]):
        message = (
            f"These columns are redundant (constant or collinear): {redundant}. Predictions are "
            "unaffected, but the data do not determine their coefficients, which were kept small."
        )
        warnings.warn(message, stacklevel=3)
    if short := [s for s in solutions if not s.converged]:
        worst = max(short, key=lambda solution: solution.gap)
        why = (
            "rounding error stopped its progress. Centre any column whose mean dwarfs its spread, "
            "drop nearly collinear columns, or use a smaller C"
            if worst.stalled
            else f"it reached max_iter={settings.max_iter}. Leave max_iter=None to go on"
        )
        message = f"The fit failed to converge (estimated relative gap {worst.gap:.1e}): {why}."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
