"""G at its breakpoints, and on both sides of them."""

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import Scenario, compile_model
from dynrep.theory.compiler.callbacks import scalar_callback

KINK_AND_JUMP = "sgn(z)*abs(x)*theta(-x*z) + sgn(z)*theta(1 - x*sgn(z))"


def rule_of(text=None, **settings):
    return compile_model(Scenario(rule=text, alpha=1, **settings)).rule


@pytest.mark.parametrize(
    ("text", "points", "below", "above", "at_zero"),
    [
        ("perceptron", [0], [1], [0], True),
        ("adatron", [0], [0], [0], False),
        (KINK_AND_JUMP, [0, 1], [1, 1], [1, 0], False),
        ("1e6*clip(z - x, -1, 1)", [-0.5, 1.5], [1e6, -1e6], [1e6, -1e6], False),
        ("sqrt(abs(x))", [0], [0], [0], False),
        ("x + (sigmoid(x) > 1/2)", [0], [0], [1], True),
        ("(z - x)*theta(1 - x*z)", [2], [-1.5], [0], False),
        ("theta(-x)*theta(abs(z) - 9)", [0], [0], [0], True),
    ],
)
def test_the_limits_at_each_breakpoint(text, points, below, above, at_zero):
    rule = rule_of(text)
    limits = rule.limits(np.array([0.5]))
    np.testing.assert_allclose(np.array(limits)[..., 0], [points, below, above], rtol=1e-14, atol=1e-15)
    assert list(limits.drops[:, 0] != 0) == list(np.not_equal(below, above))
    assert rule.jumps_at_zero == at_zero


def test_a_kink_at_zero_does_not_stop_a_start_from_zero():
    scenario = Scenario(rule=KINK_AND_JUMP, alpha=2, mode="batch", q0=0)
    curve = solve(scenario, [0.01, 1], method="gaussian")
    # While all fields are small, G = sgn z, so J = t·mean(ξ sgn z) and R = t·√(2/π).
    assert curve.R[0] == pytest.approx(0.01 * np.sqrt(2 / np.pi), rel=0.01)  # |x| adds O(t) to G
    assert 0 < curve.Eg[1] < 0.5


@pytest.mark.parametrize(
    ("settings", "x", "values"),
    [
        ({"loss": "max(x,0)-x*(z>0)+log(1+exp(-abs(x)))"}, 0, [0.5, -0.5]),
        ({"loss": "relu(x) - relu(-x)"}, 0, [-1, -1]),
        ({"text": "z*(x > 1) + z*(x < 1)"}, 1, [1, -1]),
        ({"text": "sgn(x)^2*z + theta(x - 2)"}, 0, [1, -1]),
        ({"text": "sgn(x)^2*z + theta(x - 2)"}, 2, [2, 0]),
        ({"text": "theta(x)*theta(-x*z) + theta(-x)"}, 0, [2, 1]),
        ({"text": "(x^2 > 0) + sgn(x^3)"}, 0, [0, 0]),
        ({"text": "x/(1 - exp(-x))"}, 0, [1, 1]),
        ({"text": "perceptron"}, 0, [1, -1]),
        ({"text": "sgn(z)*(x*z < 0)"}, 0, [0, 0]),
    ],
)
def test_a_common_limit_is_the_value_and_a_jump_keeps_what_was_typed(settings, x, values):
    rule = rule_of(**settings)
    np.testing.assert_allclose(rule(x, [1, -1]), values, atol=1e-15)
    np.testing.assert_allclose(
        [scalar_callback(rule.formula.native_source).ctypes(x, z, 0, 0, 0) for z in (1, -1)],
        values,
        atol=1e-15,
    )


def test_a_first_step_from_zero_is_the_same_in_every_spelling():
    start = {"alpha": 2, "q0": 0, "mode": "batch", "step": 1}
    rules = {"loss": "max(x,0)-x*(z>0)+log(1+exp(-abs(x)))"}, {"rule": "logistic"}
    typed, named = (measure(Scenario(**rule, **start), [1], n=200, runs=2) for rule in rules)
    np.testing.assert_allclose([typed.Q, typed.R], [named.Q, named.R], rtol=1e-6)  # sums are in float32
