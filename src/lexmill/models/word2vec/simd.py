"""SIMD registers as values in Numba code.

A `Vectors` is a fixed number of float32 registers of the CPU's native width. `+ - * /` work lane by lane, and
broadcast a scalar or a single register. Only portable LLVM is emitted, so the code runs on both x86 and Arm.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from lexmill.jit import TARGET, UNCHECKED_OPTIONS, compile_kernel

LANES = next((lanes for feature, lanes in (("+avx512f", 16), ("+avx", 8)) if feature in TARGET[2].split(",")), 4)
CACHE_LINE = 16  # float32 values in a cache line

_INT = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), LANES)
_ZERO = _REGISTER([0.0] * LANES)
_FUSE = ("contract",)  # Allows fused multiply-add.

_intrinsic: Any = intrinsic  # Numba's annotations ignore that callers omit the first argument.
inline = register_jitable(forceinline=True, **UNCHECKED_OPTIONS)
compile_entry_point = compile_kernel(**UNCHECKED_OPTIONS)


class Vectors(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vectors({count})")


@register_model(Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: Vectors) -> None:
        super().__init__(manager, value_type, ir.ArrayType(_REGISTER, value_type.count))


class _IntrinsicCall:
    """One call of an intrinsic, during code generation."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        self.context, self.builder, self.arg_types, self.values = context, builder, signature.args, values

    def get_registers(self, argument: int, count: int = 1) -> list[ir.Value]:
        """Return the argument's registers, repeating a single register or a scalar `count` times."""
        value_type, value = self.arg_types[argument], self.values[argument]
        if not isinstance(value_type, Vectors):
            return [self.broadcast(self.context.cast(self.builder, value, value_type, types.float32))] * count
        return cgutils.unpack_tuple(self.builder, value) * (count if value_type.count == 1 else 1)

    def broadcast(self, scalar: ir.Value) -> ir.Value:
        return self.shuffle(self.builder.insert_element(_ZERO, scalar, _INT(0)), _ZERO, [0] * LANES)

    def shuffle(self, left: ir.Value, right: ir.Value, lanes: Any) -> ir.Value:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT, LANES)(list(lanes)))

    def get_addresses(self, count: int = 1, step: int = LANES) -> list[ir.Value]:
        """For arguments (matrix, rows, column), return one address per row of a tuple, or `count` along one row."""
        matrix = self.context.make_array(self.arg_types[0])(self.context, self.builder, self.values[0])
        is_tuple = isinstance(self.arg_types[1], types.UniTuple)
        rows = cgutils.unpack_tuple(self.builder, self.values[1]) if is_tuple else [self.values[1]]
        row_type = self.arg_types[1].dtype if is_tuple else self.arg_types[1]
        width = self.builder.extract_value(matrix.shape, 1)
        column = self.context.cast(self.builder, self.values[2], self.arg_types[2], types.intp)
        starts = [self.builder.mul(self.context.cast(self.builder, row, row_type, types.intp), width) for row in rows]
        addresses = [self.builder.gep(self.builder.gep(matrix.data, [start]), [column]) for start in starts]
        return addresses if is_tuple else [self.builder.gep(addresses[0], [_INT(i * step)]) for i in range(count)]

    def load(self, address: ir.Value) -> ir.Value:
        return self.builder.load(self.builder.bitcast(address, _REGISTER.as_pointer()), align=4)

    def store(self, address: ir.Value, register: ir.Value) -> None:
        self.builder.store(register, self.builder.bitcast(address, _REGISTER.as_pointer()), align=4)


def _make_codegen(emit: Callable[[_IntrinsicCall], list[ir.Value] | None]) -> Callable[..., Any]:
    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        registers = emit(_IntrinsicCall(context, builder, signature, values))
        return context.get_dummy_value() if registers is None else cgutils.pack_array(builder, registers)

    return generate_code


def _count_registers(*arg_types: Any) -> int:
    return max(value_type.count if isinstance(value_type, Vectors | types.UniTuple) else 1 for value_type in arg_types)


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def get_typer(context: Any) -> Callable[..., Any]:
        return lambda a, b: Vectors(_count_registers(a, b)) if Vectors in (type(a), type(b)) else None

    def emit(call: _IntrinsicCall) -> list[ir.Value]:
        count = _count_registers(*call.arg_types)
        pairs = zip(call.get_registers(0, count), call.get_registers(1, count), strict=True)
        return [getattr(call.builder, instruction)(left, right, flags=_FUSE) for left, right in pairs]

    for arg_types in ((Vectors, Vectors), (Vectors, types.Number), (types.Number, Vectors)):
        lower_builtin(operation, *arg_types)(_make_codegen(emit))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@_intrinsic
