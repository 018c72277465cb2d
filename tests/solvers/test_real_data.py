"""Public data sets, which are not part of the repository."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.model_selection import cross_val_score

from fastlr import GDClassifier, LogisticRegression

from ..support import DATA, Task, log_probabilities, needs_data

pytestmark = needs_data
DENSE = [
    "adult",
    "arcene",
    "bank_marketing",
    "credit_default",
    "diabetes130",
    "flights",
    "letter",
    "mnist",
    "prostate",
    "shuttle",
    "skin",
    "spambase",
]


def read(name):
    with np.load(DATA / f"{name}.npz") as file:
        return file["X"], file["y"]


def newton_gap(X, y, model):
    """Half the Newton decrement over the objective, with an exact Hessian formed in NumPy."""
    Z, k = np.c_[X - X.mean(axis=0), np.ones(len(X))], len(model.coef_)
    logs = log_probabilities(X @ model.coef_.T + model.intercept_)
    value = (model.coef_**2).sum() / 2 - logs[np.arange(len(y)), y].sum()
    p, ridge = np.exp(logs[:, -k:]), np.tile(np.r_[np.ones(X.shape[1]), 1e-6], k)
    gradient = (
        (p - np.eye(logs.shape[1])[y][:, -k:]).T @ Z + np.c_[model.coef_, np.zeros(k)]
    ).ravel()
    H = np.block([[Z.T * (p[:, a] * ((a == b) - p[:, b])) @ Z for a in range(k)] for b in range(k)])
    return gradient @ np.linalg.solve(H + np.diag(ridge), gradient) / 2 / value


@pytest.mark.parametrize("name", DENSE)
@pytest.mark.parametrize("standardised", [False, True])
def test_the_promise(name, standardised):
    X, y = read(name)
    y = (y == 0).astype(int) if name == "mnist" else y
    if standardised:
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    model = LogisticRegression().fit(X, y)
    if X.shape[1] > len(X):  # the optimum lies in the span of the rows
        basis = np.linalg.qr(X.T.astype(float))[0]
        best = Task(X @ basis, y)
        assert (
            abs(Task(X, y).value(model.coef_, model.intercept_) / best.value(*best.optimum()) - 1)
            < 1e-6
        )
    else:
        assert newton_gap(X, y, model) < 1e-6


@pytest.mark.parametrize("name", ["shuttle", "arcene", "bank_marketing"])
def test_the_lasso_on_raw_columns_by_its_dual(name):
    """A tight fit's residuals, scaled to be feasible, bound the optimum from below."""
    X, y = read(name)
    task, tight = Task(X, y, l1_ratio=1), LogisticRegression(l1_ratio=1, tol=0).fit(X, y)
    residuals = tight.predict_proba(X) - task.Y
    shrunk = task.Y + residuals / max(np.abs((X - task.mean).T @ residuals).max(), 1)
    model = LogisticRegression(l1_ratio=1).fit(X, y)
    assert task.value(model.coef_, model.intercept_) / special.entr(shrunk).sum() - 1 < 1e-6


def test_descent_on_raw_columns():
    exams = np.loadtxt(DATA / "classics/ex2data1.csv", delimiter=",", skiprows=1)
    for (X, y), best in (read("spambase"), 0.93), ((exams[:, :2], exams[:, 2]), 0.89):
        assert GDClassifier().fit(X, y).score(X, y) >= best - 0.02


def test_descent_on_mnist():
    X, y = read("mnist")
    model = GDClassifier(60, 40, 0).fit(X[:60_000] / 255, y[:60_000] == 0)
    assert model.score(X[60_000:] / 255, y[60_000:] == 0) >= 0.985


def test_published_tables():
    for entry in json.loads((DATA / "classics/published.json").read_text()).values():
        table = pd.read_csv(DATA / "classics" / entry["file"])
        X, y = table[entry["columns"]], table[entry.get("label") or entry["successes"]]
        trials = table[entry["trials"]] if "trials" in entry else None
        model = LogisticRegression(C=np.inf, firth=entry.get("firth", False)).fit(
            X, y, trials=trials
        )
        summary = model.summary(X, y, trials=trials)
        for name in "coef", "std_err", "deviance":
            assert_allclose(getattr(summary, name), entry[name], rtol=1e-4)


def test_the_raw_adult_frame():
    X = pd.read_csv(DATA / "adult_raw.csv.gz")
    y = X.pop("y")
    with pytest.warns(UserWarning, match="native_country"):
        assert cross_val_score(LogisticRegression(), X, y).min() > 0.84
    with pytest.warns(Warning, match="partly separated|redundant"):
        table = LogisticRegression(C=np.inf).fit(X, y).summary(X, y).to_frame().set_index("name")
    assert not table.estimable[["education_num", "native_country=Holand-Netherlands"]].any()
    assert table.estimable[["age", "hours_per_week", "sex=Male"]].all()
    assert table.std_err[table.estimable].max() < 2
