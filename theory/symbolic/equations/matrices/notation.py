"""Equations with indices, such as Q[i, j]. Their text is also their Python, in which an index is an array."""

from collections.abc import Sequence

import sympy as sp

from ....results.derivation import Section
from ...switches import Expr
from ..sections import python_name, section

i, j, m = sp.symbols("i j m", integer=True)
"""Over the K units."""
n = sp.Symbol("n", integer=True)
"""Over the teacher's M fields."""
k, l = sp.symbols("k l", integer=True)  # noqa: E741
"""Over all K + M fields, the units' first."""
K = sp.Symbol("K", integer=True)

Sum = sp.Function("Sum")
"""Sum(term, index, …)."""
Assignments = dict[Expr, Expr]


def arrays(names: str) -> list[Expr]:
    return [sp.IndexedBase(name, real=True) for name in names.split()]


(delta,) = arrays("delta")
"""Kronecker's."""

IMPORTS = """
from numpy import arange, array, block, eye, r_
from numpy import arcsin as asin, arctan2 as atan2
from numpy.linalg import eigh, pinv"""
PREAMBLE = '''

def indices(K, M):
    """i, j and m over the units, n over the teacher's fields, k and l over both. Each has its own axis."""
    sizes = [K, K, K, M, K + M, K + M]
    return [arange(size).reshape(size, *[1] * (5 - axis)) for axis, size in enumerate(sizes)]


def Sum(term, *over):
    return (term + 0*sum(over)).sum(tuple(-index.ndim for index in over), keepdims=True)


def entries(term, *over):
    return (term + 0*sum(over)).reshape([len(index) for index in over])
'''


def at(expression: Expr, index: Expr) -> Expr:
    """An expression in i and j, on the diagonal at this index."""
    return expression.xreplace({i: index, j: index}).xreplace({delta[index, index]: sp.S.One})


def function(name: str, arguments: Sequence[object], body: Sequence[str], results: Sequence[object]) -> str:
    lines = [f"def {name}({_listed(arguments)}):", *body, f"return {_listed(results)}"]
    return "\n    ".join(lines) + "\n"


def statements(assignments: Assignments, overlaps: object = "R") -> list[str]:
    """`overlaps` names an argument of the shape [K, M]."""
    lines = [f"K, M = {overlaps}.shape", "i, j, m, n, k, l = indices(K, M)"]
    lines += ["delta = eye(K + M)"] * any(value.has(delta) for value in assignments.values())
    for left, value in assignments.items():
        lines.append(f"{left.base} = entries({python_name(value)}, {_listed(left.indices)})")
    return lines


def indexed_section(key: str, title: str, assignments: Assignments, python: str) -> Section:
    """An array dX is shown as the rate of X."""
    lines = []
    for left, value in assignments.items():
        if left.base.name.startswith("d"):
            own = arrays(left.base.name[1:])[0][left.indices]
            lines.append((f"d{own}/dt", rf"\frac{{d{sp.latex(own)}}}{{dt}}", value))
        else:
            lines.append((str(left), sp.latex(left), value))
    return section(key, title, lines, python)


def _listed(names: Sequence[object]) -> str:
    return ", ".join(name if isinstance(name, str) else python_name(name) for name in names)
