"""Plots. Each draws on the Matplotlib axes it is given, or on new ones, and returns them."""

from typing import Any

import numpy as np

from . import functions

try:
    from matplotlib import pyplot, ticker
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError(
        'fastlr.plot needs Matplotlib: pip install ".[plot]" in the checkout.'
    ) from error

GRID = 300  # points along each side of a decision boundary's picture
NAMED_PATHS = 8


def _axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    return ax or pyplot.subplots(figsize=size, layout="constrained")[1]


def _literal(text: Any) -> str:
    """Keep Matplotlib from reading a user's dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def sigmoid(ax: Axes | None = None) -> Axes:
    """The logistic function, with the threshold between the classes."""
    ax, z = _axes(ax), np.linspace(-8, 8, 401)
    ax.axhline(0.5, color="0.8", linewidth=1)
    ax.axvline(0, color="0.8", linewidth=1)
    ax.plot(z, functions.sigmoid(z))
    ax.set(xlabel="score z", ylabel="sigmoid(z)")
    return ax


def costs(fit: Any, ax: Axes | None = None) -> Axes:
    """J at each update, from a fitted `GDClassifier` or the result of `descend`."""
    if not hasattr(fit, "costs"):
        fit._check_fitted()
    ax, curves = _axes(ax), fit.costs if hasattr(fit, "costs") else fit.costs_
    if isinstance(curves, list):
        from .estimators.multiclass import pairs

        names = fit.classes_.tolist()
        if fit._strategy == "ovo":
            names = [f"{names[a]} v {names[b]}" for a, b in pairs(len(names))]
        lines = [ax.plot(curve)[0] for curve in curves]
        if len(lines) <= 12:
            ax.legend(lines, map(_literal, names))
    else:
        ax.plot(curves)
    ax.set(xlabel="updates", ylabel="cost J")
    return ax


def boundary(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The rows of two-column X over the regions that a classifier, or a pipeline, predicts."""
    from .data import frames

    points, labels = np.asarray(X, float), np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"A boundary needs X with two columns, but it has shape {points.shape}.")
    ax, margin = _axes(ax), 0.05 * np.ptp(points, axis=0)
    across, up = np.meshgrid(
        *np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, GRID).T
    )
    grid, names = np.c_[across.ravel(), up.ravel()], ["x₁", "x₂"]
    if frames.is_frame(X):
        names = frames.column_names(X)
        grid = frames.like(X, dict(zip(names, grid.T, strict=True)))
    scores = np.asarray(model.decision_function(grid))
    scores = np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores
    dots = []
    for k, label in enumerate(model.classes_):
        lead = (scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)).reshape(across.shape)
        ax.contourf(across, up, lead, [0, np.inf], colors=[f"C{k}"], alpha=0.15)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors="black", linewidths=1)
        dots.append(
            ax.scatter(points[labels == label, 0], points[labels == label, 1], s=12, color=f"C{k}")
        )
    ax.legend(dots, map(_literal, model.classes_), title="class", loc="lower right", framealpha=1)
    ax.set(xlabel=_literal(names[0]), ylabel=_literal(names[1]))
    return ax


def path(result: Any, ax: Axes | None = None, *, label: Any = None) -> Axes:
    """A `Path`'s coefficients against C. With over two classes, those of class `label`."""
    classes, row = result.classes.tolist(), 0
    if len(classes) > 2:
        if label not in classes:
            raise ValueError(f"This path has several classes. Pass label=, one of {classes}.")
        row = classes.index(label)
    order = np.argsort(result.Cs)
    ax, Cs, coefs = _axes(ax), result.Cs[order], result.coefs[order, row]
    used = np.flatnonzero(coefs.any(axis=0))
    used = used[np.argsort(-np.abs(coefs[-1, used]))]
    if len(used) > NAMED_PATHS:
        ax.plot(Cs, coefs[:, used[NAMED_PATHS:]], color="0.75", linewidth=0.6)
    if len(named := used[:NAMED_PATHS]):
        names = [f"x{j}" if result.names is None else _literal(result.names[j]) for j in named]
        ax.legend(ax.plot(Cs, coefs[:, named]), names, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xscale="log", xlabel="C", ylabel="coefficient")
    return ax


def cv_curve(model: Any, ax: Axes | None = None) -> Axes:
    """The mean score of a fitted `LogisticRegressionCV`, ± one standard error, against C."""
    model._check_fitted()
    ax, scores, order = _axes(ax), model.scores_, np.argsort(model.Cs_)
    if isinstance(scores, dict):
        scores = np.atleast_3d(next(iter(scores.values()))).swapaxes(1, 2)
    for ratio, folds in zip(model.l1_ratios_, scores.swapaxes(0, 1)[..., order], strict=True):
        error = folds.std(axis=0) / np.sqrt(max(len(folds) - 1, 1))
        ax.errorbar(
            model.Cs_[order],
            folds.mean(axis=0),
            error,
            marker=".",
            capsize=2,
            label=f"l1_ratio = {ratio or 0:g}",
        )
    chosen = np.ravel(model.C_)[0]
    ax.axvline(chosen, color="0.4", linestyle="--", label=f"chosen C = {chosen:.3g}")
    name = (
        model.scoring
        if isinstance(model.scoring, str)
        else "score"
        if model.scoring
        else "neg_log_loss"
    )
    ax.set(xscale="log", xlabel="C", ylabel=f"cross-validated {name}")
    ax.legend()
    return ax


def odds_ratios(summary: Any, ax: Axes | None = None, *, names: Any = None) -> Axes:
    """The odds ratios of a `Summary` with their intervals: all but the intercept, or `names`."""
    if unknown := [name for name in names or () if name not in summary.names]:
        raise ValueError(f"The summary has no coefficients named {unknown}.")
    first = len(summary.names) - len(summary.marginal_effects.names)
    places = (
        list(range(first, len(summary.names)))
        if names is None
        else [summary.names.index(name) for name in names]
    )
    ax, count = (
        _axes(ax, (7, 1.2 + 0.25 * len(places) * len(summary.classes))),
        len(summary.classes),
    )
    ratios = summary.odds_ratios.reshape(count, -1)[:, places]
    limits = summary.odds_ratio_conf_int.reshape(count, -1, 2)[:, places]
    ax.axvline(1, color="0.6", linewidth=1)
    dots = []
    for k in range(count):
        heights = np.arange(len(places)) + 0.7 * (k - (count - 1) / 2) / count
        ax.hlines(heights, *limits[k].T, color=f"C{k}")
        dots += ax.plot(ratios[k], heights, "o", color=f"C{k}", markersize=4)
    if count > 1:
        ax.legend(
            dots,
            map(_literal, summary.classes),
            title=f"against {_literal(summary.reference_class)}",
        )
    notes = np.where(np.isnan(ratios).all(axis=0), " (not estimable)", "")
    ax.set_yticks(
        range(len(places)),
        [_literal(summary.names[j]) + note for j, note in zip(places, notes, strict=True)],
    )
    ax.set(
        xscale="log",
        ylim=(len(places) - 0.5, -0.5),
        xlabel=f"odds ratio, with {100 * summary.level:g}% interval",
    )
    ax.xaxis.set_major_formatter("{x:g}")
    if np.ptp(np.log10(ax.get_xlim())) < 3:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    return ax
