"""Known results for committees of erf units, and for correlated inputs."""

import math
from itertools import product

import numpy as np

from dynrep.theory import Curve, Scenario

from ..framework.check import Evidence, check
from ..framework.evidence import Comparison
from ..framework.lab import Lab
from ..framework.observables import bound, compared, subject
from ..reference.spectral import ridge_with_spectrum

_COMMITTEE = Scenario(rule="square", alpha=math.inf, hidden=2)
_SMALL_RATES = 1e-3, 1e-4
_SETTLED = 1e4
"""An ηt by which every stable mode of a small committee has died out."""
_FIRST_ORDER = (
    "Corrections are of first order in η, so what is left at η = 10⁻⁴ is a ninth of the change from 10⁻³. "
    "The tolerance is that whole change plus the solver's error bound, up to 0.1%."
)


def _as_eta_vanishes(lab: Lab, scenario: Scenario, name: str, limit: float, power: int = 0) -> Comparison:
    """That the settled value of a column, over η to this power, tends to `limit`."""
    curves = [lab.solve(scenario.replace(eta=eta), "infinite", [_SETTLED / eta]) for eta in _SMALL_RATES]
    rough, fine = (curve.columns[name] / eta**power for curve, eta in zip(curves, _SMALL_RATES, strict=True))
    allowance = np.abs(fine - rough) + bound(curves[1], name) / _SMALL_RATES[1] ** power
    return Comparison(subject(curves[1]), name + "/η" * power, limit, fine, allowance, widest=1e-3 * limit)


@check(
    "known/committee-plateau",
    "From identical units and at a small η, an erf committee with K = M stays on Saad and Solla's plateau, "
    "where Eg = (K/π)(π/6 − K·arcsin(1/2K)) and Q = 1/(2K − 1).",
    _FIRST_ORDER,
)
def plateau(lab: Lab) -> Evidence:
    for units in lab.cases([2, 3], [8]):
        scenario = _COMMITTEE.replace(hidden=units, q0=0, r0=0)
        height = units / math.pi * (math.pi / 6 - units * math.asin(1 / (2 * units)))
        yield _as_eta_vanishes(lab, scenario, "Eg", height)
        yield _as_eta_vanishes(lab, scenario, "Q_1_2", 1 / (2 * units - 1))


@check(
    "known/committee-noise",
    "With label noise and at a small η, an erf committee ends at Saad and Solla's Eg = √3·ησ²K/(6π).",
    _FIRST_ORDER,
)
def label_noise(lab: Lab) -> Evidence:
    for units, sigma in lab.cases([(2, 0.3), (3, 1.0)], [(5, 0.5)]):
        scenario = _COMMITTEE.replace(hidden=units, r0=0.9, label_noise=sigma)
        yield _as_eta_vanishes(lab, scenario, "Eg", math.sqrt(3) * sigma**2 * units / (6 * math.pi), power=1)


@check(
    "known/committee-rate",
    "An erf committee with K = M converges to its teacher up to η = 2.3068 at K = 2, 1.6207 at K = 3, and "
    "5.441/K for a large K. Near the teacher, Eg falls just below that rate and rises just above it.",
    "The rates lie one unit of the last digit to either side. At K = 16 they lie 1/K of the rate to either "
    "side, the order of its correction. Each change must exceed the sum of the two error bounds.",
)
def largest_rate(lab: Lab) -> Evidence:
    cases = lab.cases([(2, 2.3068, 1e-4), (3, 1.6207, 1e-4)], [(16, 5.441 / 16, 5.441 / 16**2)])
    for (units, limit, margin), side in product(cases, (-1, 1)):
        scenario = _COMMITTEE.replace(hidden=units, r0=1 - 1e-6, eta=limit + side * margin)
        # The stable modes have gone by the first time, and an unstable one is still small at the second.
        curve = lab.solve(scenario, "infinite", (300.0, 600.0) if units < 4 else (20.0, 40.0), tol=1e-6)
        lower, higher = curve.Eg[::side]
        yield Comparison(subject(curve), "Eg", lower, higher, bound(curve, "Eg").sum(), relation="above")


_POWER_LAWS = [(1.5, 1.0, 1e-4), (2.0, 0.0, 1e-3)]
"""(a, b, c) for the spectrum (k + c)⁻ᵃ and the teacher's (k + c)⁻ᵇ. Both span six decades."""


def _exponent(curve: Curve) -> tuple[float, float]:
    """Of Eg's fall from the first time to the second, and its error."""
    span = math.log(curve.t[1] / curve.t[0])
    return math.log(curve.Eg[0] / curve.Eg[1]) / span, float((bound(curve, "Eg") / curve.Eg).sum()) / span


@check(
    "known/scaling-law",
    "With eigenvalues that fall as k⁻ᵃ over six decades, and a teacher's weights whose squares fall as k⁻ᵇ, "
    "regression at α = ∞ has Eg ∝ t^−β with β = (a + b − 1)/a, on-line and in batch mode.",
    "β is read from ηt·λ = 10 to 1000, for the largest λ. The spectrum's end takes a share "
    "s = (2ηt·λ)^β/Γ(1 + β) from Eg, with the least λ, which moves β by −ln(1 − s)/ln 100. "
    "The solver's error bound is added, and on-line η = 0.001, the order of the noise's share in Eg.",
)
def scaling_law(lab: Lab) -> Evidence:
    eta = 1e-3
    for (a, b, cut), mode in product(lab.cases(_POWER_LAWS[:1], _POWER_LAWS[1:]), ("online", "batch")):
        shapes = {"spectrum": f"(k + {cut})^-{a}", "teacher_spectrum": f"(k + {cut})^-{b}"}
        scenario = Scenario(rule="square", alpha=math.inf, eta=eta, mode=mode, q0=0).replace(**shapes)
        mean, beta = (cut ** (1 - a) - (1 + cut) ** (1 - a)) / (a - 1), (a + b - 1) / a
        times = np.array([10, 1000]) * mean * cut**a / eta
        curve = lab.solve(scenario, "infinite", times)
        missing = (2 * eta * times[1] * (1 + cut) ** -a / mean) ** beta / math.gamma(1 + beta)
        found, error = _exponent(curve)
        allowance = -math.log1p(-missing) / math.log(100) + error + eta * (mode == "online")
        yield Comparison(subject(curve), "β", beta, found, allowance, widest=0.05 * beta)


@check(
    "known/ridge-spectrum",
    "With correlated inputs, stationary gives the closed form of ridge regression, in which the examples "
    "only raise the decay to κ = γ + (κ/α)⟨λ/(λ + κ)⟩.",
    "The solver's error bound, and 10⁻⁹ for the closed form's own quadrature.",
)
def ridge(lab: Lab) -> Evidence:
    for alpha, gamma in (0.5, 0.01), (2.0, 1e-3), (0.3, 0.0):
        scenario = Scenario(rule="square", mode="batch", alpha=alpha, gamma=gamma, q0=0, label_noise=0.3)
        scenario = scenario.replace(spectrum="(k + 0.001)^-2", teacher_spectrum="1 + k")
        curve = lab.solve(scenario, "stationary", [math.inf])
        expected = ridge_with_spectrum(lambda k: (k + 0.001) ** -2, lambda k: 1 + k, alpha, gamma, 0.3**2)
        yield compared(curve, "Eg", expected, bound(curve, "Eg") + 1e-9)


CHECKS = [plateau, label_noise, largest_rate, scaling_law, ridge]
