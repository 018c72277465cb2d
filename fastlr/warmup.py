"""`python -m fastlr.warmup` compiles the kernels into the disk cache, as for a container image."""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from . import GDClassifier, LogisticRegression, cost, sigmoid

# Enough rows for threads and a sampled Hessian; enough columns for a float32 one, and screening.
SHAPES = (20_000, 4), (3_000, 210), (60, 1_200)


def _layouts(values: Any, dtype: str) -> Iterator[Any]:
    X = values.astype(dtype)
    yield from (X, np.asfortranarray(X), sparse.csr_array(X), sparse.csc_array(X))


def warm_up(dtypes: list[str]) -> None:
    """Fit and predict with each layout of each number type."""
    rng = np.random.default_rng(0)
    sigmoid(0.0), sigmoid(np.zeros(100_000))
    LogisticRegression().fit(sparse.eye_array(10_000), np.arange(10_000) % 3)  # float32 pairs
    # So long a pass is stepped from Python, as Dask's are.
    GDClassifier(n_iters=1, epsilon=0).fit(np.eye(4_000, 400), np.arange(4_000) % 1_000)
    for shape in SHAPES:
        values, y = rng.poisson(0.3, shape), rng.integers(2, size=shape[0])
        values[0] = 50  # a far row, so that rows are sampled by their length
        for dtype in dtypes:
            strided = np.repeat(values[:9].astype(dtype), 2, axis=1)[:, ::2]
            LogisticRegression().fit(strided, np.arange(9) % 2).predict(strided)
            cost(np.zeros(2), np.ones((2, 1), dtype), y[:2])
            for X in _layouts(values, dtype):
                GDClassifier(n_iters=1, epsilon=0).fit(X, y).predict(X)
                LogisticRegression(l1_ratio=1).fit(X, y)
                LogisticRegression().fit(X, y).predict_proba(X[:1].copy())
                if shape == SHAPES[0]:
                    LogisticRegression(C=np.inf, firth=True).fit(X, y)
                    LogisticRegression(C=np.inf).fit(X, y).summary(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fastlr.warmup", description=__doc__)
    default = ["float64", "float32", "int64", "uint8"]
    parser.add_argument(
        "dtypes", nargs="*", default=default, help=f"of X (default: {' '.join(default)})"
    )
    start = time.perf_counter()
    warm_up(parser.parse_args().dtypes)
    print(f"fastlr: kernels ready after {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
