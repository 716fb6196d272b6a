"""The paper's closures: each is held to its converged solution, and its distance from the truth bounded."""

from collections.abc import Iterable
from functools import partial

from dynrep.theory import OBSERVABLES, Scenario

from ..cases import APPROXIMATIONS, FIGURE_2, TIMES
from ..framework.check import Check, Evidence, check
from ..framework.lab import Lab
from ..framework.observables import bound, compared
from ..framework.sampling import STATISTICAL_TEST, Simulations
from ..reference.tables import reference_cases
from .reference import against_table

FINER = 10
CONVERGENCE = f"The sum of the two error bounds, at the tolerance asked for and at one {FINER} times finer."

# The distances that an independent solver found from independent simulations, at the tables' times. It has no
# figure for `annealed`, which is held to the bound of `replica` and `large-alpha`, its two neighbours.
_CLOSURE_DISTANCE = {"Eg": 0.016, "Et": 0.038}
_DISTANCES = dict.fromkeys(APPROXIMATIONS, _CLOSURE_DISTANCE) | {"gaussian": {"Eg": 0.020, "Et": 0.048}}
_HALF_DIGIT = 0.0005


def converged(lab: Lab, scenario: Scenario, method: str, times: Iterable[float]) -> Evidence:
    coarse = lab.solve(scenario, method, times)
    fine = lab.solve(scenario, method, coarse.t, max(coarse.settings["tol"] / FINER, 1e-10))
    for name in OBSERVABLES:
        yield compared(coarse, name, fine.values[name], bound(coarse, name) + bound(fine, name))


@check(
    "approximate/converged",
    "Each approximation is within its reported error of its own converged solution.",
    CONVERGENCE,
)
def convergence(lab: Lab) -> Evidence:
    always = [
        FIGURE_2["adatron"][1],
        Scenario(rule="logistic", alpha=1, gamma=0.1, output_noise=0.1, mode="batch"),
    ]
    full_only = [
        Scenario(loss="max(0, 1 - x*sign(z))", alpha=1.5, eta="2/(1 + t)", gamma=0.1, weight_noise=0.5),
        Scenario(rule="perceptron", alpha=4, output_noise=0.05, r0=0.5),
        Scenario(rule="linear", alpha=0.5, eta=0.5, output_noise=0.3),
    ]
    for scenario in lab.cases(always, full_only):
        for method in APPROXIMATIONS:
            yield from converged(lab, scenario, method, TIMES)


def _distance(method: str, lab: Lab) -> Evidence:
    tabled = {case.scenario: case for case in reference_cases("simulation")}
    for scenario in (scenario for scenarios in FIGURE_2.values() for scenario in scenarios):
        curve, simulations = lab.solve(scenario, method), Simulations.run(lab, scenario, TIMES)
        for name, distance in _DISTANCES[method].items():
            yield from simulations.compare(curve, [name], distance + _HALF_DIGIT)
            allowance = distance + _HALF_DIGIT + curve.settings["tol"]
            yield against_table(tabled[scenario], curve, name, allowance)


CHECKS = [
    convergence,
    *(
        Check(
            f"approximate/{method}",
            f"In the cases of Figure 2, {method} is within {distance['Eg']:.3f} of simulation in Eg, "
            f"and within {distance['Et']:.3f} in Et.",
            "That distance, with half its last digit. Against the table of simulations, add the solver's "
            f"tolerance. Against the simulator, add the statistical test's. {STATISTICAL_TEST}",
            partial(_distance, method),
        )
        for method, distance in _DISTANCES.items()
    ),
]
