"""exp and log1p on vectors, to within a few units in the last place."""

import math

from .vectors import Value, where

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k * LN2_HIGH is exact
ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, left in the lowest bits
ROUNDER_BITS = 0x4338 << 48
UNDERFLOW = -708.0  # below this, exp is subnormal, which is slow and counts as zero


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    """Σ cᵢ xⁱ, as two Horner chains that the processor overlaps."""
    square = x * x

    def horner(terms: list[float]) -> Value:
        total = square * terms[-1] + terms[-2]
        for term in reversed(terms[:-2]):
            total = total * square + term
        return total

    return horner(coefficients[1::2]) * x + horner(coefficients[::2])


def exp(x: Value) -> Value:
    """eˣ for x ≤ 0, as 2ᵏ·eʳ with |r| ≤ ln 2 / 2."""
    rounded = x * (1 / math.log(2)) + ROUNDER
    k = rounded - ROUNDER
    r = x - k * LN2_HIGH - k * LN2_LOW
    series = _polynomial(r, [1 / math.factorial(i) for i in range(1, 13)]) * r + 1.0
    return where(x < UNDERFLOW, 0.0, series * ((rounded.bits() + 1023) << 52).from_bits())


def log1p(x: Value) -> Value:
    """log(1 + x) for x ≥ 0, as k·ln 2 + 2 artanh(f / (2 + f)) with 1 + x = 2ᵏ(1 + f)."""
    exponent = ((x + 1.0) * math.sqrt(2)).bits() >> 52
    k = (exponent + (ROUNDER_BITS - 1023)).from_bits() - ROUNDER
    inverse = ((2046 - exponent) << 52).from_bits()
    f = x * inverse + (inverse - 1.0)  # exactly x when k = 0, so tiny losses keep their digits
    s = f / (f + 2.0)
    return s * _polynomial(s * s, [2 / (2 * i + 1) for i in range(10)]) + k * math.log(2)
