import numpy as np
import pytest
from scipy.integrate import solve_ivp

from dynrep.solvers import solve
from dynrep.theory import Diverged, Scenario, derive

FRESH = Scenario(rule="perceptron", alpha=np.inf)


@pytest.mark.parametrize("rule", ["perceptron", "adatron", "linear", "z - x", "theta(z)*theta(-x)"])
@pytest.mark.parametrize("mode", ["online", "batch"])
def test_the_curve_solves_the_closed_form_equations_to_a_millionth(rule, mode):
    module = {"__name__": "laws"}
    exec(derive(rule).render("python"), module)

    def rates(t, state):
        return module[f"{mode}_laws"](
            *state, *module["infinite_averages"](*state, 0.1, 0.3), 0.6 / (1 + t), 0.05
        )

    settings = {
        "output_noise": 0.1,
        "weight_noise": 0.3,
        "gamma": 0.05,
        "eta": "0.6/(1+t)",
        "q0": 2,
        "r0": -0.4,
    }
    curve = solve(FRESH.replace(rule=rule, mode=mode, **settings))
    Q, R = solve_ivp(rates, (0, 10), [2, -0.4], "DOP853", curve.t, rtol=1e-12, atol=1e-12).y
    assert curve.method == "infinite"
    assert np.all(np.abs(curve.Eg - np.arccos(R / np.sqrt(Q)) / np.pi) <= curve.Eg_err)
    assert curve.Eg_err.max() <= 1e-6
    np.testing.assert_allclose(curve.Q, Q, rtol=1e-6)


@pytest.mark.parametrize(("eta", "Eg"), [(0.5, 0.2138), (1, 0.2800), (1.5, 0.3282)])
def test_eg_is_right_after_q_has_fallen_below_any_float(eta, Eg):
    curve = solve(FRESH.replace(rule="adatron", eta=eta, output_noise=0.2), 10_000)
    assert curve.Q[0] == 0
    assert curve.Eg[0] == pytest.approx(Eg, abs=5e-5)  # the values have four decimals


def test_divergence_gives_the_finite_part_and_the_time():
    with pytest.raises(Diverged, match=r"t = 76\.4") as caught:
        solve(FRESH.replace(rule="linear", eta=3), [1, 50, 100])
    curve = caught.value.curve
    assert curve.t.tolist() == [1, 50]
    assert np.log(curve.Q[1] / curve.Q[0]) == pytest.approx(3 * 49, rel=0.01)  # dQ/dt → (η² − 2η)Q


def test_a_start_from_zero_is_self_similar_for_the_perceptron():
    slow, fast = (solve(FRESH.replace(q0=0, eta=eta), [0, 1, 5]) for eta in (0.1, 2))
    assert (slow.Q[0], slow.Eg[0], slow.Et[0]) == (0, 0.5, 0.5)
    np.testing.assert_allclose(slow.Eg, fast.Eg, atol=2e-6)


def test_batch_learning_that_reaches_zero_says_so():
    curve = solve(FRESH.replace(mode="batch", output_noise=0.2), [1, 10])
    assert curve.Q[0] > curve.Q[1] == 0
    assert "J = 0" in curve.notes[0]
