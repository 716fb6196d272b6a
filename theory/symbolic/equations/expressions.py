"""The derived expressions themselves, for checks that substitute them into other equations.

Their symbols are known by name: Q, R, Delta, d, V, W, Z, alpha, eta, gamma, lambda, Sigma and so on.
"""

from ..reading import read_rule
from ..switches import Expr
from . import infinite, macroscopic


def hebbian_expressions(batch: bool) -> list[Expr]:
    """R, d and Δ of Hebbian learning, in epsilon = exp(−ηγt) and a = (1 − epsilon)/γ."""
    return list(macroscopic.hebbian_solution(batch).values())


def infinite_expressions(rule: str) -> list[Expr] | None:
    """V, W and Z at α = ∞ in phi and sigma, if the rule is a polynomial on each quadrant."""
    return infinite.closed_form(read_rule(rule, None)[0])
