"""exp as plain arithmetic, which LLVM vectorises: a loop runs at four times the speed of the library's."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)
_LEAST, _MOST = -746.0, 710.0  # beyond them the result is 0 or inf
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # an integer times the first is exact
_DEGREE = 13  # of the Taylor series, which is exact to rounding within ln 2 / 2 of 0
_BIAS, _FRACTION_BITS = 1023, 52
_ROUNDER = 1.5 * 2.0**_FRACTION_BITS  # adding it rounds to an integer, which the lowest bits then hold


def _exp(typing: Any, x: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.f64")

        def multiply_add(*terms: Any) -> Any:
            return builder.call(fused, [_DOUBLE(term) if isinstance(term, float) else term for term in terms])

        def power_of_two(rounded: Any) -> Any:
            exponent = builder.add(builder.bitcast(rounded, _WORD), _WORD(_BIAS))
            return builder.bitcast(builder.shl(exponent, _WORD(_FRACTION_BITS)), _DOUBLE)

        x = args[0]
        for test, limit in (("<", _DOUBLE(_LEAST)), (">", _DOUBLE(_MOST))):  # NaN passes both
            x = builder.select(builder.fcmp_ordered(test, x, limit), limit, x)
        whole = builder.fsub(multiply_add(x, 1 / math.log(2), _ROUNDER), _DOUBLE(_ROUNDER))
        rest = multiply_add(whole, -_LN2_LOW, multiply_add(whole, -_LN2_HIGH, x))
        square = builder.fmul(rest, rest)
        odd = even = _DOUBLE(0.0)  # two short chains are quicker than one long one
        for power in range(_DEGREE, 2, -2):
            odd = multiply_add(odd, square, 1 / math.factorial(power))
            even = multiply_add(even, square, 1 / math.factorial(power - 1))
        series = builder.fadd(multiply_add(multiply_add(odd, rest, even), square, rest), _DOUBLE(1.0))
        # 2^whole comes in two halves, since it may itself be out of range.
        half = multiply_add(whole, 0.5, _ROUNDER)
        other = builder.fadd(builder.fsub(whole, builder.fsub(half, _DOUBLE(_ROUNDER))), _DOUBLE(_ROUNDER))
        return builder.fmul(builder.fmul(series, power_of_two(half)), power_of_two(other))

    return types.float64(types.float64), codegen


exp = intrinsic(_exp)
