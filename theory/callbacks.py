"""A generated formula as machine code, for the functions of `native` to call."""

import math
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from .generated import Formula
from .jit import compile_callback

_ZERO, _ONE = ir.Constant(ir.DoubleType(), 0.0), ir.Constant(ir.DoubleType(), 1.0)


# As selects these have no branches, which a sign that is right half of the time would mispredict.
def _theta(typing: Any, x: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return builder.select(builder.fcmp_ordered(">=", args[0], _ZERO), _ONE, _ZERO)

    return types.float64(types.float64), codegen


def _sgn(typing: Any, x: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        sides = [builder.select(builder.fcmp_ordered(test, args[0], _ZERO), _ONE, _ZERO) for test in "><"]
        return builder.fsub(*sides)

    return types.float64(types.float64), codegen


def _where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return builder.select(builder.fcmp_ordered("!=", args[0], _ZERO), args[1], args[2])

    return types.float64(types.float64, types.float64, types.float64), codegen


_NAMES = ["sqrt", "exp", "log", "erf", "erfc", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"]
_VOCABULARY = {name: getattr(math, name) for name in _NAMES} | {
    "theta": intrinsic(_theta),
    "sgn": intrinsic(_sgn),
    "where": intrinsic(_where),
}


@cache  # the code must outlive every kernel that holds its address
def scalar_callback(formula: Formula) -> Any:
    """double f(double, double)."""
    signature = types.float64(types.float64, types.float64)
    return compile_callback(formula.define(_VOCABULARY), signature, __name__)


@cache
def vector_callback(formula: Formula) -> Any:
    """void f(double *x, double *z, double *out, intp count)."""
    scalar = register_jitable(error_model="numpy", forceinline=True)(formula.define(_VOCABULARY))

    def over_arrays(x: Any, z: Any, out: Any, count: int) -> None:
        for index in range(count):
            out[index] = scalar(x[index], z[index])

    over_arrays.__qualname__ = f"{scalar.__qualname__}_over_arrays"
    pointer = types.CPointer(types.float64)
    signature = types.void(pointer, pointer, pointer, types.intp)
    return compile_callback(over_arrays, signature, __name__)
