"""Orders of convergence, the honesty of the error estimate, and a second solver of the same equation."""

from dataclasses import replace

import numpy as np
import pytest

from dynrep.solvers import solve
from dynrep.solvers.closures.closure import Points
from dynrep.solvers.closures.large_alpha import centred
from dynrep.solvers.closures.resolution import Resolution
from dynrep.solvers.closures.saddle.annealed import Annealed
from dynrep.solvers.closures.saddle.replica import Replica
from dynrep.solvers.closures.solution import solve_once
from dynrep.solvers.shared.budget import Budget
from dynrep.solvers.shared.rosenbrock import DIAGONAL, rosenbrock_step
from dynrep.theory import Request, Scenario, compile_model

TIMES = np.array([0.5, 1, 1.5, 2, 3])


def errors_at(scenario, resolution, closure=lambda alpha, resolution: centred):
    level = solve_once(
        closure, compile_model(scenario), Request(TIMES), Budget(lambda done: None), resolution
    )
    values = level.history.at(TIMES)
    return np.concatenate([values.Eg, values.Et])


def fitted_order(sizes, errors):
    return np.polyfit(np.log(sizes), np.log(errors), 1)[0]


@pytest.mark.parametrize("jacobian", [0.0, -1.0, -5.0])
def test_time_steps_are_of_third_order_whatever_the_jacobian(jacobian):
    def rate(t, state):
        return -2 * t * state**2

    def error(dt):
        def solve(vector):
            vector /= 1 - DIAGONAL * dt * jacobian

        state = np.ones(1)
        for t in np.arange(0, 2, dt):
            state, _ = rosenbrock_step(rate, solve, t, state, rate(t, state), dt)
        return abs(state[0] - 1 / 5)

    steps = [2.0**-k for k in (7, 8, 9)]
    assert fitted_order(steps, [error(dt) for dt in steps]) == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(
    ("rule", "mode", "order"),
    [
        ("logistic", "online", 4),  # five-point stencils
        ("perceptron", "online", 2),  # p has a kink at the breakpoint
        ("adatron", "online", 2),
        ("logistic", "batch", 3),  # a parabola finds the quantile at x = 0
        ("perceptron", "batch", 1.5),  # at least first order in the quantiles' gap, which goes as h^1.5
    ],
)
def test_order_in_the_spacing(rule, mode, order):
    scenario = Scenario(rule=rule, alpha=1, eta=0.7, output_noise=0.2, mode=mode)
    *spacings, finest = [0.3, 0.24, 0.19, 0.15, 0.08] if mode == "batch" else [0.24, 0.17, 0.12, 0.085, 0.04]
    *coarse, limit = (
        errors_at(scenario, Resolution(h, 1e-6 if mode == "batch" else 1e-7, 8)) for h in [*spacings, finest]
    )
    # An adaptive mesh makes the error constant wander, so allow half an order.
    assert fitted_order(spacings, [np.linalg.norm(values - limit) for values in coarse]) > order - 0.5


def test_the_nodes_in_y_converge_faster_than_any_low_order():
    scenario, counts = Scenario(rule="logistic", alpha=1, weight_noise=0.5, mode="batch"), [4, 6, 8, 10]
    *coarse, limit = (errors_at(scenario, Resolution(0.1, 1e-6, count)) for count in [*counts, 30])
    assert fitted_order(counts, [np.linalg.norm(values - limit) for values in coarse]) < -5


def gaussian_nodes(mean, variance):
    scores = np.linspace(-7, 7, 281)
    mass = np.exp(-(scores**2) / 2)
    u = np.concatenate([m + np.sqrt(v) * scores for m, v in zip(mean, variance, strict=True)])
    return Points(
        u, np.tile(mass / mass.sum(), 2), lambda: np.tile(scores, 2), np.array([0, 281, 562]), np.full(2, 0.5)
    )


@pytest.mark.parametrize("rho2", [0.01, 0.5, 0.95, 0.995])
def test_the_replica_saddle_point_of_gaussian_nodes(rho2):
    mean, variance = np.array([0.3, -0.1]), np.array([0.8, 1.1])
    reduced = 2 * variance / (1 - rho2 + np.sqrt((1 - rho2) ** 2 + 4 * rho2 * variance))
    alpha = rho2 / np.mean(mean**2 + rho2 * (reduced - 1) ** 2)
    points = gaussian_nodes(mean, variance)
    closed = Replica(alpha, Resolution.at(0.15))(points)
    expected = (points.u - mean.repeat(281)) * (reduced / variance).repeat(281)
    assert closed.rho2 == pytest.approx(rho2, abs=1e-4)
    assert points.mass @ np.abs(closed.phi - expected) < 2e-4


