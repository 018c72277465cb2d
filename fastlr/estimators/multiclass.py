"""One-vs-rest and one-vs-one: the two-class problems, and how their scores combine."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..data import memory
from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """The pairs of classes, in the order of the rows of `coef_`. The second is the positive one."""
    return list(itertools.combinations(range(n_classes), 2))


def n_problems(n_scores: int, strategy: str) -> int:
    """The number of rows of `coef_`."""
    return n_scores * (n_scores - 1) // 2 if strategy == "ovo" and n_scores > 1 else n_scores


def check_size(rows: Rows, strategy: str) -> None:
    """Refuse at once a number of classes whose working arrays cannot fit in memory."""
    (n, p), k = rows.shape, rows.n_scores
    used = min(p, rows.X.size) if isinstance(rows, LocalRows) else p
    needed = 8.0 * n_problems(k, strategy) * (p + 20 * used)  # the result, and the solver's vectors
    if strategy == "multinomial" and isinstance(rows, LocalRows):
        needed += 8.0 * k * n
    memory.require(
        needed,
        f"A fit of {max(k, 2):,} classes on {n:,} rows and {p:,} columns ({strategy})",
        "If y is a quantity, bin it or use a regression model; or try multi_class='ovr'.",
    )


def against_rest(rows: Rows) -> Iterator[Rows]:
    for is_positive in np.eye(rows.n_scores):
        yield rows.relabelled(is_positive, np.ones(rows.n_scores), 1)


def against_each_other(rows: Rows) -> Iterator[Rows]:
    codes = np.arange(rows.n_scores)
    for negative, positive in pairs(rows.n_scores):
        pair = rows.relabelled(codes == positive, (codes == negative) | (codes == positive), 1)
        yield pair.transformed(LocalRows.without_unweighted)


def votes(scores: Array, n_classes: int) -> Array:
    """Each class's wins among the pairs, plus under a third of a vote for its summed confidence."""
    wins, confidence = np.zeros((2, n_classes, len(scores)))
    for score, (negative, positive) in zip(
        np.ascontiguousarray(scores.T), pairs(n_classes), strict=True
    ):
        wins[positive] += score >= 0
        wins[negative] += score < 0
        confidence[positive] += score
        confidence[negative] -= score
    return (wins + confidence / (3 * (np.abs(confidence) + 1))).T
