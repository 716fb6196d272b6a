"""Gaussian averages of a piecewise polynomial, in closed form.

SymPy's integrator is unreliable on products of steps, so the rule is cut into its polynomial pieces
and each piece is integrated by parts.
"""

from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from ..generated import Formula
from .labels import by_label, size
from .printing import as_formula
from .reading import x, z
from .roots import coefficients, degree_bound
from .switches import SWITCHES, Expr, on_side, sgn

MAX_DEGREE = 4
MAX_PIECES = 6

mean = sp.Symbol("m", real=True)
sd = sp.Symbol("s", positive=True)
_u = sp.Dummy("u", real=True)


class Piece(NamedTuple):
    low: Expr
    high: Expr
    polynomial: Expr


def polynomial_pieces(side: Expr, points: list[Expr]) -> list[Piece] | None:
    """One label's rule between its breakpoints, in the order that they have at |z| = 1."""
    typical = {size: sp.S.One}
    if len(points) >= MAX_PIECES or not all(point.xreplace(typical).is_real for point in points):
        return None
    ends = [-sp.oo, *sorted(points, key=lambda point: float(point.xreplace(typical))), sp.oo]
    pieces = []
    for low, high in pairwise(ends):
        polynomial = _branch_at(side, typical | {x: _between(low, high).xreplace(typical)})
        if polynomial.has(sp.zoo, sp.nan, sp.oo) or degree_bound(polynomial, x) > MAX_DEGREE:
            return None
        pieces.append(Piece(low, high, polynomial))
    return pieces


def conditional_averages(pieces: list[Piece]) -> list[Expr]:
    """E[G], E[uG] and E[G²] for x = m + s·u, with u standard normal."""
    totals = [sp.S.Zero] * 3
    for low, high, polynomial in pieces:
        value = polynomial.xreplace({x: mean + sd * _u})
        limits = [end if end.is_infinite else (end - mean) / sd for end in (low, high)]
        for index, integrand in enumerate([value, _u * value, value**2]):
            terms = coefficients(integrand, _u, degree_bound(integrand, _u))
            totals[index] += sum(term * _moment(power, *limits) for power, term in enumerate(terms))
    return totals


def closed_averages(sides: list[Expr], points: list[list[Expr]]) -> Formula | None:
    """The generated function (m, s, z) → (E[G], E[uG], E[G²]), if the rule is a piecewise polynomial."""
    positive = polynomial_pieces(sides[0], points[0])
    negative = polynomial_pieces(sides[1], points[1])
    if positive is None or negative is None:
        return None
    averages = conditional_averages(positive)
    if sides[0] + sides[1].xreplace({x: -x}) == 0:  # one side serves both, at half the cost
        first, tilted, second = (by_label(a, a).xreplace({mean: sgn(z) * mean}) for a in averages)
        return as_formula([mean, sd, z], [sgn(z) * first, tilted, second])
    return as_formula([mean, sd, z], list(map(by_label, averages, conditional_averages(negative))))


def _between(low: Expr, high: Expr) -> Expr:
    if low.is_infinite:
        return sp.S.Zero if high.is_infinite else high - 1
    return low + 1 if high.is_infinite else (low + high) / 2


def _branch_at(expression: Expr, point: dict[Expr, Expr]) -> Expr:
    def resolve(switch: Expr) -> Expr:
        return on_side(switch, bool(switch.args[0].xreplace(point).is_nonnegative))

    return expression.replace(lambda part: isinstance(part, SWITCHES) and part.has(x), resolve)


def _moment(power: int, low: Expr, high: Expr) -> Expr:
    """∫ uᵖ 𝒩(u) du from `low` to `high`."""
    if power == 0:  # each tail is written so that it keeps its relative accuracy
        return _tail(-high) if low.is_infinite else _tail(low) - _tail(high)

    def boundary(end: Expr) -> Expr:
        return 0 if end.is_infinite else end ** (power - 1) * sp.exp(-(end**2) / 2) / sp.sqrt(2 * sp.pi)

    by_parts = (power - 1) * _moment(power - 2, low, high) if power > 1 else 0
    return boundary(low) - boundary(high) + by_parts


def _tail(end: Expr) -> Expr:
    return sp.erfc(end) / 2 if end.is_infinite else erfc(end / sp.sqrt(2)) / 2


class erfc(sp.Function):  # type: ignore[misc]
    """SymPy's erfc turns erfc(−a) into 2 − erfc(a), which loses a small tail to rounding."""

    def _eval_evalf(self, precision: int) -> Expr:
        return sp.erfc(self.args[0])._eval_evalf(precision)
