"""The closures against reference solutions and exact results."""

import numpy as np
import pytest
from scipy.special import ndtr

from dynrep.solvers import plan, solve
from dynrep.theory import Request, Scenario
from dynrep.validation import reference_cases

CLOSURES = ["large-alpha", "annealed", "replica"]
SIGNAL = 0.6 * np.sqrt(2 / np.pi)  # ⟨y sgn z⟩ at λ = 0.2
CASES = [case for case in reference_cases("closures") if case.method in CLOSURES]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_reference_rows(case):
    curve = solve(case.scenario, case["t"], case.method)
    for name in ("Eg", "Et"):
        gap, error = np.abs(getattr(curve, name) - case[name]), getattr(curve, f"{name}_err")
        assert error.max() <= 1e-3
        # Both sides' own error bounds, and the table's rounding. An empty cell is NaN, and passes.
        assert not (gap > error + case["err"] + 5e-5).any()
    np.testing.assert_allclose([curve.Q, curve.R], [case["Q"], case["R"]], rtol=0.01)
    if case.method == "large-alpha":
        assert curve.q is None
    else:
        np.testing.assert_allclose(curve.q, case["q"], atol=0.01)
        assert np.abs(curve.series["residual"]).max() < 1e-3


def hebbian(t, alpha, gamma):
    """Equation (19) for η = 1, λ = 0.2, Q₀ = 1 and R₀ = 0: (a, R, Q in batch mode)."""
    a = -np.expm1(-gamma * t) / gamma
    return a, SIGNAL * a, np.exp(-2 * gamma * t) + (SIGNAL**2 + 1 / alpha) * a**2


@pytest.mark.parametrize("alpha", [0.5, 4])
def test_replica_is_exact_for_batch_hebbian_learning(alpha):
    t = np.array([0, 0.3, 1, 3, 10, 30])
    scenario = Scenario(rule="hebbian", alpha=alpha, gamma=0.2, output_noise=0.2, mode="batch")
    curve = solve(scenario, t, "replica", tol=1e-4)
    a, R, Q = hebbian(t, alpha, 0.2)
    y = (np.arange(20_000)[:, None] + 0.5) * 8 / 20_000
    density, spread = 2 * np.exp(-y * y / 2) / np.sqrt(2 * np.pi) * 8 / 20_000, np.sqrt(Q - R**2)
    Et = (
        density * (0.8 * ndtr(-(R * y + a / alpha) / spread) + 0.2 * ndtr((R * y - a / alpha) / spread))
    ).sum(0)
    assert (np.abs(curve.Et - Et) <= curve.Et_err + 1e-7).all()
    assert (np.abs(curve.Q - Q) <= curve.Q_err).all()
    assert (np.abs(curve.R - R) <= curve.R_err).all()
    assert curve.Et_err.max() <= 1e-4
    np.testing.assert_allclose(curve.q, (R**2 + a**2 / alpha) / Q, atol=1e-3)


def test_replica_gives_the_exact_moments_of_online_hebbian_learning():
    t, alpha, gamma = np.array([0.5, 2, 8]), 0.5, 0.3
    curve = plan(
        Scenario(rule="hebbian", alpha=alpha, gamma=gamma, output_noise=0.2),
        "replica",
        Request(t, tol=1e-4, fields=True),
    ).run()
    a, R, Q = hebbian(t, alpha, gamma)
    assert (np.abs(curve.R - R) <= curve.R_err).all()
    assert (np.abs(curve.Q - (Q - np.expm1(-2 * gamma * t) / (2 * gamma))) <= curve.Q_err).all()
    x = np.linspace(-60, 60, 6001)
    for k, snapshot in enumerate(curve.snapshots):
        mean = np.diff(snapshot.below(x)) @ (x[1:] + x[:-1]) / 2
        exact = R[k] * snapshot.y + a[k] / alpha * np.sign(snapshot.z)
        assert snapshot.weight @ np.abs(mean - exact) < 1e-3 * np.sqrt(curve.Q[k])


@pytest.mark.parametrize(
    ("settings", "Q", "R"),
    [({"rule": "logistic", "gamma": 0.1}, 1.6070, 0.7129), ({"rule": "linear"}, 1.0, 0.47873)],
)
def test_batch_replica_ends_on_the_stationary_state(settings, Q, R):
    curve = solve(Scenario(alpha=2, output_noise=0.2, mode="batch", **settings), [0, 1, 3, 1000], "replica")
    assert curve.Eg[-1] == pytest.approx(np.arccos(R / np.sqrt(Q)) / np.pi, abs=1e-3)
    assert curve.Q[-1] == pytest.approx(Q, rel=0.005)
    assert curve.q[0] == 0
    assert (np.diff(curve.q) > 0).all()
    assert curve.q[-1] > 0.9999


def test_batch_replica_ends_on_the_hinge_minimum_where_fields_stick():
    scenario = Scenario(loss="max(0, 1 - x*sign(z))", alpha=4, gamma=0.5, output_noise=0.1, mode="batch")
    curve, exact = solve(scenario, [30], "replica"), solve(scenario, [np.inf], "stationary")
    assert curve.Eg[0] == pytest.approx(exact.Eg[0], abs=1e-3)
    assert curve.Et[0] == pytest.approx(exact.Et[0], abs=1e-3)
    assert curve.Q[0] == pytest.approx(exact.Q[0], rel=0.005)


@pytest.mark.parametrize("method", CLOSURES)
@pytest.mark.parametrize("mode", ["online", "batch"])
def test_an_infinite_training_set_needs_no_closure(method, mode):
    scenario = Scenario(
        rule="adatron", alpha=np.inf, eta="2/(1+t)", gamma=0.1, weight_noise=0.3, r0=-0.5, mode=mode
    )
    curve, exact = solve(scenario, [1, 4, 20], method), solve(scenario, [1, 4, 20], "infinite")
    for name in ("Q", "R", "Eg", "Et"):
        assert (np.abs(getattr(curve, name) - getattr(exact, name)) <= getattr(curve, f"{name}_err")).all()


def test_annealed_says_from_when_its_root_is_gone():
    curve = solve(Scenario(rule="perceptron", alpha=2, eta=0.5, output_noise=0.2), [2, 4, 6, 10], "annealed")
    (note,) = curve.notes
    assert "from t = 4." in note
    assert "no root" in note
    assert np.abs(curve.series["residual"][:2]).max() < 1e-4 < curve.series["residual"][2:].min()
