"""How the caller's columns become the columns of a model, in fitting and again in prediction."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import frames
from .frames import Factor
from .inputs import as_matrix, as_numbers, as_vector, check_shape, is_dask
from .matrix import Array, Matrix

Column = Factor | Array


@dataclasses.dataclass(frozen=True)
class Design:
    """The input columns, with the levels of those that are categorical.

    With `reference`, the first level of each gets no coefficient.
    """

    n_inputs: int
    names: tuple[Any, ...] | None = None
    levels: dict[int, list[Any]] = dataclasses.field(default_factory=dict)
    reference: bool = False
    offset: int | None = None  # the input column that holds the offset

    @property
    def is_plain(self) -> bool:
        """Whether each input column is one column of the model."""
        return not self.levels and self.offset is None

    @property
    def has_text_names(self) -> bool:
        return self.names is not None and all(type(name) is str for name in self.names)

    def input_name(self, place: int) -> str:
        return f"x{place}" if self.names is None else str(self.names[place])

    def widths(self) -> Array:
        """The number of coefficients of each input column."""
        widths = np.ones(self.n_inputs, int)
        for place, levels in self.levels.items():
            widths[place] = len(levels) - self.reference
        if self.offset is not None:
            widths[self.offset] = 0
        return widths

    def coef_names(self) -> list[str]:
        names = []
        for place in range(self.n_inputs):
            name = self.input_name(place)
            if place in self.levels:
                names += [f"{name}={level}" for level in self.levels[place][self.reference :]]
            elif place != self.offset:
                names.append(name)
        return names

    def check(self, X: Any, owner: str) -> None:
        """Raise unless X has the columns that the model was fitted on."""
        names = tuple(frames.column_names(X)) if frames.is_frame(X) else None
        if is_dask(X) and hasattr(X, "columns"):
            names = tuple(X.columns)
        if names is None:
            shape = X.shape if hasattr(X, "shape") else as_numbers(X, "X").shape
            check_shape(shape)
        n_columns = shape[1] if names is None else len(names)
        if names is not None and self.names is not None and names != self.names:
            if self.has_text_names or not self.is_plain:
                raise ValueError(_describe_change(self.names, names))
        elif names is None and self.names is not None and not self.is_plain:
            raise TypeError(f"{owner} was fitted on a data frame, so X must be a frame too.")
        if n_columns != self.n_inputs:
            raise ValueError(
                f"X has {n_columns} features, but {owner} is expecting {self.n_inputs} features "
                "as input."
            )
        if names is None and self.has_text_names:
            message = (
                f"X does not have valid feature names, but {owner} was fitted with feature names"
            )
            warnings.warn(message, stacklevel=4)
        elif self.names is None and names is not None and type(names[0]) is str:
            message = f"X has feature names, but {owner} was fitted without feature names"
            warnings.warn(message, stacklevel=4)

    def check_offset(self, offset: Any, was_fitted_with: bool, n_classes: int) -> Any:
        """The offset that was passed for new rows, or None if X holds it."""
        if self.offset is not None:
            name = self.input_name(self.offset)
            if offset is not None and not (isinstance(offset, str) and offset == name):
                raise ValueError(f"This model takes its offset from column {name!r} of X.")
            return None
        if offset is None and was_fitted_with:
            raise ValueError(
                "This model was fitted with an offset: pass offset= for these rows (0 for none), "
                "or fit with the name of a column of X, which the model remembers."
            )
        if offset is not None and n_classes > 2:
            raise ValueError("An offset needs two classes.")
        return offset

    def read(
        self, X: Any, offset: Any = None, for_fitting: bool = False
    ) -> tuple[Matrix, Array | None]:
        """X as the model's matrix, and the offset: its column of X, or else the one given."""
        if type(X) is np.ndarray or not frames.is_frame(X):
            return _with_offset(as_matrix(X, for_fitting), offset)
        check_shape(X.shape)
        if self.is_plain and (values := frames.numbers_in_place(X)) is not None:
            return _with_offset(self._named(as_matrix(values)), offset)
        return self.assemble(frames.read_columns(X), offset)

    def _named(self, matrix: Matrix) -> Matrix:
        matrix.names = self.names if self.is_plain else self.coef_names()
        return matrix

    def _codes(self, place: int, column: Column, unseen: list[str]) -> Array:
        """Each row's place among the column's coefficients, or -1 if it has none."""
        if not isinstance(column, Factor):
            values, codes = np.unique(column, return_inverse=True)
            column = Factor(values.tolist(), codes, False)
        known = {level: code for code, level in enumerate(self.levels[place])}
        table = np.array([known.get(level, -1) for level in column.levels], np.int32)
        if table.min() < 0:
            used = np.bincount(column.codes, minlength=len(table)) > 0
            if new := [column.levels[code] for code in np.flatnonzero(used & (table < 0))]:
                more = f" and {len(new) - 5} more" if len(new) > 5 else ""
                unseen.append(f"column {self.input_name(place)!r} has {new[:5]}{more}")
        return np.maximum(table - self.reference, -1).take(column.codes)

    def assemble(self, columns: Sequence[Column], offset: Any) -> tuple[Matrix, Array | None]:
        """One entry a row for each column: a number, or for a level, a 1 at its code."""
        for place, column in enumerate(columns):
            if isinstance(column, Factor) and place not in self.levels:
                raise TypeError(
                    f"Column {self.input_name(place)!r} must hold numbers, but has text or "
                    f"categories such as {column.levels[0]!r}."
                )
        offset = offset if self.offset is None else columns[self.offset]
        widths, first = self.widths(), columns[0]
        n = len(first.codes if isinstance(first, Factor) else first)
        unseen: list[str] = []
        codes = {place: self._codes(place, columns[place], unseen) for place in self.levels}
        if unseen:
            _report_unseen(unseen, self.reference)
        kept = np.flatnonzero(widths).tolist()
        check_shape((n, len(kept)))
        if not self.levels:
            values = np.array([columns[place] for place in kept]).T
            return _with_offset(self._named(as_matrix(values)), offset)
        from scipy.sparse import csr_array

        from .sparse import Sparse

        index = np.int32 if n * len(kept) < 2**31 else np.int64
        data, indices = np.empty((len(kept), n)), np.empty((len(kept), n), index)
        for slot, (place, start) in enumerate(
            zip(kept, (np.cumsum(widths) - widths)[kept], strict=True)
        ):
            if place in codes:
                data[slot], indices[slot] = codes[place] >= 0, np.maximum(codes[place], 0) + start
            else:
                data[slot], indices[slot] = columns[place], start
        parts = data.T.ravel(), indices.T.ravel(), np.arange(n + 1, dtype=index) * len(kept)
        return _with_offset(self._named(Sparse(csr_array(parts, shape=(n, widths.sum())))), offset)


