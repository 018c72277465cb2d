"""A table of estimates, as arrays, text, HTML or a data frame."""

import dataclasses
import html
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import special

from ..data.matrix import Array


def _cell(title: str, value: float) -> str:
    if title == "p":
        return "<1e-300" if value < 1e-300 else f"{value:.1e}" if value < 1e-3 else f"{value:.3f}"
    return f"{value:.2f}" if title == "z" else f"{value:#.4g}".rstrip(".")


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Estimates:
    """Arrays have an entry for each name, and with more than two classes, a row for each class.

    Attributes
    ----------
    names : list of str
    classes : list
        The class of each row of the arrays.
    coef, std_err, z, p_values : ndarray
        NaN where the estimate is not `estimable`.
    conf_int : ndarray
        With a last axis of two: lower and upper.
    estimable : ndarray of bool
    level : float
    """

    names: list[str]
    classes: list[Any]
    coef: Array
    std_err: Array
    z: Array
    p_values: Array
    conf_int: Array
    estimable: Array
    level: float

    def _columns(self) -> dict[str, Array]:
        lower, upper = np.moveaxis(self.conf_int, -1, 0)
        return {
            "coef": self.coef,
            "std_err": self.std_err,
            "z": self.z,
            "p": self.p_values,
            "lower": lower,
            "upper": upper,
        }

    def _heading(self) -> list[str]:
        return []

    def _notes(self) -> list[str]:
        notes = [f"lower, upper: {100 * self.level:g}% confidence interval."]
        if not self.estimable.all():
            notes.append(
                "not estimable: the column is redundant, or separates some rows perfectly."
            )
        return notes

    def _cells(self) -> list[list[str]]:
        """The rows of the table, titles first. One that spans the table is shorter."""
        columns = {title: np.atleast_2d(values) for title, values in self._columns().items()}
        rows = [["", *(title.replace("_", " ") for title in columns)]]
        for k, known in enumerate(np.atleast_2d(self.estimable)):
            if len(self.classes) > 1:
                rows.append([f"class {self.classes[k]}"])
            for j, name in enumerate(self.names):
                figures = [_cell(title, values[k, j]) for title, values in columns.items()]
                rows.append([name, *figures] if known[j] else [name, "not estimable"])
        return rows

    def __repr__(self) -> str:
        rows = self._cells()
        full = [row for row in rows if len(row) == len(rows[0])]
        widths = [
            max(len(row[0]) for row in rows),
            *(max(map(len, cells)) for cells in list(zip(*full, strict=True))[1:]),
        ]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in rows
        ]
        rule = "-" * len(lines[0])
        return "\n".join([*self._heading(), rule, lines[0], rule, *lines[1:], rule, *self._notes()])

    def _repr_html_(self) -> str:
        def lines(texts: list[str]) -> str:
            return f"<p>{'<br>'.join(map(html.escape, texts))}</p>" if texts else ""

        titles, *rows = ([html.escape(cell) for cell in row] for row in self._cells())
        body = []
        for name, *cells in rows:
            span = f' colspan="{len(titles) - 1}"' if len(cells) == 1 else ""
            figures = "".join(f"<td{span}>{cell}</td>" for cell in cells)
            body.append(f'<tr><th style="text-align: left">{name}</th>{figures}</tr>')
        head = "".join(f"<th>{title}</th>" for title in titles)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"
        content = lines(self._heading()) + table + lines(self._notes())
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A frame of "pandas", "polars" or "pyarrow", with a row for each estimate."""
        data: dict[str, Any] = {"name": self.names * len(self.classes)}
        if len(self.classes) > 1:
            data = {"class": [label for label in self.classes for _ in self.names]} | data
        data |= {title: values.ravel() for title, values in self._columns().items()}
        return nw.from_dict(
            data | {"estimable": self.estimable.ravel()}, backend=backend
        ).to_native()


def wald(
    names: list[str],
    classes: list[Any],
    coef: Array,
    std_err: Array,
    estimable: Array,
    level: float,
) -> Estimates:
    """Tests and intervals from the normal approximation."""
    coef, std_err = (np.where(estimable, values, np.nan) for values in (coef, std_err))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = coef / std_err
    margin = special.ndtri((1 + level) / 2) * std_err
    conf_int = np.stack((coef - margin, coef + margin), axis=-1)
    return Estimates(
        names, classes, coef, std_err, z, 2 * special.ndtr(-np.abs(z)), conf_int, estimable, level
    )
