"""The symbols of the typed language."""

import sympy as sp

from .switches import Expr

x, z, t = sp.symbols("x z t", real=True)

time = sp.Symbol("t", nonnegative=True)
"""t in a rule. A schedule's own `t` is the argument of its function."""
Q = sp.Symbol("Q", positive=True)
R = sp.Symbol("R", real=True)
STATE = (time, Q, R)
TYPICAL = dict(zip(STATE, (sp.Rational(13, 10), sp.Rational(17, 10), sp.Rational(3, 5)), strict=True))
"""The state at which an expression is evaluated during its analysis."""


def state_names(expression: Expr) -> frozenset[str]:
    return frozenset(symbol.name for symbol in STATE if expression.has(symbol))
