"""A straight boundary, x₁ + x₂ = 3, and a circular one through polynomial features."""

import argparse

import numpy as np
from matplotlib import pyplot
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from fastlr import GDClassifier, plot

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="boundaries.png", help="the picture to write")
out = parser.parse_args().out

rng = np.random.default_rng(0)
figure, ((a, b), (c, d)) = pyplot.subplots(2, 2, figsize=(9, 8), layout="constrained")
plot.sigmoid(a).set_title("The sigmoid")

X = rng.uniform(0, 3, (300, 2))
y = (X.sum(axis=1) >= 3).astype(int)
line = GDClassifier(eta=0.5, epsilon=1e-5).fit(X, y)
plot.costs(line, b).set_title("Descent to the straight boundary")
plot.boundary(line, X, y, c).set(title="x₁ + x₂ = 3", aspect="equal")
w1, w2 = 3 * line.coef_ / -line.intercept_
print(f"Line: {w1:.2f} x1 + {w2:.2f} x2 = 3, accuracy {line.score(X, y):.2f}")

X = rng.uniform(-1.5, 1.5, (400, 2))
y = ((X**2).sum(axis=1) >= 1).astype(int)
squares = PolynomialFeatures(2, include_bias=False)
circle = make_pipeline(squares, GDClassifier(eta=1.0, epsilon=1e-5)).fit(X, y)
plot.boundary(circle, X, y, d).set(title="x₁² + x₂² = 1", aspect="equal")
print(f"Circle: accuracy {circle.score(X, y):.2f}")

figure.savefig(out, dpi=100)
print(f"Wrote {out}")
