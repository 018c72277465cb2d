"""Write Parquet files, then fit them on a Dask cluster of local processes."""

import argparse
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster

from fastlr import LogisticRegression

TRUTH = {"visits": 0.2, "spend": -0.004, "tenure": -0.3}


def write_files(folder, n_files, n_rows):
    for number in range(n_files):
        rng = np.random.default_rng(number)
        frame = pd.DataFrame({
            "visits": rng.poisson(4, n_rows),
            "spend": rng.gamma(2, 100, n_rows),
            "tenure": rng.uniform(0, 10, n_rows),
        })  # fmt: skip
        frame["left"] = frame @ pd.Series(TRUTH) + rng.logistic(size=n_rows) > 0
        frame.to_parquet(Path(folder) / f"part-{number}.parquet")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=8)
    parser.add_argument("--rows", type=int, default=250_000, help="in each file")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster),
    ):
        write_files(folder, arguments.files, arguments.rows)
        customers = dd.read_parquet(folder)
        X, y = customers[list(TRUTH)], customers["left"]
        model = LogisticRegression(C=np.inf, verbose=1).fit(X, y)
        print(model.summary(X, y))
        print(f"True coefficients: {TRUTH}")
        print(f"Mean predicted probability {model.predict_proba(X)[:, 1].mean().compute():.4f}")
        print(f"Accuracy {model.score(X, y):.4f}")


if __name__ == "__main__":
    main()
