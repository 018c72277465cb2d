"""A 100-step lasso path against adelie and glmnet, and cross-validation against scikit-learn."""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import linear_model

import fastlr

from . import problems, timing
from .race import GAP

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


def race_cv(spec, problem):
    """Solvers run at their defaults. One whose single fit is off by over 0.1% is left out."""
    X, y = problem[:2]
    exact, single = fastlr.LogisticRegression().fit(X, y), {}
    optimum = problem.objective(exact.coef_, exact.intercept_)
    solvers = ["lbfgs", "newton-cg"] + ["newton-cholesky"] * (X.shape[1] < 2_000)
    for solver in solvers + ["liblinear"] * int(y.max() == 1):
        model = linear_model.LogisticRegression(solver=solver)
        took = timing.seconds(lambda model=model: model.fit(X, y))
        if problem.objective(model.coef_, model.intercept_) < 1.001 * optimum:
            single[solver] = took
    models = {
        (solver, n_jobs): linear_model.LogisticRegressionCV(
            solver=solver, scoring="neg_log_loss", n_jobs=n_jobs
        )
        for solver in single
        for n_jobs in (None, -1)
        if single[solver] < 2 * min(single.values())
    }
    rivals, ours = list(models), fastlr.LogisticRegressionCV()
    own, *theirs = timing.best_times(
        *(lambda model=model: model.fit(X, y) for model in (ours, *map(models.get, rivals))),
        rounds=2,
    )
    took, (solver, n_jobs) = min(zip(theirs, rivals, strict=True), key=lambda pair: pair[0])
    off = np.abs(models[solver, n_jobs].scores_[1] - ours.scores_[:, 0]).max()
    timing.row(
        spec,
        timing.duration(own),
        f"{solver}, n_jobs={n_jobs}",
        timing.duration(took),
        f"{off:.0e}",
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
    if arguments.only != "cv":
        timing.header(
            "path", "fastlr", "its worst gap", "peer, tolerance", "peer", "its worst gap", "ratio"
        )
        for spec, problem in available(PATHS):
            race_path(spec, problem, commands)
    if arguments.only != "paths":
        timing.header(
            "5 folds × 10 Cs",
            "fastlr",
            "scikit-learn's fastest",
            "peer",
            "its fold scores are off by",
            "ratio",
        )
        for spec, problem in available(CROSS_VALIDATIONS):
            race_cv(spec, problem)


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
