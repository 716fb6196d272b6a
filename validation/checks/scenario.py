"""The checks for a user's own scenarios: every method that applies, against simulation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from dynrep import engines
from dynrep.solvers import AUTO, METHODS
from dynrep.theory import SIMULATION, InputError, NotCovered, Request, Scenario

from ..cases import PAPER_ERRORS, describe
from ..framework.check import Check, Evidence
from ..framework.lab import Lab
from ..framework.sampling import STATISTICAL_TEST, Simulations
from .approximations import CONVERGENCE, converged


def scenario_checks(scenarios: Sequence[Scenario], request: Request) -> list[Check]:
    """Raises `NotCovered` if the simulator, or every exact method, cannot do one of the jobs."""
    if not scenarios:
        raise InputError("expected at least one scenario, got none")
    checks = []
    for scenario in scenarios:
        engines.check(scenario, SIMULATION, request)
        engines.check(scenario, AUTO, request)  # without an exact method, a pass would say nothing
        methods = [method for method in METHODS if _applies(scenario, method, request)]
        suffix = f" ({describe(scenario)})" if len(scenarios) > 1 else ""
        for method in methods:
            checks += [replace(check, name=check.name + suffix) for check in _checks(scenario, method)]
    return checks


def _applies(scenario: Scenario, method: str, request: Request) -> bool:
    try:
        engines.check(scenario, method, request)
    except NotCovered:
        return False
    return True


def _checks(scenario: Scenario, method: str) -> Iterator[Check]:
    case, compare = f"For {describe(scenario)}", partial(_against_simulation, scenario, method)
    if METHODS[method].exact:
        claim = f"{case}, {method} agrees with simulation in the order parameters and the errors."
        yield Check(f"exact/{method}", claim, STATISTICAL_TEST, compare)
        return
    yield Check(
        f"converged/{method}",
        f"{case}, {method} is within its reported error of its own converged solution.",
        CONVERGENCE,
        lambda lab: converged(lab, scenario, method, lab.request.times),
    )
    yield Check(
        f"distance/{method}",
        f"{case}, this is how far {method} is from simulation.",
        "None: an approximation promises no distance for an arbitrary scenario, so this is only measured.",
        compare,
    )


def _against_simulation(scenario: Scenario, method: str, lab: Lab) -> Evidence:
    theory = lab.solve(scenario, method, lab.request.times)
    simulations = Simulations.run(lab, scenario, theory.t)
    if theory.exact:
        # A note may explain a failure, as that on a symmetric start does.
        notes = "".join(f" ({note})" for note in theory.notes)
        return (replace(one, subject=one.subject + notes) for one in simulations.compare(theory))
    return (replace(one, relation="measured") for one in simulations.compare(theory, PAPER_ERRORS))
