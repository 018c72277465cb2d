"""Coordinate descent on a quadratic with an L1 penalty and bounds."""

from .policy import REORDER, Float, Int, Matrix, Vector, VectorOut, kernel


@kernel(fastmath=REORDER)
def sweep_coordinates(
    H: Matrix,
    gradient: VectorOut,
    x: VectorOut,
    l1: Vector,
    lower: Vector,
    upper: Vector,
    most_sweeps: Int,
    enough: Float,
) -> tuple[float, float]:
    """xⱼ ← clip(soft(xⱼ - gⱼ / Hⱼⱼ, l1ⱼ / Hⱼⱼ)) for each j in turn, keeping g up to date.

    Stops once a sweep gains under `enough` times the total. Returns the total gain and the last.
    """
    total = gain = 0.0
    for _ in range(most_sweeps):
        gain = 0.0
        for j in range(len(x)):
            curvature, old = H[j, j], x[j]
            pull = old * curvature - gradient[j]
            shrunk = max(pull - l1[j], 0.0) + min(pull + l1[j], 0.0)
            new = min(max(shrunk / curvature, lower[j]), upper[j])
            change = new - old
            if change != 0.0:
                gain -= change * (gradient[j] + 0.5 * curvature * change)
                gain -= l1[j] * (abs(new) - abs(old))
                x[j], row = new, H[j]
                for i in range(len(x)):
                    gradient[i] += change * row[i]
        total += gain
        if gain <= enough * total:
            break
    return total, gain
