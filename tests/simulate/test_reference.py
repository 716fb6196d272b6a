"""The simulator against the reference tables, and at α = ∞ against the theory."""

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import OBSERVABLES, Scenario
from dynrep.validation import reference_cases

# With 12 runs the ratio follows Student's t, which passes 5 about once in 2500 comparisons; there are 350.
STANDARD_ERRORS = 5
RUNS = 12


@pytest.mark.parametrize("case", reference_cases("simulation"), ids=str)
def test_reference_rows(case):
    batch = case.scenario.mode == "batch"
    curve = measure(case.scenario, case["t"], n=1024 if batch else 4096, runs=RUNS)
    for name in OBSERVABLES:
        error = np.hypot(getattr(curve, f"{name}_err"), case[f"{name}_se"])
        # The table's batch rows carry the bias of their Euler steps.
        bias = 0.005 if batch and name == "Et" else 0.001 if batch else 0
        assert np.all(np.abs(getattr(curve, name) - case[name]) <= STANDARD_ERRORS * error + bias), name


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "perceptron", "eta": 0.5, "output_noise": 0.2},
        {"rule": "adatron", "eta": "2/(1+t)", "gamma": 0.1, "weight_noise": 0.5, "batch_size": 2},
        {"rule": "z - x", "q0": 0, "output_noise": 0.1, "weight_noise": 0.3},
    ],
)
def test_infinite_alpha(settings):
    scenario, times = Scenario(alpha="inf", **settings), [1, 3, 10]
    curve, theory = measure(scenario, times, n=2048, runs=RUNS), solve(scenario, times, method="infinite")
    for name in OBSERVABLES:
        gap = np.abs(getattr(curve, name) - getattr(theory, name))
        assert np.all(gap <= STANDARD_ERRORS * getattr(curve, f"{name}_err")), name
