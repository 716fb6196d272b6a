"""Results that are known in closed form or from the literature."""

import math
from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import minimize_scalar

from dynrep import engines
from dynrep.theory import OBSERVABLES, Array, Scenario, SignError

from ..cases import APPROXIMATIONS, FIGURE_2, PAPER_ERRORS, TIMES, describe
from ..framework.check import Evidence, check
from ..framework.evidence import Comparison
from ..framework.lab import Lab
from ..framework.literature import LATE, half_digit, late_limit, quoted
from ..framework.observables import bound, compared, subject
from ..reference.spectral import batch_linear

_END = (math.inf,)
_LINEAR = Scenario(rule="linear", mode="batch", alpha=2, output_noise=0.2)
_SIGNAL = 0.6 * math.sqrt(2 / math.pi)
"""⟨y sgn z⟩ at λ = 0.2."""


def _perceptron_by_hand(scenario: Scenario) -> dict[str, Array]:
    """The Perceptron at α = ∞, from the paper's averages and none of the project's code."""
    flip, spread, eta = scenario.output_noise, math.hypot(1, scenario.weight_noise), float(scenario.eta)
    clarity, unit = (1 - 2 * flip) / spread, 1 / math.sqrt(2 * math.pi)

    def error(omega: Array, flip: float, spread: float) -> Array:
        return np.asarray(flip + (1 - 2 * flip) * np.arccos(omega / spread) / np.pi)

    def rates(t: float, state: Array) -> list[Array]:
        length = np.sqrt(state[0])
        omega = state[1] / length
        V, W = -length * (1 - clarity * omega) * unit, (clarity - omega) * unit
        return [2 * eta * V + eta**2 * error(omega, flip, spread), eta * W]

    Q, R = solve_ivp(rates, (0, TIMES[-1]), [1.0, 0.0], "DOP853", TIMES, rtol=1e-11, atol=1e-11).y
    return {"Q": Q, "R": R, "Eg": error(R / Q**0.5, 0, 1), "Et": error(R / Q**0.5, flip, spread)}


@check(
    "known/perceptron",
    "The infinite method follows the Perceptron's two equations at α = ∞, integrated separately, "
    "with Et = λ + (1 − 2λ)arccos(ω/√(1 + Σ²))/π.",
    "10⁻⁶, the accuracy that the method promises.",
)
def perceptron(lab: Lab) -> Evidence:
    for flip, sigma in (0, 0), (0.2, 0), (0, 0.5), (0.1, 1):
        scenario = Scenario(rule="perceptron", alpha=math.inf, eta=0.5, output_noise=flip, weight_noise=sigma)
        curve = lab.solve(scenario, "infinite")
        for name, expected in _perceptron_by_hand(scenario).items():
            yield compared(curve, name, expected, 1e-6)


@check(
    "known/no-flipped-fields",
    "The fields P⁻ of the flipped examples have weight λ, and so none at λ = 0, where P⁺ has it all (18).",
    "The solver's tolerance, since the nodes are a quadrature and the bins leave out the far tails.",
)
def flipped_fields(lab: Lab) -> Evidence:
    rules = {"hebbian": "hebbian"} | dict.fromkeys(("dmft", *APPROXIMATIONS), "perceptron")
    flips, request = np.array([0.0, 0.1, 0.2]), lab.request
    for method, rule in rules.items():
        scenarios = [Scenario(rule=rule, alpha=2, output_noise=flip) for flip in flips]
        found = [
            engines.fields(one, 1.0, method, seed=request.seed, threads=request.threads) for one in scenarios
        ]
        for name, side, expected in ("P⁺", "plus", 1 - flips), ("P⁻", "minus", flips):
            weights = [getattr(fields, side)[0] @ np.diff(fields.edges[0]) for fields in found]
            yield Comparison(
                f"{method}: {rule}", f"weight of {name}", expected, weights, SignError.default_tol, flips, "λ"
            )


@check(
    "known/power-laws",
    "Without noise, at α = ∞, the Perceptron's Eg tends to (2/3)^⅓/(π t^⅓), and AdaTron's to 3/(η(3 − η)t).",
    LATE,
)
def power_laws(lab: Lab) -> Evidence:
    for eta in 0.5, 1.0, 1.5:
        scenario = Scenario(rule="perceptron", alpha=math.inf, eta=eta)
        yield from late_limit(lab, scenario, 1 / 3, (2 / 3) ** (1 / 3) / math.pi)
        yield from late_limit(lab, scenario.replace(rule="adatron"), 1, 3 / (eta * (3 - eta)))


@check(
    "known/noisy-plateaus",
    "With noise, at α = ∞, the Perceptron's Eg tends to arccos((1 − 2λ)/√(1 + Σ²))/π. At λ = 0.2, AdaTron's "
    "tends to 0.2138, 0.2800 and 0.3282 for η = ½, 1 and 3/2, while Q → 0.",
    LATE,
)
def noisy_plateaus(lab: Lab) -> Evidence:
    for flip, sigma in (0.2, 0.0), (0.0, 0.5), (0.2, 0.5):
        scenario = Scenario(rule="perceptron", alpha=math.inf, output_noise=flip, weight_noise=sigma)
        yield from late_limit(lab, scenario, 0, math.acos((1 - 2 * flip) / math.hypot(1, sigma)) / math.pi)
    for eta, figure in (0.5, "0.2138"), (1.0, "0.2800"), (1.5, "0.3282"):
        scenario = Scenario(rule="adatron", alpha=math.inf, eta=eta, output_noise=0.2)
        yield from late_limit(lab, scenario, 0, float(figure), half_digit(figure))
        yield quoted(lab.solve(scenario, "infinite", [1e4]), "Q", "0.000000000000")


