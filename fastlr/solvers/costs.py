"""What each kind of curvature would cost, in passes over the rows. Estimates from shapes alone.

Nothing here is timed, so the same data takes the same steps on any machine load or thread count.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..data import memory
from ..data.rows import Rows

STEP_WORK = 200_000  # Python's share of a solver's step, in values read
VECTOR_WORK = 40  # of a step's arithmetic, for each coefficient
FACTOR_WORK = 0.06  # of a Cholesky factor, for each cubed dimension
SCAN_WORK = 8  # of deciding whether a row enters a term's sample
SAMPLED_ROWS = 12  # for each column; the Hessian's relative error is about 1 / √ of this
FEWEST_SAMPLED = 2000
SINGLE_FROM = 100  # columns; narrower Gram matrices gain too little from float32
LARGEST_DIMENSION = 4000  # one factorisation takes under a second, so Ctrl-C is noticed
TINY_WORK = 1e6  # an exact Newton step this cheap is repeated until only rounding is left


class Plan(NamedTuple):
    """How to form a Hessian."""

    share: float  # of the rows, for each term
    dtype: Any
    passes: float  # its cost; infinite if it is too large


def step_work(rows: Rows) -> float:
    return rows.work + STEP_WORK + VECTOR_WORK * rows.shape[1] * rows.n_scores


def plan(rows: Rows, width: int, by_class: bool = False, care: float = 1.0) -> Plan:
    """For a Hessian over `width` columns, whole or as a block for each class.

    The sample takes enough rows to be accurate, or more if they cost under half a pass. Each
    unit of `care` multiplies it.
    """
    n, k = rows.shape[0], rows.n_scores
    terms, dimension = (k, width) if by_class else (max(k * (k - 1) // 2, 1), k * width)
    n_factors, step = k if by_class else 1, step_work(rows)
    if dimension > LARGEST_DIMENSION or not memory.fits((8.0 * n_factors + 150) * dimension**2):
        return Plan(1.0, np.float64, math.inf)
    single = width >= SINGLE_FROM and not rows.is_sparse and care < 16
    each = rows.gram_cost(width) / (2 if single else 1)
    needed = max(SAMPLED_ROWS * width, FEWEST_SAMPLED) * k / terms / (1 if k == 1 else 4)
    used = care * max(needed, step / 2 / (each * terms))
    used = n if used > 0.7 * n else used
    factoring = n_factors * (FACTOR_WORK * dimension**3 / (2 if single else 1) + 20 * dimension**2)
    work = terms * (used * each + n * SCAN_WORK) + factoring + rows.trip_work
    return Plan(used / n, np.float32 if single else np.float64, work / step)


def is_tiny(rows: Rows, n_columns: int | None = None) -> bool:
    """Whether an exact Newton step, on all the columns or so many, is little work."""
    k, n, p = rows.n_scores, rows.shape[0], n_columns or rows.shape[1]
    gram = max(k * (k - 1) // 2, 1) * n * rows.gram_cost(p + 1)
    return gram + FACTOR_WORK * (k * (p + 1)) ** 3 + rows.trip_work < TINY_WORK


def require_hessian(rows: Rows, purpose: str) -> None:
    """Refuse at once what needs an exact Hessian too large to form."""
    dimension = (rows.shape[1] + 1) * rows.n_scores
    if plan(rows, rows.shape[1] + 1).passes == math.inf:
        raise MemoryError(
            f"{purpose} needs a Hessian of {dimension:,} × {dimension:,} coefficients "
            f"({8 * dimension**2 / 2**30:,.1f} GiB, several times over); the limit is "
            f"{LARGEST_DIMENSION:,}, or what memory allows. Use fewer columns or classes."
        )