def test_the_annealed_saddle_point_of_gaussian_nodes():
    mean, variance, rho = np.array([0.3, -0.1]), np.array([0.8, 1.1]), 0.5
    b = rho / (1 - rho**2)
    alpha = rho**2 / np.mean(mean**2 + (b * variance / (1 + b * b * variance) - rho) ** 2)
    assert Annealed(alpha, Resolution.at(0.15))(gaussian_nodes(mean, variance)).rho2 == pytest.approx(
        rho**2, abs=1e-4
    )


@pytest.mark.parametrize("variance", [0.1, 0.5, 1.5])
def test_without_a_root_annealed_finds_the_least_residual(variance):
    rho2 = np.linspace(0, 0.8, 8001)
    b = np.sqrt(rho2) / (1 - rho2)
    residual = 1 + (b * variance / (1 + b * b * variance) - np.sqrt(rho2)) ** 2 - rho2 / 8
    closed = Annealed(8, Resolution.at(0.15))(gaussian_nodes([1, -1], [variance, variance]))
    assert closed.rootless
    assert closed.rho2 == pytest.approx(rho2[residual.argmin()], abs=1e-3)


@pytest.mark.parametrize(
    ("method", "closure", "settings"),
    [
        ("large-alpha", lambda alpha, resolution: centred, {"rule": "adatron", "alpha": 0.5}),
        ("replica", Replica, {"rule": "perceptron", "alpha": 1, "weight_noise": 0.3}),
        ("annealed", Annealed, {"rule": "logistic", "alpha": 2, "eta": 0.5}),
        ("replica", Replica, {"rule": "logistic", "alpha": 0.5, "mode": "batch"}),
    ],
)
def test_the_tolerance_is_met_and_the_estimate_covers_the_error(method, closure, settings):
    scenario = Scenario(output_noise=0.1, **settings)
    limit = errors_at(scenario, replace(Resolution.at(0.05), node_count=18), closure)
    for tol in (1e-2, 1e-3, 1e-4):
        curve = solve(scenario, TIMES, method, tol=tol)
        estimate = np.concatenate([curve.Eg_err, curve.Et_err])
        assert (np.abs(np.concatenate([curve.Eg, curve.Et]) - limit) <= estimate).all()
        assert estimate.max() <= tol


def by_particles(scenario, end, dt, count):
    """(Q, R, Et) from Euler steps of equation (12) with φ = u − ū, as a process in x for sampled examples."""
    model, rng = compile_model(scenario), np.random.default_rng(0)
    y, z, weight, _ = model.nodes(8)
    y, z, Q, R = y[:, None], z[:, None], model.student.q0, model.student.r0
    noise = rng.standard_normal((weight.size, count // 2))
    x = R * y + np.sqrt(Q - R * R) * np.hstack([noise, -noise]) / np.sqrt(
        np.mean(noise**2, axis=1, keepdims=True)
    )
    for t in np.arange(dt / 2, end, dt):
        eta, G, Delta = float(model.update.schedule(t)), model.rule(x, z), max(Q - R * R, 1e-12)
        Phi = (x - x.mean(axis=1, keepdims=True)) / Delta
        U, V, W, Z = (
            weight @ np.mean(factor * G, axis=1) for factor in (Phi, x, y, G * (not model.update.batch))
        )
        x = x + eta * dt * (U * (x - R * y) + W * y - model.update.gamma * x + (V - R * W - Delta * U) * Phi)
        if model.update.batch:
            x += eta * dt / model.alpha * G
        else:
            x += eta * (
                G * (rng.random(x.shape) < dt / model.alpha) + np.sqrt(Z * dt) * rng.standard_normal(x.shape)
            )
        Q, R = (
            Q + dt * (2 * eta * (V - model.update.gamma * Q) + eta**2 * Z),
            R + dt * eta * (W - model.update.gamma * R),
        )
    return Q, R, weight @ np.mean(x * z < 0, axis=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "max(0, 1 - x*sign(z))", "eta": "1 if t < 1 else 0.3", "q0": 0},
        {"rule": "sign(z) - sign(x) + 0.2", "gamma": 0.2, "r0": 0.5, "eta": 0.5},
        {"rule": "sign(z)*theta(-x*z)*theta(1 + x*sign(z))", "weight_noise": 0.5},
        {"loss": "exp(-x*sign(z))", "eta": 0.2},  # G is huge where there are no fields
        {"rule": "perceptron", "mode": "batch"},
        {"rule": "sign(z - x)", "mode": "batch", "eta": 0.5},
    ],
)
def test_typed_rules_against_sampled_fields(settings):
    scenario = Scenario(alpha=1.5, output_noise=0.1, **settings)
    curve = solve(scenario, [1.5], "large-alpha")
    Q, R, Et = by_particles(scenario, 1.5, dt=0.005, count=4000)
    # About 30,000 effective samples leave a standard error of 0.002, and Euler steps a bias of 0.003.
    np.testing.assert_allclose([curve.Q[0], curve.R[0], curve.Et[0]], [Q, R, Et], atol=0.009)
