"""Every public entry over kinds and sizes of input, beside scikit-learn or statsmodels.

The data is generated with correlated columns of unequal scale, unlike any that fastlr was tuned on.
"""

import argparse
import functools
import itertools
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from scipy import sparse
from sklearn import linear_model

import fastlr
from fastlr import reference

from . import baselines, peers, problems, timing
from .race import loosest

KINDS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "CSR": sparse.csr_matrix,
    "CSC": sparse.csc_matrix,
}
SIZES = [
    (100, 2, 2),
    (100, 20, 2),
    (1_000, 30, 3),
    (10_000, 100, 2),
    (10_000_000, 2, 2),
    (1_000_000, 20, 2),
    (20_000, 1_000, 2),
    (2_000, 5_000, 2),
    (100, 100_000, 2),
    (50_000, 40, 20),
    (20_000, 30, 200),
]


@functools.lru_cache(1)
def generate(n, p, k):
    """Small whole numbers, half of them zero, so that every kind holds the same values."""
    rng = np.random.default_rng(n + p + k)
    Z = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    X = np.round(Z.clip(0) * rng.uniform(1, 6, p))
    scores = Z @ rng.normal(0, 1.2 / np.sqrt(p), (p, k))
    y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[: 5 * k] = np.arange(5 * k) % k
    return X, y


def tuned_fits(problem, given):
    """scikit-learn's quicker solvers, each at its loosest tolerance that reaches the gap."""
    exact = fastlr.LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio, tol=1e-8).fit(
        *problem[:2]
    )
    optimum, k = problem.objective(exact.coef_, exact.intercept_), len(exact.coef_)
    solvers = ["newton-cholesky"] * (problem.X.shape[1] * k < 1_500) + ["newton-cg", "lbfgs"]
    solvers += ["liblinear"] * (problem.X.size < 1e5 and k == 1)
    fits, best = {}, 10.0
    for solver in ["liblinear"] if problem.l1_ratio else solvers:
        fit, tries = peers.scikit_learn(solver, problem._replace(X=given), max_iter=1_000), []
        loosest(
            fit, lambda *model: problem.objective(*model) / optimum - 1, tries.append, 1.5 * best
        )
        if any(tries):
            tol, took = max(filter(None, tries))
            fits[solver], best = functools.partial(fit, tol), min(best, took)
    return fits or {f"{solver}, short of the gap": functools.partial(fit, 1e-4)}


def fit(given, X, y, **penalty):
    model = fastlr.LogisticRegression(**penalty)
    return lambda: model.fit(given, y), tuned_fits(problems.Problem(X, y, **penalty), given)


def lasso(given, X, y):
    return fit(given, X, y, C=10 * fastlr.path(X, y, Cs=1).Cs[0], l1_ratio=1.0)


def descent(given, X, y):
    targets = [y == k for k in range(int(y.max() == 1), y.max() + 1)]
    n_iters, model = 1_000 if X.size < 1e5 else 20, fastlr.GDClassifier()
    return lambda: model.fit(given, y, 1e-4, n_iters, 0), {
        "NumPy loop": lambda: [reference.descend(X, t, 1e-4, n_iters, 0) for t in targets]
    }


def prediction(method, given, X, y, n_rows=None):
    ours, theirs = (
        fastlr.LogisticRegression().fit(given, y),
        linear_model.LogisticRegression(max_iter=1).fit(given, y),
    )
    arguments = (given, y) if method == "score" else (given[:n_rows] if n_rows else given,)
    return lambda: getattr(ours, method)(*arguments), {
        "scikit-learn": lambda: getattr(theirs, method)(*arguments)
    }


def path(given, X, y):
    Cs = fastlr.path(X, y, Cs=20).Cs

    def one_by_one():
        return [
            linear_model.LogisticRegression(C=C, l1_ratio=1, solver="liblinear").fit(given, y)
            for C in Cs
        ]

    return lambda: fastlr.path(given, y, Cs=20), {"liblinear at each C": one_by_one}


def cross_validation(given, X, y):
    solvers = ["lbfgs"] + ["newton-cholesky"] * int(X.shape[1] * y.max() < 500)
    models = {
        solver: linear_model.LogisticRegressionCV(solver=solver, scoring="neg_log_loss")
        for solver in solvers
    }
    return lambda: fastlr.LogisticRegressionCV().fit(given, y), {
        f"{name}, default tolerance": functools.partial(model.fit, given, y)
        for name, model in models.items()
    }


