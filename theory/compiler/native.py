"""How a compiled kernel evaluates the user's rule and schedule.

Both arrive as plain addresses of generated C functions, so a kernel is compiled once for all rules.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..numerics.arrays import Array
from .jit import kernel


def _call(builder: Any, address: Any, returns: Any, arguments: list[Any]) -> Any:
    pointer = ir.FunctionType(returns, [argument.type for argument in arguments]).as_pointer()
    return builder.call(builder.inttoptr(address, pointer), arguments)


def _rule_at(typing: Any, address: Any, x: Any, z: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return _call(builder, args[0], ir.DoubleType(), args[1:])

    return types.float64(types.intp, types.float64, types.float64), codegen


def _rule_over(typing: Any, address: Any, x: Any, z: Any, out: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kinds = zip((x, z, out), args[1:], strict=True)
        arrays = [context.make_array(kind)(context, builder, argument) for kind, argument in kinds]
        _call(builder, args[0], ir.VoidType(), [*(array.data for array in arrays), arrays[1].nitems])
        return context.get_dummy_value()

    contiguous = all(kind.dtype == types.float64 and kind.layout == "C" for kind in (x, z, out))
    return (types.void(types.intp, x, z, out), codegen) if contiguous else None


rule_at = cast(Callable[[int, float, float], float], intrinsic(_rule_at))
"""In a kernel, `rule_at(rule.scalar_address, x, z)` is G(x, z)."""

rule_over = cast(Callable[[int, Array, Array, Array], None], intrinsic(_rule_over))
"""In a kernel, `rule_over(rule.vector_address, x, z, out)` fills `out` with G, by vector instructions.

For several units, x and `out` have a row for each."""


@kernel
def rate_at(schedule: tuple[int, float, float], t: float) -> float:
    """η(t), given `Schedule.native`."""
    address, gain, clock = schedule
    return gain * rule_at(address, clock * t, 0.0) if address else gain
