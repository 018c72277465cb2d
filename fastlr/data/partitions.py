"""Rows in Dask partitions. Only coefficients, sums and a bounded sample leave the workers.

Workers keep nothing between round trips, so one may die at any time, and data that does not fit
in memory is read again for each pass.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from . import frames, labels
from .blocks import Blocks, is_dask_frame, n_columns
from .design import Design, observed_levels, offset_place
from .inputs import as_matrix
from .loading import label_rows, n_scores
from .local import LocalRows
from .matrix import Array
from .moments import Moments
from .rows import GramRequest, Rows
from .sampling import SAMPLE_BYTES

TRIP_WORK = 1e8  # a round trip, in values read


class Recipe(NamedTuple):
    """How a worker makes rows of its block."""

    design: Design
    classes: Array | None = None
    n_scores: int = 1
    steps: tuple[Any, ...] = ()  # (function, arguments), each from rows to rows


class Survey(NamedTuple):
    """What one round trip learns of a partition."""

    n_rows: int
    classes: Array
    class_totals: Array
    moments: Moments | None
    sample: tuple[Any, ...]  # X, y, weights and offset


def _rows(number: int, X: Any, *rest: Any) -> tuple[LocalRows, Array]:
    y, weights, offset, trials, clusters, recipe = rest
    matrix, offset = recipe.design.read(X, offset, for_fitting=True)
    rows, classes = label_rows(matrix, y, weights, offset, trials, clusters, recipe.classes)
    for function, arguments in recipe.steps:
        rows.part = number
        rows = function(rows, *arguments)
    return rows, classes


def _call(*given: Any) -> Any:
    *block, function, arguments = given
    return function(_rows(*block)[0], *arguments)


def _survey(*given: Any) -> Survey:
    *block, sample_bytes = given
    rows, classes = _rows(*block)
    if not rows.class_totals.any():
        rows.X.check_finite()
    moments = rows.moments if rows.class_totals.any() else None
    few = rows.thinned(sample_bytes)
    sample = few.X.values, few.y, few.weights, few.offset
    return Survey(rows.shape[0], classes, rows.class_totals, moments, sample)


def _grams(
    rows: LocalRows, theta: Array, request: GramRequest, moments: Moments
) -> tuple[Any, ...]:
    rows.moments = moments
    return *rows.evaluate(theta), rows.grams(theta, request)


class PartitionedRows(Rows):
    trip_work = TRIP_WORK

    def __init__(self, blocks: Blocks, recipe: Recipe, surveys: list[Survey] | None = None) -> None:
        self.blocks, self.recipe = blocks, recipe
        surveys = surveys or survey(blocks, recipe)
        self._totals = np.sum([each.class_totals for each in surveys], axis=0)
        self._moments = [each.moments for each in surveys if each.moments is not None]
        X, y, weights, offset = zip(*(each.sample for each in surveys), strict=True)
        self.is_sparse, self.has_offset = any(map(sparse.issparse, X)), offset[0] is not None
        stacked = sparse.vstack(list(map(sparse.csr_array, X))) if self.is_sparse else np.vstack(X)
        self.n_scores = recipe.n_scores
        joined = np.concatenate(offset) if self.has_offset else None
        self._sample = LocalRows(
            as_matrix(stacked), np.concatenate(y), self.n_scores, np.concatenate(weights), joined
        )
        self.shape = sum(each.n_rows for each in surveys), stacked.shape[1]
        self._evaluated: tuple[Any, ...] = (None,)

    @property
    def class_totals(self) -> Array:
        return self._totals

    @functools.cached_property
    def moments(self) -> Moments:
        return Moments.merge(self._moments)

    @property
    def work(self) -> float:
        return self._sample.work * self.shape[0] / self._sample.shape[0] + TRIP_WORK

    def gram_cost(self, width: int) -> float:
        return self._sample.gram_cost(width)

    def apply(self, function: Any, *arguments: Any) -> list[Any]:
        return self.blocks.map(_call, self.recipe, function, arguments)

    def total(self, function: Any, *arguments: Any) -> tuple[Any, ...]:
        return self.blocks.total(_call, self.recipe, function, arguments)

    def transformed(self, function: Any, *arguments: Any) -> "PartitionedRows":
        steps = (*self.recipe.steps, (function, arguments))
        k = function(self._sample, *arguments).n_scores
        return PartitionedRows(self.blocks, self.recipe._replace(steps=steps, n_scores=k))

    def relabelled(self, targets: Array, factors: Array, n_scores: int) -> "PartitionedRows":
        return self.transformed(LocalRows.relabelled, targets, factors, n_scores)

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        if self._evaluated[0] is not theta:
            self._evaluated = theta, *self.total(LocalRows.evaluate, theta)
        return self._evaluated[1:]

    def grams(self, theta: Array, request: GramRequest) -> Array:
        loss, gradient, grams = self.total(_grams, theta, request, self.moments)
        self._evaluated = theta, loss, gradient
        return grams

    def sample(self) -> LocalRows | None:
        """Even a poor start saves round trips."""
        return (
            self._sample if self._sample.class_totals.all() and self._sample.shape[0] > 50 else None
        )


def survey(blocks: Blocks, recipe: Recipe) -> list[Survey]:
    return blocks.map(_survey, recipe, max(SAMPLE_BYTES // len(blocks.X), 1))


def _levels(
    number: int, X: Any, *rest: Any
) -> tuple[int, dict[int, tuple[list[Any], list[Any], bool]]]:
    factors = {i: c for i, c in enumerate(frames.read_columns(X)) if isinstance(c, frames.Factor)}
    return len(X), {
        i: (c.levels, observed_levels(c, rest[-1]), c.declared) for i, c in factors.items()
    }


def _learn(X: Any, blocks: Blocks, reference: bool, offset: Any) -> Design:
    names = tuple(X.columns) if is_dask_frame(X) else None
    design = Design(n_columns(X), names, offset=offset_place(names, offset))
    if names is None or all(dtype.kind in "biuf" for dtype in X.dtypes):
        return design
    counts, found = zip(*blocks.map(_levels, reference), strict=True)
    levels = {}
    for place in sorted(set().union(*found) - {design.offset}):
        listed, observed, declared = zip(
            *(part[place] for part in found if place in part), strict=True
        )
        seen = set().union(*observed)
        agreed = declared[0] and all(each == listed[0] for each in listed)
        levels[place] = [level for level in listed[0] if level in seen] if agreed else sorted(seen)
        if not declared[0]:
            frames.check_levels(names[place], levels[place], sum(counts))
    return dataclasses.replace(design, levels=levels, reference=reference)


def _recoded(each: Survey, classes: Array) -> Survey:
    """From the codes of the classes that its partition has, to those of all the classes."""
    places, totals = np.searchsorted(classes, each.classes), np.zeros(max(len(classes), 2))
    totals[places] = each.class_totals[: len(places)]
    X, y, *rest = each.sample
    y = y if len(places) == len(classes) else places[y.astype(np.intp)].astype(float)
    return each._replace(class_totals=totals, sample=(X, y, *rest))


def load_partitions(
    X: Any, vectors: dict[str, Any], reference: bool, design: Design | None
) -> tuple[PartitionedRows, Array, Design]:
    """Classes, moments and a sample in one round trip; one more for categorical columns."""
    if vectors["y"] is None:
        labels.as_labels(None)
    n_columns(X)
    offset = vectors["offset"]
    blocks = Blocks(X, vectors | {"offset": None} if isinstance(offset, str) else vectors)
    design = design or _learn(X, blocks, reference, offset)
    surveys = survey(blocks, Recipe(design))
    classes = labels.encode(np.concatenate([each.classes for each in surveys]))[0]
    labels.check_classes(classes, sum(each.n_rows for each in surveys))
    recipe = Recipe(design, classes, n_scores(classes))
    return (
        PartitionedRows(blocks, recipe, [_recoded(each, classes) for each in surveys]),
        classes,
        design,
    )
