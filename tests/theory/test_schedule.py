"""A learning rate that varies in time, resolved from its expression."""

import math

import numpy as np
import pytest

from dynrep.theory import InputError, Scenario, compile_model

ROOT_PI = math.sqrt(math.pi)


def schedule_of(text):
    return compile_model(Scenario(rule="hebbian", alpha=1, eta=text)).update.schedule


@pytest.mark.parametrize(
    ("text", "end", "integral"),
    [
        ("0.1+10*exp(-10000*(t-3.3)^2)", 10, 1 + ROOT_PI / 10),
        ("1+0.001*exp(-1e10*(t-3.3)^2)", 10, 10 + 1e-8 * ROOT_PI),
        ("exp(-1e12*(t-3.3)^2)", 10, ROOT_PI / 1e6),
        ("exp(-1e4*(t*t-6.6*t+10.89))", 10, ROOT_PI / 100),
        ("exp(-1e4*(t*t-6.6*t+10.8899))", 10, math.e * ROOT_PI / 100),
        ("sigmoid(1e5*(t-3))*sigmoid(1e5*(3.01-t))", 10, 0.01),
        ("t-t*t/1e12", 1, 1 / 2 - 1e-12 / 3),
        ("t+exp(-900*(t*t-6*t+9))", 10, 50 + ROOT_PI / 30),
        ("1+tanh(1e4*(t-3.3))-tanh(1e4*(t-3.301))", 10, 10.002),
        ("1/(1+1e12*(t-3.3)^2)", 10, (math.atan(6.7e6) + math.atan(3.3e6)) / 1e6),
        ("1+1e6*(3.3<t<3.300001)", 10, 11),
        ("sin(t)^1000", math.pi, math.pi * math.comb(1000, 500) / 2**1000),
        ("1+sin(100*t)", 1000, 1000 + (1 - math.cos(1e5)) / 100),
        ("abs(sin(t))", 10 * math.pi, 20),
        ("1/(1+t)", 1e12, math.log1p(1e12)),
        ("sqrt(t)", 9, 18),
        ("sqrt(1-t/10)", 10, 20 / 3),
        ("max(0,1-t/7)**0.5", 10, 14 / 3),
        ("0.1**floor(t/3)", 9, 3.33),
        ("(1-t%3/3)**0.9", 9, 9 / 1.9),
        ("1-exp(-t/1e6)", 1000, 1000 + 1e6 * math.expm1(-1e-3)),
        ("(t-1)^2 if t < 3 else 1/(t-2)", 4, 3 + math.log(2)),
        ("t*t-2*t+1", 3, 3),
    ],
)
def test_no_feature_is_too_narrow_for_the_integral(text, end, integral):
    assert schedule_of(text).integral(end) == pytest.approx(integral, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("text", "breakpoints"),
    [
        ("1 if t < 5 else 0.1", [5]),
        ("abs(t-4) + (t>0)", [4]),
        ("max(0.1, exp(-t))", [math.log(10)]),
        ("abs(sin(t))", math.pi * np.arange(1, 4)),
        ("1 + (t*t - 6*t + 5 > 0)", [1, 5]),
        ("0.1**(t//3)", [3, 6, 9]),
        ("t % 0.7", 0.7 * np.arange(1, 15)),
        ("1/(1+t)", []),
    ],
)
def test_jumps_and_kinks_are_located(text, breakpoints):
    schedule = schedule_of(text)
    assert schedule.breakpoints(10) == pytest.approx(breakpoints, rel=1e-14)
    assert set(schedule.breakpoints(10)) <= set(schedule.knots(10))


def test_the_square_and_the_inverse_on_a_slowed_clock():
    schedule, times = schedule_of("1/(1+t)").slowed(4), np.array([0, 1e-3, 1, 1e4])
    np.testing.assert_allclose(schedule.integral(times, 2), times / (4 + times) / 4, rtol=1e-12)
    np.testing.assert_allclose(schedule.time_at(np.log1p(times / 4), 1e4), times, rtol=1e-11)


def test_an_integral_does_not_depend_on_the_other_times():
    schedule = schedule_of("1 + sin(t*t)")
    assert schedule.integral([2.7, 100])[0] == schedule.integral(2.7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1/t", r"infinite at t = 0.*1/\(1\+t\)"),
        ("1/(t - 5)^2", "infinite at t = 5"),
        ("1/(t*t - 2)^2", "infinite at t = 1.414"),
        ("1 - t/8", "negative at t = 8"),
        ("1 - 2*exp(-1e10*(t-3.3)^2)", "negative at t = 3.3"),
        ("0.99999999 + sin(t)", "negative at t = 4.712"),
        ("sqrt(7 - t)", "undefined at t = 7"),
        ("1 + sin(1e6*t)", "varies too fast"),
        ("1 + sgn(sin(1e6*t))", "varies too fast"),
        ("x", "unknown symbol 'x'.*in t"),
    ],
)
def test_bad_schedules_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        schedule_of(text).check(10)


def test_a_schedule_may_go_negative_after_the_last_time():
    schedule = schedule_of("1 - t/10")
    assert schedule.integral(10) == pytest.approx(5)
    assert schedule(10) == 0
