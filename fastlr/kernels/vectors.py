"""Explicit SIMD for Numba, written as ordinary Python.

Numba vectorises neither `exp` nor `log`, and cannot keep a tile of sums in registers. A function
under `@vectorized` runs once, while its caller compiles: arrays arrive as `View`s and numbers as
`Value`s, and each operation on them emits one of LLVM's generic vector instructions. Python's own
`for` and `if` therefore unroll; `loop` and `when` are the ones that happen at run time.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .policy import VECTOR_BYTES

LANES = VECTOR_BYTES // 8
F64, I64, I32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)

_builder: ContextVar[Any] = ContextVar("builder")


def _element(kind: Any) -> Any:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def _like(kind: Any, element: Any) -> Any:
    return ir.VectorType(element, kind.count) if isinstance(kind, ir.VectorType) else element


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _llvm(name: str, result: Any, *arguments: Any) -> Any:
    builder, kind = _builder.get(), ir.FunctionType(result, [a.type for a in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def _as(kind: Any, operand: Any) -> Any:
    """The IR of a Python number or a Value, repeated in every lane if `kind` is a vector."""
    if not isinstance(operand, Value):
        vector = isinstance(kind, ir.VectorType)
        return ir.Constant(kind, [kind.element(operand)] * kind.count if vector else operand)
    if operand.ir.type == kind:
        return operand.ir
    first = _builder.get().insert_element(ir.Constant(kind, None), operand.ir, I32(0))
    return Value(first).shuffle([0] * kind.count).ir


def _operands(*operands: Any) -> list[Any]:
    kinds = [operand.ir.type for operand in operands if isinstance(operand, Value)]
    kind = max(kinds, key=lambda kind: isinstance(kind, ir.VectorType))
    return [_as(kind, operand) for operand in operands]


def _arithmetic(on_ints: str, on_floats: str = "", swap: bool = False) -> Any:
    def operate(self: "Value", other: Any) -> "Value":
        a, b = _operands(other, self) if swap else _operands(self, other)
        if isinstance(_element(a.type), ir.IntType):
            return Value(getattr(_builder.get(), on_ints)(a, b))
        return Value(getattr(_builder.get(), on_floats)(a, b, flags=["contract"]))

    return operate


def _comparison(symbol: str) -> Any:
    def compare(self: "Value", other: Any) -> "Value":
        a, b = _operands(self, other)
        builder, whole = _builder.get(), isinstance(_element(a.type), ir.IntType)
        return Value((builder.icmp_signed if whole else builder.fcmp_ordered)(symbol, a, b))

    return compare


class Value:
    """A number, or a vector of them, known at run time."""

    def __init__(self, value: Any) -> None:
        self.ir = value

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("", "fdiv"), _arithmetic("", "fdiv", swap=True)
    __floordiv__, __mod__ = _arithmetic("udiv"), _arithmetic("urem")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("lshr")
    __and__, __or__ = _arithmetic("and_"), _arithmetic("or_")
    __lt__, __gt__, __ge__ = _comparison("<"), _comparison(">"), _comparison(">=")
    equals = _comparison("==")

    def __bool__(self) -> bool:
        raise TypeError("a Value is known only at run time: use when() or where()")

    def __neg__(self) -> "Value":
        return Value(_builder.get().fneg(self.ir))

    def __abs__(self) -> "Value":
        return Value(_llvm(f"fabs.{_suffix(self.ir.type)}", self.ir.type, self.ir))

    def __len__(self) -> int:
        return self.ir.type.count

    def bits(self) -> "Value":
        return Value(_builder.get().bitcast(self.ir, _like(self.ir.type, I64)))

    def from_bits(self) -> "Value":
        return Value(_builder.get().bitcast(self.ir, _like(self.ir.type, F64)))

    def to(self, element: Any, signed: bool = True) -> "Value":
        """Converted to another number type."""
        builder, old = _builder.get(), _element(self.ir.type)
        if old == element:
            return self
        if isinstance(element, ir.IntType):
            convert = builder.sext if signed else builder.zext
        elif isinstance(old, ir.IntType):
            convert = builder.sitofp if signed else builder.uitofp
        else:
            convert = builder.fpext if element == F64 else builder.fptrunc
        return Value(convert(self.ir, _like(self.ir.type, element)))

    def shuffle(self, lanes: Any, other: "Value | None" = None) -> "Value":
        """The given lanes of this vector followed by `other`."""
        picks = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
        second = self if other is None else other
        return Value(_builder.get().shuffle_vector(self.ir, second.ir, picks))

    def lane(self, index: Any) -> "Value":
        return Value(_builder.get().extract_element(self.ir, _as(I64, index)))

    def with_lane(self, index: Any, number: "Value") -> "Value":
        return Value(_builder.get().insert_element(self.ir, number.ir, _as(I64, index)))

    def reduce(self, combine: Callable[[Any, Any], Any] = lambda a, b: a + b) -> "Value":
        """The sum of the lanes, or their combination by another function."""
        half = len(self) // 2
        if not half:
            return self.lane(0)
        low, high = self.shuffle(range(half)), self.shuffle(range(half, 2 * half))
        return combine(low, high).reduce(combine)


def full(number: Any, lanes: int = LANES, element: Any = F64) -> Value:
    return Value(_as(ir.VectorType(element, lanes), number))


def where(condition: Value, a: Any, b: Any) -> Value:
    if not isinstance(a, Value) and not isinstance(b, Value):
        a = Value(_as(_like(condition.ir.type, F64 if isinstance(a, float) else I64), a))
    return Value(_builder.get().select(condition.ir, *_operands(a, b)))


def minimum(a: Value, b: Any) -> Value:
    return where(a > b, b, a)


def maximum(a: Value, b: Any) -> Value:
    return where(a < b, b, a)


def first_lanes(count: Value, lanes: int = LANES) -> Value:
    """The mask of lanes 0 to count - 1."""
    return Value(ir.Constant(ir.VectorType(I64, lanes), list(range(lanes)))) < count


def sums(vectors: list[Value]) -> Value:
    """Lane i is the sum of `vectors[i]`: far fewer shuffles than summing each by itself."""
    lanes, count, width = len(vectors[0]), len(vectors), 1

    def fold(a: Value, b: Value, size: int) -> Value:
        keep = [i // width % 2 * (lanes - width) + i for i in range(size)]
        return a.shuffle(keep, b) + a.shuffle([i + width for i in keep], b)

    while len(vectors) > 1:
        vectors = [fold(a, b, lanes) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        width *= 2
    (total,) = vectors
    while len(total) > count:
        half = len(total) // 2
        total = total.shuffle(range(half)) + total.shuffle(range(half, 2 * half))
    return total


class Variable:
    """A Value that a run-time loop or branch updates. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._slot = cgutils.alloca_once(_builder.get(), initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(_builder.get().load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        _builder.get().store(new.ir, self._slot)


class View:
    """An array. Vectors run along its last axis, which must be contiguous."""

    def __init__(self, context: Any, kind: Any, value: Any) -> None:
        builder = _builder.get()
        fields = context.make_array(kind)(context, builder, value)
        self._context, self._data = context, fields.data
        self._signed = getattr(kind.dtype, "signed", True)
        self.element = context.get_data_type(kind.dtype)
        self.itemsize = kind.dtype.bitwidth // 8
        self.shape = [Value(size) for size in cgutils.unpack_tuple(builder, fields.shape)]
        self.strides = [Value(step) for step in cgutils.unpack_tuple(builder, fields.strides)]
        self._last_step = self.itemsize if kind.layout == "C" else self.strides[-1]

    def _pointer(self, index: Any, kind: Any, last_step: Any, ahead: Any = 0) -> Any:
        builder = _builder.get()
        steps = [*self.strides[:-1], last_step]
        offset = sum(Value(_as(I64, i)) * step for i, step in zip(index, steps, strict=True))
        start = builder.bitcast(self._data, ir.IntType(8).as_pointer())
        return builder.bitcast(builder.gep(start, [(offset + ahead).ir]), kind.as_pointer())

    def _check(self, index: Any, lanes: int = 1, mask: Value | None = None) -> None:
        """Honour NUMBA_BOUNDSCHECK, for the first and the last lane in use."""
        if not self._context.enable_boundscheck:
            return
        used = Value(I64(lanes)) if mask is None else mask.to(I64, signed=False).reduce()
        with when(used > 0):
            pairs = [*zip(index, self.shape, strict=True), (used - 1 + index[-1], self.shape[-1])]
            for position, size in pairs:
                cgutils.do_boundscheck(self._context, _builder.get(), _as(I64, position), size.ir)

    def _number(self, index: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        self._check(index)
        return self._pointer(index, self.element, self._last_step)

    def __getitem__(self, index: Any) -> Value:
        number = Value(_builder.get().load(self._number(index), align=1))
        return number.to(I64, self._signed) if isinstance(self.element, ir.IntType) else number

    def __setitem__(self, index: Any, number: Value) -> None:
        _builder.get().store(number.to(self.element).ir, self._number(index))

    def _flat(self, index: Value) -> Any:
        self._check((index, 0))
        return _builder.get().gep(self._data, [index.ir])

    def flat(self, index: Value) -> Value:
        """Entry `index` of a contiguous matrix with one column."""
        return Value(_builder.get().load(self._flat(index)))

    def add_flat(self, index: Value, number: Value) -> None:
        _builder.get().store((self.flat(index) + number).ir, self._flat(index))

    def real(self, *index: Any) -> Value:
        """One entry as a float64."""
        return self[index].to(F64, self._signed)

    def load(self, *index: Any, mask: Any = None, lanes: int = LANES, to: Any = F64) -> Value:
        """The entries from `index` on, with zeros in the lanes outside `mask`."""
        kind = ir.VectorType(self.element, lanes if mask is None else len(mask))
        self._check(index, kind.count, mask)
        pointer = self._pointer(index, kind, self.itemsize)
        if mask is None:
            loaded = _builder.get().load(pointer, align=1)
        else:
            name = f"masked.load.{_suffix(kind)}.p0"
            loaded = _llvm(name, kind, pointer, I32(1), mask.ir, ir.Constant(kind, None))
        return Value(loaded).to(to, self._signed)

    def store(self, vector: Value, *index: Any, mask: Any = None) -> None:
        stored = vector.to(self.element).ir
        self._check(index, len(vector), mask)
        pointer = self._pointer(index, stored.type, self.itemsize)
        if mask is None:
            _builder.get().store(stored, pointer, align=1)
        else:
            name = f"masked.store.{_suffix(stored.type)}.p0"
            _llvm(name, ir.VoidType(), stored, pointer, I32(1), mask.ir)

    def add(self, vector: Value, *index: Any, mask: Any = None) -> None:
        old = self.load(*index, mask=mask, lanes=len(vector), to=_element(vector.ir.type))
        self.store(old + vector, *index, mask=mask)

    def prefetch(self, *index: Any, ahead: Any = 0) -> None:
        """Start to fetch, into the cache, what lies `ahead` bytes past `index`."""
        pointer = self._pointer(index, ir.IntType(8), self.itemsize, ahead)
        _llvm("prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


def loop(start: Any, stop: Any, step: int = 1) -> Iterator[Value]:
    """`range` at run time. Python runs the body once, to emit it, so it must not `break`."""
    builder = _builder.get()
    with cgutils.for_range_slice(builder, _as(I64, start), _as(I64, stop), I64(step)) as (index, _):
        yield Value(index)
    # Unrolling loops that are already tiled would only add compile time.
    module, latch = builder.module, index.incomings[-1][1]
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = (hints, module.add_metadata(["llvm.loop.unroll.disable"]))
    latch.terminator.set_metadata("llvm.loop", hints)


@contextlib.contextmanager
def when(condition: Value) -> Iterator[None]:
    """`if` at run time."""
    with _builder.get().if_then(condition.ir):
        yield


def strips(count: Value, lanes: int = LANES) -> Iterator[tuple[Value, Any]]:
    """(start, mask) for the vectors that cover `count` entries. Full vectors have no mask."""
    whole = count - count % lanes
    for start in loop(0, whole, lanes):
        yield start, None
    with when(whole < count):
        yield whole, first_lanes(count - whole, lanes)


def vectorized(function: Callable[..., Any]) -> Any:
    """Make `function` callable from compiled code. It returns a float64 Value or nothing."""
    returns = function.__annotations__["return"] is not None

    def wrap(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return View(context, kind, value)
        if isinstance(kind, types.Integer):
            value = context.cast(builder, value, kind, types.int64)
        return Value(value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _builder.set(builder)
        pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        result = function(*(wrap(context, builder, *pair) for pair in pairs))
        return result.ir if returns else context.get_dummy_value()

    @functools.wraps(function, assigned=("__name__", "__doc__"))
    def define(typing_context: Any, *kinds: Any) -> Any:
        return (types.float64 if returns else types.void)(types.StarArgTuple(kinds)), emit

    del define.__wrapped__  # Numba must see this signature, not the wrapped function's
    return intrinsic(define)
