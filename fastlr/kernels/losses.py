"""The logistic and softmax losses over a block of scores, one row of the block for each class.

Each turns scores into residuals (or predictions) in place. They serve every layout of X.
"""

from typing import Any

from .elementary import exp, log1p
from .vectors import (
    F64,
    LANES,
    Value,
    Variable,
    View,
    first_lanes,
    full,
    loop,
    maximum,
    minimum,
    vectorized,
    when,
    where,
)

# Two registers at a time: one chain of dependent steps would leave the multipliers idle.
WIDTH = 2 * LANES


def _sigmoid(z: Value) -> tuple[Value, Value, Value]:
    """e = exp(-|z|), with the smaller and the larger of the two probabilities."""
    e = exp(-abs(z))
    larger = 1.0 / (e + 1.0)
    return e, e * larger, larger


def _row_weights(weights: View, unit: Value, i: Value, mask: Value) -> Value:
    """The weights of the rows from i on, zero outside the mask. No weights means `unit` each."""
    weight = Variable(where(mask, full(unit, WIDTH), 0.0))
    with when(weights.shape[0] > 0):
        weight.value *= weights.load(i, mask=mask)
    return weight.value


def _largest(block: View, i: Value, mask: Value) -> Value:
    top = Variable(block.load(0, i, mask=mask))
    for k in loop(1, block.shape[0]):
        top.value = maximum(top.value, block.load(k, i, mask=mask))
    return top.value


def _vectors(block: View) -> Any:
    for i in loop(0, block.shape[1], WIDTH):
        yield i, first_lanes(block.shape[1] - i, WIDTH)


@vectorized
def sigmoid(block: View, out: View) -> None:
    """out = σ(z) for a block of one row."""
    for i, mask in _vectors(block):
        z = block.load(0, i, mask=mask)
        _, smaller, larger = _sigmoid(z)
        out.store(where(z < 0.0, smaller, larger), i, mask=mask)


@vectorized
def logistic_loss(
    block: View, y: View, positive: View, weights: View, unit: Value, kept: View, totals: View
) -> None:
    """loss = log(1 + eᶻ) - t·z, residual = σ(z) - t and curvature = σ(z)σ(-z), all weighted.

    The target t is y itself, or for row k of the block, whether y equals `positive[k]`.
    `totals` gains the summed losses and residuals; `kept`, unless empty, gets the curvatures.
    """
    for k in loop(0, block.shape[0]):
        loss, residuals, excess = (Variable(full(0.0, WIDTH)) for _ in range(3))
        for i, mask in _vectors(block):
            z, target = block.load(k, i, mask=mask), Variable(y.load(i, mask=mask))
            with when(positive.shape[0] > 0):
                target.value = where(target.value.equals(positive[k]), 1.0, 0.0)
            weight = _row_weights(weights, unit, i, mask)
            e, smaller, larger = _sigmoid(z)
            # Taken from the side of the smaller probability, nothing here cancels.
            against = where(z < 0.0, target.value, 1.0 - target.value)
            residual = weight * where(z < 0.0, smaller - against, against - smaller)
            loss.value += weight * (against * abs(z))
            with when(weights.shape[0] > 0):
                loss.value += weight * log1p(e)
            e = where(mask, e, 0.0)
            excess.value = excess.value * (e + 1.0) + e
            residuals.value += residual
            block.store(residual, k, i, mask=mask)
            with when(kept.shape[0] > 0):
                kept.store(weight * smaller * larger, k, i, mask=mask)
        # Without weights, one logarithm serves the block: excess is Π(1 + e) - 1, lane by lane.
        with when(weights.shape[0] < 1):
            loss.value += log1p(excess.value) * unit
        totals[0, k] += loss.value.reduce()
        totals[1, k] += residuals.value.reduce()


@vectorized
def firth_residuals(block: View, curvatures: View) -> Value:
    """Row 0 holds z and becomes (σ(z) - ½)·curvature·Σ (the other rows)². Returns its sum."""
    total = Variable(full(0.0, WIDTH))
    for i, mask in _vectors(block):
        z, squares = block.load(0, i, mask=mask), Variable(full(0.0, WIDTH))
        for k in loop(1, block.shape[0]):
            value = block.load(k, i, mask=mask)
            squares.value += value * value
        _, smaller, larger = _sigmoid(z)
        residual = (
            (where(z < 0.0, smaller, larger) - 0.5) * curvatures.load(i, mask=mask) * squares.value
        )
        block.store(residual, 0, i, mask=mask)
        total.value += residual
    return total.value.reduce()


