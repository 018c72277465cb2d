import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.preprocessing import scale

from fastlr import GDClassifier, reference

from ..support import make


def test_the_interface_of_the_course_class():
    X, y = make()
    model, expected = (
        GDClassifier().fit(X, y, 0.1, 1e3, 1e-5),
        reference.descend(X, y, 0.1, 1e3, 1e-5),
    )
    assert model.get_params() == GDClassifier().get_params()
    assert_allclose(model._theta, expected.theta, atol=1e-9)
    assert_allclose(model.costs_, expected.costs)
    assert (model.n_iter_, model.coef_.shape) == (expected.n_iter, (5,))
    assert model.interept_ == model.intercept_ == model._theta[0]
    h = reference.sigmoid(model.intercept_ + X @ model.coef_)
    assert_allclose(model.predict_probability(X), h)
    assert model.mse(X, y) == pytest.approx(np.mean((h >= 0.5) != y))
    with pytest.raises(TypeError, match="sample_weight"):
        model.fit(X, y, np.ones(len(y)))


def test_a_half_predicts_the_second_class():
    X, y = make()
    assert set(GDClassifier(n_iters=0, epsilon=0).fit(X, np.array(["a", "b"])[y]).predict(X)) == {
        "b"
    }


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_each_class_stops_by_itself(layout):
    X, y = make(700, 11, classes=7)
    model = GDClassifier(0.1).fit(layout(X), y)
    expected = [reference.descend(X, y == k, 0.1) for k in range(7)]
    assert model.n_iter_.tolist() == [run.n_iter for run in expected]
    assert len(set(model.n_iter_)) > 3
    assert_allclose(model._theta, [run.theta for run in expected], atol=1e-9)
    h = reference.sigmoid(X @ model.coef_.T + model.intercept_)
    assert_allclose(model.predict_proba(layout(X)), h / h.sum(axis=1, keepdims=True))


def test_one_vs_one_votes_as_scikit_learn_does():
    X, y = make(400, 4, classes=5)
    model = GDClassifier(0.1, multi_class="ovo").fit(X, y)
    wrapped = OneVsOneClassifier(GDClassifier(0.1)).fit(X, y)
    assert_allclose(model.coef_, [each.coef_ for each in wrapped.estimators_], atol=1e-10)
    assert_allclose(model.decision_function(X), wrapped.decision_function(X), atol=1e-9)
    assert_array_equal(model.predict(X), wrapped.predict(X))
    assert not hasattr(model, "predict_proba")


def test_the_default_is_the_textbook_run_where_that_works():
    X, y = make()
    model = GDClassifier().fit(X, y)
    assert (model.rescaled_, model.eta_) == (False, 0.01)
    assert_allclose(model._theta, reference.descend(X, y).theta, atol=1e-9)


@pytest.mark.parametrize("units", [1e3, 1e-4, 1e150])
def test_the_default_restarts_on_standardised_columns(units):
    X, y = make()
    X = (X + 2) * units
    model, expected = GDClassifier().fit(X, y), reference.descend(scale(X / units), y, 1.0)
    assert model.rescaled_
    assert_allclose(model.costs_, expected.costs)
    assert_allclose(reference.cost(model._theta, X, y), model.costs_[-1])


def test_the_restart_halves_a_step_that_is_too_long():
    X, y = make(500, 1, strength=0.5)
    model = GDClassifier().fit(np.repeat(X, 200, axis=1) * 100, y)
    assert model.eta_ < 1
    assert (np.diff(model.costs_) <= 0).all()
    assert model.costs_[-1] < reference.descend(X, y, 1.0, epsilon=1e-9).costs[-1] + 1e-3


def test_a_diverging_eta_is_followed_and_a_safe_one_is_named():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="J rose") as caught:
        model = GDClassifier(0.01, 3, 0).fit(X, y)
    assert_allclose(model._theta, reference.descend(X, y, 0.01, 3, 0).theta, atol=1e-9)
    safe = float(re.search(r"eta=(\S+) is safe", str(caught[0].message))[1])
    assert (np.diff(GDClassifier(safe, 200, 0).fit(X, y).costs_) < 0).all()


def test_running_out_of_updates_warns():
    with pytest.warns(ConvergenceWarning, match="n_iters=20"):
        assert not GDClassifier(n_iters=20).fit(*make()).converged_


@pytest.mark.parametrize("units", [1, 1000])
def test_weights_are_repeated_rows(units):
    X, y = make(classes=3)
    repeats = np.arange(len(y)) % 4
    weighted = GDClassifier().fit(X * units, y, sample_weight=repeats)
    repeated = GDClassifier().fit(np.repeat(X * units, repeats, axis=0), np.repeat(y, repeats))
    assert_allclose(weighted._theta, repeated._theta, atol=1e-10)
