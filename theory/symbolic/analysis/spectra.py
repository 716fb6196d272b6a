"""From a typed spectrum to its formula in the rank k."""

import sympy as sp

from ...compiler.generated import Formula
from ...compiler.syntax import quote
from ...errors import InputError
from ..budget import as_input_error
from ..printing import as_formula
from ..reading import read
from ..variables import z


def analyse_spectrum(option: str, text: str) -> Formula:
    """A function of two arguments that ignores its second, as a schedule's is."""
    k = sp.Symbol("k", real=True)
    with as_input_error(f"{option}: {quote(text)}", "k"):
        expression = read(option, text, (k,))
        if expression.is_number and expression.is_negative:
            raise InputError(f"{option}: expected values of at least 0, got {quote(text)}")
        return as_formula([k, z], expression)
