"""The paper's macroscopic laws, and their solution for Hebbian learning."""

from functools import cache

import sympy as sp

from ...compiler.generated import Formula
from ..printing import as_formula
from ..switches import Expr
from ..variables import Q, R, t
from .matrices.laws import Form, eta, gamma
from .updates import Delta, V, W, Z, flow_laws

Q0, Delta0, alpha = sp.symbols("Q_0 Delta_0 alpha", positive=True)
R0, d = sp.symbols("R_0 d", real=True)
epsilon, a = sp.symbols("epsilon a", positive=True)


def order_parameter_laws(batch: bool) -> list[Expr]:
    """dQ/dt and dR/dt, the paper's (11)."""
    return list(flow_laws(batch, Form()).values())


def variance_law(batch: bool) -> Expr:
    """dΔ/dt for Δ = Q − R², in terms of d = ⟨(x − Ry)G⟩ = V − RW. It has no cancellation as Δ → 0."""
    dQ, dR = order_parameter_laws(batch)
    return sp.collect(sp.expand((dQ - 2 * R * dR).subs({Q: Delta + R**2, V: d + R * W})), eta, sp.factor)


def generate_laws(batch: bool) -> Formula:
    return as_formula([Q, R, V, W, Z, eta, gamma], order_parameter_laws(batch))


@cache
def hebbian_solution(batch: bool) -> dict[Expr, Expr]:
    """R, d and Δ, the paper's (19), in terms of ε = exp(−ηγt) and a = (1 − ε)/γ. W and Z are constant."""
    equations = [
        (R, order_parameter_laws(batch)[1], R0),
        (d, eta * (Z / alpha - gamma * d), 0),  # an example's own kicks add Z/α, and they decay
        (Delta, variance_law(batch), Delta0),
    ]
    solved: dict[Expr, Expr] = {}
    for unknown, law, start in equations:
        function = sp.Function("f")(t)
        equation = function.diff(t) - sp.expand(law.subs(solved)).subs(unknown, function)
        solution = sp.dsolve(equation, function, hint="1st_linear", ics={function.subs(t, 0): start})
        solved[unknown] = sp.expand(solution.rhs)
    return {unknown: _regular_at_zero_decay(solution) for unknown, solution in solved.items()}


def _regular_at_zero_decay(solution: Expr) -> Expr:
    """The same in ε and a, with no γ left in a denominator."""
    solution = sp.expand(solution.subs(t, -sp.log(epsilon) / (eta * gamma)))
    driven = solution.subs({R0: 0, Delta0: 0})
    return solution - driven + sp.collect(sp.expand(driven.subs(epsilon, 1 - gamma * a)), eta, sp.factor)


def hebbian_expressions(batch: bool) -> list[Expr]:
    """R, d and Δ of `hebbian_solution`, for checks that substitute them into other equations."""
    return list(hebbian_solution(batch).values())


def generate_hebbian() -> Formula:
    return as_formula([R0, Delta0, W, Z, alpha, epsilon, a], hebbian_expressions(batch=True))
