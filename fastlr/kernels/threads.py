"""How many threads a pass may use, and when it must stay on the calling thread."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numba
import threadpoolctl

# Waking the threads costs a few microseconds: about as long as a pass over this many values.
PARALLEL_WORK = 60_000

_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)


class _Process:
    """What the threads of one process share. A forked child starts afresh."""

    def __init__(self, can_spread: bool) -> None:
        self.can_spread = can_spread
        self.pool = threading.Lock()
        self.blas = threading.Lock()
        self.blas_users = 0
        self.blas_limit: Any = None


_process = _Process(can_spread=True)


def _after_fork() -> None:
    global _process
    parent = _process
    try:
        numba.threading_layer()
    except ValueError:  # the parent never started Numba's threads
        _process = _Process(parent.can_spread)
    else:  # GNU OpenMP kills a child that uses them, and the other layers may hang
        _process = _Process(can_spread=False)
    if parent.blas_users:
        parent.blas_limit.restore_original_limits()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class limit:
    """Context in which passes use `n_jobs` threads. Negative values count back, as in joblib."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs

    def __enter__(self) -> None:
        self.token = _n_jobs.set(self.n_jobs)

    def __exit__(self, *error: object) -> None:
        _n_jobs.reset(self.token)


@functools.cache
def _cores() -> int:
    import joblib  # slow to import, and small fits never get here

    return joblib.cpu_count()  # unlike Numba, it knows a container's CPU quota


def permitted() -> int:
    """The number of threads that the caller, the environment and the machine allow."""
    if not _process.can_spread:
        return 1
    most, n_jobs = min(numba.get_num_threads(), _cores()), _n_jobs.get()
    if n_jobs is None:
        scheduled = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        n_jobs = int(scheduled) if scheduled.isdigit() and int(scheduled) else most
    return min(most, n_jobs) if n_jobs > 0 else max(1, most + 1 + n_jobs)


def for_work(work: float, n_chunks: int) -> int:
    """The number of threads worth using on `work` values split into `n_chunks`."""
    return 1 if work < PARALLEL_WORK or n_chunks < 2 else min(permitted(), n_chunks)


def call(function: Any, threads: int, *arguments: Any) -> Any:
    """`function(threads, *arguments)`, on one thread if another caller is using the pool.

    Numba's workqueue layer aborts the process on concurrent use, and sharing the cores would not
    speed up the other layers. No result depends on the number of threads.
    """
    process = _process
    if threads == 1 or not process.can_spread or process.pool.locked():
        return function(1, *arguments)
    with process.pool:
        before = numba.get_num_threads()
        if threads >= before:
            return function(threads, *arguments)
        try:
            numba.set_num_threads(threads)
            return function(threads, *arguments)
        finally:
            numba.set_num_threads(before)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def serial_blas(shape: tuple[int, int] | None = None) -> contextlib.AbstractContextManager[None]:
    """Hold BLAS to one thread: its idle threads spin on the cores that the passes need.

    Given the rows and coefficients of a problem too small for BLAS to use threads, do nothing.
    """
    small = shape is not None and shape[0] < 2000 and shape[1] < 64
    return contextlib.nullcontext() if small else _serial_blas()


@contextlib.contextmanager
def _serial_blas() -> Iterator[None]:
    """The setting is global, so the last of several overlapping fits restores it."""
    process = _process
    with process.blas:
        if not process.blas_users:
            process.blas_limit = _blas().limit(limits=1)
        process.blas_users += 1
    try:
        yield
    finally:
        with process.blas:
            process.blas_users -= 1
            if not process.blas_users:
                process.blas_limit.restore_original_limits()
