"""Rules and rates in t, Q and R, and named constants."""

import pickle

import numpy as np
import pytest
from scipy.special import log_ndtr
from scipy.stats import norm

from dynrep.theory import InputError, Scenario, compile_model, feedback_at, kernel, rule_at, rule_over

X, Z = (grid.ravel() for grid in np.meshgrid([-300, -2.5, -0.3, 0.1, 1.5, 300], [-1.7, -0.2, 0.6, 2.0]))


def model_of(rule="perceptron", **settings):
    return compile_model(Scenario(rule=rule, alpha=1, **settings))


@kernel
def compiled(addresses, x, z, state):
    out = np.empty_like(x)
    rule_over(addresses[0], x, z, out, state)
    return out, rule_at(addresses[1], x[0], z[0], state), feedback_at(addresses[2], state)


def mills_ratio(a):
    return np.exp(norm.logpdf(a) - log_ndtr(a))


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (
            "sgn(z)*theta(sqrt(Q) - x*sgn(z))/(1 + t)",
            lambda x, z, t, Q, R: np.sign(z) * (x * np.sign(z) <= Q**0.5) / (1 + t),
        ),
        (
            "sgn(z)*normal_pdf(R*x)/ndtr(R*x*sgn(z))",
            lambda x, z, t, Q, R: np.sign(z) * mills_ratio(R * x * np.sign(z)),
        ),
    ],
)
def test_numpy_and_machine_code_take_the_same_state(text, rule):
    model = model_of(text, eta="0.5**floor(t)/(t + sqrt(Q))")
    addresses = model.rule.vector_address, model.rule.scalar_address, model.update.feedback_address
    for t, Q, R in (0.0, 4.0, -1.5), (2.5, 0.04, 0.1):
        over, at, feedback = compiled(addresses, X, Z, np.array([t, Q, R]))
        expected = rule(X, Z, t, Q, R)
        np.testing.assert_allclose(
            [model.rule.at(t, Q, R)(X, Z), over], [expected] * 2, rtol=1e-9, atol=1e-300
        )
        assert at == pytest.approx(expected[0])
        assert model.update.rate(t, Q, R) == pytest.approx(0.5 ** (t // 1) / (t + Q**0.5))
        assert feedback * model.update.schedule(t) == pytest.approx(model.update.rate(t, Q, R))
    with pytest.raises(TypeError):
        model.rule(X, Z)


def test_breakpoints_move_with_the_state():
    model = model_of("sgn(z)*theta(R - x*sgn(z))*theta(abs(z) - Q)*theta(7 - t)", eta="1/Q if t < 3 else 0.1")
    rule = model.rule.at(1.0, 0.5, -0.25)
    assert rule.breakpoints([2.0, -2.0]).tolist() == [[-0.25], [0.25]] and rule.z_breakpoints == (0.5,)
    assert model.rule.jumps and model.time_breakpoints(10).tolist() == [3, 7]
    assert model.rule.slowed(4).time_breakpoints == (28,)


def test_closed_averages_hold_on_either_side_of_a_state_that_turns_a_switch():
    for R in 0.5, -0.5:
        rule = model_of("theta(R*x - 1)").rule.at(0, 1, R)
        found = rule.gaussian_averages(np.array([1.0]), np.array([2.0]), np.array([1.0]))[0]
        assert found == pytest.approx(norm.sf(1, R, 2 * abs(R)))


def test_a_constant_is_its_value_in_every_expression():
    named = model_of(
        "sgn(z)*elu(a - x, alpha=alpha)",
        teacher="y - a^2",
        metric="abs(x - a)",
        eta="-a",
        let="a=-1/2, alpha=2",
    )
    assert named.rule == model_of("sgn(z)*elu(-0.5 - x, 2)").rule
    assert named.teacher.output(np.array([[1.0]])) == 0.75 and named.metric(0.5, 1.0) == 1
    assert named.update.schedule.constant == 0.5


def test_constants_compare_hash_and_pickle_by_value():
    one, other = (
        Scenario(rule="a*z - b*x", alpha=1, let=let) for let in ({"b": 1, "a": "1/2"}, "a=0.5; b=1")
    )
    assert one == other == pickle.loads(pickle.dumps(one)) and len({one, other}) == 1
    assert one.let == {"a": 0.5, "b": 1} and one.expressions != one.replace(let="a=1, b=1").expressions
    with pytest.raises(TypeError):
        one.let["a"] = 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"let": {name: 1}}, "already has a meaning") for name in ("x", "y2", "Q", "pi", "exp", "lambda")),
        ({"let": "a"}, "as in a=0.5"),
        ({"let": 3}, "as in a=0.5"),
        ({"let": "2a=1"}, "short name"),
        ({"let": "a=1, a=2"}, "twice"),
        ({"let": "a=inf"}, "finite"),
        ({"let": "a=1", "rule": "b*x"}, "unknown symbol 'b'"),
        ({"let": "a=0", "rule": "x/a"}, "not finite"),
        ({"let": "a=-1", "eta": "a"}, "eta: expected a number from 0"),
        ({"rule": "sgn(z)/t"}, "not finite at the start"),
        ({"rule": "sgn(z)/(x - R)"}, "not finite"),
        ({"eta": "1/sqrt(Q)", "q0": 0}, "not finite at Q = 0"),
        ({"eta": "R - 0.1"}, "negative"),
        ({"eta": "floor(Q)"}, "without Q and R"),
        ({"eta": "1 + R", "teacher": "y1*y2"}, "several fields"),
        ({"rule": "z - Q*x", "metric": "loss"}, "changes with t, Q or R"),
    ],
)
def test_a_bad_state_or_constant_is_refused_with_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        model_of(**settings)
