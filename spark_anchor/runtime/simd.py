"""A vector of sixteen float32 for numba kernels.

numba's own vectoriser keeps accumulators in memory, and spends most of a loop over k = 50 topics
in its scalar remainder. This is LLVM's portable vector type, lowered for whatever CPU runs it.
Vectors support +, - and *. Offsets count elements from the start of a C-contiguous array of
any shape, and are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
Lowering = tuple[Signature, Callable[..., ir.Value]] | None  # None if the types do not fit
intrinsic: Any = extending.intrinsic  # its annotations keep the typing context as an argument
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, kind: types.Type):
        super().__init__(manager, kind, _VECTOR)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    room: np.ndarray = np.zeros(size + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)


@intrinsic
def load(typing: Context, array: types.Array, offset: types.Type) -> Lowering:
    """From float32, or from int16, which takes half the room in the cache."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        vector = builder.load(_address(context, builder, signature, values), align=2)
        return vector if _is_plain(array) else builder.sitofp(vector, _VECTOR)

    accepted = _is_plain(array) or _is_plain(array, types.int16)
    return (_vector(array, types.intp), emit) if accepted else None


@intrinsic
def store(typing: Context, array: types.Array, offset: types.Type, vector: types.Type) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, types.intp, _vector), emit) if _is_plain(array) else None


@intrinsic
def prefetch(typing: Context, array: types.Array, offset: types.Type) -> Lowering:
    """Start to bring an element's line into the cache. The array may be of any type."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return (types.void(array, types.intp), emit) if _is_plain(array, array.dtype) else None


@intrinsic
def spread(typing: Context, value: types.Type) -> Lowering:
    """The same number in every lane."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        first = builder.insert_element(_VECTOR(None), values[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _vector(types.float32), emit


@intrinsic
def larger(typing: Context, first: types.Type, second: types.Type) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        return _select_larger(builder, *values)

    return _vector(_vector, _vector), emit


@intrinsic
def lane_max(typing: Context, vector: types.Type) -> Lowering:
    """The largest of the lanes."""
    return types.float32(_vector), _fold_lanes(_select_larger)


@intrinsic
def lane_sum(typing: Context, vector: types.Type) -> Lowering:
    """The sum of the lanes."""
    return types.float32(_vector), _fold_lanes(ir.IRBuilder.fadd)


def _select_larger(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _fold_lanes(combine: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Return what combines a vector's two halves, again and again, down to one number."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        rest = values[0]
        width = LANES
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)(list(range(s, s + width))) for s in (0, width))
            rest = combine(builder, *[builder.shuffle_vector(rest, rest, half) for half in halves])
        return builder.extract_element(rest, _INDEX(0))

    return emit


def _is_plain(array: types.Type, dtype: types.Type = types.float32) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == dtype


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _define(operation: Callable[..., object], instruction: str) -> None:
    @type_callable(operation)
    def typer(context: Context) -> Callable[..., types.Type | None]:
        return lambda first, second: _vector if first == second == _vector else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        return getattr(builder, instruction)(*values, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)
