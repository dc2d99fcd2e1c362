"""Operations that Numba does not vectorize well. LLVM splits their vectors into those of the CPU's width."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_intrinsic: Any = intrinsic(prefer_literal=True)  # Numba's annotations ignore that callers omit the first argument.
_INT = ir.IntType(32)
_FUSE = ("contract",)  # Allows fused multiply-add.


@_intrinsic
def store_weighted_sum(_: Any, width: Any, arguments: Any) -> Any:
    """Set `output[row, strip] = weights[start:stop] @ matrix[indices[start:stop], strip]`, without bounds checks.

    `strip` is `column : column + width`, and `width` is a constant. `arguments` is the tuple
    (start, stop, indices, weights, matrix, output, row, column), whose matrices are C-contiguous.
    """

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        start, stop, *arrays, row, column = cgutils.unpack_tuple(builder, values[1])
        indices, weights, matrix, output = (
            context.make_array(array_type)(context, builder, array)
            for array_type, array in zip(arguments[2:6], arrays, strict=True)
        )
        vector_type = ir.VectorType(context.get_value_type(arguments[4].dtype), width.literal_value)
        zeros, first_lanes = vector_type(None), ir.VectorType(_INT, vector_type.count)(None)

        def get_strip_address(array: Any, row_index: ir.Value) -> ir.Value:
            offset = builder.add(builder.mul(row_index, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [offset]), vector_type.as_pointer())

        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, stop, start) as loop:
            index, weight = (builder.load(builder.gep(array.data, [loop.index])) for array in (indices, weights))
            strip = builder.load(get_strip_address(matrix, builder.zext(index, row.type)), align=4)
            factors = builder.shuffle_vector(builder.insert_element(zeros, weight, _INT(0)), zeros, first_lanes)
            term = builder.fmul(factors, strip, flags=_FUSE)
            builder.store(builder.fadd(builder.load(total), term, flags=_FUSE), total)
        builder.store(builder.load(total), get_strip_address(output, row), align=4)
        return context.get_dummy_value()

    return types.void(width, arguments), generate_code


@_intrinsic
def get_max(_: Any, left: Any, right: Any) -> Any:
    """Return the larger of two floats, or either if one is NaN. Unlike `max`, it vectorizes in a reduction."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        flags = ("nnan", "nsz")
        return builder.select(builder.fcmp_ordered(">", *values, flags=flags), *values, flags=flags)

    return left(left, left), generate_code
