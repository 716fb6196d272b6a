"""Identities that SymPy reduces to zero.

The laws come from `theory`, as the very functions that the solvers call. Only the paper's side is typed here.
"""

from typing import Any

import sympy as sp

from dynrep.theory import hebbian_expressions, infinite_expressions, laws

from ..framework.check import Evidence, check
from ..framework.evidence import Comparison
from ..framework.lab import Lab

Expr = Any

t, alpha, eta, gamma, Q, Q0, Delta, Z, phi = sp.symbols("t alpha eta gamma Q Q_0 Delta Z phi", positive=True)
x, y, R, R0, U, V, W, flip = sp.symbols("x y R R_0 U V W flip", real=True)
sigma = sp.Symbol("sigma", positive=True)

_MODES = {"on-line": False, "batch": True}
_EXACTLY = "None. The value shown is the number of terms that are left after simplification."


def _vanishes(subject: str, quantity: str, residual: Expr) -> Comparison:
    left = sp.simplify(sp.expand(residual))
    return Comparison(subject, quantity, 0, 0 if left == 0 else len(sp.Add.make_args(left)), 0)


def _with(expression: Expr, **meanings: Expr) -> Expr:
    """One of the theory's expressions, with each of its symbols replaced by name."""
    return expression.subs({s: meanings[s.name] for s in expression.free_symbols}, simultaneous=True)


@check(
    "symbolic/gaussian-ansatz",
    "At α = ∞, a Gaussian x of mean Ry and variance Q − R² solves the field equation (12), "
    "for any rule, when Q and R follow the derived laws.",
    _EXACTLY,
)
def gaussian_ansatz(lab: Lab) -> Evidence:
    P = sp.exp(-((x - R * y) ** 2) / (2 * Delta)) / sp.sqrt(2 * sp.pi * Delta)
    Phi = (x - R * y) / Delta
    drift = U * (x - R * y) + W * y - gamma * x + (V - R * W - Delta * U) * Phi
    for mode, batch in _MODES.items():
        dQ, dR = laws(batch)(Delta + R**2, R, V, W, Z, eta, gamma)
        change = P.diff(R) * dR + P.diff(Delta) * (dQ - 2 * R * dR)
        diffusion = 0 if batch else eta**2 * Z / 2 * P.diff(x, 2)
        yield _vanishes(mode, "∂P/∂t", (change - diffusion + eta * (P * drift).diff(x)) / P)


def _averages(rule: str, flip: Expr, sigma: Expr) -> list[Expr]:
    derived = infinite_expressions(rule) or []
    return [_with(part, Q=Q, phi=phi, sigma=sigma, **{"lambda": flip}) for part in derived]


def _noise_free_averages() -> dict[str, list[Expr]]:
    """V, W and Z at α = ∞, with φ the angle between student and teacher."""
    length, cos, sin, signal = sp.sqrt(Q), sp.cos(phi), sp.sin(phi), sp.sqrt(2 / sp.pi)
    wrong_squares = Q * (phi - sin * cos) / sp.pi
    return {
        "hebbian": [signal * length * cos, signal, 1],
        "perceptron": [-length * (1 - cos) * signal / 2, (1 - cos) * signal / 2, phi / sp.pi],
        "adatron": [-wrong_squares, length * (sin - phi * cos) / sp.pi, wrong_squares],
        "linear": [signal * length * cos - Q, signal - length * cos, 1 - 2 * signal * length * cos + Q],
    }


@check(
    "symbolic/noise-free",
    "As λ → 0 and Σ → 0, the derived V, W and Z at α = ∞ become those of the noise-free theory (18).",
    _EXACTLY,
)
def noise_free(lab: Lab) -> Evidence:
    for rule, known in _noise_free_averages().items():
        for name, derived, expected in zip("VWZ", _averages(rule, flip, sigma), known, strict=True):
            yield _vanishes(rule, name, derived.subs({flip: 0, sigma: 1}) - expected)


@check(
    "symbolic/noisy-perceptron",
    "With ω = R/√Q and c = (1 − 2λ)/√(1 + Σ²), the Perceptron at α = ∞ has V = −√Q(1 − cω)/√(2π), "
    "W = (c − ω)/√(2π) and Z = Et = λ + (1 − 2λ)arccos(ω/√(1 + Σ²))/π.",
    _EXACTLY,
)
def noisy_perceptron(lab: Lab) -> Evidence:
    omega, clarity, unit = sigma * sp.cos(phi), (1 - 2 * flip) / sigma, 1 / sp.sqrt(2 * sp.pi)
    known = [
        -sp.sqrt(Q) * (1 - clarity * omega) * unit,
        (clarity - omega) * unit,
        flip + (1 - 2 * flip) * phi / sp.pi,
    ]
    for name, derived, expected in zip("VWZ", _averages("perceptron", flip, sigma), known, strict=True):
        yield _vanishes("perceptron", name, derived - expected)


@check(
    "symbolic/hebbian",
    "The derived Hebbian closed forms satisfy the laws (11) and their start, and equal the paper's (19).",
    _EXACTLY,
)
def hebbian(lab: Lab) -> Evidence:
    epsilon = sp.exp(-eta * gamma * t)
    a = (1 - epsilon) / gamma
    meanings = {"R_0": R0, "Delta_0": Q0 - R0**2, "W": W, "Z": 1, "epsilon": epsilon, "a": a}
    for mode, batch in _MODES.items():
        overlap, own_kicks, variance = (
            _with(part, alpha=alpha, eta=eta, gamma=gamma, **meanings) for part in hebbian_expressions(batch)
        )
        length = variance + overlap**2
        dQ, dR = laws(batch)(length, overlap, W * overlap + own_kicks, W, 1, eta, gamma)
        jitter = 0 if batch else eta * (1 - epsilon**2) / (2 * gamma)
        published = Q0 * epsilon**2 + 2 * R0 * W * epsilon * a + (W**2 + 1 / alpha) * a**2 + jitter
        residuals = {
            "dQ/dt": length.diff(t) - dQ,
            "dR/dt": overlap.diff(t) - dR,
            "dd/dt": own_kicks.diff(t) - eta * (1 / alpha - gamma * own_kicks),
            "Q(0)": length.subs(t, 0) - Q0,
            "R(0)": overlap.subs(t, 0) - R0,
            "Q": length - published,
            "R": overlap - (R0 * epsilon + W * a),
        }
        for name, residual in residuals.items():
            yield _vanishes(mode, name, residual)


CHECKS = [gaussian_ansatz, noise_free, noisy_perceptron, hebbian]
