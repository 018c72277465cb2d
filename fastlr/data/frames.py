"""Read the columns of pandas, polars and Arrow frames as numbers or as codes of levels."""

import datetime
import re
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from .inputs import as_numbers
from .matrix import Array

# Text with more distinct values than this must not look like numbers, dates or identifiers.
FEW_LEVELS = 30
NUMBER = re.compile(r"[\s$€£(+\-−]*[\d.,'\s]*\d[.,]?([eE][+-]?\d+)?[\s%$€£)]*")
DATE = re.compile(r"\s*\d{1,4}[-/.](\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}([ T].*)?")


class Factor(NamedTuple):
    """A categorical column: its levels, in order, and each row's place among them."""

    levels: list[Any]
    codes: Array
    declared: bool


def is_frame(X: Any) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def column_names(X: Any) -> list[Any]:
    pandas = nw.dependencies.is_pandas_dataframe(X)
    return X.columns.tolist() if pandas else nw.from_native(X, eager_only=True).columns


def like(X: Any, columns: dict[Any, Array]) -> Any:
    """A frame of these columns from the same library as X."""
    return nw.from_dict(columns, backend=nw.get_native_namespace(X)).to_native()


def numbers_in_place(X: Any) -> Array | None:
    """The frame as one array if it has only plain numbers: a view, where the frame allows."""
    if nw.dependencies.is_pandas_dataframe(X):  # Narwhals would take microseconds for each column
        dtypes = set(X.dtypes.to_numpy())
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        return X.to_numpy(np.result_type(*dtypes) if dtypes else float) if plain else None
    frame = nw.from_native(X, eager_only=True)
    if not all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
        return None
    if nw.dependencies.is_polars_dataframe(X):
        return frame.to_numpy()
    return np.array([column.to_numpy() for column in frame.iter_columns()]).T


def _missing(name: Any, row: int) -> ValueError:
    return ValueError(
        f"X has a missing value (NaN) in column {name!r} (row {row}). Drop those rows or fill "
        "them in; in a categorical column, give them a level of their own."
    )


def _temporal(name: Any) -> TypeError:
    return TypeError(
        f"Column {name!r} holds dates or times. Derive numbers or categories from it, such as "
        "days since a start or the weekday, or drop it."
    )


def _sorted(name: Any, levels: list[Any], codes: Array) -> Factor:
    try:
        order = sorted(range(len(levels)), key=levels.__getitem__)
    except TypeError:
        kinds = " and ".join(sorted({type(level).__name__ for level in levels}))
        raise TypeError(f"Column {name!r} mixes {kinds} values. Convert it to one type.") from None
    return Factor([levels[place] for place in order], np.argsort(order)[codes], False)


def _pandas_factor(name: Any, column: Any) -> Factor | Array:
    declared = column.dtype.name == "category"
    codes, levels = (
        (column.array.codes, column.array.categories) if declared else column.factorize()
    )
    if codes.min() < 0:
        raise _missing(name, int(codes.argmin()))
    if declared:
        return Factor(levels.tolist(), codes, True)
    if isinstance(levels[0], datetime.date | datetime.time):
        raise _temporal(name)
    if not any(isinstance(level, str) for level in levels):
        return as_numbers(levels.to_numpy(), f"Column {name!r}")[codes]
    return _sorted(name, levels.tolist(), codes)


def _factor(name: Any, column: Any) -> Factor:
    declared = column.dtype != nw.String
    if column.dtype == nw.Enum or (declared and column.implementation.is_pyarrow()):
        levels = column.cat.get_categories().to_list()
        column = column.cast(nw.String) if isinstance(levels[0], str) else column
    else:  # a polars Categorical shares its levels with every other, in no declared order
        column = column.cast(nw.String)
        levels = sorted(column.unique().to_list())
    codes = column.replace_strict(levels, range(len(levels)), return_dtype=nw.Int32())
    return Factor(levels, codes.to_numpy(), declared)


def read_column(column: Any) -> Factor | Array:
    """One Narwhals series, checked for missing values and for types that are not data."""
    name, dtype = column.name, column.dtype
    textual = dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object)
    if textual and column.implementation.is_pandas():
        return _pandas_factor(name, column.to_native())
    if dtype.is_temporal():
        raise _temporal(name)
    if column.null_count():
        raise _missing(name, int(column.is_null().to_numpy().argmax()))
    if textual and dtype != nw.Object:
        return _factor(name, column)
    if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Unknown)):
        raise TypeError(f"Column {name!r} has type {dtype}. Convert it to numbers or categories.")
    return as_numbers(column.to_numpy(), f"Column {name!r}")


def read_columns(X: Any) -> list[Factor | Array]:
    return [read_column(column) for column in nw.from_native(X, eager_only=True).iter_columns()]


def check_levels(name: Any, levels: list[Any], n_rows: int) -> None:
    """Refuse text that would make a meaningless level of nearly every value."""
    if len(levels) <= FEW_LEVELS:
        return
    advice = "If they really are categories, give the column a categorical type."
    start = f"Column {name!r} is text with {len(levels):,} distinct values"
    for pattern, what, remedy in (
        (DATE, "dates", "Derive numbers or categories from it, or drop it."),
        (
            NUMBER,
            "numbers",
            "Convert it to a number type (read_csv has na_values, decimal and thousands).",
        ),
    ):
        others = [level for level in levels if not pattern.fullmatch(level)]
        if len(others) <= 0.2 * len(levels):
            example = next(level for level in levels if pattern.fullmatch(level))
            rest = f", apart from {others[:3]}" if others else ""
            raise ValueError(
                f"{start} that look like {what}, as {example!r}{rest}. {remedy} {advice}"
            )
    if len(levels) > 0.5 * n_rows:
        raise ValueError(f"{start} in {n_rows:,} rows, like row identifiers. Drop it. {advice}")
