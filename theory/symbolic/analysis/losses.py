"""The loss of a typed rule, −∫₀ˣ G dx: in closed form for a piecewise polynomial, or else by quadrature."""

import textwrap

import numpy as np
import sympy as sp

from ...compiler.generated import Formula
from ...model.rule import BENDS, Rule
from ...numerics.quadrature import panels
from ..averages import polynomial_pieces
from ..labels import LABELS, by_label, with_label
from ..roots import coefficients, degree_bound
from ..switches import Expr, theta, where
from ..variables import x

_ORDER = 6

# From the lower of 0 and x to the higher, one panel at a time. It runs in NumPy and in Numba alike.
_QUADRATURE = """def formula(x, z):
{force}{breakpoints}    points = breakpoints(z)
    low, end, total = -maximum(-x, 0.0), maximum(x, 0.0), 0.0*x*z
    for _ in range({count}):
        high = end
        for point in {bends}:
            high = where(1.0*(low < point)*(point < high), point, high)
{own_cuts}        for node, weight in {nodes}:
            total = total + weight*(high - low)*force(low + node*(high - low), z)
        low = high
    return -sgn(x)*total
"""
_OWN_CUT = "        high = where(1.0*(low < points[{0}])*(points[{0}] < high), points[{0}], high)\n"


def closed_loss(rule: Expr, zero_labels: bool = False) -> Expr | None:
    sides = [_integral(with_label(rule, label)) for label in (*LABELS, *[0] * zero_labels)]
    return None if any(side is None for side in sides) else by_label(*sides)


def _integral(side: Expr) -> Expr | None:
    pieces = polynomial_pieces(side)
    if pieces is None:
        return None

    def primitive(branch: Expr, at: Expr) -> Expr:
        terms = coefficients(branch, x, degree_bound(branch, x))
        return -sum(term * at ** (power + 1) / (power + 1) for power, term in enumerate(terms))

    total = last = primitive(pieces[0].branch, x)
    for low, _, branch in pieces[1:]:
        last = last.xreplace({x: low}) + primitive(branch, x) - primitive(branch, low)
        total = where(theta(x - low), last, total)
    return total - total.xreplace({x: sp.S.Zero})


def loss_by_quadrature(rule: Rule) -> Formula:
    def inner(formula: Formula, name: str) -> str:
        return textwrap.indent(formula.source.replace("def formula", f"def {name}"), "    ")

    own = rule.breakpoints(1.0).size
    source = _QUADRATURE.format(
        force=inner(rule.formula, "force"),
        breakpoints=inner(rule.breakpoint_formula, "breakpoints"),
        count=1 + own + int((BENDS > 0).sum()),
        bends=tuple(BENDS.tolist()),
        own_cuts="".join(map(_OWN_CUT.format, range(own))),
        nodes=tuple(map(tuple, np.transpose(panels(np.array([0.0, 1.0]), _ORDER)).tolist())),
    )
    return Formula(source)
