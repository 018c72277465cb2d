"""From the arguments of `fit` to rows."""

from typing import Any, NamedTuple

import numpy as np

from . import labels
from .design import Design, learn
from .inputs import as_vector, check_length, is_dask
from .local import LocalRows
from .matrix import Array, Matrix
from .rows import Rows


class Table(NamedTuple):
    """Training data, with what a model must remember of it."""

    rows: Rows
    classes: Array
    design: Design


def label_rows(
    matrix: Matrix,
    y: Any,
    sample_weight: Any,
    offset: Any,
    trials: Any,
    clusters: Any,
    classes: Array | None = None,
) -> tuple[LocalRows, Array]:
    """Checked rows, and their classes: those given, or else those that occur."""
    n = matrix.shape[0]
    weights = None if sample_weight is None else as_vector(sample_weight, n, "sample_weight", 0)
    y = labels.as_labels(y)
    check_length(y, n, "y")
    if trials is not None:
        trials = as_vector(trials, n, "trials", least=0)
        classes, codes = np.arange(2), labels.proportions(y, trials)
        weights = trials if weights is None else weights * trials
    elif classes is None:
        classes, codes = labels.encode(y)
    else:
        codes = labels.encode_as(y, classes)
    rows = LocalRows(matrix, codes, n_scores(classes), weights, offset)
    rows.trials = trials
    if clusters is not None:
        rows.clusters = np.asarray(clusters)
        if rows.clusters.shape != (n,):
            raise ValueError(f"clusters must have shape ({n},), a label for each row of X.")
    return rows, classes


def n_scores(classes: Array) -> int:
    return len(classes) if len(classes) > 2 else 1


def load(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    offset: Any = None,
    trials: Any = None,
    reference: bool = False,
    design: Design | None = None,
    clusters: Any = None,
) -> Table:
    """Check the data, under the `design` of a fitted model or else one learnt from X.

    With `reference`, each categorical column loses its first level.
    """
    rows: Rows
    if is_dask(X):
        from .partitions import load_partitions

        vectors = {"y": y, "sample_weight": sample_weight, "offset": offset, "trials": trials}
        rows, classes, design = load_partitions(
            X, vectors | {"clusters": clusters}, reference, design
        )
    else:
        if design is None:
            design, matrix, offset = learn(X, reference, offset)
        else:
            matrix, offset = design.read(X, offset, for_fitting=True)
        rows, classes = label_rows(matrix, y, sample_weight, offset, trials, clusters)
        labels.check_classes(classes, rows.shape[0])
    if rows.has_offset and len(classes) > 2:
        raise ValueError(f"An offset needs two classes, but y has {len(classes)}.")
    check_weighted_classes(rows)
    return Table(rows, classes, design)


def check_weighted_classes(rows: Rows) -> None:
    count = np.count_nonzero(rows.class_totals)
    if count == 0:
        raise ValueError("Every row has zero weight: the weights must not all be zero.")
    if count == 1:
        raise ValueError("Fitting needs at least 2 classes, but only one class has any weight.")
