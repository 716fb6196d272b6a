import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import ORDERS, NotCovered, Scenario
from dynrep.validation import reference_cases

NOISY = Scenario(rule="hebbian", alpha=2, output_noise=0.2)


@pytest.mark.parametrize("case", reference_cases("hebbian"), ids=str)
def test_reference_rows(case):
    curve = solve(case.scenario, case["t"])
    assert (curve.method, curve.exact) == ("hebbian", True)
    for name in ("Q", "R", "Eg", "Et"):  # the table has seven digits
        np.testing.assert_allclose(getattr(curve, name), case[name], rtol=1e-6)
    assert curve.Et_err.max() < 1e-6


@pytest.mark.parametrize("order", ORDERS)
def test_a_tiny_decay_is_no_decay(order):
    none, tiny = (solve(NOISY.replace(order=order, gamma=gamma)) for gamma in (0, 1e-12))
    np.testing.assert_allclose([tiny.Q, tiny.Et], [none.Q, none.Et], rtol=1e-10)


@pytest.mark.parametrize("order", ORDERS)
def test_schedules_mini_batches_and_any_start_agree_with_simulation(order):
    scenario = NOISY.replace(rule="-2*sgn(z)", order=order, eta="3/(1+t) if t < 1.5 else 0.4", gamma=0.3)
    scenario = scenario.replace(batch_size=3, weight_noise=0.5, q0=0.5, r0=0.6)
    theory, truth = solve(scenario, [0.5, 2, 3]), measure(scenario, [0.5, 2, 3], n=2000, runs=40)
    for name in ("Q", "R", "Eg", "Et"):  # 4.5 standard errors: one false alarm in 500 over the 36 comparisons
        assert np.all(
            np.abs(getattr(theory, name) - getattr(truth, name)) < 4.5 * getattr(truth, f"{name}_err")
        )


def test_a_zero_rate_freezes_the_curve():
    curve = solve(NOISY.replace(eta="1 if t < 2 else 0", gamma=0.2), [2, 50])
    np.testing.assert_allclose([curve.Q[1], curve.Et[1]], [curve.Q[0], curve.Et[0]], rtol=1e-9)


@pytest.mark.parametrize(
    ("order", "phase", "law"),
    [
        ("random", 0.3, lambda eta, alpha, gamma, f: eta / (2 * gamma)),
        ("cyclic", 0.3, lambda eta, alpha, gamma, f: eta**2 * alpha / 12),
        ("shuffled", 0.3, lambda eta, alpha, gamma, f: eta**2 * alpha * f * (1 - f)),
    ],
)
def test_the_three_laws_of_jitter(order, phase, law):
    scenario, time = NOISY.replace(eta=0.002, gamma=1, order=order), 2 * (5000 + phase)
    jitter = solve(scenario, time).Q - solve(scenario.replace(mode="batch"), time).Q
    assert jitter[0] == pytest.approx(
        law(0.002, 2, 1, phase), rel=0.01
    )  # corrections are of order ηγα = 0.004


@pytest.mark.parametrize("settings", [{"mode": "batch"}, {"order": "random"}, {"order": "cyclic"}])
def test_the_end_state_is_the_limit_of_the_curve(settings):
    curve = solve(NOISY.replace(gamma=0.5, **settings), [61.3, np.inf])
    np.testing.assert_allclose([curve.Q[1], curve.Et[1]], [curve.Q[0], curve.Et[0]], rtol=1e-8)


@pytest.mark.parametrize(
    ("settings", "why"), [({}, "grow for ever"), ({"gamma": 1, "order": "shuffled"}, "within every epoch")]
)
def test_a_missing_end_state_is_explained(settings, why):
    with pytest.raises(NotCovered, match=why):
        solve(NOISY.replace(**settings), np.inf)
