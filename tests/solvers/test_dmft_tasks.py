"""On-line dmft beyond the paper: other tasks and optimisers, in each of the two schemes."""

from dataclasses import replace

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.solvers.dmft import _pilot
from dynrep.solvers.dmft.control.endings import complete
from dynrep.solvers.dmft.control.ensemble import Ensemble
from dynrep.solvers.dmft.control.outputs import estimate_of
from dynrep.solvers.dmft.control.plan import Plan, Resolution
from dynrep.solvers.dmft.online.history.scheme import History
from dynrep.solvers.dmft.online.memory.scheme import Memory
from dynrep.solvers.dmft.sampling.population import Population
from dynrep.solvers.dmft.scheme import levels_for
from dynrep.theory import Request, Scenario, compile_model

N = 1000

SCENARIOS = [
    {"rule": "square", "eta": 0.4, "teacher": "y1 + y1*y2/2", "label_noise": 0.3, "r0": [0.1, 0.3]},
    {"rule": "logistic", "clusters": 2, "bias_eta": 1, "b0": 0.8, "gamma": 0.3, "metric": "loss"},
    {"rule": "logistic", "teacher": "y - 0.5", "bias_eta": 2, "temperature": 0.1, "spherical": True},
    {"rule": "(z - x)*theta(2 - t)/2 + sgn(z)*R*theta(t - 2)", "eta": "0.5/sqrt(Q)", "gamma": 0.4},
]


def with_scheme(kind, scenario, times, runs=8, samples=1 << 14):
    times, model = np.array(times, float), compile_model(scenario)
    request = Request(times, threads=1).for_metric(model.metric)
    scheme = kind(model, Population(model), levels_for(model, request))
    findings = _pilot(model, request, times)._replace(schemes=lambda _: [scheme])
    ensemble = Ensemble(Plan(model, request, findings, times, Resolution(1.0, samples)), np.inf)
    return estimate_of(model, ensemble, complete(ensemble, ensemble.grow(runs), times))


def assert_agrees(estimate, truth):
    """Within the solver's error, four standard errors, and 3/N of the value for the simulation's size."""
    for name, values in estimate.values.items():
        size = np.abs(values).max()
        allowed = estimate.errors[name] + 4 * truth.errors[name] + 3 * size / N
        assert allowed.max() < 0.15 * size, f"so wide an error in {name} would pass anything"
        assert np.all(np.abs(values - truth.values[name]) <= allowed), name


@pytest.mark.parametrize("settings", SCENARIOS)
def test_both_schemes_follow_the_simulation(settings):
    scenario, times = Scenario(alpha=2, **settings), [0, 1, 3, 6]
    truth = measure(scenario, times, n=N, runs=48)
    for kind in History, Memory:
        assert_agrees(with_scheme(kind, scenario, times), truth)


@pytest.mark.parametrize("settings", SCENARIOS)
def test_a_large_training_set_gives_the_curve_of_an_infinite_one(settings):
    curve = solve(Scenario(alpha=1e6, **settings), [1, 3], "dmft", tol=0.01)
    exact = solve(Scenario(alpha=np.inf, **settings), [1, 3])
    for name, values in curve.values.items():
        assert np.all(np.abs(values - exact.values[name]) <= curve.errors[name] + 1e-5), name  # and 10/α


def test_a_rule_that_ignores_the_label_keeps_the_training_error_of_its_start():
    for r0 in 0.04, 0.7:  # with and without mirrored pairs
        curve = solve(Scenario(rule="-x/2", alpha=20, eta=0.1, r0=r0), [0.5], "dmft")
        assert curve.Et == pytest.approx(np.arccos(r0) / np.pi, abs=curve.Et_err[0] + 1e-3)  # J barely turns


def test_a_symmetry_between_the_teachers_fields_is_kept():
    scenario = Scenario(rule="square", teacher="y1*y2 + y1 + y2", alpha=2, eta=0.3)
    first, second = solve(scenario, [4], "dmft", tol=0.05).R[0, 0]
    assert first == pytest.approx(second, rel=1e-9)
    assert first > 0.3


@pytest.mark.parametrize("order", ["shuffled", "cyclic"])
def test_a_bounded_memory_does_not_drift_when_the_kicks_repeat(order):
    """Small steps through the same examples end near the least-squares fit, which is known exactly."""
    scenario = Scenario(rule="square", alpha=2, eta=0.1, label_noise=0.5, order=order)
    found, fit = (
        with_scheme(Memory, scenario, [0, 400], runs=4),
        solve(replace(scenario, mode="batch"), "inf"),
    )
    for name in "Q", "Et":
        assert found.values[name][-1] == pytest.approx(fit.values[name][0], rel=0.04), name  # η²α is 2%


def test_averaging_over_presentations_keeps_the_order_of_the_step():
    """At this α the memory averages, and a step of first order would leave Q 2% too small."""
    scenario = Scenario(rule="perceptron", alpha=4.5, eta=0.8, output_noise=0.2)
    memory, history = (with_scheme(kind, scenario, [0, 15], samples=1 << 16) for kind in (Memory, History))
    assert (
        abs(memory.values["Q"] - history.values["Q"])[-1]
        <= np.hypot(memory.errors["Q"], history.errors["Q"])[-1]
    )