def _with_offset(matrix: Matrix, offset: Any) -> tuple[Matrix, Array | None]:
    return matrix, None if offset is None else as_vector(offset, matrix.shape[0], "offset")


def _report_unseen(unseen: list[str], reference: bool) -> None:
    found = "X has levels that were not seen in fitting: " + "; ".join(unseen)
    if reference:
        raise ValueError(
            f"{found}. Without a penalty they have no estimate: "
            "drop those rows, or fit with a finite C."
        )
    warnings.warn(f"{found}. They contribute 0 to the scores.", stacklevel=6)


def _describe_change(before: Sequence[Any], now: Sequence[Any]) -> str:
    message, old, new = (
        "The feature names should match those that were passed during fit.\n",
        set(before),
        set(now),
    )
    for title, names in (
        ("Feature names unseen at fit time", new - old),
        ("Feature names seen at fit time, yet now missing", old - new),
    ):
        if names:
            listed = sorted(map(str, names))
            lines = [*listed[:5], "..."] if len(listed) > 5 else listed
            message += f"{title}:\n" + "".join(f"- {line}\n" for line in lines)
    if old == new:
        moved = next((name for name, was in zip(now, before, strict=False) if name != was), now[-1])
        message += (
            f"Feature names must be in the same order as they were in fit.\n- {moved} has moved\n"
        )
    return message


def offset_place(names: Sequence[Any] | None, offset: Any) -> int | None:
    """The place of the column that `offset` names, if it is a name."""
    if not isinstance(offset, str):
        return None
    if names is None or offset not in names:
        raise ValueError(f"offset={offset!r} must name a column of X, which must be a data frame.")
    return list(names).index(offset)


def observed_levels(factor: Factor, reference: bool) -> list[Any]:
    """The levels that get a place. Without a penalty, one that never occurs has no estimate."""
    if not (reference and factor.declared):
        return factor.levels
    used = np.bincount(factor.codes, minlength=len(factor.levels))
    return [level for level, count in zip(factor.levels, used, strict=True) if count]


def learn(X: Any, reference: bool = False, offset: Any = None) -> tuple[Design, Matrix, Any]:
    """The design of the training data, its matrix, and the offset, looked up if it was a name."""
    if type(X) is np.ndarray or not frames.is_frame(X):
        offset_place(None, offset)
        matrix = as_matrix(X)
        return Design(matrix.shape[1]), *_with_offset(matrix, offset)
    check_shape(X.shape)
    names = tuple(frames.column_names(X))
    design = Design(len(names), names, offset=offset_place(names, offset))
    if design.offset is None and (values := frames.numbers_in_place(X)) is not None:
        return design, *_with_offset(design._named(as_matrix(values)), offset)
    columns, levels = frames.read_columns(X), {}
    for place, column in enumerate(columns):
        if isinstance(column, Factor) and place != design.offset:
            if not column.declared:
                frames.check_levels(names[place], column.levels, X.shape[0])
            levels[place] = observed_levels(column, reference)
    design = dataclasses.replace(design, levels=levels, reference=reference)
    return design, *design.assemble(columns, offset)
