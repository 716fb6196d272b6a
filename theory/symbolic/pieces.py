"""One label's rule, cut at its breakpoints into smooth pieces."""

from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from ..model.schedule import Schedule
from .labels import size
from .printing import as_formula
from .roots import MAX_ROOTS, Unlocatable, roots, switch_arguments
from .switches import SWITCHES, Expr, absolute, on_side, theta, where
from .variables import TYPICAL, t, time, x, z


class Piece(NamedTuple):
    low: Expr
    high: Expr
    branch: Expr


def breakpoints(side: Expr) -> list[Expr]:
    """The x at which one label's rule switches branch, as expressions in |z|. An absent one is infinite."""
    points: dict[Expr, Expr] = {}
    for argument in switch_arguments(side, x):
        for root in roots(argument, x):
            miss = sp.S.Zero if argument.free_symbols == {x} else argument.xreplace({x: root})
            if not miss.has(sp.zoo, sp.nan, sp.I):
                present = sp.S.One if vanishes(miss) else theta(1e-9 - absolute(miss))
                points[root] = 1 - (1 - points.get(root, sp.S.Zero)) * (1 - present)
    if len(points) > MAX_ROOTS:
        raise Unlocatable
    return [where(present, root, sp.oo) for root, present in points.items() if present != 0]


def time_breakpoints(expressions: list[Expr]) -> tuple[float, ...]:
    """The times at which any of them switches branch, whatever the other variables are."""
    arguments = {argument for expression in expressions for argument in switch_arguments(expression, time)}
    found = {
        root for argument in arguments if argument.free_symbols == {time} for root in roots(argument, time)
    }
    return tuple(sorted({float(root) for root in found if root > 0}))


def time_shapes(expression: Expr) -> tuple[Schedule, ...]:
    """Each largest part that depends on t alone, made positive so that it can be resolved like a schedule."""
    if expression.free_symbols != {time}:
        return tuple(dict.fromkeys(shape for part in expression.args for shape in time_shapes(part)))
    return (Schedule(1.0, as_formula([t, z], 1 + expression.xreplace({time: t}) ** 2)),)


def cut_into_pieces(side: Expr) -> list[Piece] | None:
    """The pieces from left to right, or None if they are not the same pieces for every |z|."""
    points, typical = breakpoints(side), {size: sp.S.One} | TYPICAL
    if not all(point.xreplace(typical).is_real and not point.has(where) for point in points):
        return None
    points.sort(key=lambda point: float(point.xreplace(typical)))
    if not all((high - low).is_positive for low, high in pairwise(points)):
        return None
    if any(
        argument.has(*TYPICAL) and not _crosses_simply(argument) for argument in switch_arguments(side, x)
    ):
        return None
    pieces = [
        Piece(low, high, _branch_at(side, typical | {x: _between(low, high).xreplace(typical)}))
        for low, high in pairwise([-sp.oo, *points, sp.oo])
    ]
    return None if any(piece.branch.has(sp.zoo, sp.nan, sp.oo) for piece in pieces) else pieces


def vanishes(expression: Expr) -> bool:
    """True only if the expression is zero. A zero that it misses costs speed, not accuracy."""
    if expression == 0:
        return True
    sums = len(expression.atoms(sp.Add))
    small_powers = all(abs(p.exp) <= 4 for p in expression.atoms(sp.Pow) if p.exp.is_Number)
    return bool(sums <= 6 and small_powers and sp.expand(expression, power_exp=False, log=False) == 0)


def vanishes_piecewise(expression: Expr) -> bool:
    """Like `vanishes`, but the values at the breakpoints themselves do not count."""
    if vanishes(expression):
        return True
    try:
        pieces = cut_into_pieces(expression)
    except Unlocatable:
        return False
    return pieces is not None and all(vanishes(piece.branch) for piece in pieces)


def _crosses_simply(argument: Expr) -> bool:
    """Whether a switch changes in the same direction at every state."""
    slope = argument.diff(x)
    return bool(slope.is_positive or slope.is_negative)


def _between(low: Expr, high: Expr) -> Expr:
    if low.is_infinite:
        return sp.S.Zero if high.is_infinite else high - 1
    return low + 1 if high.is_infinite else (low + high) / 2


def _branch_at(expression: Expr, point: dict[Expr, Expr]) -> Expr:
    def resolve(switch: Expr) -> Expr:
        return on_side(switch, bool(switch.args[0].xreplace(point).is_nonnegative))

    return expression.replace(lambda part: isinstance(part, SWITCHES) and part.has(x), resolve)
