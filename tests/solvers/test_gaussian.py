import numpy as np
import pytest

from dynrep.solvers import solve
from dynrep.theory import Scenario
from dynrep.validation import reference_cases

CASES = [case for case in reference_cases("closures") if case.method == "gaussian"]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_reference_rows(case):
    curve = solve(case.scenario, case["t"], "gaussian", tol=1e-4)
    assert not curve.exact
    for name in ("Eg", "Et", "q"):
        assert np.all(np.abs(getattr(curve, name) - case[name]) <= 1e-4 + case["err"])
    np.testing.assert_allclose([curve.Q, curve.R], [case["Q"], case["R"]], rtol=1e-3)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(rule="perceptron", alpha=2, output_noise=0.2, mode="batch"),
        Scenario(rule="perceptron", alpha=30, q0=0),
        Scenario(rule="perceptron", alpha=5, q0=0, eta="min(1, t)/2", output_noise=0.25),
        Scenario(rule="tanh(z - x)", alpha=1, weight_noise=0.4, eta="1 if t < 3 else 0.2"),
        Scenario(loss="max(0, 1 - x*z)", alpha=0.3, output_noise=0.1, gamma=0.2),
    ],
    ids=str,
)
def test_the_error_estimate_covers_the_distance_to_a_finer_solution(scenario):
    rough, fine = (solve(scenario, [1, 4, 7], "gaussian", tol=tol) for tol in (1e-3, 1e-4))
    assert rough.Et_err.max() <= 1e-3
    assert np.all(np.abs(rough.Eg - fine.Eg) <= rough.Eg_err + fine.Eg_err)
    assert np.all(np.abs(rough.Et - fine.Et) <= rough.Et_err + fine.Et_err)


def test_it_is_exact_for_batch_hebbian_learning():
    scenario = Scenario(rule="hebbian", alpha=0.7, mode="batch", gamma=0.2, weight_noise=0.5, r0=0.3)
    closure, exact = solve(scenario, method="gaussian", tol=1e-5), solve(scenario)
    np.testing.assert_allclose([closure.Eg, closure.Et, closure.q], [exact.Eg, exact.Et, exact.q], atol=1e-5)
