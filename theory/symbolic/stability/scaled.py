"""Symbolic arithmetic on values m·exp(s), which keeps exponentially large and small factors apart.

A product adds the exponents s, and a logarithm takes s out. A sum factors out its largest exponent, so
that a mantissa m holds only exponentials below 1. If the terms of a sum cancel as those tend to 0, as in
1 − tanh(x)², the sum is put over one denominator and expanded, and they cancel exactly.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import sympy as sp

from ..switches import Expr, absolute, where

_EXPANSIONS = 3
"""The most times that one sum is expanded. Each may uncover a cancellation inside a nested function."""
_EPSILON = sp.Float(2.0**-53)
"""Below this, log1p(y)/y rounds to 1."""

log1p, expm1, exprel, maximum = (
    sp.Function(name, real=True) for name in ("log1p", "expm1", "exprel", "maximum")
)
erfcx = sp.Function("erfcx", positive=True)
_exp = sp.Function("exp", positive=True)  # SymPy's own would merge with others, and 1/exp(−a) become exp(a)
_step = sp.Function("theta", real=True)  # `switches.theta` would spend long on seeking a sign
_expand = partial(sp.expand, power_exp=False, power_base=False, log=False)


class Scaled(NamedTuple):
    exponent: Expr
    mantissa: Expr
    """A rational function of the variables and of the placeholders of one `Arithmetic`."""


@lru_cache(1024)
def has_exponentials(expression: Expr) -> bool:
    calls = expression.atoms(sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.erf, sp.erfc)
    return any(part.free_symbols for part in [*calls, *(power.exp for power in expression.atoms(sp.Pow))])


class Arithmetic:
    """Rewrites an expression without switches, in a region where `sign` gives the sign of any argument.

    `compare` gives that of an exponent, or 0 to leave the comparison to the generated code.
    """

    def __init__(self, sign: Callable[[Expr], int], compare: Callable[[Expr], int]) -> None:
        self._sign, self._compare = sign, compare
        self._placeholders: dict[Expr, Expr] = {}
        self._values: dict[Expr, Expr] = {}  # this and the rest are by placeholder
        self._limits: dict[Expr, Expr] = {}  # at large fields
        self._unfolded: dict[Expr, Expr] = {}  # 1 + the rest, if the limit is 1
        self._exponents: dict[Expr, Expr] = {}  # s, for a small exp(s)

    def rewrite(self, expression: Expr) -> Expr:
        return self._value(self._scaled(expression))

    def _value(self, scaled: Scaled) -> Expr:
        exponent, mantissa = scaled
        if exponent.free_symbols and (sign := self._compare(exponent)):
            exponent = sign * absolute(exponent)  # so that both sides of s = 0 share one exponential
        return mantissa.xreplace(self._values) * (_exp(exponent) if exponent != 0 else 1)

    def _scaled(self, part: Expr) -> Scaled:
        if not has_exponentials(part):
            return _moderate(part)
        if part.is_Add:
            return self._sum([self._scaled(term) for term in part.args])
        if part.is_Mul:
            exponents, mantissas = zip(*map(self._scaled, part.args), strict=True)
            return Scaled(_tidy(sp.Add(*exponents)), sp.Mul(*mantissas))
        if part.is_Pow and part.exp.free_symbols:
            return self._exp(self._scaled(part.exp * sp.log(part.base)))
        if part.is_Pow:
            return self._power(self._scaled(part.base), part.exp)
        if isinstance(part, sp.exp):
            return self._exp(self._scaled(part.exp))
        if isinstance(part, sp.log):
            return self._log(self._scaled(part.args[0]))
        if isinstance(part, sp.sinh | sp.cosh):
            return self._scaled(part.rewrite(part.func, sp.exp, deep=False))
        if isinstance(part, sp.tanh | sp.erf | sp.erfc):
            return self._saturating(part.func, self.rewrite(part.args[0]))
        return _moderate(self._placeholder(part.func(*map(self.rewrite, part.args))))

    def _sum(self, terms: list[Scaled], expansions: int = _EXPANSIONS) -> Scaled:
        terms = [term for term in terms if term.mantissa != 0]
        if not terms:
            return _moderate(sp.S.Zero)
        top = reduce(self._larger, (term.exponent for term in terms))
        total = sp.Add(*(mantissa * self._small(_tidy(exponent - top)) for exponent, mantissa in terms))
        limit = total.xreplace(self._limits)
        if expansions and _expand(limit) == 0:
            numerator, denominator = sp.fraction(sp.together(total.xreplace(self._unfolded)))
            exponent, mantissa = self._sum(self._by_exponent(numerator), expansions - 1)
            return Scaled(_tidy(top + exponent), mantissa / denominator) if mantissa else _moderate(mantissa)
        small = (limit - total) / limit
        if small in self._exponents:  # 1 − exp(s) cancels near s = 0
            total = limit * self._near_one(-expm1(-absolute(self._exponents[small])), -small)
        return Scaled(top, total)

    def _larger(self, first: Expr, second: Expr) -> Expr:
        gap = _tidy(second - first)
        sign = self._compare(gap)
        if sign or gap == 0:
            return second if sign > 0 else first
        return maximum(first, second)

    def _by_exponent(self, polynomial: Expr) -> list[Scaled]:
        groups: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
        for term in sp.Add.make_args(_expand(polynomial)):
            powers = {base: power for base, power in term.as_powers_dict().items() if base in self._exponents}
            exponent = sp.Add(*(power * self._exponents[base] for base, power in powers.items()))
            groups[_tidy(exponent)] += term.xreplace(dict.fromkeys(powers, sp.S.One))
        return [Scaled(*group) for group in groups.items()]

    def _power(self, base: Scaled, power: Expr) -> Scaled:
        exponent, mantissa = base
        if power.is_Integer:
            return Scaled(power * exponent, mantissa**power)
        if mantissa.xreplace(self._limits) == 1:
            logarithm = self._log(_moderate(mantissa))
            near_one = self._exp(Scaled(logarithm.exponent, power * logarithm.mantissa))
            return Scaled(power * exponent + near_one.exponent, near_one.mantissa)
        return Scaled(power * exponent, self._placeholder(mantissa.xreplace(self._values) ** power))

    def _exp(self, argument: Scaled) -> Scaled:
        value = self._value(argument)
        if self._compare(argument.exponent) >= 0:
            return Scaled(value, sp.S.One)
        ratio = self._placeholder(exprel(value), sp.S.One)
        rest = self._small(argument.exponent) * argument.mantissa * ratio
        return _moderate(self._near_one(sp.exp(value), rest))

    def _log(self, argument: Scaled) -> Scaled:
        exponent, mantissa = argument
        limit, whole = mantissa.xreplace(self._limits), mantissa.xreplace(self._values)
        if not (limit.is_number and limit.is_positive):
            return _moderate(exponent + self._placeholder(sp.log(whole)))
        rest = self._sum([_moderate(mantissa / limit), _moderate(-sp.S.One)])
        y = self._value(rest)
        accurate = log1p(y) if y.is_positive else where(_step(2 * y + 1), log1p(y), sp.log(whole / limit))
        resolved = _step(absolute(y, evaluate=False) - _EPSILON)
        ratio = self._placeholder(where(resolved, accurate / y, 1), sp.S.One)
        return self._sum([_moderate(exponent + sp.log(limit)), Scaled(rest.exponent, rest.mantissa * ratio)])

    def _saturating(self, function: Expr, argument: Expr) -> Scaled:
        sign, size = self._sign(argument), absolute(argument)
        if function == sp.tanh:
            small = self._small(-2 * sign * argument)
            return _moderate(sign * self._near_one(sp.tanh(size), -2 * small / (1 + small)))
        exponent, mantissa = -(argument**2), self._placeholder(erfcx(size))
        if function == sp.erfc and sign > 0:
            return Scaled(exponent, mantissa)
        erf = sign * self._near_one(sp.erf(size), -self._small(exponent) * mantissa)
        return _moderate(erf if function == sp.erf else 1 - erf)

    def _small(self, exponent: Expr) -> Expr:
        """exp(s), for s ≤ 0."""
        if exponent.is_number:
            return sp.exp(exponent)
        if exponent.has(maximum):  # it may be the largest term, and so has no limit
            return self._placeholder(_exp(exponent))
        placeholder = self._placeholder(_exp(-absolute(exponent)), sp.S.Zero)
        self._exponents[placeholder] = exponent
        return placeholder

    def _near_one(self, value: Expr, rest: Expr) -> Expr:
        """A placeholder for `value` = 1 + `rest`, where `rest` tends to 0 at large fields."""
        placeholder = self._placeholder(value, sp.S.One)
        self._unfolded[placeholder] = 1 + rest
        return placeholder

    def _placeholder(self, value: Expr, limit: Expr | None = None) -> Expr:
        """A symbol for `value`, which SymPy then leaves as it is."""
        symbol = self._placeholders.setdefault(value, sp.Symbol(f"held{len(self._placeholders)}", real=True))
        self._values[symbol] = value
        if limit is not None:
            self._limits[symbol] = limit
        return symbol


def _moderate(mantissa: Expr) -> Scaled:
    """A value that is neither exponentially large nor small."""
    return Scaled(sp.S.Zero, mantissa)


@lru_cache(1024)
def _tidy(exponent: Expr) -> Expr:
    """Expanded, if terms then cancel."""
    return min(exponent, _expand(exponent), key=sp.count_ops) if exponent.is_Add else exponent
