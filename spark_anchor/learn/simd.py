"""A weighted sum of table rows, held in vector registers.

numba keeps an array accumulator in memory, which costs a load and a store for each multiply-add.
This states the loop in LLVM's portable vector type, which is lowered for whatever CPU runs it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PANEL = 64  # floats: eight AVX2 registers, or sixteen of NEON's thirty-two


@intrinsic
def add_weighted_rows(typing: Any, target: Any, table: Any, rows: Any, weights: Any) -> Any:
    """target[:PANEL] += sum_i weights[i] * table[rows[i]], for a table of PANEL columns.

    All four are C-contiguous, and nothing is bounds-checked.
    """
    arrays = target, table, rows, weights
    if any(a.layout != "C" for a in arrays) or {target.dtype, table.dtype, weights.dtype} != {
        types.float32
    }:
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, table, rows, weights = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector, lane = ir.VectorType(ir.FloatType(), PANEL), ir.IntType(32)
        panels = builder.bitcast(table.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            row = builder.load(builder.gep(rows.data, [loop.index]))
            weight = builder.load(builder.gep(weights.data, [loop.index]))
            first = builder.insert_element(ir.Constant(vector, None), weight, lane(0))
            spread = builder.shuffle_vector(first, first, ir.VectorType(lane, PANEL)(None))
            values = builder.load(builder.gep(panels, [row]), align=4)
            term = builder.fmul(spread, values, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        pointer = builder.bitcast(target.data, vector.as_pointer())
        summed = builder.fadd(builder.load(pointer, align=4), builder.load(total))
        builder.store(summed, pointer, align=4)

    return types.void(*arrays), emit
