"""adelie's side of `bench.paths`, run by the Python of its own environment: FOLDER TOLERANCE."""

import os
import sys
import time

import adelie
import numpy as np
from scipy import sparse

os.chdir(sys.argv[1])
y, lambdas = np.fromfile("y"), np.fromfile("lambdas")
if os.path.exists("indptr"):
    parts = np.fromfile("data"), np.fromfile("indices", np.int32), np.fromfile("indptr", np.int32)
    X = sparse.csc_matrix(parts, (len(y), len(parts[2]) - 1))
else:
    X = np.fromfile("data").reshape(len(y), -1, order="F")
tolerance, times = float(sys.argv[2]), {}
for n_threads in 1, os.cpu_count():
    matrix = (adelie.matrix.sparse if sparse.issparse(X) else adelie.matrix.dense)(
        X, n_threads=n_threads
    )
    for _ in range(3):
        start = time.perf_counter()
        state = adelie.grpnet(
            matrix,
            adelie.glm.binomial(y),
            lmda_path=lambdas,
            tol=tolerance,
            irls_tol=tolerance,
            early_exit=False,
            n_threads=n_threads,
            progress_bar=False,
        )
        times[time.perf_counter() - start] = state
        if min(times) > 2:
            break
state = times[min(times)]
np.c_[state.intercepts, state.betas.toarray()].tofile("result")
print(min(times))
