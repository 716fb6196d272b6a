"""How `solve` chooses a method, and what it does for all of them."""

import numpy as np
import pytest

from dynrep.solvers import METHODS, plan, solve
from dynrep.theory import InputError, NotCovered, Request, Scenario

PERCEPTRON = Scenario(rule="perceptron", alpha=1, eta=0.5, output_noise=0.2)
CLOSURES = [name for name, method in METHODS.items() if not method.exact]


@pytest.mark.parametrize(
    ("settings", "times", "names"),
    [
        ({}, [1], ["dmft"]),
        ({"rule": "sign(z)"}, [1], ["hebbian"]),
        ({"alpha": np.inf}, [1], ["infinite"]),
        ({"rule": "linear", "mode": "batch", "gamma": 1}, [1, np.inf], ["dmft", "stationary"]),
    ],
)
def test_auto_takes_the_fastest_exact_method(settings, times, names):
    stages = plan(PERCEPTRON.replace(**settings), "auto", Request(times)).stages
    assert [stage.method.name for stage in stages] == names


@pytest.mark.parametrize("method", CLOSURES)
def test_the_closures_refuse_other_orders_and_name_dmft(method):
    with pytest.raises(NotCovered, match=r"random order.*use method dmft"):
        solve(PERCEPTRON.replace(order="cyclic"), method=method)


@pytest.mark.parametrize("method", CLOSURES)
def test_the_closures_say_that_they_cannot_start_the_batch_perceptron_from_zero(method):
    with pytest.raises(NotCovered, match=r"cannot start from q0 = 0.*use method dmft"):
        solve(PERCEPTRON.replace(mode="batch", q0=0), method=method)


def test_the_field_equation_says_that_it_cannot_start_the_batch_perceptron_on_the_teacher():
    with pytest.raises(NotCovered, match=r"cannot start on the teacher.*use method dmft"):
        solve(PERCEPTRON.replace(mode="batch", r0=1), method="replica")


def test_what_only_the_simulator_does_is_sent_there():
    with pytest.raises(NotCovered, match="simulator"):
        solve(PERCEPTRON.replace(adaptive=True))


def test_a_mistyped_method_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'replica'"):
        solve(PERCEPTRON, method="replika")


def test_a_mini_batch_is_a_slower_rate_read_later():
    batched = solve(PERCEPTRON.replace(batch_size=4, eta="2/(1+t)"), [1, 2], "gaussian")
    single = solve(PERCEPTRON.replace(eta="0.5/(1+t/4)"), [4, 8], "gaussian")
    assert batched.t.tolist() == [1, 2]
    np.testing.assert_allclose(batched.Et, single.Et, atol=1e-9)


@pytest.mark.parametrize("method", ["dmft", *CLOSURES])
def test_a_start_on_which_the_rule_never_acts_stays(method):
    at_zero = solve(PERCEPTRON.replace(rule="adatron", q0=0), [0, 3], method)
    assert (at_zero.Q.tolist(), at_zero.Eg.tolist(), at_zero.Et.tolist()) == ([0, 0], [0.5, 0.5], [0.5, 0.5])
    on_teacher = solve(PERCEPTRON.replace(output_noise=0, r0=1, gamma=1), [2], method)
    assert (on_teacher.R[0], on_teacher.Eg[0], on_teacher.Et[0]) == pytest.approx((np.exp(-1), 0, 0))


@pytest.mark.parametrize("method", ["dmft", *CLOSURES])
def test_time_zero_is_the_start(method):
    curve = solve(PERCEPTRON.replace(q0=4, r0=1), 0, method)
    assert (curve.Q[0], curve.R[0], curve.Eg[0]) == pytest.approx((4, 1, 1 / 3))
    assert curve.Et[0] == pytest.approx(0.2 + 0.6 / 3, abs=1e-3)


@pytest.mark.parametrize("method", ["hebbian", "infinite", "gaussian", "large-alpha"])
def test_progress_rises_through_all_levels_of_refinement(method):
    seen = []
    scenario = Scenario(rule="hebbian", alpha=np.inf if method == "infinite" else 2, gamma=0.1)
    solve(scenario, [1, 2], method, progress=seen.append)
    assert seen == sorted(seen)
    assert 0.2 < seen[-1] <= 1
