"""A head start for tiny two-class problems: most of their Newton steps, in one compiled call."""

import functools

import numpy as np
from numba.extending import get_cython_function_address

from ..data.grams import Frame
from ..data.local import LocalRows
from ..data.matrix import Array
from ..kernels.newton import newton_steps
from ..objective.logistic import Objective
from . import costs

MOST_PASSES = 25
NEAR = 3e-6  # the relative gain of a last step. Newton's method squares it


@functools.cache
def _posv() -> int:
    return get_cython_function_address("scipy.linalg.cython_lapack", "dposv")


def applies(objective: Objective, n_columns: int | None = None) -> bool:
    rows = objective.rows
    plain = rows.n_scores == 1 and not rows.is_sparse and objective.lower is None
    return plain and isinstance(rows, LocalRows) and costs.is_tiny(rows, n_columns)


def advance(
    objective: Objective, t: Array, frame: Frame, near: float = NEAR
) -> tuple[Array, float, int]:
    """t nearer the optimum over the frame's columns, about the gain, and the steps made."""
    assert isinstance(objective.rows, LocalRows)
    sweep, grams = objective.rows.lend_passes(frame)
    places, points = np.concatenate((frame.columns, (len(t) - 1,))), np.empty((4, *t.shape))
    points[0], width = t, len(places)
    gain, n_steps = newton_steps(
        np.array((sweep.job.addresses, grams.job.addresses)),
        _posv(),
        sweep.coef[0],
        sweep.intercept,
        sweep.arguments.sums,
        sweep.arguments.totals,
        grams.arguments.out,
        objective.table,
        1 / objective.weight,
        places,
        points,
        np.empty((width, width)),
        np.empty((6, width)),
        np.empty(4, np.int32),
        MOST_PASSES,
        near,
    )
    return points[0], gain, n_steps
