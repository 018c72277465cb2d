"""The lasso on many columns: solve on a copy of the likely ones, then check them all."""

from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..objective.logistic import Objective
from ..objective.penalty import Penalty
from .proximal import count_used_and_wanted, most_urgent

FEWEST_COLUMNS = 1000
FIRST_CANDIDATES = 300
ROUGH = 0.1  # the relative gap of the fit on those


def applies(rows: Rows, penalty: Penalty) -> bool:
    local = isinstance(rows, LocalRows) and not rows.X.is_mapped
    wide = rows.shape[1] >= FEWEST_COLUMNS and (rows.is_sparse or rows.shape[1] > rows.shape[0])
    return local and wide and penalty.l1 > 0


def candidates(objective: Objective, urgencies: Array) -> Array:
    """The columns in use, those that should enter, and some that soon may."""
    used, wanted = count_used_and_wanted(urgencies)
    most = len(urgencies) if objective.rows.is_sparse else 3 * used + FIRST_CANDIDATES
    return most_urgent(urgencies, min(wanted + wanted // 2 + 100, most))
