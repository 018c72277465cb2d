"""Dask collections as aligned blocks of rows, and functions run on those where they lie."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..kernels import threads
from .inputs import check_shape, is_dask

FAN_IN = 16  # results added up by one task


class Misaligned(ValueError):
    """A block of a vector is not as long as its block of X."""


def is_dask_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def n_columns(X: Any) -> int:
    if is_dask_frame(X):
        return len(X.columns)
    check_shape(X.shape)
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    return X.shape[1]


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    chunks: Any = collection.chunks[0] if isinstance(collection, da.Array) else (np.nan,)
    return None if np.isnan(chunks).any() else chunks


def _delayed(collection: Any) -> list[Any]:
    if isinstance(collection, da.Array):
        whole_rows = collection.rechunk({1: -1}) if collection.numblocks[1:] > (1,) else collection
        return whole_rows.to_delayed(optimize_graph=False).ravel().tolist()
    return collection.to_delayed()


def _length(block: Any) -> int:
    return block.shape[0]


def _join(spans: list[tuple[int, int]], *blocks: Any) -> Any:
    pieces = [
        np.asarray(block)[start:stop] for block, (start, stop) in zip(blocks, spans, strict=True)
    ]
    return np.concatenate(pieces) if pieces else np.empty(0)


def _on_block(
    function: Callable[..., Any], number: int, arguments: Any, X: Any, *vectors: Any
) -> Any:
    if any(np.ndim(vector) and len(vector) != X.shape[0] for vector in vectors):
        raise Misaligned
    if not X.shape[0]:
        return None
    with threads.limit(1):  # Dask's own threads and processes fill the cores
        return function(number, X, *vectors, *arguments.values)


def _add(*results: Any) -> Any:
    present = [result for result in results if result is not None]
    return tuple(sum(terms[1:], terms[0]) for terms in zip(*present, strict=True)) or None


class _Opaque:
    """Arguments that Dask should pass on as they are, not search for collections."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values


class Blocks:
    """X in blocks of whole rows, each with the same rows of some vectors.

    A vector may be a Dask collection, an array in memory, one number for all rows, or None.
    """

    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        self.X, self.vectors, self.lengths = _delayed(X), vectors, _known_lengths(X)
        self.columns: list[Sequence[Any]] = []
        for vector in vectors.values():
            if not is_dask(vector) and not np.ndim(vector):
                self.columns.append([vector] * len(self.X))
            elif is_dask(vector) and len(blocks := _delayed(vector)) == len(self.X):
                self.columns.append(blocks)  # likely aligned; `_on_block` makes sure
            else:
                self.align()
                break

    def _measure(self, blocks: list[Any], known: Any) -> Any:
        return known or dask.compute(*map(dask.delayed(_length), blocks))

    def align(self) -> None:
        """Cut every vector where X is cut. Lengths that Dask does not know cost a round trip."""
        self.lengths = self._measure(self.X, self.lengths)
        edges, self.columns = np.cumsum((0, *self.lengths)), []
        for name, vector in self.vectors.items():
            if not is_dask(vector) and not np.ndim(vector):
                self.columns.append([vector] * len(self.X))
                continue
            blocks = _delayed(vector) if is_dask(vector) else None
            sizes = (
                (len(vector),) if blocks is None else self._measure(blocks, _known_lengths(vector))
            )
            if sum(sizes) != edges[-1]:
                raise ValueError(
                    f"X and {name} have inconsistent numbers of samples: "
                    f"{edges[-1]} and {sum(sizes)}."
                )
            if blocks is None:
                self.columns.append(np.split(np.asarray(vector), edges[1:-1]))
                continue
            own, column = np.cumsum((0, *sizes)), []
            for start, stop in itertools.pairwise(edges):
                used = np.flatnonzero((own[:-1] < stop) & (own[1:] > start))
                spans = [(max(start - own[i], 0), stop - own[i]) for i in used]
                column.append(dask.delayed(_join)(spans, *(blocks[i] for i in used)))
            self.columns.append(column)

    def tasks(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Lazily, `function(number, X, *vectors, *arguments)` on each block; None if empty."""
        task, shared = dask.delayed(_on_block), _Opaque(arguments)
        blocks = zip(self.X, *self.columns, strict=True)
        return [task(function, number, shared, *parts) for number, parts in enumerate(blocks)]

    def _compute(self, tasks: Callable[[], list[Any]]) -> list[Any]:
        try:
            results = dask.compute(*tasks())
        except Misaligned:
            self.align()
            results = dask.compute(*tasks())
        results = [result for result in results if result is not None]
        check_shape((len(results), 1))
        return results

    def map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The result of each block that has rows, in order: one round trip."""
        return self._compute(lambda: self.tasks(function, *arguments))

    def total(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
        """The sum of the tuples that the blocks give, added in a fixed tree: one round trip."""

        def tree() -> list[Any]:
            level = self.tasks(function, *arguments)
            while len(level) > FAN_IN:
                level = [
                    dask.delayed(_add)(*level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)
                ]
            return level

        return _add(*self._compute(tree))

    def lazy(self, empty: Any, function: Callable[..., Any], *arguments: Any) -> Any:
        """The blocks' results as one Dask array. `empty` is the result for no rows."""
        if any(map(is_dask, self.vectors.values())):
            self.align()
        fill = dask.delayed(lambda result: empty if result is None else result)
        lengths = self.lengths or [np.nan] * len(self.X)
        arrays = [
            da.from_delayed(fill(task), (length, *empty.shape[1:]), meta=empty)
            for task, length in zip(self.tasks(function, *arguments), lengths, strict=True)
        ]
        return da.concatenate(arrays, allow_unknown_chunksizes=True)
