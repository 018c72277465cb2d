"""From a raw CSV to a table of estimates, odds ratios, a ROC curve and a calibration curve.

With no arguments it uses a simulated file of loans.
"""

import argparse
import io

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import RocCurveDisplay
from sklearn.model_selection import cross_val_predict

import fastlr


def simulated_loans(n=5_000):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({
        "age": rng.integers(20, 70, n),
        "debt_ratio": rng.beta(2, 5, n).round(3),
        "housing": rng.choice(["own", "mortgage", "rent"], n),
        "purpose": rng.choice(["car", "business", "education", "home"], n),
        "has_guarantor": rng.random(n) < 0.2,
    })  # fmt: skip
    risk = -1.5 - 0.02 * loans.age + 3 * loans.debt_ratio - 0.8 * loans.has_guarantor
    risk += 0.6 * (loans.housing == "rent") + 0.9 * (loans.purpose == "business")
    loans["outcome"] = np.where(risk + rng.logistic(size=n) > 0, "unpaid", "repaid")
    return io.StringIO(loans.to_csv(index=False))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", nargs="?", help="a header, then rows whose last column has two labels")
parser.add_argument("--out", default="explain.png", help="the picture to write")
arguments = parser.parse_args()

try:
    table = pd.read_csv(arguments.csv or simulated_loans(), skipinitialspace=True)
    if table.shape[1] < 2:
        raise ValueError("It has only one column. Are its fields separated by commas?")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    if y.nunique() != 2:
        found = y.dropna().unique()[:5].tolist()
        raise ValueError(f"The last column, {y.name!r}, must have two labels, but has {found}.")
    summary = fastlr.LogisticRegression(C=np.inf).fit(X, y).summary(X, y)
except (OSError, ValueError) as error:
    raise SystemExit(f"Cannot explain {arguments.csv}: {error}") from None
print(summary)

# A penalty lets each fold predict levels that it has not seen.
held_out = cross_val_predict(fastlr.LogisticRegression(), X, y, method="predict_proba")[:, 1]
positive = y == summary.classes[0]
size = (11, max(7, 0.17 * len(summary.names)))
figure, axes = pyplot.subplot_mosaic("ab;ac", figsize=size, layout="constrained")
fastlr.plot.odds_ratios(summary, axes["a"])
RocCurveDisplay.from_predictions(positive, held_out, name="held out", ax=axes["b"])
CalibrationDisplay.from_predictions(
    positive, held_out, n_bins=10, strategy="quantile", name="held out", ax=axes["c"]
)
figure.savefig(arguments.out, dpi=100)
print(f"Wrote {arguments.out}")
