"""A rule for one sign of z at a time. With z = ±|z|, SymPy resolves sgn z and θ(−xz) by itself.

Such an expression in x and |z| is called a side of the rule.
"""

import sympy as sp

from .switches import Expr, absolute, in_real_terms, theta, where
from .variables import z

LABELS = (1, -1)
size = sp.Dummy("size", positive=True)
"""|z|."""


def with_label(expression: Expr, label: int) -> Expr:
    return in_real_terms(expression.xreplace({z: label * size}))


def by_label(positive: Expr, negative: Expr, zero: Expr | None = None) -> Expr:
    """The expression in z that is `positive` for z > 0, `negative` for z < 0, and `zero` for z = 0."""
    positive, negative = (side.xreplace({size: absolute(z)}) for side in (positive, negative))
    signed = where(theta(z), positive, negative)
    return signed if zero is None else where(theta(-absolute(z)), zero, signed)
