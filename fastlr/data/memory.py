"""Allocation: buffers aligned for vectors, and early refusal of what cannot fit."""

import math
import mmap
from typing import Any

import numpy as np
import psutil

CACHE_LINE = 64
ALIGNED_FROM = 2048  # entries; below this, aligning costs more than it saves
CHECKED_FROM = 2**28  # bytes


def zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    if size < ALIGNED_FROM:
        return np.zeros(shape, dtype)
    spare = np.zeros(size + CACHE_LINE, dtype)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


def fits(n_bytes: float) -> bool:
    """Whether this much more memory can be had."""
    if n_bytes < CHECKED_FROM:
        return True
    if n_bytes > psutil.virtual_memory().available:
        return False
    try:
        mmap.mmap(-1, int(n_bytes)).close()  # touches nothing, but meets any address-space cap
    except OSError:
        return False
    return True


def require(n_bytes: float, purpose: str, remedy: str) -> None:
    if not fits(n_bytes):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 2**30:,.1f} GiB, more than is available. {remedy}"
        )
