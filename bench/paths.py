"""A 100-step lasso path against adelie and glmnet, and cross-validation against scikit-learn."""

import argparse
import functools
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import StratifiedKFold

import fastlr

from . import problems, timing
from .race import GAP, loosest

HERE = Path(__file__).parent
PATHS = ["gaussian 500x2000", "arcene standardised", "imdb tf-idf", "diabetes130"]
CROSS_VALIDATIONS = [
    "breast_cancer",
    "adult",
    "credit_default standardised",
    "letter",
    "a9a",
    "reuters tf-idf",
]


def write(problem, Cs, folder):
    X = problem.X.tocsc() if sparse.issparse(problem.X) else problem.X
    arrays = {"y": problem.y.astype(float), "lambdas": 1 / (Cs * len(problem.y))}
    if sparse.issparse(X):
        arrays |= {
            "data": X.data,
            "indices": X.indices.astype(np.int32),
            "indptr": X.indptr.astype(np.int32),
        }
    else:
        arrays["data"] = X.T
    for name, values in arrays.items():
        values.tofile(folder / name)


def objectives(problem, Cs, coefs, intercepts):
    return np.array(
        [
            problem._replace(C=C, l1_ratio=1).objective(*model)
            for C, *model in zip(Cs, coefs, intercepts, strict=True)
        ]
    )


def race_path(spec, problem, commands):
    X, y = problem[:2]
    ours, exact = fastlr.path(X, y), fastlr.path(X, y, tol=1e-7)
    best = objectives(problem, ours.Cs, exact.coefs, exact.intercepts)
    own_gap = (objectives(problem, ours.Cs, ours.coefs, ours.intercepts) / best - 1).max()
    (own,) = timing.best_times(lambda: fastlr.path(X, y))
    with tempfile.TemporaryDirectory() as name:
        write(problem, ours.Cs, folder := Path(name))
        for peer, command in commands.items():
            digits = 7  # both peers' default
            while digits < 16:
                tolerance = float(f"1e-{digits}")
                out = subprocess.run(
                    [*command, folder, str(tolerance)], check=True, capture_output=True, text=True
                )
                took, theta = (
                    float(out.stdout.split()[-1]),
                    np.fromfile(folder / "result").reshape(-1, X.shape[1] + 1),
                )
                gap = (
                    (objectives(problem, ours.Cs, theta[:, 1:], theta[:, 0]) / best - 1).max()
                    if len(theta) == len(best)
                    else np.inf
                )
                if tolerance == 1e-7 or gap <= GAP:
                    cells = (
                        f"{peer}, {tolerance:.0e}",
                        timing.duration(took),
                        f"{gap:.0e}",
                        timing.ratio(took / own),
                    )
                    timing.row(spec, timing.duration(own), f"{own_gap:.0e}", *cells)
                if gap <= GAP:
                    break
                digits += int(np.clip(np.log10(gap / GAP), 1, 3))  # the gap falls no faster


def single_fits(problem):
    """Each solver's seconds for one default fit, leaving out those that are off by over 0.1%."""
    X, y = problem[:2]
    exact, single = fastlr.LogisticRegression().fit(X, y), {}
    optimum = problem.objective(exact.coef_, exact.intercept_)
    solvers = ["newton-cholesky"] * (X.shape[1] < 2_000) + ["newton-cg", "lbfgs"]
    for solver in solvers + ["liblinear"] * int(y.max() == 1):
        model = linear_model.LogisticRegression(solver=solver)
        took = timing.seconds(lambda model=model: model.fit(X, y))
        if problem.objective(model.coef_, model.intercept_) < 1.001 * optimum:
            single[solver] = took
    return single


def their_cv(solver, **options):
    return linear_model.LogisticRegressionCV(
        solver=solver, scoring="neg_log_loss", use_legacy_attributes=False, **options
    )


def race_cv(spec, problem):
    """scikit-learn at its defaults, and tuned to the gap at every C of the first fold."""
    X, y = problem[:2]
    split = next(StratifiedKFold().split(X, y))
    train = problem._replace(X=X[split[0]], y=y[split[0]])

    def values(model):
        return np.array(
            [
                train._replace(C=C).objective(theta[:, :-1], theta[:, -1])
                for C, theta in zip(model.Cs_, model.coefs_paths_[0, 0], strict=True)
            ]
        )

    best = values(fastlr.LogisticRegressionCV(cv=[split], tol=1e-8).fit(X, y))

    def gap(model):
        return (values(model) / best - 1).max()

    single, tuned, quickest = single_fits(problem), {}, 30.0
    for solver in single:
        if single[solver] < 8 * min(single.values()):
            options, tries = {"max_iter": 2_000, "intercept_scaling": 1_000}, []

            def fit(tol, solver=solver, options=options):
                return (their_cv(solver, cv=[split], tol=tol, **options).fit(X, y),)

            loosest(fit, gap, tries.append, quickest)
            if any(tries) and (found := max(filter(None, tries)))[1] < quickest:
                tuned, quickest = {solver: options | {"tol": found[0]}}, found[1]
    default = {solver: {} for solver in single if single[solver] < 2 * min(single.values())}
    ours, models = (
        fastlr.LogisticRegressionCV(),
        [
            (rivals is tuned, their_cv(solver, n_jobs=n_jobs, **options))
            for rivals in (default, tuned)
            for solver, options in rivals.items()
            for n_jobs in (None, -1)
        ],
    )
    sides = (functools.partial(model.fit, X, y) for _, model in [(None, ours), *models])
    own, *theirs = timing.best_times(*sides, rounds=3)
    for kind in sorted({kind for kind, _ in models}):
        took, place = min((t, i) for i, t in enumerate(theirs) if models[i][0] == kind)
        peer = models[place][1]
        timing.row(
            spec,
            timing.duration(own),
            f"{gap(ours):.0e}",
            f"{peer.solver}, {f'{peer.tol:.0e}' if kind else 'default'}",
            timing.duration(took),
            f"{gap(peer):.0e}",
            timing.ratio(took / own),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of .npz files")
    parser.add_argument("--adelie", metavar="PYTHON", help="of an environment that has adelie")
    parser.add_argument("--only", choices=["paths", "cv"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    commands = {"adelie": [arguments.adelie, HERE / "path_adelie.py"]} if arguments.adelie else {}
    if shutil.which("Rscript"):
        commands["glmnet"] = ["Rscript", HERE / "path_glmnet.R"]

    def available(specs):
        return (
            (spec, problems.load(spec, arguments.data))
            for spec in specs
            if problems.is_available(spec, arguments.data)
        )

    print(timing.machine())
    columns = "fastlr", "its worst gap", "peer, tolerance", "peer", "its worst gap", "ratio"
    if arguments.only != "cv":
        timing.header("path", *columns)
        for spec, problem in available(PATHS):
            race_path(spec, problem, commands)
    if arguments.only != "paths":
        timing.header("5 folds × 10 Cs", *columns)
        for spec, problem in available(CROSS_VALIDATIONS):
            race_cv(spec, problem)


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