def load_scalars(_: Any, matrix: Any, row: Any, column: Any, items: Any) -> Any:
    """Load `matrix[row, column : column + len(items)]` as a tuple."""
    signature = types.UniTuple(matrix.dtype, items.count)(matrix, row, column, items)
    return signature, _make_codegen(lambda call: list(map(call.builder.load, call.get_addresses(items.count, 1))))


@_intrinsic
def broadcast(_: Any, scalars: Any) -> Any:
    """Fill one register with each of a tuple of scalars."""

    def emit(call: _IntrinsicCall) -> list[ir.Value]:
        return [call.broadcast(scalar) for scalar in cgutils.unpack_tuple(call.builder, call.values[0])]

    return Vectors(scalars.count)(scalars), _make_codegen(emit)


@_intrinsic
def make_zeros(_: Any, items: Any) -> Any:
    """Return one zero register per item of a tuple."""
    return Vectors(items.count)(items), _make_codegen(lambda call: [_ZERO] * items.count)


@_intrinsic
def load(_: Any, matrix: Any, rows: Any, column: Any) -> Any:
    """Load a register from one row, or from each of a tuple of rows."""
    signature = Vectors(_count_registers(rows))(matrix, rows, column)
    return signature, _make_codegen(lambda call: [call.load(address) for address in call.get_addresses()])


@_intrinsic
def load_strip(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    """Load `len(strip)` consecutive registers of a row. A tuple's length is a compile-time constant."""
    signature = Vectors(strip.count)(matrix, row, column, strip)
    return signature, _make_codegen(lambda call: [call.load(address) for address in call.get_addresses(strip.count)])


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Store registers consecutively in a row."""

    def emit(call: _IntrinsicCall) -> None:
        for address, register in zip(call.get_addresses(_count_registers(value)), call.get_registers(3), strict=True):
            call.store(address, register)

    return types.void(matrix, row, column, value), _make_codegen(emit)


@_intrinsic
def add_to(_: Any, matrix: Any, rows: Any, column: Any, value: Any) -> Any:
    """Add along a row, or to each of a tuple of rows in turn, so that a repeated row receives both updates."""

    def emit(call: _IntrinsicCall) -> None:
        for address, register in zip(call.get_addresses(value.count), call.get_registers(3), strict=True):
            call.store(address, call.builder.fadd(call.load(address), register, flags=_FUSE))

    return types.void(matrix, rows, column, value), _make_codegen(emit)


@_intrinsic
def prefetch(_: Any, matrix: Any, rows: Any, column: Any) -> Any:
    def emit(call: _IntrinsicCall) -> None:
        for address in call.get_addresses():
            function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
            function = cgutils.get_or_insert_function(call.builder.module, function_type, "llvm.prefetch.p0")
            call.builder.call(function, [address, _INT(1), _INT(3), _INT(1)])  # Write, high locality, data cache.

    return types.void(matrix, rows, column), _make_codegen(emit)


@_intrinsic
def sum_registers(_: Any, value: Any) -> Any:
    def emit(call: _IntrinsicCall) -> list[ir.Value]:
        return [reduce(partial(call.builder.fadd, flags=_FUSE), call.get_registers(0))]

    return Vectors(1)(value), _make_codegen(emit)


@_intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    """Return the sum of the lanes of register k in lane k."""

    def emit(call: _IntrinsicCall) -> list[ir.Value]:
        registers = call.get_registers(0)
        for _ in range(LANES.bit_length() - 1):
            pairs = zip(registers[::2], [*registers[1::2], _ZERO], strict=False)
            halves = [[call.shuffle(*pair, range(odd, 2 * LANES, 2)) for odd in (0, 1)] for pair in pairs]
            registers = [call.builder.fadd(even, odd) for even, odd in halves]
        return registers

    return Vectors(-(-value.count // LANES))(value), _make_codegen(emit)


@_intrinsic
def load_lanes(_: Any, matrix: Any, row: Any, column: Any, items: Any) -> Any:
    """Load the registers that have one lane per item of a tuple."""
    count = -(-items.count // LANES)
    signature = Vectors(count)(matrix, row, column, items)
    return signature, _make_codegen(lambda call: [call.load(address) for address in call.get_addresses(count)])


@_intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    def emit(call: _IntrinsicCall) -> list[ir.Value]:
        registers = call.get_registers(0)
        for comparison, limit in ((">", *call.get_registers(1)), ("<", *call.get_registers(2))):
            masks = [call.builder.fcmp_ordered(comparison, register, limit) for register in registers]
            registers = [call.builder.select(*pair, limit) for pair in zip(masks, registers, strict=True)]
        return registers

    return value(value, low, high), _make_codegen(emit)
