"""Rounding and near misses are not physics, and effort is bounded, in the deterministic methods."""

import math

import numpy as np
import pytest

from dynrep.solvers import plan, solve
from dynrep.theory import ComputationError, Diverged, Fields, Request, Scenario

STEPPED = ["infinite", "gaussian", "large-alpha"]


@pytest.mark.parametrize("time", [1e9, 1e12])
def test_long_after_convergence(time):
    curve = solve(Scenario(rule="linear", alpha=2, mode="batch", output_noise=0.1), [time], "gaussian")
    assert [curve.Q[0], curve.Eg[0]] == pytest.approx([1, 0.2796], abs=1e-4)


@pytest.mark.parametrize("method", STEPPED)
def test_a_near_miss_of_zero_is_no_collapse(method):
    """The batch Perceptron keeps √Q + R, so from R₀ = −0.999 it ends on the teacher with R = 0.0005."""
    curve = solve(Scenario(rule="perceptron", mode="batch", alpha=np.inf, r0=-0.999), [1, 2, 4], method)
    assert curve.R[-1] == pytest.approx(0.0005, rel=0.01)
    assert curve.Eg[-1] <= curve.Eg_err[-1] < 1e-3
    assert not curve.notes


def test_a_miss_that_is_quicker_than_the_rounding_of_time():
    curve = solve(Scenario(rule="perceptron", mode="batch", alpha=np.inf, r0=-1 + 1e-12), [4], "gaussian")
    assert curve.Eg[0] < 1e-3


@pytest.mark.parametrize("method", STEPPED)
@pytest.mark.parametrize(
    "changes", [{"loss": "(z^2-x^2)^2/4"}, {"rule": "x*theta(z) - x^3"}, {"output_noise": 0.5}]
)
def test_a_symmetry_keeps_the_overlap_at_zero(changes, method):
    scenario = Scenario(rule="linear", mode="batch", alpha=np.inf if method == "infinite" else 20)
    assert not solve(scenario.replace(**changes), [1, 3], method, tol=1e-2).R.any()


@pytest.mark.parametrize(
    ("edge", "gain", "noise", "method"),
    [(*case, method) for case in [(4, 1, 0), (4.2, 1000, 0), (6, 1, 0)] for method in STEPPED]
    + [(6, 1, 0.5, method) for method in STEPPED]
    + [(9, 1, 0.3, "gaussian")],
)
def test_a_rule_that_acts_on_rare_examples(edge, gain, noise, method):
    """G does not depend on x, so R = Wt and Q = R² + Z(t + t²/α)."""
    alpha, t, spread = np.inf if method == "infinite" else 2, 2, math.hypot(1, noise)
    cut = edge / spread
    tail = math.erfc(cut / 2**0.5) + cut * math.exp(-cut * cut / 2) * (2 / math.pi) ** 0.5
    R, Z = gain * tail * t, (gain * spread) ** 2 * tail
    scenario = Scenario(rule=f"{gain}*z*theta(abs(z)-{edge})", alpha=alpha, q0=0, weight_noise=noise)
    curve = solve(scenario, [t], method)
    assert [curve.R[0], curve.Q[0]] == pytest.approx([R, R * R + Z * (t + t * t / alpha)], rel=0.01)


@pytest.mark.parametrize("rule", ["sign(z)*exp(-x*sign(z))", "(sign(z)-x)^3", "x^3"])
def test_tails_that_run_away_are_a_divergence(rule):
    with pytest.raises(Diverged):
        solve(Scenario(rule=rule, alpha=1, eta=0.5, output_noise=0.2), method="large-alpha")


@pytest.mark.parametrize("method", [*STEPPED, "replica"])
def test_work_is_limited(method, monkeypatch):
    monkeypatch.setattr("dynrep.solvers.shared.budget.MAX_WORK", 1e5)
    alpha = np.inf if method == "infinite" else 0.5
    scenario = Scenario(rule="sgn(z-x)", alpha=alpha, mode="batch", gamma=0.1, output_noise=0.2)
    with pytest.raises(ComputationError, match="limit on work"):
        solve(scenario, [1000], method)


def test_annealed_starts_from_far_below_one_update():
    scenario = Scenario(rule="hebbian", alpha=2, eta=6.3, q0=1e-10, r0=5e-6)
    curve, exact = solve(scenario, [0.004], "annealed", tol=1e-2), solve(scenario, [0.004], "hebbian")
    assert curve.Q[0] == pytest.approx(exact.Q[0], abs=curve.Q_err[0])


@pytest.mark.parametrize("bins", [120, 50, 7])
@pytest.mark.parametrize(("gamma", "margin"), [(0.01, 1), (0.1, 0.3)])
def test_an_atom_is_not_also_counted_in_a_bin(gamma, margin, bins):
    scenario = Scenario(loss=f"max(0,{margin}-x*sign(z))", mode="batch", gamma=gamma, alpha=2)
    fields = Fields.from_curve(plan(scenario, "auto", Request([np.inf], fields=True)).run(), bins)
    spread_out = ((fields.plus + fields.minus) * np.diff(fields.edges)).sum()
    assert spread_out + sum(atom.plus + atom.minus for atom in fields.atoms) == pytest.approx(1, abs=1e-4)
