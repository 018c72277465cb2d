import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV
from fastlr.data import partitions

from ..support import Task, make

CHUNKS = (700, 0, 1, 1_999, 300)


def sorted_rows(classes=2):
    """Uneven partitions, one empty and most with one class, and y cut elsewhere."""
    X, y = make(3_000, 6, classes)
    X, y = (X * [1, 1e4, 1e-3, 1, 1, 1] + 5)[np.argsort(y)], np.sort(y)
    return X, y, da.from_array(X, (CHUNKS, 4)), da.from_array(y, 600)


def assert_optimal(model, *data, **params):
    assert abs(Task(*data, **params).gap(model.coef_, model.intercept_)) < 1e-6


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_optimum(classes, l1_ratio):
    X, y, lazy_X, lazy_y = sorted_rows(classes)
    w = np.r_[np.zeros(701), np.linspace(1, 2, 2_299)]
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio).fit(lazy_X, lazy_y, w)
    assert_optimal(model, X, y, w, C=0.1, l1_ratio=l1_ratio)


def test_sparse_blocks_and_unknown_lengths():
    X, y, lazy_X, _ = sorted_rows()
    assert_optimal(LogisticRegression().fit(lazy_X.map_blocks(sparse.csr_matrix), y), X, y)
    keep = lazy_X[:, 0] > 5
    lazy_y = da.from_array(y, (CHUNKS,))
    for labels in lazy_y[keep], y[X[:, 0] > 5]:
        model = LogisticRegression().fit(lazy_X[keep], labels)
        assert_optimal(model, X[X[:, 0] > 5], y[X[:, 0] > 5])
    assert_array_equal(model.predict(lazy_X[keep]).compute(), model.predict(X[X[:, 0] > 5]))


@pytest.mark.parametrize(
    "model",
    [
        GDClassifier(),
        GDClassifier(multi_class="ovo"),
        LogisticRegression(multi_class="ovr", class_weight="balanced", tol=1e-10),
    ],
    ids=repr,
)
def test_other_fits_and_lazy_predictions(model):
    X, y, lazy_X, lazy_y = sorted_rows(3)
    expected = model.fit(X, y).decision_function(X)
    scores = model.fit(lazy_X, lazy_y).decision_function(lazy_X)
    assert isinstance(scores, da.Array)
    assert_allclose(scores.compute(), expected, atol=1e-5)
    assert model.score(lazy_X, lazy_y) == model.score(X, y)


def test_cross_validation():
    X, y, lazy_X, lazy_y = sorted_rows()
    model = LogisticRegressionCV(Cs=[1e-5, 1], cv=3).fit(lazy_X, lazy_y)
    assert_allclose(
        model.scores_.mean(axis=0),
        LogisticRegressionCV(Cs=[1e-5, 1], cv=3).fit(X, y).scores_.mean(axis=0),
        atol=0.01,
    )
    assert_optimal(model, X, y, C=model.C_)


def test_parquet_with_text_an_offset_and_a_summary(tmp_path):
    X, y = make(2_000, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "o"]).assign(g=np.repeat(list("zyxw"), 500))
    frame = frame.assign(y=np.array(["no", "yes"])[y], site=np.arange(2_000) % 37)
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    found = []
    for table in frame, dd.read_parquet(tmp_path):
        X = table[["a", "b", "o", "g"]]
        model = LogisticRegression(C=np.inf).fit(X, table.y, offset="o")
        summary = model.summary(X, table.y, clusters=table.site)
        found.append(
            [
                summary.coef,
                summary.std_err,
                summary.marginal_effects.std_err,
                summary.null_deviance,
                model.predict_proba(X),
                summary.predict_interval(X).lower,
            ]
        )
    for local, lazy in zip(found[0], dask.compute(*found[1]), strict=True):
        assert_allclose(lazy, local, rtol=1e-4, atol=1e-5)


def test_bad_partitions_are_named():
    X, y, lazy_X, lazy_y = sorted_rows()
    with pytest.raises(ValueError, match="3000 and 2999"):
        LogisticRegression().fit(lazy_X, lazy_y[1:])
    with pytest.raises(ValueError, match="one class"):
        LogisticRegression().fit(lazy_X, lazy_y * 0)
    with pytest.raises(ValueError, match="NaN.*column 3"):
        LogisticRegression().fit(lazy_X * np.array([1, 1, 1, np.nan, 1, 1]), lazy_y)


@pytest.mark.filterwarnings("ignore")
def test_on_a_cluster_whose_worker_is_killed(monkeypatch):
    rng = da.random.default_rng(0)
    X = rng.normal(size=(200_000, 10), chunks=(10_000, 10))
    y = X[:, 0] - X[:, 1] + rng.logistic(size=200_000, chunks=10_000) > 0
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        X, y = client.persist([X, y])
        calm = LogisticRegression().fit(X, y)
        assert_optimal(calm, *dask.compute(X, y))
        victims, total = list(client.run(os.getpid).values())[:1], partitions.PartitionedRows.total

        def kill_then_total(*arguments):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)
            return total(*arguments)

        monkeypatch.setattr(partitions.PartitionedRows, "total", kill_then_total)
        assert_array_equal(LogisticRegression().fit(X, y).coef_, calm.coef_)
        assert not victims
