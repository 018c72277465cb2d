"""Other libraries' fits of the same objective. Each gives a function from a tolerance to a model.

What a peer needs done to the data beforehand, such as liblinear's own format, is not timed.
"""

import functools
import importlib.util
import os

import numpy as np
from scipy import sparse

MAX_ITER = 100_000


def scikit_learn(solver, problem, module="sklearn", max_iter=MAX_ITER):
    estimator = importlib.import_module(f"{module}.linear_model").LogisticRegression
    # liblinear penalises the intercept, less so the larger its column is.
    scaling = 1000 if solver == "liblinear" else 1

    def fit(tol):
        model = estimator(
            C=problem.C,
            l1_ratio=problem.l1_ratio,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            intercept_scaling=scaling,
        )
        model.fit(problem.X, problem.y)
        return model.coef_, model.intercept_

    return fit


def liblinear(problem):
    from liblinear import liblinearutil

    data = liblinearutil.problem(problem.y, sparse.csr_matrix(problem.X), 1)
    solver = 6 if problem.l1_ratio else 0

    def fit(tol):
        options = f"-s {solver} -c {problem.C} -e {tol} -B 1 -R -m {os.cpu_count()} -q"
        model = liblinearutil.train(data, options)
        weights, sign = (
            np.ctypeslib.as_array(model.w, (model.nr_feature + 1,)),
            2 * model.label[0] - 1,
        )
        return sign * weights[:-1], sign * weights[-1]

    return fit


def glum(problem):
    from glum import GeneralizedLinearRegressor

    alpha = 1 / (problem.C * len(problem.y))

    def fit(tol):
        model = GeneralizedLinearRegressor(
            family="binomial",
            alpha=alpha,
            l1_ratio=problem.l1_ratio,
            gradient_tol=tol,
            max_iter=MAX_ITER,
        )
        model.fit(problem.X, problem.y)
        return model.coef_, model.intercept_

    return fit


def skglm(problem):
    from skglm import SparseLogisticRegression

    alpha = 1 / (problem.C * len(problem.y))
    X = problem.X.tocsc() if sparse.issparse(problem.X) else np.asfortranarray(problem.X)

    def fit(tol):
        model = SparseLogisticRegression(
            alpha=alpha, l1_ratio=problem.l1_ratio, tol=tol, max_iter=1000
        )
        model.fit(X, problem.y)
        return model.coef_, model.intercept_

    fit(0.1)  # it compiles on first use
    return fit


def candidates(problem):
    """The installed peers that can fit this problem, by name, the likely fastest first."""
    binary, ridge = problem.y.max() == 1, problem.l1_ratio == 0
    by_liblinear = binary and problem.l1_ratio in (0, 1)
    hessian_fits = problem.X.shape[1] * (1 if binary else problem.y.max() + 1) <= 12_000
    sk, ex = (
        functools.partial(functools.partial, scikit_learn, module=m)
        for m in ("sklearn", "sklearnex")
    )
    table = [
        ("liblinear-multicore", "liblinear", by_liblinear, liblinear),
        ("scikit-learn newton-cg", "sklearn", ridge, sk("newton-cg")),
        ("scikit-learn newton-cholesky", "sklearn", ridge and hessian_fits, sk("newton-cholesky")),
        ("intelex lbfgs", "sklearnex", ridge, ex("lbfgs")),
        ("scikit-learn lbfgs", "sklearn", ridge, sk("lbfgs")),
        ("intelex newton-cg", "sklearnex", ridge, ex("newton-cg")),
        ("glum", "glum", binary and hessian_fits, glum),
        ("skglm", "skglm", binary and not ridge, skglm),
        ("scikit-learn liblinear", "sklearn", by_liblinear, sk("liblinear")),
        ("scikit-learn sag", "sklearn", ridge, sk("sag")),
        ("scikit-learn saga", "sklearn", True, sk("saga")),
    ]
    return {
        name: peer
        for name, module, able, peer in table
        if able and importlib.util.find_spec(module)
    }
