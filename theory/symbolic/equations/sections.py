"""Equations as the text, LaTeX and Python of a `Section`."""

from collections.abc import Sequence

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from ...results.derivation import Equation, Section
from ..labels import size
from ..printing import as_source, as_text
from ..switches import Expr, absolute
from ..variables import z
from .infinite import flip

Line = tuple[str, str, Expr]
"""An equation's left side as text and as LaTeX, and its right side."""


def named(values: dict[Expr, Expr]) -> list[Line]:
    return [(str(symbol), sp.latex(symbol), value) for symbol, value in values.items()]


def section(key: str, title: str, lines: list[Line], python: str) -> Section:
    equations = (
        Equation(name, text(value), f"{left} = {_Latex().doprint(value)}") for name, left, value in lines
    )
    return Section(key, title, tuple(equations), python)


def text(expression: Expr) -> str:
    return as_text(expression.xreplace({size: absolute(z)}))


_KEYWORD_FREE = {flip: sp.Symbol("lam")}  # Python reserves lambda


def python_name(expression: Expr) -> str:
    return as_text(expression.xreplace(_KEYWORD_FREE))


def source(name: str, arguments: Sequence[Expr], results: Sequence[Expr]) -> str:
    arguments, results = ([part.xreplace(_KEYWORD_FREE) for part in parts] for parts in (arguments, results))
    return as_source(name, arguments, results)


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print_absolute(self, call: Expr, exp: str | None = None) -> str:
        return rf"\left|{self._print(call.args[0])}\right|" + (f"^{{{exp}}}" if exp else "")

    def _print_Function(self, call: Expr, exp: str | None = None) -> str:
        if call.func.__name__ != "Sum":
            return str(super()._print_Function(call, exp))
        term, indices = (
            self.parenthesize(call.args[0], PRECEDENCE["Mul"], strict=True),
            map(self._print, call.args[1:]),
        )
        return rf"\left(\sum_{{{', '.join(indices)}}} {term}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_where(self, call: Expr, exp: str | None = None) -> str:
        condition, chosen, otherwise = map(self._print, call.args)
        cases = rf"{chosen} & \text{{if }} {condition} = 1 \\ {otherwise} & \text{{otherwise}}"
        return rf"\left(\begin{{cases}} {cases} \end{{cases}}\right)" + (f"^{{{exp}}}" if exp else "")
