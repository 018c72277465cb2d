"""The compile policy: flags, the disk cache, and the vector width of this processor.

Every compiled function has one signature and a cache file of its own, named after a digest of
this folder. Numba's cache then cannot go stale when a callee in another file changes, and two
processes that fill it at once cannot mix up each other's entries.
"""

import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, get_type_hints

import llvmlite.binding
import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

# Kernels allocate nothing, so they need no reference counts, whose atomics threads would contend.
FLAGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
# Sums may be reordered. `fastmath=True` would also delete the NaNs that reveal bad input.
REORDER = {"reassoc", "contract"}


def _has_avx512() -> bool:
    config: Any = numba.config
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    return bool(llvmlite.binding.get_host_cpu_features().get("avx512f"))


# AVX-512 has 32 registers of 64 bytes. Elsewhere plan for 16 of 32 bytes, which NEON's also hold.
VECTOR_BYTES, REGISTERS = (64, 32) if _has_avx512() else (32, 16)


def array(dtype: Any, ndim: int, layout: str = "C", writable: bool = False) -> types.Array:
    """A Numba array type. Read-only unless asked, since writable arrays convert to that."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, readonly=not writable)


# Annotations that carry the Numba type of an argument.
Int = Annotated[int, types.int64]
Float = Annotated[float, types.float64]
Ints = Annotated[NDArray[np.int64], array(np.int64, 1)]
IntsOut = Annotated[NDArray[np.int64], array(np.int64, 1, writable=True)]
Indices = Annotated[NDArray[np.int32], array(np.int32, 1, writable=True)]
IntMatrix = Annotated[NDArray[np.int64], array(np.int64, 2)]
IntMatrixOut = Annotated[NDArray[np.int64], array(np.int64, 2, writable=True)]
Vector = Annotated[NDArray[np.float64], array(np.float64, 1)]
VectorOut = Annotated[NDArray[np.float64], array(np.float64, 1, writable=True)]
Singles = Annotated[NDArray[np.float32], array(np.float32, 1, writable=True)]
Matrix = Annotated[NDArray[np.float64], array(np.float64, 2)]
MatrixOut = Annotated[NDArray[np.float64], array(np.float64, 2, writable=True)]
StridedOut = Annotated[NDArray[np.float64], array(np.float64, 2, "A", writable=True)]
StackOut = Annotated[NDArray[np.float64], array(np.float64, 3, writable=True)]

NO_VECTOR, NO_MATRIX, NO_INTS = np.empty(0), np.empty((0, 0)), np.empty(0, np.int64)


def declared_types(owner: Any) -> list[Any]:
    """The Numba types in the annotations of a function or record; None where one has none."""
    hints = get_type_hints(owner, include_extras=True)
    hints.pop("return", None)
    return [getattr(hint, "__metadata__", [None])[0] for hint in hints.values()]


@functools.cache
def _source_digest() -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@functools.cache
def _announce_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(
            "fastlr: compiling kernels for this machine (a few seconds, then cached)",
            file=sys.stderr,
        )


def _named_copy(function: Any, signature: Any) -> Any:
    config: Any = numba.config
    variant = repr((signature, config.BOUNDSCHECK, config.CPU_NAME, config.CPU_FEATURES))
    variant += llvmlite.binding.get_host_cpu_name() + numba.__version__
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    tag = hashlib.sha256(_source_digest() + variant.encode()).hexdigest()[:16]
    copy.__qualname__ = f"{function.__name__}_{tag}"
    return copy


def _can_cache(function: Any) -> bool:
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:  # no folder is writable: compile in every process
        return False
    return True


# A child forked in mid-compilation would find Numba's own lock held for ever.
_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


def _sheltered(compiler: Callable[[Any], Any], function: Any) -> Any:
    """`compiler(function)`, on a thread of its own if signal handlers run on this one.

    An exception that lands inside Numba, as Ctrl-C's would, leaves it broken or crashes LLVM.
    This way the caller is interrupted at once, and the compiler finishes behind it.
    """
    result: Future[Any] = Future()

    def run() -> None:
        with _compiling:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(compiler(function))
                except BaseException as error:
                    result.set_exception(error)

    if threading.current_thread() is threading.main_thread():
        threading.Thread(target=run, name="fastlr compiler").start()
    else:
        run()
    try:
        return result.result()
    finally:
        result.cancel()  # if it is still waiting its turn


def build(function: Any, signature: tuple[Any, ...], **flags: Any) -> Any:
    """Compile `function` for one signature, or load it from the cache."""
    copy = _named_copy(function, signature)
    flags = FLAGS | {"nogil": True, "cache": _can_cache(copy)} | flags
    compiled = _sheltered(numba.njit([signature], no_cfunc_wrapper=True, **flags), copy)
    if compiled.stats.cache_misses:
        _announce_compilation()
    return compiled


def build_callback(function: Any, signature: tuple[Any, ...]) -> Any:
    """Like `build`, for a function that compiled code calls by its address."""
    copy = _named_copy(function, signature)
    return _sheltered(numba.cfunc(types.void(*signature), cache=_can_cache(copy), **FLAGS), copy)


def once(factory: Callable[..., Any]) -> Callable[..., Any]:
    """Memoise, keeping one result even if threads race: compiled code dies with its object."""
    results: dict[Any, Any] = {}

    def cached(*key: Any) -> Any:
        if key not in results:
            results.setdefault(key, factory(*key))
        return results[key]

    return cached


def kernel(
    spreads: bool = False, **flags: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function that Python calls. It is compiled on first use, as annotated.

    Other kernels may call it too. One that calls a parallel kernel must say that it `spreads`:
    older Numbas crash if they load it from the cache before their threads have started.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: list[Any] = []

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            if not compiled:
                if spreads:
                    numba.get_num_threads()
                compiled.append(build(function, tuple(declared_types(function)), **flags))
            return compiled[0](*arguments)

        options = FLAGS | flags | {"no_cfunc_wrapper": True}
        overload(call, jit_options=options, strict=False)(lambda *arguments: function)
        return call

    return decorate


def subroutine(**flags: Any) -> Callable[[Any], Any]:
    """Decorate a function that only kernels call."""
    return register_jitable(no_cfunc_wrapper=True, **FLAGS | flags)


def by_layout(stub: Any) -> Any:
    """Make `stub(X, ...)` call, in compiled code, the method of that name of X's record class."""

    def select(X: Any, *arguments: Any) -> Any:
        return getattr(X.instance_class, stub.__name__)

    options = FLAGS | {"fastmath": REORDER, "no_cfunc_wrapper": True}
    overload(stub, jit_options=options, strict=False)(select)
    return stub
