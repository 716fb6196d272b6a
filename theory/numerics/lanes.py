"""A float32 vector of LANES examples, as a value inside kernels.

LLVM keeps it in registers and splits it into whatever vectors the machine has.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .arrays import Array
from .simd import aligned

LANES = 32


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...

    def __mul__(self, other: "Lanes") -> "Lanes": ...


Rows = NDArray[np.float32]
"""A C-contiguous array whose last axis has LANES entries. Rows are counted through all other axes."""


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, element: Any) -> None:
        super().__init__(name)
        self.vector = ir.VectorType(element, LANES)


_lanes, _wide_lanes = _LanesType("Lanes", ir.FloatType()), _LanesType("WideLanes", ir.DoubleType())
_KINDS = {types.float32: _lanes, types.float64: _wide_lanes}
_VECTOR = _lanes.vector
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _row_pointer(context: Any, builder: Any, kind: Any, rows: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, rows).data
    return builder.gep(builder.bitcast(data, _KINDS[kind.dtype].vector.as_pointer()), [row])


def _load(typing: Any, rows: Any, row: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, rows, args[0], args[1]), align=4)

    return _KINDS[rows.dtype](rows, types.intp), codegen


def _store(typing: Any, rows: Any, row: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        builder.store(args[2], _row_pointer(context, builder, rows, args[0], args[1]), align=4)
        return context.get_dummy_value()

    return types.void(rows, types.intp, _KINDS[rows.dtype]), codegen


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _filled(typing: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return _broadcast(builder, args[0])

    return _lanes(types.float32), codegen


def _widened(typing: Any, lanes: Any, scale: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        wide = builder.fpext(args[0], _wide_lanes.vector)
        return builder.fmul(wide, _broadcast(builder, args[1]), flags=["contract"])

    return _wide_lanes(_lanes, types.float64), codegen


def _narrowed(typing: Any, lanes: Any, scale: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return builder.fptrunc(builder.fmul(args[0], _broadcast(builder, args[1])), _VECTOR)

    return _lanes(_wide_lanes, types.float64), codegen


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Give lanes an arithmetic operator. A product and a sum may be fused."""

    def typer(left: Any, right: Any) -> Any:
        return left if left == right and isinstance(left, _LanesType) else None

    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, _LanesType, _LanesType)(codegen)


def _dot(typing: Any, left: Any, right: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        value = builder.call(total, [ir.FloatType()(-0.0), builder.fmul(*args)], fastmath=["reassoc"])
        return builder.fpext(value, ir.DoubleType())

    return types.float64(_lanes, _lanes), codegen


load = cast(Callable[[Rows | Array, int], Lanes], intrinsic(_load))
store = cast(Callable[[Rows | Array, int, Lanes], None], intrinsic(_store))
filled = cast(Callable[[float], Lanes], intrinsic(_filled))
widened = cast(Callable[[Lanes, float], Lanes], intrinsic(_widened))
"""The lanes times a number, in float64. Such lanes are loaded from and stored to float64 arrays."""
narrowed = cast(Callable[[Lanes, float], Lanes], intrinsic(_narrowed))
"""The way back: float64 lanes times a number, in float32."""
dot = cast(Callable[[Lanes, Lanes], float], intrinsic(_dot))
_define(operator.add, "fadd")
_define(operator.mul, "fmul")


def zero_rows(*shape: int) -> Rows:
    rows = empty_rows(*shape)
    rows[:] = 0
    return rows


def empty_rows(*shape: int) -> Rows:
    """An array of shape (*shape, LANES), aligned so that no vector straddles a cache line."""
    return aligned((*shape, LANES), np.float32)
