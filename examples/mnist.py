"""Handwritten digits: fastlr's compiled descent beside the same loop in NumPy.

With no arguments it uses the 8 × 8 digits that come with scikit-learn.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import fetch_openml, load_digits

from fastlr import GDClassifier, LogisticRegression, reference

PIXELS = 784


def read_csv(path):
    """A label and then 784 pixels from 0 to 255 on each line, under a header or none."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = [line for line in file if line.strip(", \t\n")]
        has_header = bool(lines) and lines[0].lstrip('"')[:1].isalpha()
        if not lines[has_header:]:
            raise ValueError("it has no rows")
        table = np.loadtxt(lines[has_header:], delimiter=",", quotechar='"', comments=None, ndmin=2)
        if table.shape[1] != 1 + PIXELS:
            raise ValueError(f"it has {table.shape[1]} columns")
        if not np.isin(table[:, 0], range(10)).all():
            raise ValueError("its first column has values other than 0 to 9")
        if len(table) > 20 and np.ptp(table[:, 0]) == 0:
            raise ValueError("its first column is constant, so it cannot be the label")
    except (OSError, ValueError) as error:
        expected = f"UTF-8 lines of a label and {PIXELS} pixels, with commas between"
        raise SystemExit(f"Cannot read {path} as {expected}: {str(error)[:200]}") from None
    return table[:, 1:] / 255, table[:, 0].astype(int)


def digits(arguments):
    """A name, the training set and the test set, with pixels from 0 to 1."""
    if arguments.csv:
        return "MNIST", *map(read_csv, arguments.csv)
    if arguments.download:
        X, y = fetch_openml(
            "mnist_784", version=1, return_X_y=True, as_frame=False, parser="liac-arff"
        )
        name, X, y, cut = "MNIST", X / 255, y.astype(int), 60_000
    else:
        X, y = load_digits(return_X_y=True)
        name, X, cut = "scikit-learn's digits", X / 16, 1_400
    return name, (X[:cut], y[:cut]), (X[cut:], y[cut:])


def timed(function):
    time.sleep(0.2)  # let the other side's idle threads stop spinning
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def compare(title, train, test, eta, n_iters):
    (X, y), (X_test, y_test) = train, test
    classes = np.unique(y)
    GDClassifier(1e-3, 1, 0).fit(X, y)  # compile, or load the compiled kernels
    model, fast = timed(lambda: GDClassifier(eta, n_iters, epsilon=0).fit(X, y))
    positives = classes[1:] if len(classes) == 2 else classes
    theta, slow = timed(
        lambda: [reference.descend(X, y == k, eta, n_iters, 0).theta for k in positives]
    )
    scores = np.c_[np.ones(len(X_test)), X_test] @ np.transpose(theta)
    guesses = classes[
        (scores[:, 0] >= 0).astype(int) if len(classes) == 2 else scores.argmax(axis=1)
    ]
    print(f"\n{title}: {n_iters} updates at eta = {eta:g}")
    print(f"  NumPy loop {slow:8.3f} s   test accuracy {np.mean(guesses == y_test):.4f}")
    print(f"  fastlr     {fast:8.3f} s   test accuracy {model.score(X_test, y_test):.4f}")
    difference = np.abs(model._theta - theta).max()
    print(f"  {slow / fast:.1f} times as fast; the largest difference in theta is {difference:.0e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="*", help="MNIST's training and test files")
    parser.add_argument("--download", action="store_true", help="fetch MNIST from OpenML")
    arguments = parser.parse_args()
    if len(arguments.csv) not in ((0,) if arguments.download else (0, 2)):
        parser.error("give two files, training and then test, or --download, or neither")
    name, train, test = digits(arguments)
    (X, y), small = train, train[0].shape[1] < PIXELS
    print(f"{name}: {len(y):,} training rows of {X.shape[1]} pixels")
    n_iters = 2_000 if small else 40
    zero = [(X, (y == 0).astype(int)) for X, y in (train, test)]
    compare("0 against the rest", *zero, 0.5, n_iters)
    compare("All ten digits, one against the rest", train, test, 0.5, n_iters)

    LogisticRegression().fit(X, y)
    best, seconds = timed(lambda: LogisticRegression().fit(X, y))
    print("\nAll ten digits at the optimum, with LogisticRegression")
    print(f"  fastlr     {seconds:8.3f} s   test accuracy {best.score(*test):.4f}")


if __name__ == "__main__":
    main()
