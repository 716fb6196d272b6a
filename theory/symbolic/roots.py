"""Where an expression switches branch or has a pole, found in bounded time."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import sympy as sp
from scipy.optimize import brentq
from sympy.solvers.solveset import invert_real

from .printing import as_formula
from .switches import SWITCHES, Expr, absolute, on_side

MAX_ROOTS = 24
MAX_BRANCHES = 64
MAX_DEGREE = 12

_SCAN = np.sinh(np.linspace(-15, 15, 60_001))


class Unlocatable(Exception):
    """The roots are too many, or have no formula."""


def degree_bound(expression: Expr, variable: Expr) -> float:
    """At least the degree in `variable`, and infinite for what is not a polynomial. Nothing is expanded."""
    if not expression.has(variable) or expression == variable:
        return float(expression == variable)
    if expression.is_Add or expression.is_Mul:
        degrees = [degree_bound(part, variable) for part in expression.args]
        return max(degrees) if expression.is_Add else sum(degrees)
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return int(expression.exp) * degree_bound(expression.base, variable)
    return np.inf


def coefficients(polynomial: Expr, variable: Expr, degree: float) -> list[Expr]:
    """Taylor coefficients from the constant term up, leaving whatever else they hold unexpanded."""
    found = []
    for power in range(int(degree) + 1):
        found.append(polynomial.xreplace({variable: sp.S.Zero}) / sp.factorial(power))
        polynomial = polynomial.diff(variable)
    return found


def switch_arguments(expression: Expr, variable: Expr) -> list[Expr]:
    arguments = {switch.args[0] for switch in expression.atoms(*SWITCHES)}
    return sorted((argument for argument in arguments if argument.has(variable)), key=sp.default_sort_key)


def pole_arguments(expression: Expr, variable: Expr) -> list[Expr]:
    """The denominators and the arguments of logarithms."""
    bases = {power.base for power in expression.atoms(sp.Pow) if not power.exp.is_nonnegative}
    bases |= {call.args[0] for call in expression.atoms(sp.log)}
    return sorted((b for b in bases if b.has(variable) and not b.is_positive), key=sp.default_sort_key)


def roots(argument: Expr, variable: Expr) -> list[Expr]:
    """Every point at which `argument` can vanish. One that depends on another symbol may be spurious."""
    found = {root for branch in _branches(argument, variable) for root in _smooth_roots(branch, variable)}
    if argument.free_symbols == {variable}:
        evaluate = as_formula([variable], argument)
        real = {root: np.float64(complex(root).real) for root in found if not complex(root).imag}
        found = {root for root, at in real.items() if _vanishes_near(evaluate, at)}
    if len(found) > MAX_ROOTS:
        raise Unlocatable
    return sorted(found, key=sp.default_sort_key)


@lru_cache(16)
def poles(expression: Expr, variable: Expr) -> list[Expr]:
    """The points at which a denominator or the argument of a logarithm can vanish."""
    found = []
    for argument in pole_arguments(expression, variable):
        try:
            found += roots(argument, variable)
        except Unlocatable:  # the probing grid is then all that looks for this pole
            continue
    return list(dict.fromkeys(found))


def _vanishes_near(evaluate: Expr, point: np.float64) -> bool:
    values = evaluate(point + 1e-9 * max(abs(point), 1e-9) * np.array([-1.0, 0.0, 1.0]))
    return bool(np.abs(values).min() < 1e-9 or np.sign(values[0]) != np.sign(values[2]))


def _branches(expression: Expr, variable: Expr) -> Iterator[Expr]:
    """The smooth expressions that `expression` equals, one for each setting of its inner switches."""
    waiting = [expression]
    for _ in range(2 * MAX_BRANCHES):
        if not waiting:
            return
        current = waiting.pop()
        switches = [switch for switch in current.atoms(*SWITCHES) if switch.has(variable)]
        if switches:
            switch = min(switches, key=sp.default_sort_key)
            waiting += {current.xreplace({switch: on_side(switch, side)}) for side in (True, False)}
        elif not current.has(sp.zoo, sp.nan, sp.I):
            yield current
    raise Unlocatable


def _smooth_roots(expression: Expr, variable: Expr) -> list[Expr]:
    if not expression.has(variable) or expression.is_positive or expression.is_negative:
        return []
    if expression.is_Mul:
        return [root for factor in expression.args for root in _smooth_roots(factor, variable)]
    if expression.is_Pow and not expression.exp.has(variable):
        return _smooth_roots(expression.base, variable)
    if isinstance(expression, sp.tanh | sp.sinh | sp.atan | sp.erf):
        return _smooth_roots(expression.args[0], variable)
    if degree_bound(expression, variable) <= 2:
        constant, linear, square = coefficients(expression, variable, 2)
        if square == 0:
            return [] if linear == 0 else [-constant / linear]
        spread = sp.sqrt(linear**2 - 4 * square * constant).replace(sp.Abs, absolute)
        return [] if spread.has(sp.I) else [(sign * spread - linear) / (2 * square) for sign in (-1, 1)]
    if expression.free_symbols == {variable}:
        return _scanned_roots(expression, variable)
    return _inverted_roots(expression, variable)


def _scanned_roots(expression: Expr, variable: Expr) -> list[Expr]:
    evaluate = as_formula([variable], expression)
    signs = np.sign(evaluate(_SCAN))
    crossings = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    touches = _SCAN[1:-1][(signs[1:-1] == 0) & (signs[:-2] != 0) & (signs[2:] != 0)]
    if len(crossings) + len(touches) > MAX_ROOTS:
        raise Unlocatable
    found = [brentq(lambda at: evaluate(np.float64(at)), *_SCAN[i : i + 2], xtol=1e-15) for i in crossings]
    return [sp.Float(root, precision=53) if root else sp.S.Zero for root in [*found, *touches]]


def _inverted_roots(expression: Expr, variable: Expr) -> list[Expr]:
    """Roots of f(inner) = constant, for an invertible f such as exp or tanh."""
    inner, values = invert_real(expression, 0, variable)
    values = next((part for part in sp.preorder_traversal(values) if isinstance(part, sp.FiniteSet)), None)
    if values is None or expression.has(sp.sin, sp.cos) or degree_bound(inner, variable) > 2:
        raise Unlocatable
    values = [value.rewrite(sp.log) if value.has(sp.atanh, sp.asinh, sp.acosh) else value for value in values]
    if any(value.has(sp.erfinv, sp.erfcinv, sp.Abs, sp.sign) for value in values):
        raise Unlocatable
    return [root for value in values for root in _smooth_roots(inner - value, variable)]
