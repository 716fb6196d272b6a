import numpy as np
import pytest
from scipy.optimize import minimize

from dynrep.solvers import solve
from dynrep.theory import NotCovered, Scenario, SignTeacher
from dynrep.validation import batch_linear

BATCH = Scenario(rule="linear", alpha=2, mode="batch", output_noise=0.2)


@pytest.mark.parametrize("alpha", [0.1, 0.9, 1, 1.3, 50])
@pytest.mark.parametrize("gamma", [0.01, 3])
def test_the_linear_rule_ends_where_its_spectrum_says(alpha, gamma):
    curve = solve(BATCH.replace(alpha=alpha, gamma=gamma), np.inf)
    assert curve.method == "stationary"
    expected = batch_linear(alpha, 1, gamma, SignTeacher(0.2, 0).signal, [1e5])
    np.testing.assert_allclose([curve.Q, curve.R], expected, rtol=1e-6)


def test_known_end_states():
    logistic, linear = solve(BATCH.replace(rule="logistic", gamma=0.1), np.inf), solve(BATCH, np.inf)
    assert (logistic.Q[0], logistic.R[0], logistic.Eg[0]) == pytest.approx((1.6070, 0.7129, 0.3099), abs=5e-5)
    assert (linear.Q[0], linear.R[0]) == pytest.approx((1, 0.47873), abs=5e-6)


def test_a_rule_that_can_match_the_teacher_does():
    curve = solve(BATCH.replace(rule="z - x", output_noise=0), np.inf)
    assert curve.Eg[0] <= 2 * curve.Eg_err[0] < 1e-4


def test_the_hinge_loss_ends_at_the_support_vector_machine():
    n, gamma, rng, found = 300, 0.2, np.random.default_rng(0), []
    for _ in range(12):
        inputs = rng.standard_normal((2 * n, n))
        signed = inputs * (np.sign(inputs[:, 0]) * np.where(rng.random(2 * n) < 0.2, -1, 1))[:, None]
        to_weights = signed.T / (2 * n * gamma)

        def dual(G, signed=signed, to_weights=to_weights):
            fields = signed @ (to_weights @ G)
            return G @ fields / 2 - G.sum(), fields - 1

        J = to_weights @ minimize(dual, np.zeros(2 * n), jac=True, bounds=[(0, 1)] * (2 * n)).x
        found.append([J @ J, J[0], np.mean(signed @ J < 0)])
    curve = solve(BATCH.replace(loss="max(0, 1 - x*sgn(z))", gamma=gamma), np.inf)
    gap = np.mean(found, axis=0) - [curve.Q[0], curve.R[0], curve.Et[0]]
    assert np.all(np.abs(gap) < 4.5 * np.std(found, axis=0, ddof=1) / np.sqrt(12))  # Student's t at 0.1%


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"alpha": 0.5}, "many J share the least loss"),
        ({"rule": "logistic", "alpha": 1}, "grow for ever"),
        ({"rule": "perceptron"}, "depends on the path"),
        ({"loss": "(tanh(x) - sgn(z))^2"}, "not convex"),
        ({"mode": "online"}, "never come to rest"),
    ],
)
def test_a_missing_end_state_is_explained(settings, why):
    with pytest.raises(NotCovered, match=why):
        solve(BATCH.replace(**settings), np.inf)