@vectorized
def softmax_loss(
    block: View, y: View, weights: View, unit: Value, kept: View, totals: View
) -> None:
    """loss = log Σ exp(zₖ) - z_y and residualₖ = pₖ - [k = y], both weighted.

    `totals` gains the summed loss, under class 0, and residuals; `kept`, unless empty, gets p.
    """
    loss = Variable(full(0.0, WIDTH))
    for i, mask in _vectors(block):
        label, weight = y.load(i, mask=mask), _row_weights(weights, unit, i, mask)
        top = _largest(block, i, mask)
        behind, own, others = (Variable(full(0.0, WIDTH)) for _ in range(3))
        for k in loop(0, block.shape[0]):
            z, is_own = block.load(k, i, mask=mask) - top, label.equals(k.to(F64))
            e = exp(z)
            block.store(e, k, i, mask=mask)
            behind.value = where(is_own, -z, behind.value)
            own.value = where(is_own, e, own.value)
            others.value += where(is_own, 0.0, e)
        loss.value += weight * (behind.value + log1p(others.value + (own.value - 1.0)))
        inverse = 1.0 / (own.value + others.value)
        for k in loop(0, block.shape[0]):
            p = block.load(k, i, mask=mask) * inverse
            residual = weight * where(label.equals(k.to(F64)), -others.value * inverse, p)
            block.store(residual, k, i, mask=mask)
            totals[1, k] += residual.reduce()
            with when(kept.shape[0] > 0):
                kept.store(p, k, i, mask=mask)
    totals[0, 0] += loss.value.reduce()


@vectorized
def logistic_predictions(block: View, logarithm: Value) -> None:
    """Row 1 holds z and becomes σ(z); row 0 becomes σ(-z). Or their logarithms."""
    for i, mask in _vectors(block):
        z = block.load(1, i, mask=mask)
        e, smaller, larger = _sigmoid(z)
        low, high = Variable(smaller), Variable(larger)
        with when(logarithm):
            high.value = -log1p(e)
            low.value = high.value - abs(z)
        block.store(where(z < 0.0, high.value, low.value), 0, i, mask=mask)
        block.store(where(z < 0.0, low.value, high.value), 1, i, mask=mask)


@vectorized
def softmax_predictions(block: View, logarithm: Value, one_vs_rest: Value) -> None:
    """zₖ becomes exp(zₖ) / Σ exp(z), or its logarithm; `one_vs_rest` normalises σ(zₖ) instead."""
    for i, mask in _vectors(block):
        with when(one_vs_rest):
            for k in loop(0, block.shape[0]):
                z = block.load(k, i, mask=mask)
                block.store(minimum(z, 0.0) - log1p(exp(-abs(z))), k, i, mask=mask)
        top = _largest(block, i, mask)
        ties, rest = Variable(full(-1.0, WIDTH)), Variable(full(0.0, WIDTH))
        for k in loop(0, block.shape[0]):
            z = block.load(k, i, mask=mask) - top
            e = exp(z)
            ties.value += where(z < 0.0, 0.0, 1.0)
            rest.value += where(z < 0.0, e, 0.0)
            block.store(where(logarithm, z, e), k, i, mask=mask)
        excess = ties.value + rest.value
        factor = where(logarithm, 1.0, 1.0 / (excess + 1.0))
        shift = where(logarithm, log1p(excess), 0.0)
        for k in loop(0, block.shape[0]):
            block.store(block.load(k, i, mask=mask) * factor - shift, k, i, mask=mask)


@vectorized
def best_class(block: View) -> None:
    """Row 0 becomes the first k with the highest score."""
    for i, mask in _vectors(block):
        top, best = Variable(block.load(0, i, mask=mask)), Variable(full(0.0, WIDTH))
        for k in loop(1, block.shape[0]):
            z = block.load(k, i, mask=mask)
            best.value = where(z > top.value, k.to(F64), best.value)
            top.value = maximum(top.value, z)
        block.store(best.value, 0, i, mask=mask)
