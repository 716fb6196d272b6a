"""From a typed learning rate to its generated code."""

import sympy as sp

from ..compiler.syntax import quote
from ..errors import InputError
from ..model.schedule import Schedule
from .analysis import _blaming
from .printing import as_formula
from .reading import read, t, z
from .switches import Expr, theta, where


def analyse_schedule(text: str) -> Schedule:
    with _blaming(f"eta: {quote(text)}", "t"):
        expression = read("eta", text, (t,))
        if expression.is_number:
            if expression.is_negative:
                raise InputError(f"eta: expected a rate of at least 0, got {quote(text)}")
            return Schedule(float(expression))
        schedule = Schedule(
            1.0, as_formula([t, z], expression.replace(lambda part: part.is_Mul, _gated)), text=text
        )
    schedule.check(0.0)
    return schedule


def _gated(product: Expr) -> Expr:
    """SymPy writes max(0, a)^p as aᵖ·θ(a)ᵖ, whose first factor is undefined where the second is 0."""
    gates = [f for f in product.args if f.is_Pow and isinstance(f.base, theta) and f.exp.is_positive]
    rest = sp.Mul(*(factor for factor in product.args if factor not in gates))
    return where(sp.Mul(*(gate.base for gate in gates)), rest, sp.S.Zero)
