"""Every pass on every layout, against NumPy, with shapes that leave partial tiles and blocks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from fastlr.data.grams import Frame, Grams
from fastlr.data.inputs import as_matrix
from fastlr.data.local import LocalRows
from fastlr.data.rows import GramRequest
from fastlr.kernels import passes

from ..support import log_probabilities

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "uint8 rows": lambda X: X.astype(np.uint8),
    "sparse": sparse.csr_array,
}
SHAPES = [(1, 1), (7, 3), (33, 8), (130, 37), (19, 70), (2_501, 41)]


@pytest.fixture(params=LAYOUTS)
def cases(request):
    rng = np.random.default_rng(0)
    arrays = [rng.poisson(0.8, shape).astype(float) for shape in SHAPES]
    return [(rng, X, as_matrix(LAYOUTS[request.param](X))) for X in arrays]


@pytest.mark.parametrize("k", [1, 2, 3, 7, 26])
def test_loss_and_gradient(cases, k):
    for rng, X, matrix in cases:
        n, p = X.shape
        y, w, theta = rng.integers(max(k, 2), size=n), rng.random(n), rng.normal(size=(p + 1, k))
        offset = rng.normal(size=n) if k == 1 else None
        loss, gradient = LocalRows(matrix, y.astype(float), k, w, offset).evaluate(theta)
        logs = log_probabilities(X @ theta[:-1] + theta[-1] + (offset[:, None] if k == 1 else 0))
        residuals = (np.exp(logs) - np.eye(max(k, 2))[y])[:, -k:] * w[:, None]
        assert_allclose(loss, -w @ logs[np.arange(n), y], rtol=1e-12)
        assert_allclose(gradient, np.c_[X, np.ones(n)].T @ residuals, atol=1e-10)


@pytest.mark.parametrize("k", [1, 3, 10])
def test_predictions(cases, k):
    for rng, X, matrix in cases:
        coef, intercept = rng.normal(size=(k, X.shape[1])) * 30, rng.normal(size=k)
        z = X @ coef.T + intercept
        logs, ovr = log_probabilities(z), log_probabilities(special.log_expit(z))
        expected = {passes.SCORES: z, passes.LOGARITHMS: logs, passes.PROBABILITIES: np.exp(logs)}
        if k > 1:
            expected[passes.PROBABILITIES | passes.ONE_VS_REST] = np.exp(ovr)
        for kind, values in expected.items():
            assert_allclose(matrix.predict(coef, intercept, None, kind), values, 1e-10, 1e-11)


def test_moments_and_products(cases):
    for rng, X, matrix in cases:
        w, factors = rng.random(len(X)), rng.normal(size=(3, len(X)))
        mean, spread, reach, weight = matrix.moments(w)
        assert_allclose(mean, np.average(X, 0, w), atol=1e-12)
        assert_allclose(spread, np.sqrt(np.average((X - mean) ** 2, 0, w)), atol=1e-12)
        assert (reach >= np.abs(X - mean).max(axis=0) - 1e-12).all()
        assert_allclose(weight, w.sum())
        assert_allclose(matrix.transposed_product(factors), factors @ X, atol=1e-10)
        frame = Frame(np.arange(X.shape[1]), 0 * mean, spread + 1)
        assert_allclose(matrix.lengths(frame), ((X * frame.unit) ** 2).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "step"), [(np.float64, 1), (np.float64, 2), (np.float32, 1)])
def test_grams(cases, dtype, step):
    for rng, X, matrix in cases:
        columns = np.arange(0, X.shape[1], step)
        frame = Frame(columns, rng.random(len(columns)), rng.random(len(columns)))
        F, w = rng.random((3, len(X))), rng.random(len(X))
        Z = np.c_[(X[:, columns] - frame.shift) * frame.unit, np.ones(len(X))]
        grams = Grams(matrix, frame, np.array([[0, -1], [1, 1], [0, 2]]), F, w, dtype=dtype).run()
        expected = [Z.T * (w * each) @ Z for each in (F[0], F[1] * (1 - F[1]), F[0] * F[2])]
        assert_allclose(grams, expected, atol=len(X) * 30 * np.finfo(dtype).eps)
        assert_allclose(
            sparse.csr_array(matrix.take_columns(columns).values).toarray(), X[:, columns]
        )


def test_a_long_gram_job_runs_in_stages(cases, monkeypatch):
    monkeypatch.setattr("fastlr.data.grams.WORK_PER_CALL", 5_000)
    _, X, matrix = cases[-1]
    frame, Z = Frame(np.arange(41), np.zeros(41), np.ones(41)), np.c_[X, np.ones(len(X))]
    grams = Grams(matrix, frame, np.array([[0, -1]]), np.ones((1, len(X))))
    assert len(grams.spans) > 1
    assert_allclose(grams.run()[0], Z.T @ Z)


def test_a_sampled_hessian_finds_rare_columns_and_ignores_periodic_rows():
    n = 40_000
    X = np.c_[np.arange(n) % 20 == 0, np.isin(np.arange(n), [5, 77]), np.arange(n) % 2].astype(
        float
    )
    rows = LocalRows(as_matrix(X), np.zeros(n))
    request = GramRequest(Frame(np.arange(3), np.zeros(3), np.ones(3)))
    exact, sampled = (rows.grams(np.zeros((4, 1)), request._replace(share=s))[0] for s in (1, 0.05))
    assert_allclose(sampled.diagonal(), exact.diagonal(), rtol=0.1)
    assert not np.array_equal(sampled, exact)


def test_moments_of_extreme_columns():
    z = np.random.default_rng(0).normal(size=500)
    X = np.c_[z * 1e-200, z * 1e200, z + 1e10, np.full(500, 0.1)]
    for layout in np.ascontiguousarray, np.asfortranarray, sparse.csr_array:
        spread = as_matrix(layout(X)).moments(None).spread
        assert_allclose(spread, z.std() * np.array([1e-200, 1e200, 1, 0]), rtol=1e-6)
