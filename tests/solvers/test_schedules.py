"""Pulses, steps, restarts and oscillations of the rate, for the deterministic methods."""

import math

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import ORDERS, Diverged, InputError, NotCovered, Scenario

STEPPED = ["gaussian", "large-alpha", "annealed", "replica"]
SIGNAL = math.sqrt(2 / math.pi)
PULSE = "0.1+10*exp(-10000*(t-3.3)^2)"
BATCH_PULSE = "0.01+20*exp(-((t-6.3)/0.02)**2)"
TOTALS = {  # ∫η and ∫η² up to t = 9
    PULSE: (0.9 + math.pi**0.5 / 10, 0.09 + math.pi**0.5 / 50 + (math.pi / 2) ** 0.5),
    "0.1**floor(t/3)": (3.33, 3.0303),
    "0.1**(t//3)": (3.33, 3.0303),
    "0.5*(1+cos(pi*(t%3)/3))": (4.5, 27 / 8),
    "1000*(5<t<5.001)": (1, 1000),
    "sqrt(t)": (18, 40.5),
}


def hebbian_Q(tau, squares, alpha, q0=1):
    return q0 + tau**2 * (SIGNAL**2 + 1 / alpha) + squares


def assert_near(curve, **expected):
    for name, value in expected.items():
        error = getattr(curve, f"{name}_err")[-1]
        assert getattr(curve, name)[-1] == pytest.approx(value, abs=error + 1e-11 * value), name
        assert error < 0.01 * (curve.Q[-1] ** 0.5 if name == "R" else value), name


@pytest.mark.parametrize("method", ["hebbian", "infinite", *STEPPED])
@pytest.mark.parametrize("eta", TOTALS)
def test_the_hebbian_closed_form(eta, method):
    (tau, squares), alpha = TOTALS[eta], np.inf if method == "infinite" else 2
    curve = solve(Scenario(rule="hebbian", alpha=alpha, eta=eta), [9], method)
    assert_near(curve, R=SIGNAL * tau, Q=hebbian_Q(tau, squares, alpha))


@pytest.mark.parametrize("method", ["infinite", "gaussian", "large-alpha"])
def test_a_rate_that_starts_late_and_large_is_no_divergence(method):
    curve = solve(Scenario(rule="hebbian", alpha=np.inf, eta="1000*(t>5)", q0=1e-12), [1, 6], method)
    assert_near(curve, R=1000 * SIGNAL, Q=hebbian_Q(1000, 1e6, np.inf))


@pytest.mark.parametrize("order", ["shuffled", "cyclic"])
def test_a_pulse_within_one_epoch(order):
    """Every example gets the same kicks in the other epochs, so only the pulse's epoch adds to the jitter."""
    tau, squares = TOTALS[PULSE]
    jitter = squares - 0.07 - (tau - 0.7) ** 2 / 2
    curve = solve(Scenario(rule="hebbian", alpha=2, eta=PULSE, order=order), [10], "hebbian")
    assert_near(curve, Q=hebbian_Q(tau + 0.1, jitter, 2))


@pytest.mark.parametrize("order", ORDERS)
def test_a_fast_oscillation_for_a_long_time(order):
    alpha, end = 2.5, 1000
    edges = np.arange(0, end + 1, alpha)
    sums = np.diff(edges - np.cos(100 * edges) / 100)
    squares = 1.5 * end + (1 - math.cos(100 * end)) / 50 - math.sin(200 * end) / 400
    phases = (np.arange(20_000) + 0.5) * alpha / 20_000
    cyclic = alpha * np.var((np.exp(100j * edges[:-1]).sum() * np.exp(100j * phases)).imag)
    jitter = {"random": squares, "shuffled": squares - sums @ sums / alpha, "cyclic": cyclic}[order]
    curve = solve(Scenario(rule="hebbian", alpha=alpha, eta="1+sin(100*t)", order=order), [end], "hebbian")
    assert_near(curve, Q=hebbian_Q(sums.sum(), jitter, alpha))


@pytest.mark.parametrize("method", ["infinite", *STEPPED])
def test_too_many_oscillations_are_refused_at_once(method):
    scenario = Scenario(rule="perceptron", alpha=np.inf, eta="1+sin(100*t)")
    with pytest.raises(NotCovered, match="at most 5,000 pieces"):
        solve(scenario, [1000], method)
    with pytest.raises(InputError, match="varies too fast"):
        solve(scenario.replace(eta="1+sin(1000*t)"), [1000], method)


@pytest.mark.parametrize("method", ["infinite", *STEPPED])
@pytest.mark.parametrize(
    ("eta", "tau"),
    [(BATCH_PULSE, 0.1 + 0.4 * math.pi**0.5), ("(1+sin(100*t))/10", 1 + (1 - math.cos(1000)) / 1000)],
)
def test_batch_learning_sees_only_the_integral(eta, tau, method):
    curve = solve(Scenario(rule="linear", mode="batch", alpha=np.inf, eta=eta), [10], method)
    assert_near(curve, R=SIGNAL * -math.expm1(-tau))


def test_the_simulated_batch_flow_sees_only_the_integral():
    scenario = Scenario(rule="linear", mode="batch", alpha=2)
    pulsed = measure(scenario.replace(eta=BATCH_PULSE), [10], n=200, runs=2)
    steady = measure(scenario, [0.1 + 0.4 * math.pi**0.5], n=200, runs=2)
    np.testing.assert_allclose(pulsed.R, steady.R, rtol=1e-9)


def test_a_batch_divergence_is_dated_in_t():
    scenario = Scenario(rule="x^3", mode="batch", alpha=np.inf, eta="2*(t>5)")
    with pytest.raises(Diverged) as caught:  # dQ/dτ = 6Q²
        solve(scenario, [1, 2, 9], "infinite")
    assert caught.value.time == pytest.approx(5 + 1 / 12)
    assert caught.value.curve.Q.tolist() == [1, 1]
