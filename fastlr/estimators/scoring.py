"""Scores that are weighted means over rows, so that they can be summed where the rows live."""

from typing import Any

import numpy as np

from ..data.inputs import as_vector, check_length
from ..data.labels import as_labels, encode
from ..data.matrix import Array
from ..kernels.passes import LOGARITHMS
from .predictor import LABELS, Predictor


def _codes(y: Any, classes: Array, n: int) -> Array:
    """Each label's place among the classes, or -1."""
    labels = as_labels(y)
    check_length(labels, n, "y")
    found, codes = encode(labels)
    if isinstance(found[0], str) != isinstance(classes[0], str):
        raise ValueError(
            f"y has labels such as {found[0]!r}, but the classes are {classes.tolist()}."
        )
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in found.tolist()])[codes.astype(np.intp)]


def hits(predictor: Predictor, X: Any, y: Any, offset: Any) -> Array:
    guesses = predictor.coded()(X, offset, LABELS)
    return guesses == _codes(y, predictor.classes, len(guesses))


def log_losses(predictor: Predictor, X: Any, y: Any, offset: Any) -> Array:
    logarithms = predictor(X, offset, LOGARITHMS)
    codes = _codes(y, predictor.classes, len(logarithms))
    if codes.min() < 0:
        raise ValueError(
            f"y has labels that are not among the classes {predictor.classes.tolist()}."
        )
    return -logarithms[np.arange(len(codes)), codes]


def sums(
    number: int, X: Any, y: Any, weights: Any, offset: Any, measure: Any, predictor: Predictor
) -> tuple[float, float]:
    """The weighted sum of `measure` over the rows, and the sum of the weights."""
    values = measure(predictor, X, y, offset)
    if weights is None:
        return float(values.sum()), len(values)
    weights = as_vector(weights, len(values), "sample_weight", least=0)
    return float((values * weights).sum()), float(weights.sum())
