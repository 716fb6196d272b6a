"""The functions from which every non-smooth expression is built.

SymPy's own sign, Heaviside, Abs and Piecewise turn into delta functions and complex parts under
differentiation. These are real, and are differentiated almost everywhere.
"""

from typing import Any

import sympy as sp

Expr = Any
"""SymPy has no type annotations."""


def _split_scale(argument: Expr) -> tuple[Expr, Expr]:
    """The argument as a positive factor times the rest."""
    if argument.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or argument.is_real is False:
        return sp.S.One, argument
    terms = [sp.Mul.make_args(term) for term in sp.Add.make_args(argument)]
    common = [f for f in terms[0] if f.is_Symbol and f.is_positive and all(f in term for term in terms)]
    reduced = sp.Add(*(sp.Mul(*(f for f in term if f not in common)) for term in terms))
    factors = [*common, *sp.Mul.make_args(reduced)]
    scale = sp.Mul(*(abs(f) if f.is_Number else f for f in factors if f.is_Number or f.is_positive))
    rest = sp.Mul(*(sp.sign(f) if f.is_Number else f for f in factors if f.is_Number or not f.is_positive))
    return scale, rest


class _Real(sp.Function):  # type: ignore[misc]
    is_real = True

    def _eval_derivative(self, variable: Expr) -> Expr:
        return sp.S.Zero


class theta(_Real):
    """The step function, with θ(0) = 1."""

    is_nonnegative = True

    @classmethod
    def eval(cls, argument: Expr) -> Expr:
        if argument.is_nonnegative or argument.is_negative:
            return sp.S.Zero if argument.is_negative else sp.S.One
        scale, rest = _split_scale(argument)
        return None if scale == 1 else cls(rest)


class sgn(_Real):
    @classmethod
    def eval(cls, argument: Expr) -> Expr:
        if argument.is_positive or argument.is_negative or argument.is_zero:
            return sp.sign(argument)
        if argument.could_extract_minus_sign():
            return -cls(-argument)
        scale, rest = _split_scale(argument)
        return None if scale == 1 else cls(rest)


class absolute(_Real):
    is_nonnegative = True

    @classmethod
    def eval(cls, argument: Expr) -> Expr:
        if argument.is_nonnegative or argument.is_nonpositive:
            return argument if argument.is_nonnegative else -argument
        if argument.could_extract_minus_sign():
            return cls(-argument)
        scale, rest = _split_scale(argument)
        return None if scale == 1 else scale * cls(rest)

    def _eval_derivative(self, variable: Expr) -> Expr:
        return sgn(self.args[0]) * self.args[0].diff(variable)


class where(_Real):
    """`chosen` where the condition is 1, and `otherwise` where it is 0, whatever the other one is there."""

    @classmethod
    def eval(cls, condition: Expr, chosen: Expr, otherwise: Expr) -> Expr:
        if condition.is_Number:
            return otherwise if condition.is_zero else chosen
        if chosen == otherwise:
            return chosen
        if 0 in (chosen, otherwise) and _is_always_finite(chosen + otherwise):
            return condition * chosen + (1 - condition) * otherwise
        return None

    def _eval_derivative(self, variable: Expr) -> Expr:
        condition, chosen, otherwise = self.args
        return where(condition, chosen.diff(variable), otherwise.diff(variable))


class floor(sp.floor):  # type: ignore[misc]
    """For schedules. `ceil`, // and % are written with it."""

    def _eval_derivative(self, variable: Expr) -> Expr:
        return sp.S.Zero


SWITCHES = (theta, sgn, absolute)


def on_side(switch: Expr, positive: bool) -> Expr:
    """What a switch equals while its argument keeps one sign."""
    sign = sp.S.One if positive else -sp.S.One
    return {theta: (1 + sign) / 2, sgn: sign, absolute: sign * switch.args[0]}[switch.func]


def exact(expression: Expr) -> Expr:
    """With fractions in place of floats."""
    return expression.xreplace({n: sp.Rational(repr(float(n))) for n in expression.atoms(sp.Float)})


def in_real_terms(expression: Expr) -> Expr:
    """Undo what SymPy's automatic rewriting brings in: its own Abs and sign, and complex factors."""
    expression = expression.replace(sp.Abs, absolute).replace(sp.sign, sgn)
    return expression.replace(lambda part: part.is_Mul and any(map(_is_root_of_step, part.args)), _as_branch)


def _is_root_of_step(factor: Expr) -> bool:
    base, power = factor.as_base_exp()
    return bool(isinstance(base, theta) and power.is_positive and not power.is_Integer)


def _as_branch(product: Expr) -> Expr:
    """SymPy splits max(0, a)ᵖ into aᵖ·θ(a)ᵖ, whose first factor is NaN in floats where the second is 0."""
    steps, rest = sp.sift(product.args, _is_root_of_step, binary=True)
    return where(sp.Mul(*(step.base for step in steps)), sp.Mul(*rest), sp.S.Zero)


def _is_always_finite(expression: Expr) -> bool:
    powers = all(power.exp.is_Integer and power.exp > 0 for power in expression.atoms(sp.Pow))
    calls = all(isinstance(call, SWITCHES) for call in expression.atoms(sp.Function))
    return powers and calls and not expression.has(sp.oo)
