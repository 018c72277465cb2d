"""At default settings the objective is within 1e-6 of the optimum, by whichever method."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlr import LogisticRegression
from fastlr.solvers import costs, reductions

from ..support import Task, fit_optimally, make, make_sparse

ORIGIN = {"fit_intercept": False}
QUIRKS = [
    "units",
    "means",
    "weights",
    "rare columns",
    "rare class",
    "sorted",
    "collinear",
    "outliers",
    "float32",
    "sparse",
    "columns",
]


def awkward(seed, n, p, classes, quirks):
    rng = np.random.default_rng(seed)
    (X, y), w = make(n, p, classes, seed, strength=rng.choice([0.5, 2, 6])), None
    if "rare class" in quirks:
        y[(y == 0) & (np.cumsum(y == 0) > 3)] = 1
    if "rare columns" in quirks:
        X[:, : p // 2] = rng.random((n, p // 2)) < 3 / n
    if "collinear" in quirks:
        X[:, -1] = X[:, -2] + rng.choice([0, 1e-4, 1e-2]) * X[:, -1]
    if "outliers" in quirks:
        X[rng.integers(n, size=3), rng.integers(p, size=3)] *= 1e4
    if "means" in quirks:
        X += rng.choice([0, 10, 1e5], p)
    if "units" in quirks:
        X *= 10.0 ** rng.integers(-6, 7, p)
    if "weights" in quirks:
        w = rng.lognormal(0, 2, n) * (rng.random(n) < 0.8)
        w[:classes] = 1
    if "sorted" in quirks:
        order = np.argsort(y)
        X, y, w = X[order], y[order], None if w is None else w[order]
    X = X.astype(np.float32) if "float32" in quirks else X
    X = np.asfortranarray(X) if "columns" in quirks else X
    return sparse.csr_array(X) if "sparse" in quirks else X, y, w


@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(30, 3), (400, 12), (12_000, 14), (25, 90)]),
    classes=st.sampled_from([2, 2, 3]),
    quirks=st.sets(st.sampled_from(QUIRKS), max_size=5),
    C=st.sampled_from([1e-3, 1.0, 100.0]),
)
def test_ridge_on_awkward_data(seed, shape, classes, quirks, C):
    fit_optimally(*awkward(seed, *shape, classes, quirks), C=C)


@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(60, 4), (500, 12), (9_000, 8), (25, 60)]),
    classes=st.sampled_from([2, 2, 3]),
    quirks=st.sets(st.sampled_from(QUIRKS), max_size=4),
    C=st.sampled_from([0.03, 1.0]),
    l1_ratio=st.sampled_from([0.4, 1.0]),
)
def test_lasso_on_awkward_data(seed, shape, classes, quirks, C, l1_ratio):
    X, y, w = awkward(seed, *shape, classes, quirks)
    model = LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y, w)
    # One-sided: on such columns SciPy's L-BFGS-B may itself stop short.
    assert Task(X, y, w, C=C, l1_ratio=l1_ratio).gap(model.coef_, model.intercept_) < 1e-6


@pytest.mark.parametrize(
    "data",
    [
        make(6_000, 260),
        make(2_500, 70, 9),
        make(90, 200, 3),
        make_sparse(900, 1_500, density=0.02),
    ],
    ids=["float32 Hessian", "a block for each class", "row space", "no Hessian"],
)
def test_each_kind_of_curvature(data):
    fit_optimally(*data, C=10.0)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_without_room_for_any_hessian(monkeypatch, l1_ratio, classes):
    monkeypatch.setattr(costs, "LARGEST_DIMENSION", 1)
    X, y = make_sparse(600, 80, classes)
    fit_optimally(X * np.geomspace(0.1, 100, 80), y, l1_ratio=l1_ratio)
    fit_optimally(X, y, l1_ratio=l1_ratio, bounds=(-0.5, 1.0))


@pytest.mark.parametrize(
    "data",
    [make(), make(classes=3), make(50, 130), make_sparse()],
    ids=["tall", "classes", "wide", "sparse"],
)
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("option", ["penalty_factor", "bounds", "standardize", "fit_intercept"])
def test_penalty_options(data, l1_ratio, option):
    (X, y), p = data, data[0].shape[1]
    value = {
        "penalty_factor": np.r_[0, np.linspace(0.5, 3, p - 1)],
        "bounds": (np.r_[0.1, np.zeros(p - 1)], 0.4),
        "standardize": True,
        "fit_intercept": False,
    }[option]
    model = fit_optimally(
        X * np.linspace(0.5, 3, p),
        y,
        np.linspace(1, 2, len(y)),
        C=0.3,
        l1_ratio=l1_ratio,
        **{option: value},
    )
    if option == "bounds":
        assert ((model.coef_ >= value[0]) & (model.coef_ <= 0.4)).all()
        assert np.isin(model.coef_, [0, 0.1, 0.4]).any()


@pytest.mark.parametrize(
    "data",
    [make(500, 20), make(60, 1_500), make_sparse(300, 1_200)],
    ids=["tall", "wide", "sparse"],
)
def test_the_lasso_has_exact_zeros_and_leaves_out_no_column(data):
    (X, y), C = data, 0.1 if isinstance(data[0], np.ndarray) else 1.0
    model = fit_optimally(X, y, C=C, l1_ratio=1)
    pull = C * np.abs(X.T @ (model.predict_proba(X)[:, 1] - y))
    assert 0 < np.count_nonzero(model.coef_) < X.shape[1]
    assert pull.max() < 1.01
    assert not model.coef_[0, pull < 0.99].any()


def test_wide_data_with_one_column_in_huge_units():
    X, y = make(60, 400)
    X[:, 0] = 1.7e9 + 1e7 * (X[:, 0] + y)
    fit_optimally(X, y)


@pytest.mark.parametrize("units", [1e-200, 1e200])
def test_units_do_not_matter_without_a_penalty(units):
    X, y = make()
    expected = fit_optimally(X, y, C=np.inf).coef_
    assert_allclose(
        LogisticRegression(C=np.inf).fit(X * units, y).coef_ * units, expected, rtol=1e-7
    )


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("size", [1e-12, 1e9])
def test_the_size_of_the_weights_acts_as_C(n, size):
    X, y = make(n)
    fit_optimally(X, y, np.full(n, size), C=0.1 / size)
    fit_optimally(X, y, np.full(n, size), C=np.inf)


@pytest.mark.parametrize("n", [400, 20_000])
@pytest.mark.parametrize("far", [1e5, 1e8, 1e11])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_far_row_hides_nothing(n, far, l1_ratio):
    X, y = make(n, 3)
    expected = fit_optimally(X[1:], y[1:], l1_ratio=l1_ratio)
    X[0, 1], y[0] = far * np.sign(expected.coef_[0, 1]), 1  # fitted exactly, so it adds no loss
    model, task = LogisticRegression(l1_ratio=l1_ratio).fit(X, y), Task(X, y, l1_ratio=l1_ratio)
    values = [task.value(each.coef_, each.intercept_) for each in (model, expected)]
    assert values[0] / values[1] - 1 < 1e-6


@pytest.mark.parametrize("largest", [1, 4_000])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_signal_hidden_between_two_nearly_equal_columns(monkeypatch, largest, l1_ratio):
    monkeypatch.setattr(costs, "LARGEST_DIMENSION", largest)
    X, y = make(3_000, 10)
    mixed = np.c_[1e5 * X[:, 0], 1e5 * X[:, 0] + 30 * X[:, 1], X[:, 2:]]
    model = LogisticRegression(l1_ratio=l1_ratio).fit(mixed, y)
    coef, intercept = Task(X, y, l1_ratio=l1_ratio, penalty_factor=[0, 0] + [1] * 8).optimum()
    coef[0, :2] = coef[0, 0] / 1e5 - coef[0, 1] / 30, coef[0, 1] / 30
    task = Task(mixed, y, l1_ratio=l1_ratio)
    assert task.value(model.coef_, model.intercept_) / task.value(coef, intercept) - 1 < 1e-6


@pytest.mark.parametrize(
    ("seed", "shape", "quirks", "params"),
    [
        (1062, (3_000, 150, 3), {"float32", "means", "outliers"}, ORIGIN),
        (50113, (80, 1_200, 3), {"collinear", "units", "weights"}, {}),
        (50120, (80, 1_200, 2), {"rare columns", "units"}, {"C": 100, **ORIGIN}),
        (50536, (80, 1_200, 3), {"outliers", "sparse", "units"}, {"C": 100}),
        (1078, (60, 1_200, 2), {"collinear", "means", "outliers"}, {"l1_ratio": 1}),
        (605696, (60, 1_200, 2), {"collinear", "sparse"}, {"C": 100, "l1_ratio": 1}),
        (600565, (60, 1_200, 2), {"means", "sparse"}, {"C": 100, "l1_ratio": 0.5, **ORIGIN}),
        (610510, (100, 20, 3), {"means", "rare columns"}, {"C": 100, "l1_ratio": 1, **ORIGIN}),
    ],
)
def test_a_poor_model_of_the_curvature_does_not_stop_a_fit_early(seed, shape, quirks, params):
    data = awkward(seed, *shape, quirks)
    with warnings.catch_warnings(action="ignore"):
        tight = LogisticRegression(tol=1e-6, **params).fit(*data)
    model, task = LogisticRegression(**params).fit(*data), Task(*data, **params)
    values = [task.value(each.coef_, each.intercept_) for each in (model, tight)]
    assert values[0] / values[1] - 1 < 1e-6


def test_columns_that_occur_in_one_row_are_merged(monkeypatch):
    X, y = make_sparse(700, 80_000, classes=6, density=0.002)
    factors, merged, expand = np.linspace(1, 3, 80_000), [], reductions.MergedSingles.expand
    monkeypatch.setattr(
        reductions.MergedSingles, "expand", lambda *given: merged.append(1) or expand(*given)
    )
    model = LogisticRegression(penalty_factor=factors).fit(X, y)
    residuals = model.predict_proba(X) - np.eye(6)[y]
    slopes = residuals.T @ X + factors * model.coef_
    loss = -model.predict_log_proba(X)[np.arange(700), y].sum()
    assert merged
    assert ((slopes**2).sum() + (residuals.sum(axis=0) ** 2).sum()) / 2 < 1e-6 * loss


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("size", [1e100, 1e210, 1e299])
def test_separable_columns_so_large_that_the_penalty_vanishes(size, l1_ratio):
    X, y = np.c_[[0, 1, 0, 1, 0, 1], [1, 1, 0, 0, 1, 0]] * size, [0, 1, 0, 1, 0, 1]
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert model.n_iter_[0] < 1_000
    assert model.predict_proba(X)[0, 1] < 1e-90


def test_columns_that_say_nothing():
    X, y = np.zeros((40, 3)), np.arange(40) % 4 == 0
    X[:, 1], X[3, 2] = 7.3, 1e-200
    model = fit_optimally(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], 0.25)
    assert_array_equal(model.coef_[0, :2], 0)
