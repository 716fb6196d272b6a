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

from .simd import aligned

LANES = 32


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...

    def __mul__(self, other: "Lanes") -> "Lanes": ...


Rows = NDArray[np.float32]
"""A C-contiguous array whose last axis has LANES entries. Rows are counted through all other axes."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _row_pointer(context: Any, builder: Any, kind: Any, rows: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, rows).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


def _load(typing: Any, rows: Any, row: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, rows, args[0], args[1]), align=4)

    return _lanes(rows, types.intp), codegen


def _store(typing: Any, rows: Any, row: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        builder.store(args[2], _row_pointer(context, builder, rows, args[0], args[1]), align=4)
        return context.get_dummy_value()

    return types.void(rows, types.intp, _lanes), codegen


def _filled(typing: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), codegen


def _load_from(typing: Any, values: Any, start: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        first = builder.gep(context.make_array(values)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=4)

    return _lanes(values, types.intp), codegen


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Give lanes an arithmetic operator. A product and a sum may be fused."""

    def typer(left: Any, right: Any) -> Any:
        return _lanes if left == right == _lanes else None

    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, _lanes, _lanes)(codegen)


def _dot(typing: Any, left: Any, right: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        value = builder.call(total, [ir.FloatType()(-0.0), builder.fmul(*args)], fastmath=["reassoc"])
        return builder.fpext(value, ir.DoubleType())

    return types.float64(_lanes, _lanes), codegen


load = cast(Callable[[Rows, int], Lanes], intrinsic(_load))
store = cast(Callable[[Rows, int, Lanes], None], intrinsic(_store))
filled = cast(Callable[[float], Lanes], intrinsic(_filled))
load_from = cast(Callable[[NDArray[np.float32], int], Lanes], intrinsic(_load_from))
"""LANES neighbours in a flat array, from any start."""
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
