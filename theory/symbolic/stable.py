"""An expression rewritten so that it neither overflows nor cancels at large fields.

It is split into regions, in each of which every switch and every exponent keeps its sign.
"""

from functools import lru_cache, partial

import sympy as sp

from .budget import MAX_CALLS, OverBudget, work_budget
from .roots import degree_bound
from .scaled import Arithmetic, has_exponentials
from .switches import SWITCHES, Expr, on_side, sgn, theta, where

Signs = dict[Expr, int]


class _UnknownSign(Exception):
    """Of the expression in `args[0]`, so the region must be split there."""


@lru_cache(16)
def stable(expression: Expr) -> Expr:
    """The expression itself if it has no exponentials, or is too intricate."""
    if not has_exponentials(expression):
        return expression
    exact = expression.xreplace({number: sp.Rational(number) for number in expression.atoms(sp.Float)})
    try:
        with work_budget(MAX_CALLS // 4):
            rewritten = _by_switch(exact, {})
    except OverBudget:
        return expression
    return expression if rewritten.has(sp.nan, sp.zoo, sp.I) else rewritten


def _by_switch(expression: Expr, signs: Signs) -> Expr:
    switches = [switch for switch in expression.atoms(*SWITCHES) if switch.free_symbols]
    if not switches:
        return _by_exponent(expression, signs)
    innermost = min((s for s in switches if not s.args[0].has(*switches)), key=sp.default_sort_key)
    argument = innermost.args[0]
    direction, orientation = _direction(argument)
    together = {s: side for s in switches for other, side in [_direction(s.args[0])] if other == direction}

    def region(sign: int) -> Expr:
        sign *= orientation
        resolved = {switch: on_side(switch, side == sign) for switch, side in together.items()}
        return _by_switch(expression.xreplace(resolved), signs | {direction: sign})

    gap = _by_exponent(argument, signs)
    above = region(1)
    if any(s.func == sgn or (s.func == theta and side != orientation) for s, side in together.items()):
        tie = _on_root(expression.xreplace({switch: switch.func(0) for switch in together}), argument)
        above = where(theta(-gap), _by_switch(tie, signs), above)
    return where(theta(gap), above, region(-1))


def _on_root(expression: Expr, argument: Expr) -> Expr:
    """Simplified by argument = 0, where that is easy."""
    variable, *others = argument.free_symbols
    if others or degree_bound(argument, variable) != 1:
        return expression
    value = expression.xreplace({variable: -argument.xreplace({variable: 0}) / argument.diff(variable)})
    return expression if value.has(sp.nan, sp.zoo, sp.I) else value


def _by_exponent(expression: Expr, signs: Signs) -> Expr:
    if expression.has(sp.nan, sp.zoo):
        return sp.oo  # undefined, in a region that may well be empty
    try:
        return Arithmetic(partial(_sign, signs)).rewrite(expression)
    except _UnknownSign as unknown:
        direction = unknown.args[0]
    return where(theta(direction), *(_by_exponent(expression, signs | {direction: s}) for s in (1, -1)))


def _sign(signs: Signs, value: Expr) -> int:
    if value.is_nonnegative or value.is_nonpositive:
        return 0 if value == 0 else 1 if value.is_nonnegative else -1
    direction, orientation = _direction(value)
    if direction in signs:
        return orientation * signs[direction]
    if value.is_Mul:
        return int(sp.prod(_sign(signs, factor) for factor in value.args))
    if value.is_Pow and value.exp.is_odd:
        return _sign(signs, value.base)
    try:
        of_terms = {_sign(signs, term) for term in value.args} if value.is_Add else set()
    except _UnknownSign:
        of_terms = set()
    if len(of_terms) != 1:
        raise _UnknownSign(direction)
    return of_terms.pop()


def _direction(value: Expr) -> tuple[Expr, int]:
    """One expression for all multiples of `value`, and the sign of the multiple."""
    orientation, switch = sgn(value.as_content_primitive()[1]).as_coeff_Mul()
    return (switch.args[0], int(orientation)) if isinstance(switch, sgn) else (value, 1)
