"""Dynamical mean-field theory in batch mode, for hidden units and correlated inputs."""

from functools import cache

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import NotCovered, Scenario
from dynrep.validation import reference_cases

POWER_LAW, TWO_LEVELS = "(k + 0.01)^-1.5", "4 if k < 0.25 else 1"
SHRINKING = {"rule": "-x", "metric": "x^2", "alpha": 2, "spectrum": "1000^-k"}


def dmft(times, tol=None, two_time=False, **settings):
    return solve(Scenario(mode="batch", **settings), times, "dmft", tol=tol, two_time=two_time, threads=1)


def first_entries(values):
    return values.reshape(len(values), -1)[:, 0]


@cache
def modes():
    """Of a drawn training set for SHRINKING: each mode's rate, and its parts of Q and Et at the start."""
    n = 1000
    eigenvalues = 1000 ** -((np.arange(n) + 0.5) / n)
    eigenvalues /= eigenvalues.mean()
    inputs = np.random.default_rng(0).choice([-1.0, 1.0], (2 * n, n)) * eigenvalues**0.5
    rates, vectors = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    return rates, eigenvalues @ vectors**2 / n, rates / n


def assert_like_the_modes(curve, squares):
    """Beside the solver's error, 0.5% for the drawn set: its sums fluctuate by a few times 1/N."""
    for name, parts in zip(("Q", "Et"), modes()[1:], strict=True):
        exact = squares @ parts
        assert np.all(np.abs(curve.values[name] - exact) <= curve.errors[name] + 0.005 * exact), name
    assert np.all(curve.Et_err <= 0.01 * curve.Et.max()), "so wide an error would pass anything"


@pytest.mark.parametrize(
    "case",
    [
        case
        for group in ("networks", "spectra")
        for case in reference_cases(group)
        if case.scenario.mode == "batch"
    ],
    ids=str,
)
def test_reference_simulations(case):
    tol = 0.03 if case.scenario.hidden else 0.002
    curve = solve(case.scenario, case["t"], "dmft", tol=tol, threads=1)
    assert curve.metric.tolerance_reached(curve.values, curve.errors) <= tol
    for name in ("Q", "R", "Eg", "Et"):
        allowed = 3 * case[f"{name}_se"] + first_entries(curve.errors[name])
        assert np.all(np.abs(first_entries(curve.values[name]) - case[name]) <= allowed), name


def test_a_stiff_flow_follows_its_modes_in_long_steps():
    times = np.array([0.1, 1, 10, 100])
    curve = dmft(times, **SHRINKING)
    assert_like_the_modes(curve, np.exp(-2 * np.outer(times, modes()[0])))
    assert (
        curve.details["steps"] < times[-1] * modes()[0].max() / 3
    )  # an explicit step needs the whole product


def test_momentum_gets_the_levels_that_its_oscillations_need():
    epochs, J, velocity, squares = np.array([10, 25]), 1.0, 0.0, []
    for _ in range(epochs[-1]):
        velocity = 0.9 * velocity - modes()[0] * J
        J = J + 0.2 * velocity
        squares.append(J**2)
    curve = dmft(0.2 * epochs, step=0.2, momentum=0.9, **SHRINKING)
    assert_like_the_modes(curve, np.array(squares)[epochs - 1])


def test_oscillations_that_outlast_the_levels_are_refused():
    with pytest.raises(NotCovered, match="less momentum"):
        dmft([8], rule="square", alpha=2, spectrum=POWER_LAW, step=0.02, momentum=0.995)


def test_two_time_functions_include_the_eigenvalues():
    times, (rates, parts, _) = np.array([0, 0.3, 2]), modes()
    found = dmft(times, tol=0.03, two_time=True, **SHRINKING).two_time
    assert pytest.approx(np.exp(-(times[:, None] + times)[..., None] * rates) @ parts, abs=0.005) == found.C
    response = np.exp(-np.abs(times[:, None] - times)[..., None] * rates) @ parts
    assert pytest.approx(np.tril(response), abs=0.005) == found.K


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "relu", "head_eta": 0.5, "bias_eta": 1, "label_noise": 0.2},
        {"activation": "tanh", "rule": "hinge", "metric": "loss", "gamma": 0.1, "head_eta": 1},
        {"step": 0.1, "momentum": 0.7, "batch_share": 0.3, "head_eta": 0.5, "spectrum": TWO_LEVELS},
        {"temperature": 0.05, "spherical": True, "q0": "[[1,0],[0,2]]", "r0": 0.5, "spectrum": TWO_LEVELS},
    ],
    ids=["relu", "a rule that jumps", "stochastic epochs", "warm spheres"],
)
def test_networks_against_the_simulator(settings):
    """Four standard errors of the simulation, the solver's own error, and 3/N for the finite size."""
    times, n, settings = [0.5, 2], 256, {"hidden": 2, "rule": "square", "alpha": 3, **settings}
    curve = dmft(times, tol=0.03, **settings)
    truth = measure(Scenario(mode="batch", **settings), times, n=n, runs=16, threads=1)
    assert np.all(curve.Et_err <= 0.03 * curve.Et)
    for name, values in curve.values.items():
        allowed = 4 * truth.errors[name] + curve.errors[name] + 3 / n
        assert np.all(np.abs(values - truth.values[name]) <= allowed), name


def test_identical_units_stay_on_the_plateau():
    """Saad and Solla's plateau, which a finite α shifts by about 1/α. Noise would end it by t = 300."""
    curve = dmft([600], tol=0.03, hidden=2, rule="square", alpha=300, q0=0, r0=0)
    assert pytest.approx(np.full((2, 2), 1 / 3), rel=0.01) == curve.Q[0]
    assert curve.Eg[0] == pytest.approx(2 / np.pi * (np.pi / 6 - 2 * np.arcsin(1 / 4)), rel=0.01)
