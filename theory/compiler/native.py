"""How a compiled kernel evaluates the user's rule, activation and schedule.

They arrive as plain addresses of generated C functions, so a kernel is compiled once for all rules.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..numerics.arrays import Array
from .jit import inlined, kernel


def _call(builder: Any, address: Any, returns: Any, arguments: list[Any]) -> Any:
    pointer = ir.FunctionType(returns, [argument.type for argument in arguments]).as_pointer()
    return builder.call(builder.inttoptr(address, pointer), arguments)


def _state(context: Any, builder: Any, kind: Any, state: Any) -> list[Any]:
    """t, Q and R, or NaN for each if the caller gave none."""
    if not isinstance(kind, types.Array):
        return [ir.Constant(ir.DoubleType(), math.nan)] * 3
    data = context.make_array(kind)(context, builder, state).data
    return [builder.load(builder.gep(data, [ir.Constant(ir.IntType(32), index)])) for index in range(3)]


def _contiguous(*kinds: Any) -> bool:
    return all(
        kind.dtype == types.float64 and kind.layout == "C" for kind in kinds if isinstance(kind, types.Array)
    )


def _rule_at(typing: Any, address: Any, x: Any, z: Any, state: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        return _call(
            builder, args[0], ir.DoubleType(), [*args[1:3], *_state(context, builder, state, args[3])]
        )

    return (
        (types.float64(types.intp, types.float64, types.float64, state), codegen)
        if _contiguous(state)
        else None
    )


def _rule_over(typing: Any, address: Any, x: Any, z: Any, out: Any, state: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kinds = zip((x, z, out), args[1:4], strict=True)
        arrays = [context.make_array(kind)(context, builder, argument) for kind, argument in kinds]
        data = [*(array.data for array in arrays), arrays[1].nitems]
        _call(builder, args[0], ir.VoidType(), [*data, *_state(context, builder, state, args[4])])
        return context.get_dummy_value()

    return (types.void(types.intp, x, z, out, state), codegen) if _contiguous(x, z, out, state) else None


def _pair_over(typing: Any, address: Any, x: Any, first: Any, second: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        kinds = zip((x, first, second), args[1:], strict=True)
        arrays = [context.make_array(kind)(context, builder, argument) for kind, argument in kinds]
        _call(builder, args[0], ir.VoidType(), [*(array.data for array in arrays), arrays[0].nitems])
        return context.get_dummy_value()

    return (types.void(types.intp, x, first, second), codegen) if _contiguous(x, first, second) else None


_call_at, _call_over, _call_pair = intrinsic(_rule_at), intrinsic(_rule_over), intrinsic(_pair_over)


@inlined
def rule_at(address: int, x: float, z: float, state: Array | None = None) -> float:
    """In a kernel, G(x, z), given `rule.scalar_address`. A stateful rule needs the array (t, Q, R)."""
    return _call_at(address, x, z, state)  # type: ignore[no-any-return]


@inlined
def rule_over(address: int, x: Array, z: Array, out: Array, state: Array | None = None) -> None:
    """In a kernel, fill `out` with G by vector instructions, given `rule.vector_address`.

    For several units, x and `out` have a row for each.
    """
    _call_over(address, x, z, out, state)


@inlined
def activate(address: int, x: Array, g: Array, slope: Array) -> None:
    """In a kernel, fill g and g′ for fields of any shape, given `activation.vector_address`."""
    _call_pair(address, x, g, slope)


@inlined
def forward(address: int, x: Array, a: Array, g: Array, slope: Array, output: Array) -> None:
    """In a kernel, `activate` the fields [K, example], and fill `output` with Σ a_i g(x_i)."""
    _call_pair(address, x, g, slope)
    if len(output) == 1:  # the loops below would take longer to set up than to run
        total = 0.0
        for unit in range(len(a)):
            total += a[unit] * g[unit, 0]
        output[0] = total
        return
    for example in range(len(output)):
        output[example] = a[0] * g[0, example]
    for unit in range(1, len(a)):
        weight = a[unit]
        for example in range(len(output)):
            output[example] += weight * g[unit, example]


@inlined
def backward(a: Array, G: Array, slope: Array, forces: Array) -> None:
    """In a kernel, fill `forces` [K, example] with G_i = G a_i g′(x_i). It may be `slope` itself."""
    if len(G) == 1:
        for unit in range(len(a)):
            forces[unit, 0] = G[0] * a[unit] * slope[unit, 0]
        return
    for unit in range(len(a)):
        weight = a[unit]
        for example in range(len(G)):
            forces[unit, example] = G[example] * weight * slope[unit, example]


@kernel
def feedback_at(address: int, state: Array) -> float:
    """The rate's factor at the state (t, Q, R), given `Update.feedback_address`."""
    return rule_at(address, 0.0, 0.0, state) if address else 1.0


@kernel
def rate_at(schedule: tuple[int, float, float], t: float) -> float:
    """η(t), given `Schedule.native`."""
    address, gain, clock = schedule
    return gain * rule_at(address, clock * t, 0.0) if address else gain
