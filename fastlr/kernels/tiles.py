"""Two matrix products on register tiles. Between them they do all the dense arithmetic.

With X in rows, `dots` gives the scores and `combinations` the gradient; with X in columns they
swap jobs. B may have any number type, and is converted as it is loaded.
"""

from collections.abc import Iterator

from .policy import REGISTERS, VECTOR_BYTES
from .vectors import (
    LANES,
    Value,
    Variable,
    View,
    first_lanes,
    full,
    loop,
    minimum,
    strips,
    sums,
    vectorized,
)

# Rows of A in a tile. Each vector of B that is loaded serves all of them.
HEIGHTS = (4, 2, 1)
# Vectors of B in a tile: with four rows of A, the sums fill half of the registers.
BREADTH = REGISTERS // 8
CACHE_LINE = 64


def _bands(count: Value) -> Iterator[tuple[Value, int]]:
    """(first row, height) of the tiles that cover `count` rows."""
    done: Value | int = 0
    for height in HEIGHTS:
        stop = count - count % height
        for first in loop(done, stop, height):
            yield first, height
        done = stop


class _Lookahead:
    """Prefetches a range of bytes in address order, a little with every vector that is loaded."""

    def __init__(self, B: View, start: Value, pace: Value) -> None:
        self.B, self.position, self.pace = B, Variable(start), pace

    def advance(self, n_bytes: int) -> None:
        for offset in range(0, n_bytes // 2, CACHE_LINE):
            self.B.prefetch(0, 0, ahead=self.position.value + offset)
        self.position.value += self.pace * (n_bytes // 2)


@vectorized
def dots(C: View, A: View, B: View, ahead: Value, pace: Value) -> None:
    """C += A Bᵀ. Meanwhile fetch half of B's size, from `ahead` bytes past its start."""
    n, look = B.shape[0], _Lookahead(B, ahead, pace)
    for i, height in _bands(A.shape[0]):
        breadth = LANES if height == 1 else BREADTH
        for j in loop(0, n, breadth):
            rows = [minimum(j + b, n - 1) for b in range(breadth)]
            tile = [[Variable(full(0.0)) for _ in rows] for _ in range(height)]
            for k, mask in strips(B.shape[1]):
                look.advance(breadth * LANES * B.itemsize)
                right = [B.load(row, k, mask=mask) for row in rows]
                for a, band in enumerate(tile):
                    left = A.load(i + a, k, mask=mask)
                    for total, vector in zip(band, right, strict=True):
                        total.value += left * vector
            inside = first_lanes(n - j, breadth)
            for a, band in enumerate(tile):
                C.add(sums([total.value for total in band]), i + a, j, mask=inside)


@vectorized
def combinations(C: View, A: View, B: View, ahead: Value, pace: Value) -> None:
    """C += A B in C's precision, where A may have any strides. It looks ahead as `dots` does."""
    lanes, look = VECTOR_BYTES // C.itemsize, _Lookahead(B, ahead, pace)
    depth, n = B.shape

    def zeros(height: int, breadth: int) -> list[list[Variable]]:
        zero = full(0.0, lanes, C.element)
        return [[Variable(zero) for _ in range(breadth)] for _ in range(height)]

    def wide(i: Value, height: int, j: Value) -> None:
        tile = zeros(height, BREADTH)
        for k in loop(0, depth):
            look.advance(BREADTH * lanes * B.itemsize)
            right = [B.load(k, j + b * lanes, lanes=lanes, to=C.element) for b in range(BREADTH)]
            for a, band in enumerate(tile):
                left = A[i + a, k]
                for total, vector in zip(band, right, strict=True):
                    total.value += left * vector
        for a, band in enumerate(tile):
            for b, total in enumerate(band):
                C.add(total.value, i + a, j + b * lanes)

    def narrow(i: Value, height: int, j: Value) -> None:
        # One vector across leaves too few independent sums, so split them by row of B.
        ways = 4 if height == 1 else 2
        tile, mask = zeros(height, ways), first_lanes(n - j, lanes)
        whole = depth - depth % ways
        for start, stop, step in (0, whole, ways), (whole, depth, 1):
            for k in loop(start, stop, step):
                look.advance(step * lanes * B.itemsize)
                for way in range(step):
                    vector = B.load(k + way, j, mask=mask, to=C.element)
                    for a, band in enumerate(tile):
                        band[way].value += A[i + a, k + way] * vector
        for a, band in enumerate(tile):
            C.add(sum((total.value for total in band[1:]), band[0].value), i + a, j, mask=mask)

    edge = n - n % (BREADTH * lanes)
    for j in loop(0, edge, BREADTH * lanes):
        for i, height in _bands(A.shape[0]):
            wide(i, height, j)
    for j in loop(edge, n, lanes):
        for i, height in _bands(A.shape[0]):
            narrow(i, height, j)
