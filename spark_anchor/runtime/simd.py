"""A vector of sixteen float32 for numba kernels.

numba's own vectoriser keeps accumulators in memory, and spends most of a loop over k = 50 topics
in its scalar remainder. This is LLVM's portable vector type, lowered for whatever CPU runs it.
Vectors support +, - and *. Offsets count elements from the start of a C-contiguous array of
any shape, and are not bounds-checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
intrinsic: Any = extending.intrinsic  # its annotations keep the typing context as an argument
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any):
        super().__init__(manager, kind, _VECTOR)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    room: np.ndarray = np.zeros(size + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """From float32, or from int16, which takes half the room in the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, values), align=2)
        return vector if _is_plain(array) else builder.sitofp(vector, _VECTOR)

    accepted = _is_plain(array) or _is_plain(array, types.int16)
    return (_vector(array, types.intp), emit) if accepted else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, types.intp, _vector), emit) if _is_plain(array) else None


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element's line into the cache. The array may be of any type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return (types.void(array, types.intp), emit) if _is_plain(array, array.dtype) else None


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _vector(types.float32), emit


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return _vector(_vector, _vector), emit


@intrinsic
def lane_max(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best = values[0]
        width = LANES
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)(list(range(s, s + width))) for s in (0, width))
            low, high = (builder.shuffle_vector(best, best, half) for half in halves)
            best = builder.select(builder.fcmp_ordered(">", low, high), low, high)
        return builder.extract_element(best, _INDEX(0))

    return types.float32(_vector), emit


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        width = LANES
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)(list(range(s, s + width))) for s in (0, width))
            total = builder.fadd(*[builder.shuffle_vector(total, total, half) for half in halves])
        return builder.extract_element(total, _INDEX(0))

    return types.float32(_vector), emit


def _is_plain(array: Any, dtype: Any = types.float32) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == dtype


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typer(context: Any) -> Any:
        return lambda first, second: _vector if first == second == _vector else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)