def summary(given, X, y):
    kind, Z = sm.Logit if y.max() == 1 else sm.MNLogit, sm.add_constant(X)
    return lambda: str(fastlr.LogisticRegression(C=np.inf).fit(given, y).summary(given, y)), {
        "statsmodels": lambda: str(kind(y, Z).fit(disp=0).summary())
    }


def storage(given, X, y):
    ours, theirs = (
        fastlr.LogisticRegression().fit(X, y),
        linear_model.LogisticRegression(max_iter=1).fit(X, y),
    )
    folder = tempfile.TemporaryDirectory()

    def both(save, load, model):
        save(model, file := Path(folder.name) / save.__name__)
        return load(file)

    return lambda: both(fastlr.save, fastlr.load, ours), {
        "joblib": lambda: both(joblib.dump, joblib.load, theirs)
    }


def bootstrap(given, X, y):
    draws = np.random.default_rng(0).integers(len(y), size=(10_000, len(y)))

    def repeat(model):
        return [model.fit(X[rows], y[rows]).coef_ for rows in draws]

    solvers = "liblinear", "newton-cholesky"
    return lambda: repeat(fastlr.LogisticRegression()), {
        f"{solver}, default tolerance": functools.partial(
            repeat, linear_model.LogisticRegression(solver=solver)
        )
        for solver in solvers
    }


def cases():
    """(name of the entry, its race, shape, kind)"""
    middle = (100_000, 40, 2)
    proba = functools.partial(prediction, "predict_proba")
    for name, race in ("fit", fit), ("GDClassifier.fit", descent), ("predict_proba", proba):
        yield from ((name, race, middle, kind) for kind in KINDS)
        yield from ((name, race, shape, "float64") for shape in SIZES)
    yield "predict_proba, one row", functools.partial(proba, n_rows=1), (1_000, 30, 2), "float64"
    for method, shape in itertools.product(
        ["predict", "predict_log_proba", "decision_function", "score"],
        [SIZES[1], SIZES[5], SIZES[9]],
    ):
        yield method, functools.partial(prediction, method), shape, "float64"
    for name, race, shapes in [
        ("lasso fit", lasso, [SIZES[1], SIZES[3], SIZES[7], SIZES[8]]),
        ("path", path, [SIZES[1], SIZES[3], SIZES[8]]),
        ("CV", cross_validation, [SIZES[1], SIZES[2], SIZES[3], SIZES[8]]),
        ("fit and summary", summary, [SIZES[0], SIZES[2], SIZES[3]]),
    ]:
        yield from ((name, race, middle, kind) for kind in ("float32", "pandas", "CSR"))
        yield from ((name, race, shape, "float64") for shape in shapes)
    yield from (("save and load", storage, shape, "float64") for shape in (SIZES[1], SIZES[8]))
    yield "10,000 bootstrap fits", bootstrap, (100, 5, 2), "float64"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", help="such as fit or predict_proba; all by default")
    entries = parser.parse_args().entries
    warnings.simplefilter("ignore")
    print(timing.machine())
    timing.header(
        "entry",
        "rows × columns, classes",
        "input",
        "fastlr",
        "fastest peer",
        "peer",
        "ratio",
        "reads of X",
    )
    for name, race, (n, p, k), kind in cases():
        if entries and name not in entries:
            continue
        X, y = generate(n, p, k)
        ours, theirs = race(KINDS[kind](X), X, y)
        ours()
        own, *times = timing.best_times(ours, *theirs.values(), rounds=2, budget=0.1)
        took, peer = min(zip(times, theirs, strict=True))
        reads = (
            f"{own / timing.best_times(lambda X=X: baselines.read(X), rounds=1, budget=0.1)[0]:.1f}"
            if took < 2 * own and X.size > 1e6
            else ""
        )
        timing.row(
            name,
            f"{n:,} × {p:,}, {k}",
            kind,
            timing.duration(own),
            peer,
            timing.duration(took),
            timing.ratio(took / own),
            reads,
        )


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
