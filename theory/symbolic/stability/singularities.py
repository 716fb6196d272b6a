"""Removable singularities, such as that of x/(1 − exp(−x)), bridged by a polynomial on each side."""

from collections.abc import Callable
from itertools import product

import mpmath
import numpy as np
import sympy as sp
from numpy.polynomial import Chebyshev, Polynomial

from ..labels import size
from ..roots import degree_bound, pole_arguments
from ..switches import Expr, absolute, theta, where
from ..variables import STATE, x

_WIDTHS = (2.0**-3, 2.0**-6, 2.0**-9, 2.0**-12, 0.0)
"""Of a bridge. The widest that fits is best, as rounding grows toward the point. 0 serves x·log|x|."""
_DEGREE = 11
_FIT = 1e-14
"""The relative error of a fit: a little above the rounding of its coefficients."""
_DIGITS, _CLOSE, _CLOSER = 400, 1e-60, 1e-70
"""A limit is taken at these distances, with enough digits for a cancellation of fifth order."""

_offset = sp.Symbol("offset", real=True)
_SWITCHES = {
    "theta": lambda a: int(a >= 0),
    "sgn": mpmath.sign,
    "absolute": abs,
    "where": lambda condition, chosen, otherwise: chosen if condition else otherwise,
}


class _NoFit(Exception):
    """There is no limit, or the interval is too wide."""


def bridged(code: Expr, side: Expr, point: Expr) -> Expr:
    """`code`, which computes one label's `side`, mended near `point` if it has finite limits there."""
    for width, slope in product(_WIDTHS, (1, size, 1 / size) if side.has(size) else (1,)):
        shifted = side.xreplace({x: point + _offset / slope})
        shifted = shifted.replace(lambda part: degree_bound(part, _offset) == 1, sp.expand_mul)
        try:
            near = _fitted(sp.factor_terms(shifted), width)
        except _NoFit:
            continue
        return where(theta(width - absolute(_offset)), near, code).xreplace({_offset: slope * (x - point)})
    return code


def _fitted(part: Expr, width: float) -> Expr:
    """With polynomials for the largest parts that have a denominator and are free of |z|."""
    if not pole_arguments(part, _offset):
        return part
    if not part.has(size, *STATE):
        function = sp.lambdify(_offset, part, [_SWITCHES, "mpmath"], docstring_limit=0)
        return where(theta(_offset), *(_polynomial(function, sign, width) for sign in (1, -1)))
    if part.is_Add or part.is_Mul:
        free, rest = part.as_independent(size, *STATE, as_Add=part.is_Add)
        return part.func(*(_fitted(piece, width) for piece in (free, *part.func.make_args(rest))))
    if part.is_Pow and part.exp.is_negative and part.base.xreplace({_offset: 0}) == 0:
        raise _NoFit
    return part.func(*(_fitted(piece, width) for piece in part.args))


def _polynomial(function: Callable[[Expr], Expr], sign: int, width: float) -> Expr:
    def values(distances: Expr) -> Expr:
        try:
            with mpmath.workdps(_DIGITS):  # a branch may be complex on the side where it is not taken
                return np.array([complex(function(mpmath.mpf(sign * at))).real for at in distances])
        except (ArithmeticError, TypeError):  # TypeError: a condition is complex
            raise _NoFit from None

    close, limit = values([_CLOSE, _CLOSER])
    limit = 0.0 if abs(limit) < abs(close) / 2 else limit
    if not abs(close - limit) <= _FIT * (1 + abs(limit)):
        raise _NoFit
    if not width:
        return sp.Float(limit)
    fit = Chebyshev.interpolate(values, _DEGREE, [0, width])
    if not np.abs(fit.coef[-2:]).max() <= _FIT * np.abs(fit.coef).max():
        raise _NoFit
    total = sp.S.Zero
    for coefficient in reversed([limit, *fit.convert(kind=Polynomial).coef[1:]]):
        total = total * sign * _offset + coefficient
    return total
