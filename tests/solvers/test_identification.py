"""Unpenalised fits: accuracy in standard errors, separation and redundant columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlr import LogisticRegression

from ..support import Task, fit_optimally, make


def unpenalised(X, y, **params):
    model = LogisticRegression(C=np.inf, **params).fit(X, y)
    assert np.isfinite(model.coef_).all()
    return model


def test_coefficients_are_within_a_thousandth_of_a_standard_error():
    X, y = make(200_000, 8)
    model = unpenalised(X, y)
    errors = model.summary(X, y).std_err[1:]
    assert (np.abs(model.coef_ - Task(X, y, C=np.inf).optimum()[0]) < 1e-3 * errors).all()


@pytest.mark.parametrize("shape", [(80, 3), (20_000, 10), (30, 500), (60, 5_000)])
@pytest.mark.parametrize("classes", [2, 3])
def test_complete_separation(shape, classes):
    X, _ = make(*shape)
    y = X[:, :classes].argmax(axis=1)
    with pytest.warns(Warning, match="completely separated.*firth=True"):
        assert_array_equal(unpenalised(X, y).predict(X), y)


def test_a_column_that_separates_by_itself_is_named():
    X, _ = make(100, 3)
    with pytest.warns(Warning, match="completely separated, for example by 'x1',"):
        unpenalised(X, X[:, 1] > 0.2)


@pytest.mark.parametrize("n", [300, 50_000])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_flag_of_one_class_is_named_and_the_rest_is_fitted(n, classes, layout):
    X, y = make(n, 4, classes)
    flag = (y == 1) & (np.cumsum(y == 1) <= 3)
    with pytest.warns(Warning, match="partly separated by 'x4':"):
        model = unpenalised(layout(np.c_[X, flag]), y)
    assert model.converged_
    assert np.abs(model.coef_).max() < 1e3
    rest = unpenalised(X[~flag], y[~flag]).predict_proba(X[~flag])
    assert_allclose(model.predict_proba(np.c_[X, flag])[~flag], rest, atol=1e-4)


def test_separation_in_the_reference_level():
    X, y = make(400, 1)
    level = np.where((y == 0) & (np.arange(400) < 30), "a", np.where(np.arange(400) % 2, "b", "c"))
    with pytest.warns(Warning, match="separated by 'g=b', 'g=c':"):
        unpenalised(pd.DataFrame({"x": X[:, 0], "g": level}), y)


def test_separation_in_a_column_that_the_penalty_spares():
    X, y = make()
    with pytest.warns(Warning, match="separated by 'x5'"):
        LogisticRegression(penalty_factor=[1] * 5 + [0]).fit(np.c_[X, y * (X[:, 0] > 1)], y)


def test_strong_effects_and_far_rows_are_not_separation():
    X, y = make(5_000, 3, strength=25)
    X[10] *= 1e5
    y[10] = LogisticRegression().fit(X[11:], y[11:]).predict(X[[10]])[0]
    fit_optimally(X, y, C=np.inf)


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("classes", [2, 3])
def test_redundant_columns_are_named_and_modest(n, classes):
    X, y = make(n, 3, classes)
    X = np.c_[X, X[:, 0] - 2 * X[:, 1], np.full(n, 4.0)]
    with pytest.warns(UserWarning, match="redundant.*: 'x0', 'x1', 'x3', 'x4'\\."):
        assert np.abs(fit_optimally(X, y, C=np.inf).coef_).max() < 5
