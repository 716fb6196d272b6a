"""From a typed activation to its slope, the code of both, and the family that its closed forms belong to."""

import numpy as np
import sympy as sp

from ...compiler.syntax import quote
from ...model.expressions import ACTIVATIONS
from ...model.students.activation import Activation
from ...numerics.lines import REACH
from ..budget import as_input_error
from ..pieces import vanishes_piecewise
from ..printing import as_formula
from ..reading import gradient, read
from ..stability.code import code_of
from ..switches import Expr, theta
from ..variables import x, z
from .probing import require_mean_square
from .rules import analysed

_FIELDS = np.outer([-1, 1], [0.0, *np.geomspace(1e-20, 1e30, 400)])
_ROUNDING = 1e-15


def read_activation(text: str) -> tuple[Expr, Expr]:
    """g and g′."""
    g = read("activation", ACTIVATIONS.get(text, text), (x,))
    return g, gradient(g)


def analyse_activation(text: str) -> Activation:
    subject = f"activation: {quote(text)}"
    with as_input_error(subject, "x"):
        g, slope = read_activation(text)
        function = analysed(g, subject, zero_labels=False, is_loss=False)
        u = np.linspace(-REACH, REACH, 1000)
        require_mean_square(function(u[None], 1.0), u, subject)
        return Activation(
            function,
            analysed(slope, f"activation: the slope of {quote(text)}", zero_labels=False, is_loss=False),
            as_formula([x], [_code(g), _code(slope)]),
            even=vanishes_piecewise(g - g.xreplace({x: -x})),
            erf=_erf(g),
            coefficients=tuple(map(float, sp.Poly(g, x).all_coeffs()[::-1])) if _is_polynomial(g) else None,
            slopes=_slopes(g),
        )


def _code(expression: Expr) -> Expr:
    """As it was derived, if only its far tails lose digits. 1 − tanh² then reuses g."""
    careful = code_of(expression).xreplace({z: sp.S.One})
    quick, exact = (as_formula([x], code)(_FIELDS) for code in (expression, careful))
    close = np.allclose(quick, exact, rtol=_ROUNDING, atol=_ROUNDING * np.abs(_FIELDS).clip(max=1))
    return (expression if close else careful).replace(lambda part: part.is_Mul, _with_one_factor)


def _with_one_factor(product: Expr) -> Expr:
    """The compiler may not reorder a product, and would divide by √π for every field."""
    factor, rest = product.as_independent(x)
    return product if factor.is_Rational else factor.evalf(17) * rest


def _is_polynomial(g: Expr) -> bool:
    return not g.has(theta) and bool(g.is_polynomial(x))


def _slopes(g: Expr) -> tuple[float, float] | None:
    size = sp.Dummy(positive=True)
    left, right = (sp.expand(g.xreplace({x: field}) / field) for field in (-size, size))
    return (float(left), float(right)) if left.is_number and right.is_number else None


def _erf(g: Expr) -> tuple[float, float] | None:
    factor, call = g.as_independent(x, as_Add=False)
    if isinstance(call, sp.erf) and (scale := sp.sqrt(2) * call.args[0] / x).is_number:
        return float(factor), float(scale)
    return None
