"""Containers, number types and labels; what is refused; and that nothing is copied or changed."""

import contextlib
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastlr
from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from ..support import fit_optimally, make, make_sparse

BOTH = pytest.mark.parametrize("kind", [GDClassifier, LogisticRegression])
COUNTS, LABELS = np.round(make(200, 4)[0] + 5), make(200, 4)[1]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


CONTAINERS = {
    **{name: lambda X, name=name: X.astype(name) for name in ["f4", "u1", "i8", "f2", ">f8", "O"]},
    "Fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards rows": lambda X: X[::-1].copy()[::-1],
    "backwards columns": lambda X: np.asfortranarray(X[:, ::-1])[:, ::-1],
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda X: pa.table(dict(zip("abcd", X.T, strict=True))),
    **{
        name: getattr(sparse, name)
        for name in ["csr_matrix", "csc_array", "coo_array", "lil_array", "bsr_array"]
    },
}


@BOTH
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_model(kind, container):
    X, expected = CONTAINERS[container](COUNTS), kind().fit(COUNTS, LABELS)
    model = kind().fit(X, LABELS)
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)
    assert_allclose(model.predict_proba(X), expected.predict_proba(COUNTS), atol=1e-9)
    assert_allclose(model.decision_function(X), expected.decision_function(COUNTS), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_a_strided_array_is_predicted_like_its_copy(classes):
    X, y = make(20_000, 14, classes)
    view = X[::-2, 1::2]
    model = LogisticRegression().fit(view, y[::-2])
    assert_allclose(model.predict_proba(view), model.predict_proba(view.copy()), rtol=1e-12)
    view[7, 3] = np.nan
    with pytest.raises(ValueError, match=r"column 3 \(row 7\)"):
        model.predict(view)


@pytest.mark.parametrize(
    "names",
    [
        [-1, 1],
        [False, True],
        [2.0, 5.0, 9.0],
        np.array([-128, 0, 127], np.int8),
        [-(2**62), 0, 2**62],
        ["07", "7", "b"],
        np.array(["a", "b"], object),
        np.array([1, 2, 5], object),
        np.array(["2020", "2021"], "datetime64[Y]"),
    ],
    ids=str,
)
def test_labels_of_any_type(names):
    X, codes = make(classes=len(names))
    y, expected = np.asarray(names)[codes], LogisticRegression().fit(X, codes)
    for given_as in y, list(y):
        model = LogisticRegression().fit(X, given_as)
        assert_array_equal(model.predict(X), np.asarray(names)[expected.predict(X)])
        assert model.score(X, given_as) == expected.score(X, codes)


def with_value(array, value):
    array = np.array(array, dtype=float if isinstance(value, float) else object)
    array[(150, 2)[: array.ndim]] = value
    return array


@BOTH
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": with_value(COUNTS, np.nan)}, r"NaN.*column 2 \(row 150\)"),
        ({"X": with_value(COUNTS, np.nan), "sample_weight": np.arange(200) != 150}, "NaN"),
        ({"X": np.asfortranarray(with_value(COUNTS, -np.inf))}, "infinity in column 2"),
        ({"X": sparse.csc_array(with_value(COUNTS, np.nan))}, r"NaN.*column 2 \(row 150\)"),
        ({"X": pd.DataFrame(with_value(COUNTS, np.nan), columns=list("abcd"))}, "column 'c'"),
        ({"X": np.ma.masked_equal(COUNTS, 5)}, "masked"),
        ({"X": with_value(COUNTS, "?")}, "must hold numbers"),
        ({"X": COUNTS * 1j}, "Complex"),
        ({"X": COUNTS[:, 0]}, "2D"),
        ({"X": COUNTS[:0], "y": []}, "empty"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"y": LABELS[1:]}, "200 and 199"),
        ({"y": LABELS * 0}, "one class"),
        ({"y": COUNTS[:, 0] / 7}, "continuous"),
        ({"y": with_value(LABELS, np.nan)}, "missing"),
        ({"y": with_value(LABELS, None)}, "missing"),
        ({"y": ["a", "b"] * 99 + ["a", np.nan]}, "missing"),
        ({"y": pd.array(["a", "b"] * 99 + ["a", None], "string")}, "missing"),
        ({"y": with_value(LABELS, "a")}, "mixes"),
        ({"sample_weight": -np.ones(200)}, "negative"),
        ({"sample_weight": np.zeros(200)}, "zero"),
        ({"sample_weight": LABELS}, "one class"),
        ({"sample_weight": np.full(200, 1e308)}, "too large"),
    ],
)
def test_bad_data_is_named_and_the_fitted_model_survives(kind, change, message):
    model = kind().fit(COUNTS[:, :2], LABELS)
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": COUNTS, "y": LABELS} | change)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    "layout", [np.asarray, lambda X: np.tile(X, (20, 1)), sparse.csr_array, sparse.csc_array]
)
def test_prediction_refuses_nan_even_where_the_coefficient_is_zero(layout):
    model = LogisticRegression(C=1e-9, l1_ratio=1).fit(COUNTS, LABELS)
    with pytest.raises(ValueError, match="NaN.*column 2"):
        model.predict(layout(with_value(COUNTS, np.nan)))
    with pytest.raises(ValueError, match="expecting 4 features"):
        model.predict(layout(COUNTS[:, :3]))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_unsorted_and_repeated_sparse_entries_are_summed_and_left_alone(index, kind):
    rng = np.random.default_rng(0)
    X = kind((90, 90), dtype=np.uint8)
    parts = (
        rng.integers(100, 250, 900).astype(np.uint8),
        rng.integers(0, 90, 900).astype(index),
        np.arange(0, 901, 10, dtype=index),
    )
    X.data, X.indices, X.indptr = map(read_only, parts)
    dense = kind((parts[0].astype(float), *parts[1:]), X.shape).toarray()
    y = rng.integers(2, size=90)
    model = LogisticRegression(standardize=True).fit(X, y)
    assert_allclose(model.coef_, fit_optimally(dense, y, standardize=True).coef_, atol=2e-5)
    assert_allclose(model.decision_function(X), model.decision_function(dense), atol=1e-10)
    for part, original in zip((X.data, X.indices, X.indptr), parts, strict=True):
        assert_array_equal(part, original)


