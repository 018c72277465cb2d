"""The grid of fits behind `LogisticRegressionCV`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import memory
from ..data.loading import Table
from ..data.local import without_empty_columns
from ..data.matrix import Array
from ..objective.penalty import Penalty
from ..progress import Progress
from ..solvers.problem import Settings, Solution
from . import options
from .fitting import Fit, fit_along
from .folds import Fold


class Search:
    """Results are (folds, l1_ratios, Cs), with the Cs in the caller's order."""

    def __init__(
        self, model: Any, table: Table, settings: Settings, Cs: Array, ratios: Array
    ) -> None:
        self.settings, self.Cs, self.ratios, self.n_columns = (
            settings,
            Cs,
            ratios,
            table.rows.shape[1],
        )
        self.shape = options.penalty(
            table.design, model.penalty_factor, model.bounds, model.standardize
        )
        self.class_weights = options.class_weights(model.class_weight, table)
        self.rows, self.columns = without_empty_columns(table.rows)
        self.solutions: list[Solution] = []

    def reserve(self, n_folds: int) -> None:
        grid, coefs = (
            (n_folds, len(self.ratios), len(self.Cs)),
            (self.rows.n_scores, self.n_columns + 1),
        )
        memory.require(
            8.0 * np.prod(grid + coefs, dtype=float), "coefs_paths_", "Use fewer Cs or folds."
        )
        self.scores, self.n_iter = np.zeros(grid), np.zeros(grid, np.int32)
        self.paths = np.zeros(grid + coefs)

    def _penalty(self, ratio: int, place: int) -> Penalty:
        shape = self.shape if self.columns is None else self.shape.on(self.columns)
        return shape.at(float(self.Cs[place]), float(self.ratios[ratio]))

    def run(
        self, number: int, fold: Fold, score: Callable[[Fit, Penalty], float], progress: Progress
    ) -> None:
        """Fit and score one fold along each path."""
        if not (fold.train.class_totals.any() and fold.test.class_totals.any()):
            raise ValueError(f"Fold {number} needs both training and test rows with some weight.")
        train, order = (
            options.weighted(fold.train, self.class_weights),
            np.argsort(self.Cs).tolist(),
        )
        for ratio in range(len(self.ratios)):
            penalties = [self._penalty(ratio, place) for place in order]
            fits = fit_along(train, penalties, self.settings, tick=progress)
            for place, fit in zip(order, fits, strict=True):
                fit, at = fit._replace(columns=self.columns), (number, ratio, place)
                self.scores[at] = score(fit, self.shape.at(self.Cs[place], self.ratios[ratio]))
                self.n_iter[at], self.paths[at][:, -1] = fit.solutions[0].n_iter, fit.intercept
                fit.coef(self.shape, self.n_columns, self.paths[at][:, :-1])
                self.solutions += fit.outcomes

    def refit(self, ratio: int, place: int) -> Fit:
        start = self.paths[:, ratio, place].mean(axis=0).T
        start = start if self.columns is None else start[np.append(self.columns, -1)]
        rows = options.weighted(self.rows, self.class_weights)
        (fit,) = fit_along(
            rows, [self._penalty(ratio, place)], self.settings, start=start.copy(order="C")
        )
        return fit._replace(columns=self.columns)
