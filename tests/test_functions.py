import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.datasets import load_iris

import fastlr
from fastlr import reference

from .support import make, python


def test_sigmoid_is_exact_and_keeps_shapes():
    z = np.r_[np.linspace(-700, 700, 20_001), -1e308, 1e308, -np.inf, np.inf, np.nan]
    assert_allclose(fastlr.sigmoid(z), special.expit(z), rtol=1e-15 * 2)
    assert fastlr.sigmoid(0) == 0.5
    assert np.ndim(fastlr.sigmoid(0)) == 0
    for shaped in np.arange(12).reshape(3, 4).T, np.empty((0, 2)), [[True]]:
        assert_allclose(fastlr.sigmoid(shaped), reference.sigmoid(shaped))


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([0.0, 1.0]))
def test_cost_of_any_finite_score(z, y):
    X, theta = np.full((3, 1), z), [0.0, 1.0]
    expected = np.logaddexp(0, -z if y else z)
    assert_allclose(fastlr.cost(theta, X, [y] * 3), expected, rtol=1e-14, atol=1e-300)
    assert np.isfinite(fastlr.gradient(theta, X, [y] * 3)).all()


def test_cost_keeps_its_digits_at_every_score():
    for z in np.linspace(-60, 60, 601):
        assert_allclose(fastlr.cost([z, 0], [[1]], [0]), np.logaddexp(0, z), rtol=2e-15)


def test_gradient_is_the_slope_of_the_cost():
    X, _ = make(50, 3)
    y, theta = np.linspace(0, 1, 50), np.array([0.3, -1, 2, 0.5])
    slopes = [
        (fastlr.cost(theta + h, X, y) - fastlr.cost(theta - h, X, y)) / 2e-6
        for h in np.eye(4) * 1e-6
    ]
    assert_allclose(fastlr.gradient(theta, X, y), slopes, atol=1e-8)
    assert_allclose(fastlr.gradient(theta, X, y), reference.gradient(theta, X, y), atol=1e-14)
    assert_allclose(fastlr.cost(theta, X, y), reference.cost(theta, X, y), rtol=1e-13)


@pytest.mark.parametrize("shape", [(1, 1), (17, 3), (300, 70), (30_000, 2)])
def test_arrays_give_the_same_bits_as_lists(shape):
    rng = np.random.default_rng(0)
    X, y, theta = rng.normal(size=shape), rng.random(shape[0]) < 0.5, rng.normal(size=shape[1] + 1)
    for function in fastlr.cost, fastlr.gradient:
        assert_array_equal(function(theta, X, y), function(list(theta), X, y))
        other = function(theta.astype(np.float32), np.asfortranarray(X), y)
        assert_allclose(other, function(theta, X, y), atol=1e-5)
    assert_allclose(fastlr.sigmoid(X), special.expit(X), rtol=2e-15)


@pytest.mark.parametrize("n", [2, 15, 17, 129, 1_000, 9_001])
@pytest.mark.parametrize("p", [1, 4, 9, 33, 130])
def test_descend_follows_the_reference(n, p):
    X, y = make(n, p)
    expected = reference.descend(X, y, 0.05, 150, 3e-4)
    for layout in X, np.asfortranarray(X):
        found = fastlr.descend(layout, y, 0.05, 150, 3e-4)
        assert (found.n_iter, found.converged) == (expected.n_iter, expected.converged)
        assert_allclose(found.theta, expected.theta, rtol=0, atol=1e-9)
        assert_allclose(found.costs, expected.costs, rtol=1e-9)


def test_iris():
    X, y = load_iris(return_X_y=True)
    result = fastlr.descend(X[:100, :2], y[:100])
    assert (result.n_iter, result.converged, len(result.costs)) == (1_516, True, 1_517)
    assert_allclose(result.theta, [-0.19792, 1.21616, -2.06100], atol=1e-5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.n_iter = 0


def test_counts_of_updates():
    X, y = make(20, 2)
    for n_iters in 0, 1, 2e5:  # the last takes several calls of the compiled loop
        result = fastlr.descend(X, y, n_iters=n_iters, epsilon=0)
        assert (result.n_iter, len(result.costs), result.converged) == (n_iters, n_iters + 1, False)
    assert (np.diff(result.costs) < 1e-14).all()
    tracemalloc.start()
    assert fastlr.descend(X, y, n_iters=1e9).converged
    assert tracemalloc.get_traced_memory()[1] < 2e6
    tracemalloc.stop()


def test_a_pass_too_long_for_one_call_gives_the_same_answer(monkeypatch):
    X, y = make(30_000, 10)
    whole = fastlr.descend(X, y, n_iters=5)
    for module in "kernels.jobs", "solvers.descent":
        monkeypatch.setattr(f"fastlr.{module}.WORK_PER_CALL", 1e5)
    assert_array_equal(fastlr.descend(X, y, n_iters=5).theta, whole.theta)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: fastlr.descend(X, y + 1), r"\[0, 1\]"),
        (lambda X, y: fastlr.descend(X, y * np.nan), "y contains NaN"),
        (lambda X, y: fastlr.descend(X, y[1:]), "inconsistent"),
        (lambda X, y: fastlr.descend(X, 1), "a value for each row"),
        (lambda X, y: fastlr.descend(X * [1, np.nan], y), "NaN.*column 1"),
        (lambda X, y: fastlr.descend(X, y, eta=0), "eta"),
        (lambda X, y: fastlr.descend(X, y, n_iters=2.5), "n_iters"),
        (lambda X, y: fastlr.descend(X * 1e300, y, eta=1e300), "overflow"),
        (lambda X, y: fastlr.cost([0, 0], X, y), r"shape \(3,\)"),
        (lambda X, y: fastlr.cost([0, 0, 0], X * [np.inf, 1], y), "infinity in column 0"),
        (lambda X, y: fastlr.cost(np.zeros(2), X, y), r"shape \(3,\)"),
        (lambda X, y: fastlr.cost(np.zeros(3), X * [np.inf, 1], y), "infinity in column 0"),
        (lambda X, y: fastlr.cost(np.zeros(3), X, y - 0.1), r"\[0, 1\]"),
        (lambda X, y: fastlr.cost(np.zeros(3), X, y * np.nan), "y contains NaN"),
        (lambda X, y: fastlr.cost(np.zeros(3), X, y[1:]), "inconsistent"),
        (lambda X, y: fastlr.cost(np.zeros(3), X, y[:, None]), "one-dimensional"),
        (lambda X, y: fastlr.cost(np.zeros(3), X[:0], y[:0]), "empty"),
        (lambda X, y: fastlr.cost(np.array([np.inf, 0, 0]), X, y * 0 + 1), "theta contains"),
        (lambda X, y: fastlr.gradient([0, np.nan, 0], X, y), "theta contains NaN"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(*make(20, 2))


def test_the_functions_do_not_import_scikit_learn():
    out = python("""
        import sys, fastlr
        X, y = [[0.0], [1.0]], [0, 1]
        theta = fastlr.descend(X, y).theta
        fastlr.cost(theta, X, y), fastlr.gradient(theta, X, y), fastlr.sigmoid(1)
        print("sklearn" in sys.modules)
    """)
    assert out.strip() == "False"
