"""Timing in one warm process, alternating the sides, and tables of the results."""

import os
import platform
import statistics
import sys
import time

# These force old OpenBLAS kernels on some machines, which would slow NumPy's side unfairly.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
SETTLE = 0.15  # seconds for the last side's idle threads to stop spinning


def restart_without_handicaps():
    if any(name in os.environ for name in HANDICAPS):
        environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
        os.execve(sys.executable, sys.orig_argv, environment)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best_times(*sides, rounds=3, budget=0.3):
    """The best time of each side. In each round, each runs for about `budget` seconds."""
    best = [float("inf")] * len(sides)
    for done in range(rounds):
        for place, side in enumerate(sides):
            if done >= 2 and best[place] > 2:
                continue  # so long a run varies little, but the first may include compiling
            time.sleep(SETTLE)
            spent = 0.0
            while spent < budget:
                spent += (took := seconds(side))
                best[place] = min(best[place], took)
    return best


def duration(value):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.0f} ns"


def ratio(value):
    return f"{value:.1f}×" if value < 99.5 else f"{value:.0f}×"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def print_mean(ratios):
    print(f"\nGeometric mean: {ratio(statistics.geometric_mean(ratios))}")


def machine():
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
