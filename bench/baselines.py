"""The two yardsticks beside the NumPy loop: the obvious parallel loop, and a bare read of X."""

import numba
import numpy as np

FLAGS = {"parallel": True, "cache": True, "fastmath": {"reassoc", "contract"}}


@numba.njit(**FLAGS)
def read(X):
    total, flat = 0.0, X.reshape(-1)
    for i in numba.prange(len(flat)):
        total += flat[i]
    return total


@numba.njit(**FLAGS)
def _cost_and_gradient(theta, X, y, n_chunks):
    n, p = X.shape
    sums = np.zeros((n_chunks, p + 16))
    for chunk in numba.prange(n_chunks):
        for i in range(n * chunk // n_chunks, n * (chunk + 1) // n_chunks):
            z = theta[0]
            for j in range(p):
                z += theta[j + 1] * X[i, j]
            residual = 1 / (1 + np.exp(-z)) - y[i]
            sums[chunk, p + 1] += max(z, 0) + np.log1p(np.exp(-abs(z))) - y[i] * z
            sums[chunk, 0] += residual
            for j in range(p):
                sums[chunk, j + 1] += residual * X[i, j]
    return sums


def plain_prange(X, y, eta, n_iters):
    theta = np.zeros(X.shape[1] + 1)
    for _ in range(n_iters):
        sums = _cost_and_gradient(theta, X, y, numba.get_num_threads()).sum(axis=0)
        theta -= eta * sums[: len(theta)] / len(y)
    return theta
