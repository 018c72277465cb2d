"""The compiled Newton steps. A solver would mend their mistakes, so they are checked alone."""

import numpy as np
import pytest

from fastlr.data.loading import load
from fastlr.objective.logistic import Objective
from fastlr.objective.penalty import Penalty
from fastlr.solvers import head_start

from ..support import Task, make


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
@pytest.mark.parametrize("n", [60, 2_000])
def test_it_all_but_reaches_the_optimum(n, l1_ratio, fit_intercept):
    X, y = make(n, 8, strength=4)
    X[:, 2], X[:, 3], weights = 0.0, 100 * X[:, 3], np.linspace(0, 2, n)
    objective = Objective(load(X, y, weights).rows, Penalty().at(1.0, l1_ratio), fit_intercept)
    t, gain, n_steps = head_start.advance(objective, objective.start()[0], objective.frame)
    theta = objective.original(t)
    task = Task(X, y, weights, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    assert task.gap(theta[:-1].T, theta[-1]) < 1e-7
    assert gain > 0.1
    assert 3 < n_steps < 12


def test_only_the_given_columns_move():
    X, y = make(100, 6)
    objective = Objective(load(X, y).rows, Penalty(l2=1.0))
    t = head_start.advance(objective, objective.start()[0], objective.frame_of(np.array([1, 4])))[0]
    theta = objective.original(t)
    assert np.flatnonzero(theta[:-1]).tolist() == [1, 4]
    assert Task(X[:, [1, 4]], y).gap(theta[[1, 4]].T, theta[-1]) < 1e-7
