"""A LocalCluster against dask-ml and our own fit in memory, and beyond the workers' memory."""

import argparse
import contextlib
import os
import pickle
import resource
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import dask
import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster, wait
from scipy import special

from fastlr import LogisticRegression
from fastlr.data.blocks import Blocks

from . import problems, timing
from .race import loosest

P, BLOCK = 28, 500_000
COEF = np.random.default_rng(0).normal(0, 2 / np.sqrt(P), P)


def block(number, rows=BLOCK):
    rng = np.random.default_rng(number + 1)
    X = rng.standard_normal((rows, P))
    return X, (rng.random(rows) < special.expit(X @ COEF)).astype(np.int8)


def stacked(blocks, rows):
    X = da.concatenate([da.from_delayed(each[0], (rows, P), float) for each in blocks])
    return X, da.concatenate([da.from_delayed(each[1], (rows,), np.int8) for each in blocks])


@contextlib.contextmanager
def cluster(**options):
    settings = {"n_workers": os.cpu_count(), "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**settings, **options, silence_logs=50) as workers, Client(workers) as client:
        LogisticRegression().fit(
            *stacked([dask.delayed(block)(i, 50_000) for i in range(4)], 50_000)
        )
        yield client


def trips(X, y):
    """The bytes that each round trip of a fit brings back."""
    sizes, compute = [], Blocks._compute

    def counted(*arguments):
        sizes.append(len(pickle.dumps(results := compute(*arguments))))
        return results

    with mock.patch.object(Blocks, "_compute", counted):
        LogisticRegression().fit(X, y)
    return sizes


def persisted():
    from dask_ml import linear_model

    with cluster() as client:
        X, y = client.persist(stacked([dask.delayed(block)(i) for i in range(20)], BLOCK))
        wait([X, y])
        problem = problems.Problem(*map(np.concatenate, zip(*map(block, range(20)), strict=True)))
        exact, model = LogisticRegression(tol=1e-8).fit(*problem[:2]), LogisticRegression()
        optimum = problem.objective(exact.coef_, exact.intercept_)

        def gap(coef, intercept):
            return problem.objective(coef, intercept) / optimum - 1

        local, own = timing.best_times(
            lambda: model.fit(*problem[:2]), lambda: model.fit(X, y), budget=1
        )
        timing.header("10M × 28, persisted", "time", "relative to fastlr on the cluster")
        timing.row(
            f"fastlr on the cluster, gap {gap(model.coef_, model.intercept_):.0e}",
            timing.duration(own),
            "",
        )
        timing.row("fastlr in memory", timing.duration(local), f"{local / own:.2f}×")
        for solver in "lbfgs", "newton":

            def fit(tol, solver=solver):
                peer = linear_model.LogisticRegression(solver=solver, tol=tol).fit(X, y)
                return peer.coef_, peer.intercept_

            tries = []
            loosest(fit, gap, tries.append)
            tol = max(filter(None, tries))[0]
            (took,) = timing.best_times(lambda fit=fit, tol=tol: fit(tol), rounds=2)
            timing.row(
                f"dask-ml {solver}, tolerance {tol:.0e}",
                timing.duration(took),
                timing.ratio(took / own),
            )
        blocks = Blocks(X, {})
        (empty,) = timing.best_times(lambda: blocks.map(lambda number, X: number))
        print(f"\nBytes brought back by each round trip: {trips(X, y)}")
        print(f"An idle round trip to {len(blocks.X)} partitions: {timing.duration(empty)}")


def _read(folder, number, part):
    return np.load(Path(folder) / f"{part}{number}.npy")


def beyond_memory():
    limit, rows = 700e6, 200_000
    count = int(np.ceil(3.1 * limit * os.cpu_count() / (rows * P * 8) / 10)) * 10
    with tempfile.TemporaryDirectory() as folder, cluster(memory_limit=limit) as client:
        for number in range(count):
            for part, values in zip("Xy", block(number, rows), strict=True):
                np.save(Path(folder) / f"{part}{number}.npy", values)
        workers = client.run(os.getpid)
        timing.header(
            "rows, read from files on each pass",
            "data / all workers' limit",
            "round trips",
            "time",
            "a worker's peak / its limit",
        )
        for used in count // 10, count:
            X, y = stacked(
                [[dask.delayed(_read)(folder, i, part) for part in "Xy"] for i in range(used)], rows
            )
            (took,) = timing.best_times(lambda X=X, y=y: LogisticRegression().fit(X, y), rounds=2)
            peak = (
                max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
                * 1024
            )
            timing.row(
                f"{len(y):,}",
                f"{X.nbytes / limit / len(workers):.2f}",
                len(trips(X, y)),
                timing.duration(took),
                f"{peak / limit:.2f}",
            )
        assert client.run(os.getpid) == workers, "a worker was restarted"


if __name__ == "__main__":
    timing.restart_without_handicaps()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["persisted", "beyond"])
    only = parser.parse_args().only
    warnings.simplefilter("ignore")
    print(timing.machine())
    if only != "persisted":  # first, while this process, whose peak the workers inherit, is small
        beyond_memory()
    if only != "beyond":
        persisted()
