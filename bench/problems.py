"""Data for the benchmarks: generated, shipped with scikit-learn, or from a folder of .npz files.

A file holds `y`, and either `X` or the CSR arrays `data`, `indices`, `indptr` and `shape`.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

SHIPPED = {"breast_cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}


class Problem(NamedTuple):
    X: Any
    y: np.ndarray
    C: float = 1.0
    l1_ratio: float = 0.0

    def objective(self, coef, intercept):
        """Computed here in NumPy, the same for every side."""
        coef = np.atleast_2d(np.asarray(coef, float))
        z = self.X @ coef.T + np.ravel(intercept)
        z = np.c_[np.zeros(len(z)), z] if z.shape[1] == 1 else z
        loss = -special.log_softmax(z, axis=1)[np.arange(len(z)), self.y].sum()
        penalty = self.l1_ratio * np.abs(coef).sum() + (1 - self.l1_ratio) * (coef**2).sum() / 2
        return loss + penalty / self.C


def gaussian(n, p, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    scores = X @ rng.normal(0, 1.5 / np.sqrt(p), (p, n_classes))
    y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[:n_classes] = np.arange(n_classes)
    return X, y


def read(path):
    with np.load(path) as file:
        y = file["y"].astype(int)
        if "X" not in file:
            parts = file["data"].astype(float), file["indices"], file["indptr"]
            return sparse.csr_matrix(parts, tuple(file["shape"])), y
        if Path(path).stem == "mnist":
            return np.ascontiguousarray(file["X"][:60_000] / 255), y[:60_000]
        return file["X"].astype(float, order="C"), y


def is_available(spec, folder):
    name = spec.split()[0]
    return name in (*SHIPPED, "gaussian") or (folder and (Path(folder) / f"{name}.npz").exists())


def load(spec, folder=None):
    """From words such as "imdb tf-idf C=10", "mnist 0-vs-rest" or "gaussian 1000x20"."""
    name, *words = spec.split()
    if name == "gaussian":
        X, y = gaussian(*map(int, words.pop(0).split("x")))
    elif name in SHIPPED:
        X, y = SHIPPED[name](return_X_y=True)
    else:
        X, y = read(Path(folder) / f"{name}.npz")
    X = TfidfTransformer().fit_transform(X).sorted_indices() if "tf-idf" in words else X
    X = scale(X) if "standardised" in words else X
    y = (y == 0).astype(int) if "0-vs-rest" in words else y
    settings = dict(word.split("=") for word in words if "=" in word)
    return Problem(X, y, **{name: float(value) for name, value in settings.items()})
