"""Dynamical mean-field theory against exact results and simulation."""

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import Scenario, compile_model
from dynrep.validation import batch_linear, reference_cases

TIMES = [1, 2, 5, 10]
AFFORDABLE = [
    case
    for case in reference_cases("simulation")
    if case.scenario.rule != "hebbian" and case.scenario.alpha >= 1 and case.scenario.rule != "linear"
]


def assert_within_own_errors(curve, exact, names=("Q", "R", "Eg", "Et")):
    """The errors hold three standard errors that are themselves estimated, hence twice."""
    for name in names:
        gap = np.abs(getattr(curve, name) - exact[name])
        assert np.all(gap <= 2 * getattr(curve, f"{name}_err") + 2e-6), name  # the tables are good to 1e-6


def assert_like_simulation(scenario, times, n=3000, tol=4e-3):
    """Four standard errors of 16 runs, the solver's own error, and 3/N for the finite size."""
    curve = solve(scenario, times, "dmft", tol=tol, threads=1)
    truth = measure(scenario, times, n=n, runs=16, threads=1)
    for name in ("Eg", "Et", "Q"):
        size = truth.Q if name == "Q" else 1
        allowed = 4 * getattr(truth, f"{name}_err") + getattr(curve, f"{name}_err") + 3 * size / n
        assert np.all(np.abs(getattr(curve, name) - getattr(truth, name)) <= allowed), name
    assert max(curve.Eg_err.max(), curve.Et_err.max()) < 3 * tol, "so wide an error would pass anything"
    return curve


@pytest.mark.parametrize("case", reference_cases("hebbian"), ids=str)
def test_hebbian_learning_in_every_order(case):
    curve = solve(case.scenario, case["t"], "dmft")
    assert np.abs(curve.Eg - case["Eg"]).max() < 1e-3
    assert np.abs(curve.Et - case["Et"]).max() < 1e-3
    assert max(curve.Eg_err.max(), curve.Et_err.max()) <= 1e-3
    assert_within_own_errors(curve, case)


@pytest.mark.parametrize("case", AFFORDABLE, ids=str)
def test_reference_simulations(case):
    """Beyond sampling, the tables have the bias of their finite N and, in batch mode, of their step."""
    batch = case.scenario.mode == "batch"
    stuck = batch and case.scenario.rule == "perceptron"
    curve = solve(case.scenario, case["t"], "dmft", tol=2e-3 if batch and not stuck else 1e-3)
    for name, bias in (("Eg", 0.003 if stuck else 0.001), ("Et", 0.01 if stuck else 0.0025)):
        assert np.all(np.abs(getattr(curve, name) - case[name]) <= 3 * case[f"{name}_se"] + bias), name


@pytest.mark.parametrize(("alpha", "gamma", "end"), [(2, 0, 20), (0.5, 0.3, 10), (1, 0, 200), (30, 2, 3)])
def test_batch_linear_rule_follows_its_closed_form(alpha, gamma, end):
    scenario = Scenario(rule="linear", mode="batch", alpha=alpha, eta=0.7, gamma=gamma, output_noise=0.2)
    times = np.linspace(0, end, 150)
    Q, R = batch_linear(alpha, 0.7, gamma, compile_model(scenario).teacher.signal, times)
    curve = solve(scenario, times, "dmft", tol=3e-3)
    assert_within_own_errors(
        curve, {"Q": Q, "R": R, "Eg": np.arccos(R / np.sqrt(Q)) / np.pi}, ("Q", "R", "Eg")
    )
    assert curve.Eg_err.max() < 3e-3


@pytest.mark.parametrize("start", [(0, 0), (1, 1), (4, -1)])
@pytest.mark.parametrize("order", ["random", "cyclic"])
def test_any_start_and_a_schedule_at_many_times(start, order):
    scenario = Scenario(
        rule="hebbian", alpha=1.5, eta="1 if t < 3.3 else 1/(t - 2)", gamma=0.2, order=order, weight_noise=0.5
    ).replace(q0=start[0], r0=start[1])
    times = np.linspace(0, 8, 200)
    exact = solve(scenario, times, "hebbian")
    assert_within_own_errors(solve(scenario, times, "dmft", tol=3e-3), exact.columns)


def test_a_huge_training_set_is_like_an_infinite_one():
    scenario = Scenario(rule="perceptron", alpha=1e6, eta=0.5, output_noise=0.2)
    exact = solve(scenario.replace(alpha="inf"), TIMES, "infinite")
    assert_within_own_errors(solve(scenario, TIMES, "dmft", tol=3e-3), exact.columns)


@pytest.mark.parametrize(("rule", "end"), [("logistic", 1e9), ("sign(z - x)", 100)])
def test_batch_learning_ends_on_the_stationary_state(rule, end):
    scenario = Scenario(rule=rule, mode="batch", alpha=4, gamma=0.1, output_noise=0.1, weight_noise=0.5)
    exact = solve(scenario, "inf", "stationary")
    curve = solve(scenario, [end], "dmft", tol=5e-3)
    assert_within_own_errors(curve, exact.columns)
    assert curve.Et_err[0] < 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "max(0, z) - x/2", "weight_noise": 0.5, "order": "shuffled", "gamma": 0.1},
        {"rule": "sign(z)*theta(1 - x*sign(z))", "mode": "batch", "q0": 0},
        {"rule": "perceptron", "alpha": 0.1},
        {"rule": "perceptron", "eta": 300},
        {"rule": "adatron", "alpha": 40, "eta": 1, "gamma": 3},
        {"rule": "logistic", "batch_size": 60},
    ],
    ids=["not odd", "margin from zero", "few examples", "large steps", "decay over decades", "mini-batches"],
)
def test_against_the_simulator(settings):
    scenario = Scenario(**{"alpha": 1.2, "eta": 0.6, "output_noise": 0.15, **settings})
    assert_like_simulation(scenario, [0.3, 2, 6], n=1500 if scenario.batch_size > 1 else 3000)


def test_batch_perceptron_leaves_zero():
    scenario = Scenario(rule="perceptron", mode="batch", alpha=1, q0=0, output_noise=0.2)
    curve = solve(scenario, [0, 1], "dmft", tol=4e-3)
    truth = measure(scenario, [0, 1], n=2000, runs=16)
    assert np.all(np.abs(curve.Eg - truth.Eg) <= 4 * truth.Eg_err + curve.Eg_err)
    assert np.all(curve.Q_err >= curve.Q)
