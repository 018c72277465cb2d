"""Turn what the caller gave into matrices and vectors, or say what is wrong with it."""

import math
import sys
from typing import Any

import numpy as np

from .dense import Dense, is_strided
from .matrix import Array, Matrix

LARGEST_WEIGHT = 1e30
NATIVE = {np.dtype(name) for name in ["f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1"]}


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_missing(value: Any) -> bool:
    """Whether it is None, NaN, NaT or pandas's NA, none of which equals itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def as_numbers(values: Any, name: str) -> Array:
    """An array of a real number type; not a copy if it already is one."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries, which count as missing values (NaN).")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, with rows of equal length.") from error
    if array.dtype in NATIVE:
        return array
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind in "mMV":
        raise ValueError(f"{name} holds {array.dtype} values. Convert them to numbers first.")
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        advice = " For text columns, pass a data frame." if name == "X" else ""
        raise type(error)(f"{name} must hold numbers ({error}).{advice}") from None


def check_shape(shape: tuple[Any, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead: X has shape {shape}. Reshape "
            "your data with X.reshape(-1, 1) for a single feature or X.reshape(1, -1) for one row."
        )
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if not size:
            raise ValueError(
                f"X is empty: found array with 0 {what}(s) (shape={shape}) "
                "while a minimum of 1 is required."
            )


def as_compressed(X: Any) -> Any:
    """A checked CSR or CSC matrix of a number type that the kernels read."""
    from .sparse import check_structure

    check_shape(X.shape)
    if X.format in ("csr", "csc", "bsr"):
        check_structure(X)
    elif X.format == "coo":
        # The constructor checks the indices. Repeated entries add up, which small integers cannot.
        X = type(X)((as_numbers(X.data, "X").astype(float), X.coords), shape=X.shape)
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    if X.dtype not in NATIVE:
        X = type(X)((as_numbers(X.data, "X"), X.indices, X.indptr), shape=X.shape)
    return X


def as_matrix(X: Any, for_fitting: bool = True) -> Matrix:
    """X as a matrix. A dense one is copied only to be fitted, if it is strided."""
    if type(X) is not np.ndarray and is_sparse(X):
        from .sparse import Sparse

        compressed = Sparse(as_compressed(X).tocsr())
        return compressed.without_repeats() if for_fitting else compressed
    values = as_numbers(X, "X")
    check_shape(values.shape)
    if not values.flags.aligned or (for_fitting and is_strided(values)):
        values = np.array(values, order="C")
    matrix = Dense(values)
    matrix.is_mapped = isinstance(X, np.memmap)
    return matrix


def check_length(values: Any, n: int, name: str) -> None:
    if len(values) != n:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"X and {name} have {n} and {len(values)}."
        )


def as_vector(values: Any, n: int, name: str, least: float = -math.inf) -> Array:
    """A finite float64 value, `least` or more, for each of n rows. One number stands for all."""
    vector = as_numbers(values, name)
    if vector.ndim == 0:
        vector = np.full(n, vector)
    if vector.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    check_length(vector, n, name)
    vector = np.require(vector, float, ["C", "A"])
    low, high = vector.min(), vector.max()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} contains NaN or infinity (row {np.isfinite(vector).argmin()}).")
    if low < least:
        raise ValueError(f"{name} must not be negative, but row {vector.argmin()} is {low:g}.")
    if high > LARGEST_WEIGHT and least == 0:
        raise ValueError(
            f"{name} is too large to sum; the limit is {LARGEST_WEIGHT:g}. Rescale it."
        )
    return vector
