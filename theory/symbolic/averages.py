"""Gaussian averages of a piecewise polynomial, in closed form.

SymPy's integrator is unreliable on products of steps, so the rule is cut into its polynomial pieces
and each piece is integrated by parts.
"""

import sympy as sp

from ..compiler.generated import Formula
from .labels import by_label
from .pieces import Piece, cut_into_pieces
from .printing import as_formula
from .roots import coefficients, degree_bound
from .switches import Expr, sgn
from .variables import x, z

MAX_DEGREE = 4
MAX_PIECES = 6

mean = sp.Symbol("m", real=True)
sd = sp.Symbol("s", positive=True)
_u = sp.Dummy("u", real=True)


def polynomial_pieces(side: Expr) -> list[Piece] | None:
    pieces = cut_into_pieces(side)
    if pieces is None or len(pieces) > MAX_PIECES:
        return None
    return pieces if all(degree_bound(piece.branch, x) <= MAX_DEGREE for piece in pieces) else None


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


def closed_averages(sides: list[Expr]) -> Formula | None:
    """The generated function (m, s, z) → (E[G], E[uG], E[G²]), if the rule is a piecewise polynomial."""
    pieces = [found for found in map(polynomial_pieces, sides) if found is not None]
    if len(pieces) < len(sides):
        return None
    if (
        len(sides) == 2 and sides[0] + sides[1].xreplace({x: -x}) == 0
    ):  # one side serves both, at half the cost
        averages = conditional_averages(pieces[0])
        first, tilted, second = (by_label(a, a).xreplace({mean: sgn(z) * mean}) for a in averages)
        return as_formula([mean, sd, z], [sgn(z) * first, tilted, second])
    return as_formula([mean, sd, z], list(map(by_label, *map(conditional_averages, pieces))))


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