@check(
    "known/batch-linear",
    "dmft gives the batch linear rule's closed form, an average over the Marchenko–Pastur law.",
    "Twice the error that dmft reports, which is itself an estimate from samples.",
)
def spectral(lab: Lab) -> Evidence:
    others = [_LINEAR.replace(alpha=0.5, gamma=0.2), _LINEAR.replace(alpha=1, eta=0.5)]
    for scenario in lab.cases([_LINEAR], others):
        curve = lab.solve(scenario, "dmft")
        Q, R = batch_linear(scenario.alpha, float(scenario.eta), scenario.gamma, _SIGNAL, TIMES)
        for name, expected in {"Q": Q, "R": R, "Eg": SignError.generalisation_error(R, Q - R**2)}.items():
            yield compared(curve, name, expected, 2 * bound(curve, name))


@check(
    "known/overfitting",
    "The batch linear rule at α = 2, λ = 0.2 overfits: Eg is least, 0.32583, at t = 4.148, "
    "and ends at 0.34110. The best decay is γ = 1.6817, which gives 0.30468.",
    "Half the last digit quoted, plus the solver's error bound (twice that of dmft). "
    "Decays 1% either side of the best must be worse by more than the error bounds.",
)
def overfitting(lab: Lab) -> Evidence:
    def closed_form(t: float) -> float:
        Q, R = batch_linear(2, 1, 0, _SIGNAL, [t])
        return float(SignError.generalisation_error(R, Q - R**2)[0])

    least = minimize_scalar(closed_form, bounds=(1, 10), options={"xatol": 1e-6})
    best_decay = (1 - _SIGNAL**2) / (2 * _SIGNAL**2)
    found = ("best t", "4.148", least.x), ("least Eg", "0.32583", least.fun), ("best γ", "1.6817", best_decay)
    for name, figure, value in found:
        yield Comparison(f"closed form: {describe(_LINEAR)}", name, float(figure), value, half_digit(figure))
    early = lab.solve(_LINEAR, "dmft", [least.x])
    yield compared(early, "Eg", least.fun, 2 * bound(early, "Eg"))
    yield quoted(lab.solve(_LINEAR, "stationary", _END), "Eg", "0.34110")
    best, *beside = (
        lab.solve(_LINEAR.replace(gamma=factor * best_decay), "stationary", _END, tol=1e-9)
        for factor in (1, 0.99, 1.01)
    )
    yield quoted(best, "Eg", "0.30468")
    for curve in beside:
        yield compared(curve, "Eg", best.Eg, bound(best, "Eg") + bound(curve, "Eg"), relation="above")


_END_STATES = {
    Scenario(rule="logistic", mode="batch", alpha=2, gamma=0.1, output_noise=0.2): {
        "Q": "1.6070",
        "R": "0.7129",
        "Eg": "0.3099",
    },
    _LINEAR: {"Q": "1.00000", "R": "0.47873"},
}


@check(
    "known/end-states",
    "At α = 2, λ = 0.2, batch learning ends at Q = 1.6070, R = 0.7129, Eg = 0.3099 for the logistic rule "
    "with γ = 0.1, and at Q = 1, R = 0.47873 for the linear rule.",
    "Half the last digit quoted, plus the solver's error bound.",
)
def end_states(lab: Lab) -> Evidence:
    for scenario, figures in _END_STATES.items():
        for name, figure in figures.items():
            yield quoted(lab.solve(scenario, "stationary", _END), name, figure)


@check(
    "known/replica-exact",
    "The replica closure is exact where it should be: for batch Hebbian learning, q included, "
    "and at the end of batch learning with a convex loss.",
    "The solver's tolerance in Eg, Et and q, and 0.5% in Q and R. The slowest mode of either end state "
    "decays at a rate of at least 0.086, so by t = 200 less than 10⁻⁷ of it is left.",
)
def replica_exact(lab: Lab) -> Evidence:
    hebbian = Scenario(rule="hebbian", mode="batch", alpha=0.5, gamma=0.5, output_noise=0.2)
    pairs = [(lab.solve(hebbian, "hebbian"), lab.solve(hebbian, "replica"), [*OBSERVABLES, "q"])]
    for scenario in _END_STATES:
        late = lab.solve(scenario, "replica", [200.0])
        pairs.append((lab.solve(scenario, "stationary", _END), late, [*OBSERVABLES]))
    for exact, curve, names in pairs:
        for name in names:
            allowance = 0.005 * exact.values[name] if name in ("Q", "R") else curve.settings["tol"]
            yield compared(curve, name, exact.values[name], allowance)


@check(
    "known/more-data",
    "In the cases of the paper's Figure 2, Et rises and Eg falls with α at each time, "
    "in the paper's approximation and in the exact theory.",
    "Each step must have the right sign, and exceed the sum of the two curves' error bounds.",
)
def more_data(lab: Lab) -> Evidence:
    times = TIMES if lab.quick else np.arange(1.0, 11.0)
    for method in "large-alpha", "dmft":
        for scenarios in FIGURE_2.values():
            for few, many in pairwise(lab.solve(scenario, method, times) for scenario in scenarios):
                for name, (lower, higher) in zip(PAPER_ERRORS, [(many, few), (few, many)], strict=True):
                    yield Comparison(
                        f"{subject(higher)}, against α = {lower.scenario.alpha:g}",
                        name,
                        expected=lower.values[name],
                        observed=higher.values[name],
                        allowance=bound(few, name) + bound(many, name),
                        at=few.t,
                        relation="above",
                    )


CHECKS = [
    perceptron,
    flipped_fields,
    power_laws,
    noisy_plateaus,
    spectral,
    overfitting,
    end_states,
    replica_exact,
    more_data,
]
