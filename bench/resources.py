"""Start-up time, the delay of Ctrl-C, memory, and growth with the number of sparse entries."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc

import numpy as np
from scipy import sparse

from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from . import problems, timing

IRIS = "from sklearn.datasets import load_iris; X, y = load_iris(return_X_y=True); "
TALL = "import numpy as np; X = np.random.default_rng(0).normal(size=(50_000, 20)); "
TALL += "y = X[:, 0] ** 3 > X[:, 1]; "


def run(code, **environment):
    command = [sys.executable, "-W", "ignore", "-c", code]
    return timing.seconds(lambda: subprocess.run(command, check=True, env=os.environ | environment))


def run_cold(code):
    with tempfile.TemporaryDirectory() as cache:
        return run(code, NUMBA_CACHE_DIR=cache)


def start_up():
    timing.header(
        "a new process: import and fit",
        "first ever, iris",
        "first ever, 50,000 rows",
        "later, iris",
    )
    names = "GDClassifier", "LogisticRegression", "LogisticRegressionCV"
    fits = [f"from fastlr import {name}; {name}().fit(X, y)" for name in names]
    peer = "from sklearn.linear_model import LogisticRegression; LogisticRegression().fit(X, y)"
    cold = np.min(
        [[[run_cold(data + fit) for data in (IRIS, TALL)] for fit in fits] for _ in range(3)], 0
    )
    warm = np.min([[run(IRIS + fit) for fit in (*fits, peer)] for _ in range(8)], 0)
    for name, first, later in zip(names, cold, warm, strict=False):
        timing.row(name, *map(timing.duration, (*first, later)))
    timing.row("scikit-learn's LogisticRegression", "", "", timing.duration(warm[-1]))


def interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timing.header("fit", "data", "longest delay of Ctrl-C, of five")
    for model, shape in [
        (GDClassifier(0.01, 1e9, 0), (100, 2)),
        (GDClassifier(0.01, 1e9, 0), (200_000, 500, 50)),
        (LogisticRegression(C=100), (50_000, 800, 50)),
        (LogisticRegression(C=100, l1_ratio=1), (6_000, 4_000, 3)),
        (LogisticRegression(C=np.inf, firth=True), (40_000, 2_500)),
        (LogisticRegressionCV(Cs=5_000), (100_000, 50)),
    ]:
        data, delays = problems.gaussian(*shape), []
        for after in 0.3, 0.6, 0.9, 1.2, 1.5:
            timer, due = (
                threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)),
                time.perf_counter() + after,
            )
            try:
                timer.start()
                model.fit(*data)
                timer.cancel()
            except KeyboardInterrupt:
                delays.append(time.perf_counter() - due)
        timing.row(f"`{model!r}`", shape, timing.duration(max(delays)))


def cost(model, X, y):
    """Seconds, and the most bytes allocated at once."""
    (took,) = timing.best_times(lambda: model.fit(X, y), rounds=2)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return took, peak


def memory(folder):
    timing.header(
        "memory added by a fit, as a share of X", "float64", "float64, Fortran", "float32"
    )
    for model, spec in [
        (GDClassifier(0.01, 5, 0), "gaussian 60000x784"),
        *(
            (LogisticRegression(), spec)
            for spec in ("gaussian 2000000x28", "mnist 0-vs-rest", "mnist")
        ),
    ]:
        if problems.is_available(spec, folder):
            X, y = problems.load(spec, folder)[:2]
            shares = (
                cost(model, each, y)[1] / each.nbytes
                for each in (X, np.asfortranarray(X), X.astype(np.float32))
            )
            timing.row(f"{type(model).__name__}, {spec}", *(f"{share:.1%}" for share in shares))


def growth(folder):
    if not problems.is_available("imdb", folder):
        return
    X, y = problems.load("imdb tf-idf", folder)[:2]
    rng = np.random.default_rng(0)
    larger = sparse.vstack([X] * 10, "csr")
    larger.data *= rng.uniform(0.5, 1.5, larger.nnz)
    places = np.sort(rng.choice(2**24, X.shape[1], replace=False)).astype(np.int32)
    hashed = sparse.csr_matrix((X.data, places[X.indices], X.indptr), (len(y), 2**24))
    timing.header("imdb tf-idf", "entries", "ridge: time", "memory", "lasso: time", "memory")
    for name, data, labels, C in (
        ("as it is", X, y, 1),
        ("ten jittered copies, at C / 10", larger, np.tile(y, 10), 0.1),
        ("hashed into 2²⁴ columns", hashed, y, 1),
    ):
        costs = (
            cost(model, data, labels)
            for model in (LogisticRegression(C=10 * C), LogisticRegression(C=C, l1_ratio=1))
        )
        timing.row(
            name,
            f"{data.nnz:,}",
            *(
                cell
                for took, peak in costs
                for cell in (timing.duration(took), f"{peak / 1e6:.0f} MB")
            ),
        )


if __name__ == "__main__":
    timing.restart_without_handicaps()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of .npz files")
    folder = parser.parse_args().data
    print(timing.machine())
    start_up()
    memory(folder)
    growth(folder)
    interrupts()
