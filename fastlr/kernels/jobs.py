"""Run a task on every chunk of a matrix, on one thread or on many.

A task is a compiled function `task(chunk, worker, matrix, arguments)` whose last two parameters
point to records (named tuples). The one parallel loop calls tasks by address. Had each task its
own `prange`, Numba would optimise its whole body four more times, and a first fit would take
half a minute.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import threads
from .policy import Int, array, build, build_callback, declared_types, kernel, once

# Values read between returns to Python, which is where Ctrl-C is noticed: about 0.1 s.
WORK_PER_CALL = 3e8
# Room for any field of a record: a three-dimensional array takes eleven words.
WORDS_PER_FIELD = 11


@intrinsic
def _store(typing_context: Any, buffer: Any, fields: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(buffer)(context, builder, values[0]).data
        pointer = builder.bitcast(start, context.get_data_type(fields).as_pointer())
        context.pack_value(builder, fields, values[1], pointer)
        return builder.ptrtoint(start, ir.IntType(64))

    return types.int64(buffer, fields), emit


def _pack(buffer: Any, fields: Any) -> Any:
    return _store(buffer, fields)


@once
def _record_kind(record_class: Any, *varying: tuple[Any, ...]) -> tuple[Any, Any]:
    """A record's Numba type, and the function that lays one out in memory."""
    given = (array(*description) for description in varying)
    fields = [kind or next(given) for kind in declared_types(record_class)]
    packer = build(_pack, (array(np.int64, 1, writable=True), types.Tuple(fields)))
    return types.BaseTuple.from_types(fields, record_class), packer


class Record:
    """A named tuple laid out as compiled code reads it. It keeps its arrays alive.

    Fields whose annotation has no Numba type are described in `varying`, in order, by the
    arguments of `policy.array`.
    """

    def __init__(self, fields: Any, *varying: tuple[Any, ...]) -> None:
        self.fields = fields
        self.key = (type(fields), *varying)
        self._buffer = np.empty(WORDS_PER_FIELD * len(fields), np.int64)
        self.address = _record_kind(*self.key)[1](self._buffer, tuple(fields))


@once
def _compile_task(task: Any, matrix_key: Any, arguments_key: Any) -> Any:
    pointers = (types.CPointer(_record_kind(*key)[0]) for key in (matrix_key, arguments_key))
    return build_callback(task, (types.int64, types.int64, *pointers))


@intrinsic
def call_by_address(typing_context: Any, address: Any, words: Any) -> Any:
    """Call a C function that returns nothing, with a tuple of 64-bit integers or addresses."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(words))
        arguments = [builder.extract_value(values[1], place) for place in range(len(words))]
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.void(types.int64, words), emit


@kernel()
def run_serial(task: Int, matrix: Int, job: Int, first: Int, last: Int) -> None:
    for chunk in range(first, last):
        call_by_address(task, (chunk, 0, matrix, job))


@kernel(parallel=True, _nrt=True)
def run_parallel(n_threads: Int, task: Int, matrix: Int, job: Int, first: Int, last: Int) -> None:
    # Each thread gets the same chunks on every pass, so they stay in its cache if they fit.
    for worker in numba.prange(n_threads):
        count, rank = last - first, np.int64(worker)
        for chunk in range(
            first + count * rank // n_threads, first + count * (rank + 1) // n_threads
        ):
            call_by_address(task, (chunk, worker, matrix, job))


def _spread(n_threads: int, *arguments: int) -> None:
    if n_threads > 1:
        run_parallel(n_threads, *arguments)
    else:
        run_serial(*arguments)


def power_of_two(most: float) -> int:
    """The largest that is at most `most`, and at least 1. So many chunks divide evenly."""
    return 1 << max(int(most), 1).bit_length() - 1


class Job:
    """A task bound to its records, ready to run any number of times.

    Parameters
    ----------
    n_chunks
        The task runs once for each. It depends on the data alone, so sums do not depend on
        `n_threads`.
    work
        About how many values the whole job reads.
    """

    def __init__(
        self,
        task: Callable[..., None],
        matrix: Record,
        arguments: Record,
        n_chunks: int,
        n_threads: int,
        work: float,
    ) -> None:
        self._records = matrix, arguments
        compiled = _compile_task(task, matrix.key, arguments.key)
        self.addresses = compiled.address, matrix.address, arguments.address
        self.n_chunks, self.n_threads, self.work = n_chunks, n_threads, work

    def run(self) -> None:
        if self.n_threads == 1 and self.work <= WORK_PER_CALL:
            run_serial(*self.addresses, 0, self.n_chunks)
            return
        batch = self.n_threads * math.ceil(self.n_chunks * WORK_PER_CALL / max(self.work, 1))
        for first in range(0, self.n_chunks, batch):
            last = min(first + batch, self.n_chunks)
            threads.call(_spread, self.n_threads, *self.addresses, first, last)
