"""Summaries against statsmodels, frames against glum, and Firth's method against firthmodels."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor

from fastlr import LogisticRegression

from . import problems, timing
from .race import GAP, loosest


def report(name, peer, difference, ours, *theirs):
    own, *times = timing.best_times(ours, *theirs)
    timing.row(
        name,
        timing.duration(own),
        peer,
        timing.duration(min(times)),
        f"{difference:.0e}",
        timing.ratio(min(times) / own),
    )


def race_summary(spec, X, y):
    Z = sm.add_constant(X)

    def ours():
        summary = LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
        str(summary)
        return summary.std_err

    def theirs():
        result = sm.Logit(y, Z).fit(disp=0)
        str(result.summary())
        return result.bse

    report(
        f"fit and summary, {spec}", "statsmodels", np.abs(ours() / theirs() - 1).max(), ours, theirs
    )


def race_frame(name, X, y):
    """glum gets text columns already made categorical, and the loosest tolerance that works."""
    text = {column: "category" for column in X if not pd.api.types.is_numeric_dtype(X[column])}
    coded = X.astype(text)
    parts = [pd.get_dummies(coded[column]) if column in text else coded[column] for column in X]
    problem = problems.Problem(np.column_stack(parts).astype(float), y)
    exact = LogisticRegression(tol=1e-8).fit(X, y)
    optimum = problem.objective(exact.coef_, exact.intercept_)

    def glum(tol):
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=1 / len(y), gradient_tol=tol
        ).fit(coded, y)
        return model.coef_, model.intercept_

    tries = []
    loosest(glum, lambda *model: problem.objective(*model) / optimum - 1, tries.append)
    tol, ours = max(filter(None, tries))[0], LogisticRegression().fit(X, y)
    gap = problem.objective(ours.coef_, ours.intercept_) / optimum - 1
    assert gap <= GAP
    report(f"fit, {name}", "glum", gap, lambda: ours.fit(X, y), lambda: glum(tol))


def with_factors(path):
    """Columns named factor=level, put back together as categoricals."""
    with np.load(path) as file:
        X, names, y = file["X"], pd.Series(file["feature_names"]), file["y"].astype(int)
    columns = {}
    for name, members in names.groupby(names.str.split("=").str[0], sort=False):
        values = X[:, members.index]
        is_factor = "=" in members.iloc[0]
        columns[name] = (
            pd.Categorical(values @ np.arange(1, len(members) + 1)) if is_factor else values[:, 0]
        )
    return pd.DataFrame(columns), y


def race_firth(name, X, y):
    def ours():
        return LogisticRegression(C=np.inf, firth=True).fit(X, y)

    theirs = [
        lambda backend=backend: FirthLogisticRegression(backend=backend).fit(X, y)
        for backend in ("numba", "numpy")
    ]
    report(
        f"Firth's fit, {name}",
        "firthmodels",
        np.abs(ours().coef_ - theirs[0]().coef_).max(),
        ours,
        *theirs,
    )

    def our_intervals():
        return np.roll(ours().summary(X, y).conf_int, -1, axis=0)

    intervals = [lambda fit=fit: fit().lrt().conf_int(method="pl") for fit in theirs]
    if len(y) <= 10_000:
        report(
            f"with profile intervals and tests, {name}",
            "firthmodels",
            np.abs(our_intervals() - intervals[0]()).max(),
            our_intervals,
            *intervals,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with adult_raw.csv.gz, flights.npz, …")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    print(timing.machine())
    timing.header("task", "fastlr", "peer", "peer", "difference, or gap", "ratio")
    for spec in "gaussian 1000000x28", "credit_default":
        if problems.is_available(spec, folder):
            race_summary(spec, *problems.load(spec, folder)[:2])
    if folder:
        adult = pd.read_csv(folder / "adult_raw.csv.gz")
        race_frame(
            "the raw adult frame", adult.drop(columns="y"), (adult.y == ">50K").to_numpy(int)
        )
        race_frame("flights with categoricals", *with_factors(folder / "flights.npz"))
        table = pd.read_csv(folder / "classics" / "endometrial.csv")
        race_firth("endometrial", table.drop(columns="HG").to_numpy(), table.HG.to_numpy())
    for spec in (
        "gaussian 1000x20",
        "gaussian 10000x10",
        "gaussian 100000x30",
        "credit_default standardised",
    ):
        if problems.is_available(spec, folder):
            race_firth(spec, *problems.load(spec, folder)[:2])


if __name__ == "__main__":
    timing.restart_without_handicaps()
    main()
