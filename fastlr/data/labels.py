"""Labels of any type as sorted classes and codes, and grouped counts as proportions."""

import warnings
from typing import Any

import numpy as np

from .inputs import as_vector, is_missing, is_sparse
from .matrix import Array

MOST_CLASSES = 10_000
COUNTED_RANGE = 2**16  # integer labels this close together are counted, not sorted
MISSING = "y contains NaN or another missing value. Drop the rows that have no label."


def as_labels(y: Any) -> Array:
    """y as a one-dimensional array."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray and is_sparse(y):
        raise ValueError("y must be a dense, one-dimensional array of labels.")
    if np.ma.is_masked(y):
        raise ValueError(MISSING)
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        _distinct_objects(np.array(y, dtype=object).ravel())  # NumPy would make "nan" of a NaN
    if labels.ndim == 2 and labels.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {labels.shape} instead.")
    return labels


def _distinct_objects(labels: Array) -> list[Any]:
    distinct = set(labels)
    if any(map(is_missing, distinct)):
        raise ValueError(MISSING)
    try:
        return sorted(distinct)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in distinct})
        raise ValueError(f"Unknown label type: y mixes {' and '.join(kinds)} labels.") from None


def _check_whole(classes: Array) -> None:
    if np.isnan(classes).any():
        raise ValueError(MISSING)
    if np.isinf(classes).any():
        raise ValueError("y contains infinity.")
    if (classes != np.floor(classes)).any():
        raise ValueError(
            "Unknown label type: continuous. A classifier needs class labels, but y has fractions. "
            "For proportions, pass the numbers of successes as y, with trials=."
        )


def _encode_numbers(labels: Array) -> tuple[Array, Array]:
    low, high = labels.min(), labels.max()
    if labels.dtype.kind == "f":
        _check_whole(np.array((low, high)))
    is_high = labels == high
    if np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels):
        return np.array((low, high)), is_high
    if labels.dtype.kind == "f":
        _check_whole(labels)
    if labels.dtype.kind == "b" or not -COUNTED_RANGE < low <= high < COUNTED_RANGE:
        return np.unique(labels, return_inverse=True)
    places = labels.astype(np.intp) - int(low)
    present = np.bincount(places) > 0
    classes = (np.flatnonzero(present) + int(low)).astype(labels.dtype)
    return classes, places if present.all() else (np.cumsum(present) - 1)[places]


def encode(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them as a float64."""
    if labels.dtype.kind in "biuf":
        classes, codes = _encode_numbers(labels)
    elif labels.dtype.kind == "O":
        distinct = _distinct_objects(labels)
        classes = np.fromiter(distinct, object, len(distinct))
        if isinstance(distinct[0], int | float | np.number | np.bool_):
            classes = np.array(distinct)
            _check_whole(classes.astype(float))
        places = {label: place for place, label in enumerate(distinct)}
        codes = np.fromiter(map(places.__getitem__, labels), float, len(labels))
    elif labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    else:
        classes = np.unique(labels)
        if classes[-1] != classes[-1]:
            raise ValueError(MISSING)
        codes = np.searchsorted(classes, labels)
    return classes, codes.astype(float, copy=False)


def encode_as(labels: Array, classes: Array) -> Array:
    """The codes of labels that are known to be among `classes`."""
    if len(classes) == 2:
        return (labels == classes[1]).astype(float)
    found, codes = encode(labels)
    return np.searchsorted(classes, found).astype(float)[codes.astype(np.intp)]


def check_classes(classes: Array, n_rows: int) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"Fitting needs at least 2 classes, but y contains only one class: {classes[0]}."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes in {n_rows:,} rows; the limit is {MOST_CLASSES:,}. "
            "If y is a quantity or an identifier, bin it or use a regression model."
        )


def proportions(successes: Any, trials: Array) -> Array:
    """successes / trials, and 0 where there are no trials."""
    counts = as_vector(successes, len(trials), "y (the successes)", least=0)
    if (counts > trials).any():
        row = int((counts > trials).argmax())
        raise ValueError(
            f"Row {row} has {counts[row]:g} successes in {trials[row]:g} trials. "
            "With trials=, y must lie between 0 and trials."
        )
    if counts.max() <= 1 and ((counts > 0) & (counts < 1) & (trials > 1)).any():
        raise ValueError(
            "y looks like proportions, but with trials= it must count successes. "
            "Multiply it by the trials: fit(X, y * trials, trials=trials)."
        )
    return counts / np.where(trials > 0, trials, 1.0)
