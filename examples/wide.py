"""Wide data, as from genes: 200 rows and 5,000 columns, of which the first five matter."""

import argparse

import numpy as np
from matplotlib import pyplot

import fastlr

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="wide.png", help="the picture to write")
out = parser.parse_args().out

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 5_000))
y = (X[:, :5] @ [3, -3, 2.5, -2.5, 2] + rng.logistic(size=200) > 0).astype(int)
X *= rng.uniform(0.5, 2, 5_000)  # columns in units of their own

path = fastlr.path(X, y, standardize=True)
model = fastlr.LogisticRegressionCV(Cs=path.Cs[::4], l1_ratios=[1.0], rule="1se", standardize=True)
coef = model.fit(X, y).coef_[0]
strongest = np.sort(np.argsort(-np.abs(coef * X.std(axis=0)))[:5])
print(f"C = {model.C_:.3g} keeps {np.count_nonzero(coef)} columns; the strongest are {strongest}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
fastlr.plot.path(path, left)
fastlr.plot.cv_curve(model, right)
figure.savefig(out, dpi=100)
print(f"Wrote {out}")
