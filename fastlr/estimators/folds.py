"""Cross-validation folds as weights on the same X, and their scores."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing  # documented and public, despite its name

from .. import parameters
from ..data.inputs import is_sparse
from ..data.loading import Table
from ..data.local import LocalRows
from ..data.matrix import Array
from ..data.rows import Rows
from ..objective.penalty import Penalty
from .fitting import Fit
from .logistic import LogisticRegression


def is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


class Fold(NamedTuple):
    train: Rows
    test: Rows
    test_indices: Array | None


def _in_fold(rows: LocalRows, fold: int, n_folds: int, inside: bool) -> LocalRows:
    """Deal each class's rows to the folds in turn, from a fold that differs between partitions."""
    turn = np.empty(rows.shape[0], np.intp)
    turn[np.argsort(rows.y, kind="stable")] = np.arange(rows.shape[0]) + rows.part
    return rows.reweighted(((turn % n_folds == fold) == inside).astype(float))


def split(
    rows: Rows, cv: Any, X: Any, y: Any, split_params: dict[str, Any]
) -> tuple[int, Iterator[Fold]]:
    """The number of folds, and the folds, made one at a time."""
    if not isinstance(rows, LocalRows):
        if not (cv is None or isinstance(cv, int | np.integer)):
            raise TypeError("With Dask collections, cv must be a number of folds.")
        n_folds = 5 if cv is None else parameters.count("cv", cv, least=2)
        return n_folds, (
            Fold(
                rows.transformed(_in_fold, fold, n_folds, False),
                rows.transformed(_in_fold, fold, n_folds, True),
                None,
            )
            for fold in range(n_folds)
        )
    n, grouped = rows.shape[0], rows.trials is not None
    targets = rows.y if grouped else rows.y.astype(np.intp)
    if cv is None and not grouped:  # five folds, unless no class has that many rows
        cv = int(np.clip(np.bincount(targets).max(), 2, 5))
    splitter = check_cv(cv, targets, classifier=not grouped)
    counted = cv is None or isinstance(cv, int | np.integer)
    indices = list(splitter.split(X, targets if counted else y, **split_params))
    if not indices:
        raise ValueError("cv gives no folds. If it is a generator, it was used up: pass a list.")

    def fold(train: Any, test: Any) -> Fold:
        train, test = np.arange(n)[train], np.arange(n)[test]
        inside, outside = (np.bincount(part, minlength=n).astype(float) for part in (train, test))
        return Fold(rows.reweighted(inside), rows.reweighted(outside), test)

    return len(indices), (fold(*pair) for pair in indices)


def unweighted_test(fold: Fold) -> Fold:
    """For a scorer that has asked, by metadata routing, not to be given the weights."""
    test = fold.test
    if not isinstance(test, LocalRows) or fold.test_indices is None:
        return fold
    counts = np.bincount(fold.test_indices, minlength=test.shape[0]).astype(float)
    return fold._replace(test=LocalRows(test.X, test.y, test.n_scores, counts, test.offset))


def _log_loss(test: Rows, theta: Array) -> float:
    return -test.evaluate(theta)[0] / test.class_totals.sum()


def _hits(rows: LocalRows, theta: Array) -> tuple[float]:
    scores = rows.scores(theta)
    binary = rows.n_scores == 1
    right = (
        np.where(scores[:, 0] > 0, rows.y, 1 - rows.y)
        if binary
        else scores.argmax(axis=1) == rows.y
    )
    return (float((right * rows.weights).sum()),)


def _accuracy(test: Rows, theta: Array) -> float:
    return test.total(_hits, theta)[0] / test.class_totals.sum()


# Scores that are sums over rows. They need no copy of the test rows, and know of every class.
SUMMED: dict[Any, Callable[[Rows, Array], float]] = {
    None: _log_loss,
    "neg_log_loss": _log_loss,
    "accuracy": _accuracy,
}


def scorer(
    scoring: Any, table: Table, fold: Fold, X: Any, params: dict[str, Any]
) -> Callable[[Fit, Penalty], float]:
    """A function that scores a fit on the fold's test rows."""
    if not callable(scoring) and scoring in SUMMED:
        return lambda fit, penalty: SUMMED[scoring](fold.test, fit.theta)
    rows, test = table.rows, fold.test_indices
    loose_offset = rows.has_offset and table.design.offset is None
    if test is None or not isinstance(rows, LocalRows) or rows.trials is not None or loose_offset:
        raise ValueError(
            "With Dask collections, trials or an array of offsets, scoring must be "
            "'neg_log_loss' or 'accuracy'."
        )
    params = {
        name: _safe_indexing(value, test) if np.shape(value)[:1] == rows.shape[:1] else value
        for name, value in params.items()
    }
    codes = rows.y[test].astype(np.intp)
    if isinstance(scoring, str):
        # A named metric takes the last class as positive, and learns of classes that the fold
        # lacks from rows of no weight.
        table = table._replace(classes=np.arange(len(table.classes)))
        if len(absent := np.setdiff1d(table.classes, codes)):
            weights = params.get("sample_weight", np.ones(len(test)))
            params["sample_weight"] = np.r_[weights, np.zeros(len(absent))]
            test, codes = np.r_[test, np.full(len(absent), test[0])], np.r_[codes, absent]
    X_test = _safe_indexing(X.tocsr() if is_sparse(X) else X, test)
    metric, model = get_scorer(scoring), LogisticRegression()
    if isinstance(scoring, str) and "sample_weight" in params and is_routing():
        metric.set_score_request(sample_weight=True)

    def score(fit: Fit, penalty: Penalty) -> float:
        model._store(table, "multinomial", **model._describe(fit, table, penalty))
        strength = penalty.l1 + penalty.l2
        model.C, model.l1_ratio = (1 / strength, penalty.l1 / strength) if strength else (np.inf, 0)
        return metric(model, X_test, table.classes[codes], **params)

    return score