@BOTH
@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "place", "value"),
    [
        ("indices", 5, 10**6),
        ("indices", 5, -1),
        ("indptr", 3, 10**6),
        ("indptr", -1, 10**6),
        ("indptr", 0, -4),
    ],
)
def test_corrupt_sparse_indices(kind, layout, part, place, value):
    X, y = make_sparse()
    model, X = kind().fit(X, y), X.asformat(layout)
    getattr(X, part)[place] = value
    for call in lambda: model.fit(X, y), lambda: model.predict(X):
        with pytest.raises(ValueError, match="corrupt"):
            call()


def peak_bytes(function):
    function()  # compile first
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_contiguous_arrays_are_not_copied(dtype, order):
    X, y = make(150_000, 100)
    X = X.astype(dtype, order=order)
    assert peak_bytes(lambda: GDClassifier(0.1, 2, 0).fit(X, y)) < 0.1 * X.nbytes
    assert peak_bytes(lambda: LogisticRegression().fit(X, y).predict(X)) < 0.25 * X.nbytes
    assert peak_bytes(lambda: LogisticRegressionCV(Cs=[1], cv=2).fit(X, y)) < 0.5 * X.nbytes


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1", "i2"])
def test_memory_mapped_files_stream(tmp_path, dtype):
    X, y = make(60_000, 400)
    np.save(tmp_path / "X.npy", (X + 8).astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for model in LogisticRegression(), LogisticRegression(C=0.002, l1_ratio=1):
        assert peak_bytes(lambda model=model: model.fit(mapped, y).predict(mapped)) < X.nbytes / 5
        loaded = type(model)(**model.get_params()).fit(np.array(mapped, float), y)
        assert_allclose(model.coef_, loaded.coef_, atol=2e-3)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_hashed_columns_cost_little_beyond_the_coefficients(l1_ratio):
    X, y = make_sparse(500, 300)
    columns = np.sort(np.random.default_rng(0).choice(2**22, 300, replace=False))
    hashed = sparse.csr_array((X.data, columns[X.indices], X.indptr), shape=(500, 2**22))
    model = LogisticRegression(l1_ratio=l1_ratio)
    assert peak_bytes(lambda: model.fit(hashed, y)) < 4 * model.coef_.nbytes
    assert_allclose(
        model.coef_[:, columns], fit_optimally(X, y, l1_ratio=l1_ratio).coef_, atol=1e-9
    )


def test_descent_on_hashed_columns():
    X, y = make_sparse(500, 300, classes=3)
    hashed = sparse.csr_array((X.data, X.indices * 1_000, X.indptr), shape=(500, 300_000))
    coef = GDClassifier().fit(hashed, y).coef_
    assert_allclose(coef[:, ::1_000], GDClassifier().fit(X, y).coef_)
    assert np.count_nonzero(coef) == 900


@st.composite
def odd_problems(draw):
    shape = draw(
        arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=9)
        | st.tuples(st.integers(6, 40), st.integers(1, 9))
    )
    X = draw(arrays.arrays(st.sampled_from(["f8", "f4", "u1", "i8", "?"]), shape))
    X = draw(st.sampled_from([X, np.asfortranarray(X), X[::-1], X[..., ::2]]))
    return X, np.arange(len(X)) % draw(st.sampled_from([2, 2, 3, 1]))


def _summarise(X, y):
    summary = LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
    return summary.std_err[summary.estimable]


ENTRIES = {
    "sigmoid": lambda X, y: fastlr.sigmoid(X)[~np.isnan(X)],
    "cost": lambda X, y: fastlr.cost(np.zeros(X.shape[-1] + 1), X, y),
    "gradient": lambda X, y: fastlr.gradient(np.zeros(X.shape[-1] + 1), X, y),
    "descend": lambda X, y: fastlr.descend(X, y, n_iters=20).theta,
    "GDClassifier": lambda X, y: GDClassifier(n_iters=50).fit(X, y).predict_proba(X),
    "ridge": lambda X, y: LogisticRegression().fit(X, y).predict_proba(X),
    "lasso": lambda X, y: LogisticRegression(l1_ratio=1).fit(X, y).predict_proba(X),
    "firth": lambda X, y: LogisticRegression(C=np.inf, firth=True).fit(X, y).coef_,
    "CV": lambda X, y: LogisticRegressionCV(Cs=2, cv=2).fit(X, y).predict_proba(X),
    "path": lambda X, y: fastlr.path(X, y, Cs=3).coefs,
    "summary": _summarise,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("entry", ENTRIES)
@given(problem=odd_problems())
def test_odd_input_gives_finite_numbers_or_a_value_error(entry, problem):
    X, y = problem
    before = X.copy()
    with contextlib.suppress(ValueError):
        assert np.isfinite(ENTRIES[entry](X, y)).all()
    assert_array_equal(X, before)
